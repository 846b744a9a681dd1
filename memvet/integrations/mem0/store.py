"""The copies in mem0's vector store: writing, listing and deleting them, and doubting what the store answers."""

import hashlib
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, NamedTuple

from memvet.errors import Unavailable

# Our fields in a copy's payload.
MEMORY_ID, KEEPER, SCOPE = "memvet_id", "memvet_keeper", "memvet_scope"
IDS = ("user_id", "agent_id", "run_id")

_FIRST_LISTING = 1000
_GROWTH = 10  # The second listing then fits OpenSearch's default window.
_PAUSES_SECONDS = (0, 0.1, 0.5, 2, 5)  # Some stores list a change only after a while.


class Copy(NamedTuple):
    id: str
    payload: Mapping[str, Any]

    @property
    def memory_id(self) -> str:
        return str(self.payload[MEMORY_ID])

    @property
    def ids(self) -> dict[str, str]:
        return {name: self.payload[name] for name in IDS if self.payload.get(name)}


class CopyStore:
    """One keeper's copies. No text goes to mem0's history or entity store, which an erasure would have to reach.

    With a `user_id` it sees only that person's, since their token could not tell another's from an ended one.
    """

    def __init__(self, memory: Any, keeper: str, user_id: str | None) -> None:
        self._mem0, self.keeper, self.user_id = memory, keeper, user_id
        self._ours = {KEEPER: keeper} | ({"user_id": user_id} if user_id else {})
        self._is_proven = False
        store = memory.vector_store
        if memory.config.vector_store.provider == "qdrant" and not store.is_local:
            for field in (MEMORY_ID, KEEPER, SCOPE):  # In strict mode, Qdrant filters on indexed fields only.
                store.client.create_payload_index(store.collection_name, field, field_schema="keyword")

    def get(self, copy_id: str) -> Copy | None:
        try:
            copy_id = str(uuid.UUID(str(copy_id)))
        except ValueError:
            return None
        point = self._mem0.vector_store.get(vector_id=copy_id)
        is_ours = point and self._ours.items() <= (point.payload or {}).items() and MEMORY_ID in point.payload
        return Copy(copy_id, point.payload) if is_ours else None

    def find(self, filters: Mapping[str, str]) -> list[Copy]:
        """List copies as the store has them. Where a missed one would matter, use `every`."""
        return [copy for copy in self._listed(filters)[0] if MEMORY_ID in copy.payload]

    def every(self, filters: Mapping[str, str]) -> list[Copy]:
        """List all copies that match, or raise `Unavailable`.

        Some stores answer an error with an empty list, and some cut a list at a round number without a word.
        """
        copies, count = self._listed(filters)
        if count % 100 == 0:
            copies = self._listed_with_probe(filters, more_than=count)
        return [copy for copy in copies if MEMORY_ID in copy.payload]

    def write(self, text: str, payload: Mapping[str, Any], over: Copy | None = None) -> Copy:
        """Write a new copy, or a new version under an old copy's id, as mem0 itself would."""
        from mem0.utils.lemmatization import lemmatize_for_bm25

        if not self._is_proven:  # A copy that could not be found again could not be erased.
            self._listed_with_probe({MEMORY_ID: str(uuid.uuid4())}, more_than=0)
            self._is_proven = True
        now = datetime.now(UTC).isoformat()
        payload = {
            **payload,
            "data": text,
            "hash": hashlib.md5(text.encode(), usedforsecurity=False).hexdigest(),
            "text_lemmatized": lemmatize_for_bm25(text),
            "created_at": over.payload.get("created_at") if over else now,
            "updated_at": now,
            KEEPER: self.keeper,
        }
        copy = Copy(over.id if over else str(uuid.uuid4()), payload)
        vector = self._mem0.embedding_model.embed(text, "update" if over else "add")
        if over:
            self._clear_history(copy)
            self._mem0.vector_store.update(vector_id=copy.id, vector=vector, payload=payload)
        else:
            self._mem0.vector_store.insert(vectors=[vector], ids=[copy.id], payloads=[payload])
        self._note(copy, "UPDATE" if over else "ADD")
        return copy

    def delete(self, copy: Copy, *, keeps_events: bool = False) -> None:
        # Not mem0's `delete`, which keeps the text in its history. That goes first: after a crash between
        # the two, the copy is still there to be found.
        self._clear_history(copy, keeps_events=keeps_events)
        self._mem0.vector_store.delete(vector_id=copy.id)
        if keeps_events:
            self._note(copy, "DELETE")

    def confirm_gone(self, copies: list[Copy]) -> None:
        """Raise `Unavailable` unless these have left the store. Some stores hide a failed deletion too."""
        ids = {copy.id for copy in copies}
        if ids and not any(ids.isdisjoint(copy.id for copy in self.every({})) for _ in _attempts()):
            raise Unavailable("mem0's vector store still lists copies that it was told to delete. Try again.")

    def events(self, copy_id: str) -> list[dict[str, Any]]:
        """Give the history of a deleted copy. Rows that hold text are of memories that were never vetted."""
        rows = self._mem0.db.get_history(str(copy_id))
        return [] if any(row["old_memory"] or row["new_memory"] for row in rows) else list(rows)

    def _note(self, copy: Copy, event: str) -> None:
        self._mem0.db.add_history(
            copy.id,
            None,
            None,
            event,
            created_at=copy.payload.get("created_at"),
            updated_at=datetime.now(UTC).isoformat(),
            is_deleted=int(event == "DELETE"),
            role=copy.payload.get("role"),
        )

    def _clear_history(self, copy: Copy, *, keeps_events: bool = True) -> None:
        history = self._mem0.db
        blank = "UPDATE history SET old_memory = NULL, new_memory = NULL, actor_id = NULL"
        with history._lock, history.connection as connection:
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute(
                f"{blank if keeps_events else 'DELETE FROM history'} WHERE memory_id = ?", (copy.id,)
            )

    def _listed(self, filters: Mapping[str, str]) -> tuple[list[Copy], int]:
        """Give the points that match, and how many the store gave. mem0's `get_all` would need a user's id."""
        size, wanted = _FIRST_LISTING, {**filters, **self._ours}
        while True:  # mem0 has no paging.
            found = self._mem0.vector_store.list(filters=dict(wanted), top_k=size) or []
            points = found[0] if found and isinstance(found[0], list | tuple) else found
            if len(points) < size:
                # Checked again: were a store to ignore a filter, we would delete what is not ours.
                ours = [point for point in points if wanted.items() <= (point.payload or {}).items()]
                return [Copy(str(point.id), point.payload) for point in ours], len(points)
            size *= _GROWTH

    def _listed_with_probe(self, filters: Mapping[str, str], more_than: int) -> list[Copy]:
        """List while the store holds one more point that matches, which the listing must then show."""
        with self._probe(filters) as probe_id:
            for _ in _attempts():
                copies, count = self._listed(filters)
                if count > more_than and any(copy.id == probe_id for copy in copies):
                    return [copy for copy in copies if copy.id != probe_id]
        raise Unavailable(
            "mem0's vector store did not list a test record that it had just been given, so its copies cannot be "
            "told from none. It is failing, cuts long lists short, or cannot filter on metadata."
        )

    @contextmanager
    def _probe(self, filters: Mapping[str, str]) -> Iterator[str]:
        probe_id, store = str(uuid.uuid4()), self._mem0.vector_store
        now = datetime.now(UTC).isoformat()
        payload = {"data": "", "hash": "", "created_at": now, **filters, **self._ours}
        store.insert(
            vectors=[self._mem0.embedding_model.embed("probe", "add")], ids=[probe_id], payloads=[payload]
        )
        try:
            yield probe_id
        finally:
            store.delete(vector_id=probe_id)


def _attempts() -> Iterator[None]:
    return map(time.sleep, _PAUSES_SECONDS)
