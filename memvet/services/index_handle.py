"""This process's hold on the index, and on the model that fills it."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from memvet.errors import IndexBusy, InvalidInput
from memvet.ledger import index_state, outbox
from memvet.ledger.database import Ledger
from memvet.schemas.settings import DEFAULT_MODEL

if TYPE_CHECKING:
    from memvet.classifiers.embedding import Embedder
    from memvet.sinks.index import Index

ON_A_SERVER = "on a Qdrant server"


class IndexHandle:
    """Safe to share between threads. The model and the index load on first use."""

    def __init__(
        self,
        ledger: Ledger,
        named_model: str | None,
        place: str,
        load_embedder: Callable[[str], "Embedder"],
        open_index: Callable[[int, float, bool], "Index"],
    ) -> None:
        self._ledger, self._place = ledger, place
        is_folder = named_model and Path(named_model).is_dir()
        self._named_model = str(Path(named_model or "").resolve()) if is_folder else named_model
        self._load_embedder, self._open_index = load_embedder, open_index
        self._loading = threading.RLock()
        self._embedder: Embedder | None = None
        self._index: Index | None = None
        self.model = ""
        self.is_shared = place == ON_A_SERVER

    def embedder(self) -> "Embedder":
        with self._loading:
            if self._embedder is None:
                indexed = self._ledger.stored_meta(index_state.MODEL)
                if indexed and self._named_model not in (None, indexed):
                    raise InvalidInput(
                        f"The index was built with {indexed}. To change it, run `memvet reindex --model …`."
                    )
                return self._load(indexed)
            return self._embedder

    def index(self, *, wait: float = 0) -> "Index":
        """Raises `IndexBusy` when another process holds it for longer than `wait` seconds."""
        with self._loading:
            if self._index is None:
                self._check_place(self._ledger.stored_meta(index_state.PLACE))
                return self._open(self.embedder().size, wait=wait, fresh=False)
            return self._index

    def fresh_index(self, *, wait: float = 0) -> "Index":
        """An empty index, with this process's model and place, and every memory queued for it."""
        with self._loading:
            self.release()
            size = self._load(self._ledger.stored_meta(index_state.MODEL)).size
            return self._open(size, wait=wait, fresh=True)

    def release(self) -> None:
        with self._loading:
            if self._index is not None:
                self._index.close()
                self._index = None

    def _load(self, indexed: str | None) -> "Embedder":
        model = self._named_model or indexed or DEFAULT_MODEL
        if self._embedder is None or model != self.model:
            self._embedder, self.model = self._load_embedder(model), model
        return self._embedder

    def _check_place(self, place: str | None) -> None:
        """Draining the outbox into a second index would leave holes in the first."""
        if place not in (None, self._place):
            error = InvalidInput if self.is_shared else IndexBusy
            remedy = "Name it with --qdrant" if place == ON_A_SERVER else "Use that one"
            raise error(f"This ledger's index is {place}. {remedy}, or move it with `memvet reindex`.")

    def _open(self, size: int, *, wait: float, fresh: bool) -> "Index":
        index = self._open_index(size, wait, fresh)
        try:
            had_index = self._ledger.stored_meta(index_state.PLACE) is not None
            if index.is_new or not had_index:
                with self._ledger.writing() as connection:
                    index_state.record(connection, self._place, self.model)
                    if had_index or fresh:  # Otherwise every memory is still in the outbox.
                        outbox.queue_every_memory(connection)
        except BaseException:
            index.close()
            raise
        self._index = index
        return index
