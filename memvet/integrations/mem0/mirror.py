"""Keeps mem0's copies in step with the ledger."""

import threading
import uuid
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import date
from functools import cached_property
from typing import Any

from memvet.client import Client
from memvet.errors import Refused
from memvet.integrations.mem0.arguments import Ids, owner_of, owning, reader_of
from memvet.integrations.mem0.payloads import Record, payload_of, shown
from memvet.integrations.mem0.store import IDS, KEEPER, MEMORY_ID, SCOPE, Copy, CopyStore
from memvet.schemas.candidate import MOST_CANDIDATES
from memvet.schemas.decision import Decision
from memvet.schemas.listing import batches
from memvet.schemas.memory import Memory
from memvet.schemas.recall import MOST_IDS


class Mirror:
    """The copies of what one client has added to one mem0 collection. Hold `lock` to change them."""

    def __init__(self, memory: Any, client: Client) -> None:
        self._mem0, self._client = memory, client
        self.session_id = f"mem0:{memory.collection_name}"
        self.lock = threading.RLock()
        self._removals_followed = 0

    @cached_property
    def store(self) -> CopyStore:
        return CopyStore(self._mem0, self._client.check_copies().keeper, self._client.identity().subject_id)

    def sync(self) -> dict[str, int]:
        with self.lock:
            copies = self.store.every({})
            ended = self.drop_ended(copies)
            self.store.confirm_gone(ended)
            copied = {copy.memory_id for copy in copies}
            missing = [
                (memory, ids)
                for memory_id, ids in self._written().items()
                if memory_id not in copied
                for memory in self.memories(ids, [memory_id])
                if memory.text
            ]
            for memory, ids in missing:
                self.write(memory, ids, None)
        return {"added": len(missing), "removed": len(ended)}

    def follow_removals(self) -> None:
        """Drop the copies that a new removal has reached.

        An erased person is never searched for again, so no read would meet their copies.
        """
        with self.lock:
            removals = self._client.check_copies().removals
            if removals != self._removals_followed:
                self.store.confirm_gone(self.drop_ended(self.store.every({})))
                self._removals_followed = removals

    def drop_ended(self, copies: list[Copy]) -> list[Copy]:
        active = (
            set(self._client.check_copies({copy.memory_id for copy in copies}).active_ids) if copies else ()
        )
        ended = []
        for copy in copies:
            if copy.memory_id not in active:
                with self.lock:  # An update may have given it a new version meanwhile.
                    if (self.store.get(copy.id) or copy).memory_id == copy.memory_id:
                        self.store.delete(copy)
                        ended.append(copy)
        return ended

    def read(self, fetch: Callable[[Record], Record], filters: Mapping[str, Any], ids: Ids) -> list[Record]:
        """Give those of mem0's results that the ledger still lets this reader see."""
        self.follow_removals()
        within = {**filters, **ids, KEEPER: self.store.keeper}
        if "user_id" not in ids:  # No read spans several people.
            within[SCOPE] = "shared"
        met: set[str] = set()
        while True:  # Ended memories may have taken the places of live ones.
            records = [
                (record, Copy(record["id"], record["metadata"] | {name: record.get(name) for name in IDS}))
                for record in fetch(dict(within))["results"]
                if (record.get("metadata") or {}).get(KEEPER) == self.store.keeper
                and MEMORY_ID in record["metadata"]
                and record.get("user_id") == ids.get("user_id")
            ]
            # A vector store may go on listing for a while what it has deleted.
            if not self.drop_ended([copy for _, copy in records if copy.id not in met]):
                break
            met.update(copy.id for _, copy in records)
        # An agent's memory is read in the agent's name, and a run's in the run's.
        by_owner: dict[tuple[tuple[str, str], ...], list[str]] = {}
        for _, copy in records:
            by_owner.setdefault(tuple(owning(copy.ids).items()), []).append(copy.memory_id)
        visible = {
            memory.memory_id: memory
            for owner, memory_ids in by_owner.items()
            for memory in self.memories({**ids, **dict(owner)}, memory_ids)
        }
        paired = [(record, visible.get(copy.memory_id)) for record, copy in records]
        return [shown(record, memory) for record, memory in paired if memory]

    def current(self, copy_id: str) -> tuple[Copy, Memory] | None:
        self.follow_removals()
        copy = self.store.get(copy_id)
        found = self.memories(copy.ids, [copy.memory_id]) if copy else []
        return (copy, found[0]) if copy and found else None

    def memories(self, ids: Ids, memory_ids: Collection[str]) -> list[Memory]:
        """Read those of these memories that are active and may be seen, with a receipt."""
        return [
            memory
            for some in batches(dict.fromkeys(memory_ids), MOST_IDS)
            for memory in self._client.list_all(memory_ids=some, **reader_of(ids))
        ]

    def _written(self, user_id: str | None = None) -> dict[str, Ids]:
        """Give the ids under which each active memory was added, whether or not it has a copy."""
        return {
            memory.memory_id: {
                name: given
                for name, given in zip(IDS, (memory.subject_id, memory.agent_id, memory.run_id), strict=True)
                if given
            }
            for memory in self._client.list_session(self.session_id, subject_id=user_id)
        }

    def write(self, memory: Memory, ids: Ids, last_day: date | None, over: Copy | None = None) -> Copy:
        return self.store.write(memory.text or "", payload_of(memory, ids, last_day), over)

    def forget_all(self, ids: Ids) -> None:
        self.follow_removals()
        with self.lock:
            copies = self.store.every({"user_id": ids["user_id"]} if "user_id" in ids else {})
            theirs = [copy for copy in copies if ids.items() <= copy.ids.items()]
            kept = {copy.memory_id for copy in copies if not ids.items() <= copy.ids.items()}
            # One that was released, and has no copy yet, would come back with the next sync.
            targets = {
                name: own
                for name, own in self._written(ids.get("user_id")).items()
                if ids.items() <= own.items()
            }
            targets |= {copy.memory_id: copy.ids for copy in theirs}
            self.forget({name: own for name, own in targets.items() if name not in kept}, theirs)

    def forget(self, targets: Mapping[str, Ids], copies: list[Copy]) -> None:
        """Ask the gate to delete the memories, and delete these copies unless it keeps theirs."""
        active = self._client.check_copies(targets).active_ids
        source = {"type": "user", "ref": f"mem0:{uuid.uuid4()}"}
        requests = [
            {"op": "delete", "target": name, "source": source, **owner_of(owning(targets[name]))}
            for name in active
        ]
        decisions = [
            made for some in batches(requests, MOST_CANDIDATES) for made in self._client.remember_many(some)
        ]
        kept = {name for name, made in zip(active, decisions, strict=True) if made.outcome != "admitted"}
        gone = list({copy.id: copy for copy in copies if copy.memory_id not in kept}.values())
        for copy in gone:
            self.store.delete(copy, keeps_events=True)
        require_admitted(decisions, "deletion")


def require_admitted(decisions: Iterable[Decision], what: str) -> None:
    if refused := [decision for decision in decisions if decision.outcome != "admitted"]:
        reasons = " ".join(f"{reason.code}: {reason.message}" for reason in refused[0].reasons)
        others = f" So were {len(refused) - 1} more." if len(refused) > 1 else ""
        raise Refused(f"The {what} was {refused[0].outcome}. {reasons}{others}")
