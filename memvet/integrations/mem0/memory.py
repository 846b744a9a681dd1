"""mem0's calls, each as a request to the gate."""

from collections.abc import Callable, Mapping
from datetime import date
from typing import Any, Self

from memvet.client import Client, Extraction
from memvet.errors import Denied, InvalidInput
from memvet.integrations.mem0.arguments import (
    Invalid,
    Missing,
    checked_ids,
    day_of,
    end_of,
    owner_of,
    owning,
    reader_of,
)
from memvet.integrations.mem0.mirror import Mirror, require_admitted
from memvet.integrations.mem0.payloads import Record, role_of, shown, without_reserved
from memvet.integrations.mem0.store import IDS, MEMORY_ID

_UNSET: Any = object()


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
        self._mirror = Mirror(memory, client)

    @classmethod
    def from_config(cls, config_dict: Mapping[str, Any], client: Client) -> Self:
        """Make the `mem0.Memory` from mem0's configuration, and wrap it."""
        import mem0

        return cls(mem0.Memory.from_config(config_dict), client)

    def _permitted(self, **given: object) -> dict[str, str]:
        ids = checked_ids(**given)
        if self._mirror.store.user_id not in (None, ids.get("user_id")):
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
        last_day = day_of(expiration_date)
        if memory_type not in (None, "procedural_memory"):
            raise Invalid("memory_type is procedural_memory, or None.")
        self._mirror.follow_removals()
        decisions = self._client.remember(
            messages={"role": "user", "content": messages} if isinstance(messages, str) else messages,
            extractor=self._extractor(prompt or self._mem0.custom_instructions) if infer else None,
            source_ref=source_ref,
            renew=True,
            kind="procedural" if memory_type else "semantic",
            metadata=without_reserved(metadata or {}),
            expires_at=end_of(last_day),
            session_id=self._mirror.session_id,
            **owner_of(ids),
        )
        results = []
        with self._mirror.lock:
            for replaced in {memory_id for decision in decisions for memory_id in decision.supersedes}:
                self._mirror.drop_ended(self._mirror.store.find({MEMORY_ID: replaced}))
            # The ledger's text, not the caller's: the policy may have masked it.
            for memory in self._mirror.memories(
                ids, [made.memory_id for made in decisions if made.memory_id]
            ):
                copies = self._mirror.store.find({MEMORY_ID: memory.memory_id})
                if memory.text and not any(ids.items() <= copy.ids.items() for copy in copies):
                    copy = self._mirror.write(memory, ids, last_day)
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
        found = self._mirror.current(memory_id)
        record = found and self._mem0.get(found[0].id)
        return shown(record, found[1]) if found and record else None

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
            raise Invalid("Give text, metadata or expiration_date.")
        with self._mirror.lock:
            if (found := self._mirror.current(memory_id)) is None:
                raise Missing("mem0 has no vetted memory of this id.")
            copy, old = found
            last_day = day_of(
                copy.payload.get("expiration_date") if expiration_date is _UNSET else expiration_date
            )
            notes = without_reserved(old.metadata) | without_reserved(metadata or {})
            if last_day:  # Or the same text would be a repeat, and keep its life.
                notes["expiration_date"] = last_day.isoformat()
            owner = owner_of(owning(copy.ids))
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
                expires_at=end_of(last_day),
                session_id=self._mirror.session_id,
                **owner,
            )
            require_admitted([decision], "update")
            for new in self._mirror.memories(copy.ids, [decision.memory_id or ""]):
                others = [
                    other
                    for other in self._mirror.store.find({MEMORY_ID: old.memory_id})
                    if other.id != copy.id
                ]
                for each in (copy, *others):
                    self._mirror.write(new, each.ids, last_day, over=each)
        return {"message": "Memory updated successfully!"}

    def history(self, memory_id: str) -> list[Record]:
        """Give the ledger's versions as mem0's events. Those of a deleted memory have no text."""
        if (found := self._mirror.current(memory_id)) is None:
            return self._mirror.store.events(memory_id)
        copy, memory = found
        versions = self._client.history(memory.memory_id, **reader_of(copy.ids)).memories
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
                "role": role_of(version),
            }
            for before, version in zip([None, *versions], versions, strict=False)
        ]

    def delete(self, memory_id: str) -> dict[str, str]:
        """Forget the memory behind this mem0 id, on its subject's word. Raises `Refused` if the gate objects."""
        self._mirror.follow_removals()
        if (copy := self._mirror.store.get(memory_id)) is None:
            raise Missing("mem0 has no vetted memory of this id.")
        self._mirror.forget(
            {copy.memory_id: copy.ids}, [copy, *self._mirror.store.find({MEMORY_ID: copy.memory_id})]
        )
        return {"message": "Memory deleted successfully!"}

    def delete_all(
        self, user_id: str | None = None, agent_id: str | None = None, run_id: str | None = None
    ) -> dict[str, str]:
        """Forget all that was added under these ids. A memory that has a copy under others keeps that one."""
        self._mirror.forget_all(self._permitted(user_id=user_id, agent_id=agent_id, run_id=run_id))
        return {"message": "Memories deleted successfully!"}

    def reset(self) -> None:
        """Forget all that was added in this tenant, for this purpose. The rest of mem0's store stays."""
        self._mirror.forget_all({})

    def sync(self) -> dict[str, int]:
        """Remove from mem0 what was revoked, erased or has ended, and add what was released or restored.

        A token that is bound to one subject reaches only their copies, and ends with their erasure. So run this
        with an unbound one.

        It lists all the wrapper's copies in mem0. So does the first call of any kind after a removal.
        """
        return self._mirror.sync()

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

    def _read(
        self, fetch: Callable[[Record], Record], filters: Mapping[str, Any] | None
    ) -> dict[str, list[Record]]:
        filters = filters or {}
        ids = self._permitted(**{name: filters.get(name) for name in IDS})
        return {"results": self._mirror.read(fetch, filters, ids)}
