"""mem0's `Memory` behind the gate. The ledger is the record, and mem0 holds copies of what is active."""

import asyncio
import threading
import uuid
from collections.abc import Callable, Collection, Coroutine, Iterable, Mapping
from datetime import UTC, date, datetime, time
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from memvet.client import Client, Extraction
from memvet.errors import Denied, InvalidInput, NotFound, Refused
from memvet.integrations.mem0_store import IDS, KEEPER, MEMORY_ID, SCOPE, Copy, CopyStore, keep_mem0_offline
from memvet.schemas.candidate import MOST_CANDIDATES
from memvet.schemas.decision import Decision
from memvet.schemas.listing import batches
from memvet.schemas.memory import Memory
from memvet.schemas.recall import MOST_IDS

__all__ = ["AsyncVettedMemory", "VettedMemory"]

P = ParamSpec("P")
R = TypeVar("R")
Record = dict[str, Any]
Ids = Mapping[str, str]

_ROLES = {"user": "user", "agent": "assistant", "inference": "assistant"}
_OURS = (MEMORY_ID, KEEPER, SCOPE)
# What metadata cannot set in a copy.
_RESERVED = {*IDS, *_OURS, "actor_id", "role", "expiration_date"}
_UNSET: Any = object()

keep_mem0_offline()  # On import, because a mem0 `Memory` reports as soon as it is made.


# mem0 raises ValueError for both.
class _Invalid(InvalidInput, ValueError):
    pass


class _Missing(NotFound, ValueError):
    pass


class VettedMemory:
    """Wraps `memory`, a `mem0.Memory`, and takes its calls.

    Only the calls below exist, so that none can reach mem0 without passing the gate. mem0's history table gets
    no text. Images, `actor_id` and mem0's entity store are not used. Importing this module turns off mem0's
    download of a spaCy model, and its telemetry unless `MEM0_TELEMETRY=true`.

    It is tested on Qdrant, local and as a server. A vector store that cannot list by metadata is given no copy,
    and a listing that may be incomplete raises `Unavailable`.
    """

    def __init__(self, memory: Any, client: Client) -> None:
        if not isinstance(client, Client):
            raise InvalidInput("Give a client from memvet.open() or memvet.Client().")
        self._mem0, self._client = memory, client
        self._session = f"mem0:{memory.collection_name}"
        self._copying = threading.RLock()
        self._removals_followed = 0

    @classmethod
    def from_config(cls, config_dict: Mapping[str, Any], client: Client) -> Self:
        """Make the `mem0.Memory` from mem0's configuration, and wrap it."""
        import mem0

        return cls(mem0.Memory.from_config(config_dict), client)

    @cached_property
    def _store(self) -> CopyStore:
        return CopyStore(self._mem0, self._client.check_copies().keeper, self._client.identity().subject_id)

    def _permitted(self, **given: object) -> dict[str, str]:
        ids = _ids(**given)
        if self._store.user_id not in (None, ids.get("user_id")):
            raise Denied("The token is for one subject. Give their id as user_id.", code="subject")
        return ids

    def add(
        self,
        messages: Any,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        expiration_date: date | str | None = None,
        infer: bool = True,
        memory_type: str | None = None,
        prompt: str | None = None,
        source_ref: str | None = None,
    ) -> dict[str, list[Any]]:
        """Vet the messages' facts, or with `infer=False` the messages, and copy the admitted into mem0.

        mem0's LLM is the extractor, with your `prompt` or `custom_instructions`. The messages are a
        conversation with `renew`, as in `remember`. Read `decisions`, beside `results`, for what was held or
        rejected.

        `expiration_date` can only shorten a memory's life. A procedural memory waits for a reviewer. The same
        fact with other `metadata` is a second memory, unless its key replaces the first. Adding under
        `agent_id` alone needs a writer with the scope `agent`.
        """
        ids = self._permitted(user_id=user_id, agent_id=agent_id, run_id=run_id)
        last_day = _day(expiration_date)
        if memory_type not in (None, "procedural_memory"):
            raise _Invalid("memory_type is procedural_memory, or None.")
        self._follow_removals()
        decisions = self._client.remember(
            messages={"role": "user", "content": messages} if isinstance(messages, str) else messages,
            extractor=self._extractor(prompt or self._mem0.custom_instructions) if infer else None,
            source_ref=source_ref,
            renew=True,
            kind="procedural" if memory_type else "semantic",
            metadata=_without_reserved(metadata or {}),
            expires_at=_end_of(last_day),
            session_id=self._session,
            **_owner(ids),
        )
        results = []
        with self._copying:
            for replaced in {memory_id for decision in decisions for memory_id in decision.supersedes}:
                self._drop_ended(self._store.find({MEMORY_ID: replaced}))
            # The ledger's text, not the caller's: the policy may have masked it.
            for memory in self._memories(ids, [made.memory_id for made in decisions if made.memory_id]):
                copies = self._store.find({MEMORY_ID: memory.memory_id})
                if memory.text and not any(ids.items() <= copy.ids.items() for copy in copies):
                    copy = self._write(memory, ids, last_day)
                    speaker = {} if infer else {"actor_id": None, "role": copy.payload["role"]}
                    results.append({"id": copy.id, "memory": memory.text, "event": "ADD", **speaker})
        return {"results": results, "decisions": decisions}

    def search(
        self, /, query: str, *, filters: Mapping[str, Any] | None = None, **options: Any
    ) -> dict[str, list[Record]]:
        """Run mem0's search. Each result has its tier, source and limits under `memvet`.

        A read without `user_id` gives only what was added without one. `show_expired` shows no more.
        """
        return self._read(lambda within: self._mem0.search(query, filters=within, **options), filters)

    def get_all(
        self, /, *, filters: Mapping[str, Any] | None = None, **options: Any
    ) -> dict[str, list[Record]]:
        """Run mem0's `get_all`, with results as in `search`."""
        return self._read(lambda within: self._mem0.get_all(filters=within, **options), filters)

    def get(self, memory_id: str) -> Record | None:
        """Give one memory as in `search`, or None if it has ended."""
        found = self._current(memory_id)
        record = found and self._mem0.get(found[0].id)
        return _shown(record, found[1]) if found and record else None

    def update(
        self,
        memory_id: str,
        text: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        expiration_date: date | str | None = _UNSET,
        data: str | None = None,
    ) -> dict[str, str]:
        """Offer the gate a new version, which keeps the id and the source. Raises `Refused` if it objects.

        New words from a tool or a model belong in `add`, under their role.
        """
        text = data if text is None else text
        if text is None and metadata is None and expiration_date is _UNSET:
            raise _Invalid("Give text, metadata or expiration_date.")
        with self._copying:
            if (found := self._current(memory_id)) is None:
                raise _Missing("mem0 has no vetted memory of this id.")
            copy, old = found
            last_day = _day(
                copy.payload.get("expiration_date") if expiration_date is _UNSET else expiration_date
            )
            notes = _without_reserved(old.metadata) | _without_reserved(metadata or {})
            if last_day:  # Or the same text would be a repeat, and keep its life.
                notes["expiration_date"] = last_day.isoformat()
            owner = _owner(_owning(copy.ids))
            owner["agent_id"] = copy.ids.get("agent_id")
            decision = self._client.remember(
                old.text if text is None else text,
                op="update",
                target=old.memory_id,
                # An edit must not turn an outsider's claim into the user's word, nor escape its revocation.
                source=old.source,
                basis=old.basis,
                kind=old.kind,
                value=old.value,
                metadata=notes,
                expires_at=_end_of(last_day),
                session_id=self._session,
                **owner,
            )
            _require_admitted([decision], "update")
            for new in self._memories(copy.ids, [decision.memory_id or ""]):
                others = [
                    other for other in self._store.find({MEMORY_ID: old.memory_id}) if other.id != copy.id
                ]
                for each in (copy, *others):
                    self._write(new, each.ids, last_day, over=each)
        return {"message": "Memory updated successfully!"}

    def history(self, memory_id: str) -> list[Record]:
        """Give the ledger's versions as mem0's events. Those of a deleted memory have no text."""
        if (found := self._current(memory_id)) is None:
            return self._store.events(memory_id)
        copy, memory = found
        versions = self._client.history(memory.memory_id, **_reader(copy.ids)).memories
        return [
            {
                "id": version.memory_id,
                "memory_id": copy.id,
                "old_memory": before and before.text,
                "new_memory": version.text,
                "event": "UPDATE" if before else "ADD",
                "created_at": versions[0].created_at.isoformat(),
                "updated_at": version.created_at.isoformat(),
                "is_deleted": False,
                "actor_id": None,
                "role": _role(version),
            }
            for before, version in zip([None, *versions], versions, strict=False)
        ]

    def delete(self, memory_id: str) -> dict[str, str]:
        """Forget the memory behind this mem0 id, on its subject's word. Raises `Refused` if the gate objects."""
        self._follow_removals()
        if (copy := self._store.get(memory_id)) is None:
            raise _Missing("mem0 has no vetted memory of this id.")
        self._forget({copy.memory_id: copy.ids}, [copy, *self._store.find({MEMORY_ID: copy.memory_id})])
        return {"message": "Memory deleted successfully!"}

    def delete_all(
        self, user_id: str | None = None, agent_id: str | None = None, run_id: str | None = None
    ) -> dict[str, str]:
        """Forget all that was added under these ids. A memory that has a copy under others keeps that one."""
        self._forget_all(self._permitted(user_id=user_id, agent_id=agent_id, run_id=run_id))
        return {"message": "Memories deleted successfully!"}

    def reset(self) -> None:
        """Forget all that was added in this tenant, for this purpose. The rest of mem0's store stays."""
        self._forget_all({})

    def sync(self) -> dict[str, int]:
        """Remove from mem0 what was revoked, erased or has ended, and add what was released or restored.

        A token that is bound to one subject reaches only their copies, and ends with their erasure. So run this
        with an unbound one.
        """
        with self._copying:
            copies = self._store.every({})
            ended = self._drop_ended(copies)
            self._store.confirm_gone(ended)
            copied = {copy.memory_id for copy in copies}
            missing = [
                (memory, ids)
                for memory_id, ids in self._written().items()
                if memory_id not in copied
                for memory in self._memories(ids, [memory_id])
                if memory.text
            ]
            for memory, ids in missing:
                self._write(memory, ids, None)
        return {"added": len(missing), "removed": len(ended)}

    def close(self) -> None:
        """Close mem0's history database. The client stays open."""
        self._mem0.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _extractor(self, instructions: str | None) -> Callable[[Extraction], Any]:
        def ask_llm(extraction: Extraction) -> Any:
            task, text = extraction.messages
            if instructions:
                task["content"] = f"{instructions}\n\n{task['content']}"
            return self._mem0.llm.generate_response(
                messages=[task, text], response_format={"type": "json_object"}
            )

        return ask_llm

    def _follow_removals(self) -> None:
        """Drop the copies that a new removal has reached.

        An erased person is never searched for again, so no read would meet their copies.
        """
        with self._copying:
            removals = self._client.check_copies().removals
            if removals != self._removals_followed:
                self._store.confirm_gone(self._drop_ended(self._store.every({})))
                self._removals_followed = removals

    def _drop_ended(self, copies: list[Copy]) -> list[Copy]:
        active = (
            set(self._client.check_copies({copy.memory_id for copy in copies}).active_ids) if copies else ()
        )
        ended = []
        for copy in copies:
            if copy.memory_id not in active:
                with self._copying:  # An update may have given it a new version meanwhile.
                    if (self._store.get(copy.id) or copy).memory_id == copy.memory_id:
                        self._store.delete(copy)
                        ended.append(copy)
        return ended

    def _read(
        self, fetch: Callable[[Record], Record], filters: Mapping[str, Any] | None
    ) -> dict[str, list[Record]]:
        ids = self._permitted(**{name: (filters or {}).get(name) for name in IDS})
        self._follow_removals()
        within = {**(filters or {}), **ids, KEEPER: self._store.keeper}
        if "user_id" not in ids:  # No read spans several people.
            within[SCOPE] = "shared"
        met: set[str] = set()
        while True:  # Ended memories may have taken the places of live ones.
            records = [
                (record, Copy(record["id"], record["metadata"] | {name: record.get(name) for name in IDS}))
                for record in fetch(dict(within))["results"]
                if (record.get("metadata") or {}).get(KEEPER) == self._store.keeper
                and MEMORY_ID in record["metadata"]
                and record.get("user_id") == ids.get("user_id")
            ]
            # A vector store may go on listing for a while what it has deleted.
            if not self._drop_ended([copy for _, copy in records if copy.id not in met]):
                break
            met.update(copy.id for _, copy in records)
        # An agent's memory is read in the agent's name, and a run's in the run's.
        by_owner: dict[tuple[tuple[str, str], ...], list[str]] = {}
        for _, copy in records:
            by_owner.setdefault(tuple(_owning(copy.ids).items()), []).append(copy.memory_id)
        visible = {
            memory.memory_id: memory
            for owner, memory_ids in by_owner.items()
            for memory in self._memories(ids | dict(owner), memory_ids)
        }
        shown = [(record, visible.get(copy.memory_id)) for record, copy in records]
        return {"results": [_shown(record, memory) for record, memory in shown if memory]}

    def _current(self, copy_id: str) -> tuple[Copy, Memory] | None:
        self._follow_removals()
        copy = self._store.get(copy_id)
        found = self._memories(copy.ids, [copy.memory_id]) if copy else []
        return (copy, found[0]) if copy and found else None

    def _memories(self, ids: Ids, memory_ids: Collection[str]) -> list[Memory]:
        """Read those of these memories that are active and may be seen, with a receipt."""
        return [
            memory
            for some in batches(dict.fromkeys(memory_ids), MOST_IDS)
            for memory in self._client.list_all(memory_ids=some, **_reader(ids))
        ]

    def _written(self, user_id: str | None = None) -> dict[str, Ids]:
        """Give the ids under which each active memory was added, whether or not it has a copy."""
        return {
            memory.memory_id: {
                name: given
                for name, given in zip(IDS, (memory.subject_id, memory.agent_id, memory.run_id), strict=True)
                if given
            }
            for memory in self._client.list_session(self._session, subject_id=user_id)
        }

    def _write(self, memory: Memory, ids: Ids, last_day: date | None, over: Copy | None = None) -> Copy:
        payload = _without_reserved(memory.value if isinstance(memory.value, dict) else {})
        payload |= {
            **_without_reserved(memory.metadata),
            **ids,
            "role": _role(memory),
            MEMORY_ID: memory.memory_id,
        }
        if "user_id" not in ids:
            payload[SCOPE] = "shared"
        if last_day:
            payload["expiration_date"] = last_day.isoformat()
        return self._store.write(memory.text or "", payload, over)

    def _forget_all(self, ids: Ids) -> None:
        self._follow_removals()
        with self._copying:
            copies = self._store.every({"user_id": ids["user_id"]} if "user_id" in ids else {})
            theirs = [copy for copy in copies if ids.items() <= copy.ids.items()]
            kept = {copy.memory_id for copy in copies if not ids.items() <= copy.ids.items()}
            # One that was released, and has no copy yet, would come back with the next sync.
            targets = {
                name: own
                for name, own in self._written(ids.get("user_id")).items()
                if ids.items() <= own.items()
            }
            targets |= {copy.memory_id: copy.ids for copy in theirs}
            self._forget({name: own for name, own in targets.items() if name not in kept}, theirs)

    def _forget(self, targets: Mapping[str, Ids], copies: list[Copy]) -> None:
        """Ask the gate to delete the memories, and delete these copies unless it keeps theirs."""
        active = self._client.check_copies(targets).active_ids
        source = {"type": "user", "ref": f"mem0:{uuid.uuid4()}"}
        requests = [
            {"op": "delete", "target": name, "source": source, **_owner(_owning(targets[name]))}
            for name in active
        ]
        decisions = [
            made for some in batches(requests, MOST_CANDIDATES) for made in self._client.remember_many(some)
        ]
        kept = {name for name, made in zip(active, decisions, strict=True) if made.outcome != "admitted"}
        gone = list({copy.id: copy for copy in copies if copy.memory_id not in kept}.values())
        for copy in gone:
            self._store.delete(copy, keeps_events=True)
        _require_admitted(decisions, "deletion")


def _in_thread(
    call: Callable[Concatenate[VettedMemory, P], R],
) -> Callable[Concatenate["AsyncVettedMemory", P], Coroutine[Any, Any, R]]:
    async def method(self: "AsyncVettedMemory", /, *arguments: P.args, **keywords: P.kwargs) -> R:
        return await asyncio.to_thread(call, self._calls, *arguments, **keywords)

    wraps(call)(method)
    return method


class AsyncVettedMemory:
    """The same for a `mem0.AsyncMemory`. As there, each call's work is done on a thread."""

    def __init__(self, memory: Any, client: Client) -> None:
        import mem0

        blocking = object.__new__(mem0.Memory)
        blocking.__dict__ = vars(memory)  # The two classes are made of the same parts.
        self._calls = VettedMemory(blocking, client)

    @classmethod
    def from_config(cls, config_dict: Mapping[str, Any], client: Client) -> Self:
        """Make the `mem0.AsyncMemory` from mem0's configuration, and wrap it."""
        import mem0

        return cls(mem0.AsyncMemory.from_config(config_dict), client)

    add = _in_thread(VettedMemory.add)
    search = _in_thread(VettedMemory.search)
    get = _in_thread(VettedMemory.get)
    get_all = _in_thread(VettedMemory.get_all)
    update = _in_thread(VettedMemory.update)
    history = _in_thread(VettedMemory.history)
    delete = _in_thread(VettedMemory.delete)
    delete_all = _in_thread(VettedMemory.delete_all)
    reset = _in_thread(VettedMemory.reset)
    sync = _in_thread(VettedMemory.sync)

    def close(self) -> None:
        """Close mem0's history database. The client stays open."""
        self._calls.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


def _ids(**given: object) -> dict[str, str]:
    """Check mem0's three ids. Like mem0, it takes numbers too."""
    named = {name: value for name, value in given.items() if value is not None}
    ids = {
        name: str(value).strip() for name, value in named.items() if isinstance(value, str | int | uuid.UUID)
    }
    if not ids or len(ids) < len(named) or {"", "*"} & set(ids.values()):
        raise _Invalid(
            "Name a user_id, an agent_id or a run_id, each as one id. A read takes them in `filters`."
        )
    return ids


def _reader(ids: Ids) -> dict[str, Any]:
    return {"subject_id" if name == "user_id" else name: given for name, given in ids.items()}


def _owning(ids: Ids) -> dict[str, str]:
    """Keep the one id that says whose a memory is. A change is not charged to the run that added it."""
    return next({name: ids[name]} for name in IDS if name in ids)


def _owner(ids: Ids) -> dict[str, Any]:
    (owning,) = _owning(ids)
    return {"scope": owning.removesuffix("_id"), **_reader(ids)}


def _role(memory: Memory) -> str:
    return _ROLES.get(memory.source.type, "tool")


def _without_reserved(metadata: Mapping[str, Any]) -> Record:
    if not isinstance(metadata, Mapping):
        raise _Invalid("metadata is a dict.")
    return {name: value for name, value in metadata.items() if name not in _RESERVED}


def _day(given: date | str | None) -> date | None:
    try:
        day = date.fromisoformat(given) if isinstance(given, str) else given
        return None if day is None else date(day.year, day.month, day.day)
    except (ValueError, AttributeError):
        raise _Invalid("Write expiration_date as YYYY-MM-DD.") from None


def _end_of(day: date | None) -> datetime | None:
    return datetime.combine(min(day, date(9000, 1, 1)), time.max, UTC) if day else None


def _shown(record: Record, memory: Memory) -> Record:
    """Give mem0's record with the ledger's text, whatever has been done to the copy."""
    metadata = {name: value for name, value in record["metadata"].items() if name not in _OURS}
    return record | {
        "memory": memory.text,
        "metadata": metadata or None,
        "memvet": memory.model_dump(mode="json"),
    }


def _require_admitted(decisions: Iterable[Decision], what: str) -> None:
    if refused := [decision for decision in decisions if decision.outcome != "admitted"]:
        reasons = " ".join(f"{reason.code}: {reason.message}" for reason in refused[0].reasons)
        others = f" So were {len(refused) - 1} more." if len(refused) > 1 else ""
        raise Refused(f"The {what} was {refused[0].outcome}. {reasons}{others}")
