"""A mem0 `Memory` behind the gate. The ledger is the record, and mem0 holds copies of what is active."""

import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from memvet.client import Client
from memvet.errors import InvalidInput, NotFound, Refused
from memvet.integrations.local import ledger_reader_of
from memvet.schemas.memory import Memory
from memvet.schemas.vocabulary import SourceType

__all__ = ["VettedMemory"]

Message = Mapping[str, Any]
Record = dict[str, Any]

_SOURCE_TYPES: dict[str, SourceType] = {"user": "user", "assistant": "agent", "tool": "tool"}
_ROLES = {source_type: role for role, source_type in _SOURCE_TYPES.items()}
# Our two fields in a copy's metadata.
_MEMORY_ID, _KEEPER = "memvet_id", "memvet_keeper"
_FIRST_LISTING = 1000


class VettedMemory:
    """Wraps `memory`, a `mem0.Memory`. `client` comes from `memvet.open()`.

    Only the calls below exist, so that none can reach mem0 without passing the gate.
    """

    def __init__(self, memory: Any, client: Client) -> None:
        self._mem0, self._client, self._ledger = memory, client, ledger_reader_of(client)
        self._mirror = self._ledger.mirror
        self._keeper = self._mirror.name
        self._session = f"mem0:{memory.collection_name}"
        self._copying = threading.RLock()
        self._removals_followed = 0

    def add(
        self,
        messages: str | Message | Sequence[Message],
        *,
        user_id: str,
        agent_id: str | None = None,
        run_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        source_ref: str | None = None,
        infer: Literal[False] = False,
    ) -> dict[str, list[Any]]:
        """Vet each message, and copy the admitted into mem0. `decisions` has one for each message."""
        if infer:
            raise InvalidInput(
                "With infer=True mem0 would store words that the gate never saw. Leave it off."
            )
        self._follow_removals()
        results, decisions = [], []
        for role, content in _spoken(messages):
            decision = self._client.remember(
                content,
                value=dict(metadata) if metadata else None,
                source={"type": _SOURCE_TYPES[role], "ref": source_ref or f"mem0:{uuid.uuid4()}"},
                subject_id=user_id,
                agent_id=agent_id,
                run_id=run_id,
                session_id=self._session,
            )
            decisions.append(decision)
            if decision.memory_id:
                # The ledger's text, not the caller's: the policy may have masked it.
                memory = self._mirror.memory(decision.memory_id)
                results += self._copy(memory, agent_id, run_id)
        return {"results": results, "decisions": decisions}

    def search(self, query: str, *, filters: Mapping[str, Any], **options: Any) -> dict[str, list[Record]]:
        """Run mem0's search, over one `user_id`.

        Each result has its tier, source and limits under `memvet`.
        """
        return self._read(lambda within: self._mem0.search(query, filters=within, **options), filters)

    def get_all(self, *, filters: Mapping[str, Any], **options: Any) -> dict[str, list[Record]]:
        return self._read(lambda within: self._mem0.get_all(filters=within, **options), filters)

    def delete(self, memory_id: str) -> None:
        """Forget the memory behind this mem0 id, on its subject's word. Raises `Refused` if the gate objects."""
        record = self._mem0.get(memory_id)
        if not (record and self._is_ours(record)):
            raise NotFound("mem0 has no vetted memory of this id.")
        target = record["metadata"][_MEMORY_ID]
        if self._mirror.active_ids([target]):
            source = {"type": "user", "ref": f"mem0:{uuid.uuid4()}"}
            decision = self._client.forget(target, subject_id=record["user_id"], source=source)
            if decision.outcome != "admitted":
                reasons = " ".join(f"{reason.code}: {reason.message}" for reason in decision.reasons)
                raise Refused(f"The deletion was {decision.outcome}. {reasons}")
        self._drop_ended(self._copies({_MEMORY_ID: target}))
        self._follow_removals()

    def sync(self) -> dict[str, int]:
        """Remove from mem0 what was revoked, erased or has ended, and add what was released or restored."""
        with self._copying:
            copies = self._copies({})
            removed, copied, added = self._drop_ended(copies), set(copies.values()), 0
            for memory in self._mirror.active_memories():
                ours = memory.session_id == self._session
                if ours and memory.subject_id and memory.text and memory.memory_id not in copied:
                    added += len(self._copy(memory, memory.agent_id, memory.run_id))
        return {"added": added, "removed": removed}

    def _follow_removals(self) -> None:
        """Drop the copies that a new removal has reached.

        An erased person is never searched for again, so no read would meet their copies.
        """
        with self._copying:
            removals = self._mirror.count_removals()
            if removals != self._removals_followed:
                self._drop_ended(self._copies({}))
                self._removals_followed = removals

    def _is_ours(self, record: Record) -> bool:
        return bool((record.get("metadata") or {}).get(_KEEPER) == self._keeper)

    def _read(self, fetch: Callable[[Record], Record], filters: Mapping[str, Any]) -> dict[str, list[Record]]:
        user_id = filters.get("user_id")
        if not isinstance(user_id, str) or user_id == "*":
            raise InvalidInput("The filters must name one user_id: no call spans several people.")
        self._follow_removals()
        met: set[str] = set()
        while True:  # Ended memories may have taken the places of live ones.
            found = fetch({**filters, _KEEPER: self._keeper})["results"]
            records = list(filter(self._is_ours, found))
            copies = {found["id"]: found["metadata"][_MEMORY_ID] for found in records}
            # A vector store may go on listing for a while what it has deleted.
            if not self._drop_ended({copy: copies[copy] for copy in copies.keys() - met}):
                break
            met.update(copies)
        visible = {
            found.memory_id: found for found in self._ledger.browse(user_id, ids=list(copies.values()))
        }
        return {
            "results": [
                # The text is the ledger's, whatever has been done to the copy.
                record | {"memory": memory.text, "memvet": memory.model_dump(mode="json")}
                for record in records
                if (memory := visible.get(copies[record["id"]]))
            ]
        }

    def _copy(self, memory: Memory, agent_id: str | None, run_id: str | None) -> list[Record]:
        """Nothing, when mem0 has it already."""
        ids = {"user_id": memory.subject_id, "agent_id": agent_id, "run_id": run_id}
        ids = {name: given for name, given in ids.items() if given}
        metadata = memory.value if isinstance(memory.value, dict) else {}
        with self._copying:
            if memory.status != "active" or self._copies({_MEMORY_ID: memory.memory_id, **ids}):
                return []
            added = self._mem0.add(
                {"role": _ROLES.get(memory.source.type, "tool"), "content": memory.text},
                metadata={**metadata, _MEMORY_ID: memory.memory_id, _KEEPER: self._keeper},
                infer=False,
                **ids,
            )
        return list(added["results"])

    def _copies(self, filters: Record) -> dict[str, str]:
        """Our memory's id, by mem0's. `get_all` would need a user's id, and an erased user has none."""
        size, wanted = _FIRST_LISTING, {**filters, _KEEPER: self._keeper}
        while True:  # mem0 has no paging.
            found = self._mem0.vector_store.list(filters=wanted, top_k=size)
            points = found[0] if found and isinstance(found[0], list | tuple) else found
            if len(points) < size:
                # Checked again: were a store to ignore a filter, we would delete what is not ours.
                ours = [point for point in points if wanted.items() <= (point.payload or {}).items()]
                return {str(point.id): point.payload[_MEMORY_ID] for point in ours}
            size *= 4

    def _drop_ended(self, copies: Mapping[str, str]) -> int:
        active = self._mirror.active_ids(set(copies.values()))
        ended = [copy for copy, memory_id in copies.items() if memory_id not in active]
        history = self._mem0.db
        for copy in ended:
            # Not mem0's `delete`, which keeps the text in its history. That goes first: after a crash
            # between the two, the copy is still there to be found.
            with history._lock, history.connection as connection:
                connection.execute("PRAGMA secure_delete = ON")
                connection.execute("DELETE FROM history WHERE memory_id = ?", (copy,))
            self._mem0.vector_store.delete(vector_id=copy)
        return len(ended)


def _spoken(messages: str | Message | Sequence[Message]) -> list[tuple[str, str]]:
    """Roles and texts, all checked before any is sent. Like mem0, it passes over a system prompt."""
    if isinstance(messages, str):
        messages = {"role": "user", "content": messages}
    spoken = []
    for number, message in enumerate([messages] if isinstance(messages, Mapping) else messages, 1):
        role, content = (
            (message.get("role"), message.get("content")) if isinstance(message, Mapping) else ("", "")
        )
        is_empty = not content or (isinstance(content, str) and content.isspace())  # As a tool call is.
        if role == "system" or (role in _SOURCE_TYPES and is_empty):
            continue
        if role not in _SOURCE_TYPES or not isinstance(content, str):
            raise InvalidInput(
                f"Message {number} needs text as its content, and the role user, assistant or tool."
            )
        spoken.append((role, content))
    return spoken
