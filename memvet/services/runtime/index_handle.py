"""This process's hold on the index and on its model. Both follow what the ledger records."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from memvet.errors import IndexBusy, InvalidInput, MemvetError, Unavailable
from memvet.ledger import index_state, outbox
from memvet.ledger.database import Ledger
from memvet.ledger.index_state import IndexState, Location
from memvet.schemas.settings import DEFAULT_MODEL
from memvet.sinks.index import Index, IndexLost, IndexStore, PassageId

if TYPE_CHECKING:
    from memvet.classifiers.embedding import Embedder, Vectors

logger = logging.getLogger(__name__)

R = TypeVar("R")

_IDLE_SECONDS = 0.5
_RETRY_SECONDS = 60


@dataclass(frozen=True)
class Opened:
    """An index, with the state that says which model's vectors it takes."""

    index: Index
    state: IndexState


class IndexHandle:
    """Safe to share between threads. The model and the index load on first use, and again after a switch."""

    def __init__(
        self,
        ledger: Ledger,
        store: IndexStore,
        local: IndexStore,
        load_embedder: Callable[[str], "Embedder"],
        named_model: str | None,
    ) -> None:
        """`store` is where this process expects the index. `local` is the data folder's, which may be the same."""
        self.store, self.is_shared = store, store.is_shared
        self.load_embedder, self.named_model = load_embedder, named_model
        self._ledger, self._local = ledger, local
        self._stores = list(dict.fromkeys([store, local]))
        self._loading = threading.Lock()
        self._embedder: Embedder | None = None
        self._opening = threading.RLock()
        self._hold: ExitStack | None = None
        self._index: Index | None = None
        self._location: Location | None = None
        self._searched: Opened | None = None
        # As the index gave them, still rotated. Whoever uses one checks it against the index's score.
        self.recent_vectors: dict[PassageId, Vectors] = {}
        self._rebuilding: threading.Thread | None = None
        self._rebuild_at = 0.0
        self._counting = threading.Lock()
        self._users = 0
        self._idle: threading.Timer | None = None

    def state(self) -> IndexState:
        return index_state.read(self._ledger)

    def embedder(self, state: IndexState | None = None) -> "Embedder":
        """The model of the live index, or of the index that `state` describes."""
        state = state or self.state()
        with self._loading:
            if self._embedder is None or not _is_model_of(state, self._embedder):
                self._embedder = self._load(state)
            return self._embedder

    def index(self, *, wait: float = 0) -> Index:
        return self.open(wait=wait).index

    def open(self, *, wait: float = 0) -> Opened:
        """Open the live index. One that is missing is created, with every memory queued for it.

        Raises `IndexBusy` when another process holds it for longer than `wait` seconds.
        """
        with self._opening:
            while True:
                index, state = self._open_existing(wait)
                if index and state.digest:
                    return Opened(index, state)
                self._set_up(state, exists=index is not None)

    def open_existing(self, *, wait: float = 0) -> Opened | None:
        """Open the live index if there is one. It creates nothing, and so needs no model."""
        with self._opening:
            index, state = self._open_existing(wait)
            return Opened(index, state) if index else None

    def search(self, read: Callable[[Opened, "Embedder"], R], *, wait: float = 0) -> R:
        """Call `read` with the live index and its model, and again if that index was replaced or lost meanwhile.

        It takes no lock and asks the ledger nothing, so `read` must raise `Unavailable` if the state has changed.
        """
        has_lost = False
        while True:
            if (opened := self._searched) is None:
                with self._opening:
                    opened = self._searched = self.open(wait=wait)
            try:
                return read(opened, self.embedder(opened.state))
            except Unavailable as error:
                self._searched = None
                if isinstance(error, IndexLost) and not has_lost:
                    has_lost = True
                    self.forget(opened, error)
                elif self.state().is_like(opened.state):
                    raise

    def forget(self, opened: Opened, error: IndexLost) -> None:
        """Let go of an index that its server has lost, so that the next use makes it anew."""
        with self._opening:
            if self._index is opened.index and self.state().is_like(opened.state):
                logger.warning("%s", error)
                self._close_index()

    def check(self) -> None:
        """Raise `Unavailable` unless the index could answer a search. It loads no model.

        An embedded index that this process does not hold is not looked at. A process that has its model makes a
        lost collection anew, since no recall would reach a server that is not ready.
        """
        if self.is_shared and self._embedder:
            self.search(lambda opened, _: opened.index.probe())
        elif self.is_shared:
            if opened := self.open_existing():
                opened.index.probe()
            elif not self.store.has(self._live(state := self.state()).generation) and state.live:
                raise IndexLost("The Qdrant server has lost the collection.")
        elif index := self._index:
            try:
                index.probe()
            except Unavailable:
                if index is self._index:
                    raise

    def rebuild_in_background(self, rebuild: Callable[[], object]) -> None:
        """Start a thread, unless one runs or began in the last minute. `close` waits for it."""

        def run() -> None:
            try:
                rebuild()
            except Exception as error:
                # Only our own messages are known to quote no memory.
                cause = str(error) if isinstance(error, MemvetError) else type(error).__name__
                logger.warning("The index's vectors are not yet rotated. That is tried again. %s", cause)
            finally:
                self._end_use(release=self._idle is not None)

        with self._counting:
            if time.monotonic() >= self._rebuild_at and not (
                self._rebuilding and self._rebuilding.is_alive()
            ):
                self._users += 1
                self._rebuild_at = time.monotonic() + _RETRY_SECONDS
                self._rebuilding = threading.Thread(target=run, name="rebuild")
                self._rebuilding.start()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Soon after the last such block ends, the embedded index is let go, so that others get their turn."""
        with self._counting:
            self._users += 1
        try:
            yield
        finally:
            self._end_use(release=True)

    def close(self) -> None:
        if self._rebuilding:
            self._rebuilding.join()
        self.release()

    def release(self) -> None:
        with self._opening:
            self._cancel_timer()
            self._close_index()
            self._let_go()
            self.store.close()

    def reaches(self, location: Location, extra: Sequence[IndexStore] = ()) -> bool:
        return any(_is_at(store, location) for store in (*self._stores, *extra))

    def strays(self, state: IndexState, *, everywhere: bool = False) -> list[str]:
        """Indexes that the ledger does not know of, in the data folder or also on the server."""
        known = [self._live(state), *filter(None, [state.spare])]
        return [
            name
            for store in (self._stores if everywhere else [self._local])
            for name in store.others([at.generation for at in known if at.place == store.place])
        ]

    def drop_leftovers(self) -> bool:
        """Delete what a finished or interrupted `reindex` has left, if this process can. True if it did."""
        state = self._follow()
        if not (state.spare or self.strays(state)):
            return False
        with outbox.rebuild_lock(self._ledger, wait=0) as is_ours, suppress(IndexBusy):
            if is_ours and (not (spare := self.state().spare) or self.reaches(spare)):
                self.drop_all_but_live()
                return True
        return False

    def drop_all_but_live(self, extra: Sequence[IndexStore] = ()) -> None:
        """Delete every index but the live one.

        The caller holds the rebuild lock. Raises `IndexBusy` while a process has one of them open.
        """
        state = self._follow()
        live = self._live(state)
        for store in (*self._stores, *extra):
            for name in store.others([live.generation] if _is_at(store, live) else []):
                store.drop(name)
        if state.spare:
            with outbox.paused(self._ledger), index_state.changing(self._ledger) as (connection, now):
                if now.spare == state.spare:
                    index_state.write(connection, now._replace(spare=None))
                    outbox.end_rebuild(connection)

    def _live(self, state: IndexState) -> Location:
        """Give where the live index is, or where this process would create the first."""
        return state.live or Location(self.store.place, self.store.url, "")

    def _load(self, state: IndexState) -> "Embedder":
        # A process that began with the right --model goes along with a later switch.
        named = self.named_model if self._embedder is None else None
        if state.model and named in (None, state.model.rpartition("@")[0]):
            named = state.model
        embedder = self.load_embedder(named or DEFAULT_MODEL)
        if not _is_model_of(state, embedder):
            change = (
                "Its files have changed since" if embedder.name == state.model else "This is another model"
            )
            raise InvalidInput(
                f"The index was built with {state.model}. {change}. To change it, run `memvet reindex --model …`."
            )
        return embedder

    def _follow(self) -> IndexState:
        """Let go of an index that is no longer the live one."""
        with self._opening:
            state = self.state()
            if state.live != self._location:
                self._close_index()
            return state

    def _open_existing(self, wait: float) -> tuple[Index | None, IndexState]:
        while True:
            state = self._follow()
            if self._index:
                return self._index, state
            if state.live and not _is_at(self.store, state.live):
                self._let_go()
                # Draining the outbox into a second index would leave holes in the first.
                error = InvalidInput if self.is_shared else IndexBusy
                remedy = (
                    "Use that one" if state.live.place.startswith("embedded") else "Name it with --qdrant"
                )
                raise error(
                    f"This ledger's index is {state.live}. {remedy}, or move it with `memvet reindex`."
                )
            if self._hold is None:
                hold = ExitStack()
                hold.enter_context(self.store.held(wait))
                self._hold = hold
                continue  # A switch may have come while it waited.
            if state.live:
                self._index, self._location = self.store.open(state.live.generation), state.live
            return self._index, state

    def _set_up(self, seen: IndexState, *, exists: bool) -> None:
        """Record the model and create the index, unless the state has changed since it was `seen`."""
        embedder = self.embedder(seen)
        live = self._live(seen)._replace(url=self.store.url)
        with index_state.changing(self._ledger) as (connection, state):
            if state != seen:
                return
            is_rotated = state.is_rotated or not exists
            index_state.write(
                connection, IndexState(live, embedder.name, embedder.digest, state.spare, is_rotated)
            )
            # Before the index exists, so that no crash leaves an empty one that passes for whole.
            # A ledger's first index finds every memory still in the outbox. One that exists here has no
            # recorded digest, so it is from before passages: it serves while its memories are embedded again.
            if seen.live:
                outbox.queue_every_memory(connection, "index")
        if not exists:
            self._index, self._location = self.store.create(live.generation, embedder.size), live

    def _close_index(self) -> None:
        index, self._index, self._searched = self._index, None, None
        self.recent_vectors.clear()
        if index:
            index.close()

    def _let_go(self) -> None:
        hold, self._hold = self._hold, None
        if hold:
            hold.close()

    def _end_use(self, *, release: bool) -> None:
        with self._counting:
            self._users -= 1
            self._cancel_timer()
            if release and not self.is_shared:
                self._idle = threading.Timer(_IDLE_SECONDS, self._release_if_idle)
                self._idle.daemon = True
                self._idle.start()

    def _cancel_timer(self) -> None:
        if self._idle:
            self._idle.cancel()

    def _release_if_idle(self) -> None:
        with self._counting:
            if not self._users:
                self.release()


def _is_model_of(state: IndexState, embedder: "Embedder") -> bool:
    if state.digest:
        return embedder.digest == state.digest
    return state.model in (None, embedder.name, embedder.name.rpartition("@")[0])


def _is_at(store: IndexStore, location: Location) -> bool:
    """Say whether a store is at a location. One server may go by several URLs, so having the index counts too."""
    if store.place != location.place:
        return False
    return location.url in (None, store.url) or store.has(location.generation)
