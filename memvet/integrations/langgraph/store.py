"""LangGraph's operations as calls of the client."""

import asyncio
import json
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from langgraph.store.base import (
    BaseStore,
    GetOp,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    validate_op_namespace,
)
from pydantic_core import PydanticSerializationError, to_jsonable_python

from memvet.client import AsyncClient, Client
from memvet.client.fields import checked
from memvet.errors import InvalidInput, MemvetError
from memvet.integrations.langgraph import filters, provenance
from memvet.integrations.langgraph.items import (
    CREATED_AT,
    ENDS_AT,
    FIRST_ID,
    INDEXED,
    VettedItem,
    item_of,
    spelled_id,
    telling_fields,
    unwrapped,
)
from memvet.integrations.langgraph.namespaces import Layout, Namespace, Owner, meets
from memvet.integrations.langgraph.refusals import OnRefusal, log_refusal, refusal_of, report
from memvet.schemas.candidate import Source
from memvet.schemas.decision import Decision
from memvet.schemas.memory import Memory
from memvet.schemas.vocabulary import SourceType

_MOST_RANKED = 100  # A recall's limits.
_LONGEST_QUERY = 8192


class _Outcome(NamedTuple):
    results: list[Result]
    failed_reads: list[MemvetError]
    failed_writes: list[MemvetError]


class VettedStore(BaseStore):
    """A `BaseStore` over any memvet client.

    `subject_at` is the place of the person's id in a namespace: 1 for `("memories", user_id)`. Namespaces that
    begin with one of `shared` are the whole tenant's, so choose prefixes that no person's id can make. A
    registered writer needs the scope `tenant` for them. `source_type` holds where `written_as` gives none.

    What others remembered of a person appears in `others_in`, with their id put in. None hides it, and with
    `subject_at` above 1 there is no default. Such an item's key is the memory's id, and its value is `{"kind":
    "Memory", "content": text}`, as in LangMem. The tenant's appear in the first of `shared`.

    A write that the gate holds or rejects is a tool's error, which the model reads. If your own node invokes
    the tool, that error is a `ToolException`. In a node it goes to `on_refusal`, which may be `"raise"`, and
    outside a graph it raises `Refused`.

    A copy gains no trust. A `put` takes the source, expiry and restrictions of a weaker memory if it keeps one
    of that item's fields under the same key, or repeats a value or a clause of 16 characters that this store
    gave out in the last day. A clause of three content words is also known when cut, extended, reordered or
    inflected. Other words for the same thing are not.

    Each read leaves a receipt, and a `put` reads its item first. A search with a filter, or with no query,
    reads every item under its prefix. Over an `AsyncClient`, the blocking methods work only from another thread
    than the client's loop.
    """

    supports_ttl = True

    def __init__(
        self,
        client: Client | AsyncClient,
        *,
        subject_at: int,
        source_type: SourceType = "agent",
        shared: Sequence[Namespace] = (),
        others_in: Namespace | None = ("memories",),
        on_refusal: OnRefusal = log_refusal,
    ) -> None:
        if others_in == ("memories",) and subject_at > 1:
            others_in = None  # The default has too few labels for such a layout.
        if on_refusal != "raise" and not callable(on_refusal):
            raise InvalidInput('on_refusal is a function that takes the error, or "raise".')
        self._layout = Layout(subject_at, tuple(shared), others_in)
        self._source_type = checked(Source, type=source_type, ref="any").type
        self._on_refusal = on_refusal
        self._reads = provenance.RecentReads()
        self._is_blocking = isinstance(client, Client)
        self._client = client.asynchronous if isinstance(client, Client) else client
        self._loop = _running_loop()  # An `AsyncClient`'s connections belong to it.

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, reads see what was there before the batch, and a key's last `put` wins.

        A refusal is reported at the end, so that it costs the other writes nothing.
        """
        if self._is_blocking:
            with ThreadPoolExecutor(1) as thread:  # This one may be running a loop.
                outcome = thread.submit(copy_context().run, asyncio.run, self._run(list(ops))).result()
        elif self._loop and self._loop.is_running() and self._loop is not _running_loop():
            outcome = asyncio.run_coroutine_threadsafe(self._run(list(ops)), self._loop).result()
        else:
            raise InvalidInput(
                "Over an AsyncClient, this call would have to wait for the client's own event loop. "
                "Use aget, aput and the other async methods, or give the store a Client, which serves both."
            )
        return self._reported(outcome)

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """The same as `batch`, for asyncio."""
        self._loop = asyncio.get_running_loop()
        return self._reported(await self._run(list(ops)))

    def _reported(self, outcome: _Outcome) -> list[Result]:
        report(outcome.failed_reads, outcome.failed_writes, self._on_refusal)
        return outcome.results

    async def _run(self, ops: list[Op]) -> _Outcome:
        owners = [self._owner_of(op) for op in ops]  # The program's own mistake stops the whole batch.
        outcome = _Outcome([], [], [])
        puts: dict[tuple[Namespace, str], tuple[Owner, PutOp]] = {}
        for owner, op in zip(owners, ops, strict=True):
            if isinstance(op, PutOp):
                puts[tuple(op.namespace), op.key] = owner, op
                outcome.results.append(None)
                continue
            try:
                outcome.results.append(await self._read(owner, op))
            except InvalidInput as error:
                return _Outcome([], [error], [])
        for owner, op in puts.values():
            try:
                decision = await self._write(owner, op)
            except InvalidInput as error:
                outcome.failed_writes.append(InvalidInput(f"Memory is unchanged. {error}"))
            else:
                if decision and decision.outcome != "admitted":
                    outcome.failed_writes.append(refusal_of(decision))
        return outcome

    def _owner_of(self, op: Op) -> Owner:
        validate_op_namespace(op)
        if isinstance(op, ListNamespacesOp):
            prefixes = [match.path for match in op.match_conditions or () if match.match_type == "prefix"]
            return self._layout.owner_of(tuple(prefixes[0]) if prefixes else ())
        return self._layout.owner_of(tuple(op.namespace_prefix if isinstance(op, SearchOp) else op.namespace))

    async def _read(self, owner: Owner, op: GetOp | SearchOp | ListNamespacesOp) -> Result:
        if isinstance(op, ListNamespacesOp):
            namespaces = {
                item.namespace[: op.max_depth]
                for item in await self._listed(owner)
                if all(meets(item.namespace, condition) for condition in op.match_conditions or ())
            }
            return sorted(namespaces)[op.offset : op.offset + op.limit]
        if isinstance(op, GetOp):
            item = await self._find(owner, tuple(op.namespace), op.key)
            return item and self._given_out(item)
        found: list[SearchItem] = [self._given_out(item) for item in await self._search(owner, op)]
        return found

    def _given_out(self, item: VettedItem) -> VettedItem:
        self._reads.note(item.value, item.memory)
        return item

    async def _listed(self, owner: Owner, **narrowing: Any) -> list[VettedItem]:
        return _items(await self._client.list_all(**_whose(owner), **narrowing), owner)

    async def _find(self, owner: Owner, namespace: Namespace, key: str) -> VettedItem | None:
        lookups: list[dict[str, Any]] = [{"key": owner.memory_key(namespace, key)}]
        if namespace == owner.others_in and _is_uuid(key):
            lookups += [{"memory_ids": [key]}, {"metadata": {FIRST_ID: spelled_id(key)}}]
        for lookup in lookups:
            for item in await self._listed(owner, **lookup):
                if (item.namespace, item.key) == (namespace, key):
                    return item
        return None

    async def _search(self, owner: Owner, op: SearchOp) -> list[VettedItem]:
        if min(op.offset, op.limit) < 0:
            raise InvalidInput("limit and offset cannot be negative.")
        prefix, passes, end = (
            tuple(op.namespace_prefix),
            filters.of_fields(op.filter or {}),
            op.offset + op.limit,
        )
        narrowing: dict[str, Any] = {"key_prefix": owner.key_prefix(prefix)}

        def matching(items: list[VettedItem]) -> list[VettedItem]:
            return [item for item in items if item.namespace[: len(prefix)] == prefix and passes(item.value)]

        ranked: list[VettedItem] = []
        if end and (query := (op.query or "").strip()[:_LONGEST_QUERY]):
            # First only as many as were asked for: the receipt names all that come.
            for limit in sorted({min(end, _MOST_RANKED), _MOST_RANKED}):
                recall = await self._client.recall(
                    query, limit=limit, include_unrelated=True, **_whose(owner), **narrowing
                )
                ranked = [item for item in matching(_items(recall.memories, owner)) if _is_indexed(item)]
                if len(ranked) >= end or len(recall.memories) < limit:
                    break
        if len(ranked) < end:
            seen = {item.memory.memory_id for item in ranked}
            rest = matching(_in_order_of_creation(await self._listed(owner, **narrowing)))
            ranked += [item for item in rest if item.memory.memory_id not in seen]
        return ranked[op.offset : end]

    async def _write(self, owner: Owner, op: PutOp) -> Decision | None:
        current = await self._find(owner, tuple(op.namespace), op.key)
        source = provenance.declared_source(self._source_type)
        if op.value is None:
            if current is None:
                return None
            return await self._client.forget(current.memory.memory_id, source=source, **_whose(owner))
        value = _as_json(op.value)
        copied = self._reads.origins(value, owner.subject_id)
        is_unchanged = current is not None and _is_same(current.value, value)
        if current and is_unchanged and op.ttl is None and _is_indexed(current) == (op.index is not False):
            was_read = any(memory.memory_id == current.memory.memory_id for memory in copied)
            if was_read and ENDS_AT not in current.memory.metadata:
                return None  # To put back what was read is no new evidence, and renews nothing.
        if current and any(field in value.items() for field in telling_fields(current.value).items()):
            copied.append(current.memory)
        fields: dict[str, Any] = {
            "source": source,
            **provenance.declared_consent(),
            "restrictions": sorted({limit for memory in copied for limit in memory.restrictions}),
        }
        if weaker := await self._weaker(copied, source):
            fields |= provenance.inherited(weaker, source, owner.subject_id)
        metadata = _metadata(op, current, is_unchanged)
        if op.ttl is not None:
            ends_at = datetime.now(UTC) + timedelta(minutes=op.ttl)
            fields["expires_at"] = min([ends_at, *(memory.expires_at for memory in weaker)])
            metadata[ENDS_AT] = ends_at.isoformat()  # Or the same value would be a repeat, and keep its life.
        text, content = None, dict[str, Any](value=value, key=owner.memory_key(op.namespace, op.key))
        if current and owner.place_of(current.memory.key) is None:
            if is_unchanged and op.ttl is None:
                return None
            # Another writer's memory keeps its own key, and its form.
            memory = current.memory
            text, content = unwrapped(value, memory)
            content |= {"op": "update", "target": memory.memory_id, "kind": memory.kind}
            content |= {"category": next(iter(memory.categories), None), "language": memory.language}
            fields["restrictions"] = sorted({*fields["restrictions"], *memory.restrictions})
            metadata[FIRST_ID] = spelled_id(current.key)
        fields |= {"metadata": metadata, **content, **_whose(owner)}
        decision: Decision = await self._client.remember(text, **fields)
        return decision

    async def _weaker(self, copied: list[Memory], source: Source) -> list[Memory]:
        weaker = [memory for memory in copied if provenance.is_weaker(memory, source)]
        # What only this writer's own ceiling lowered, that ceiling will lower again.
        capped = [
            memory
            for memory in weaker
            if memory.source.type == source.type
            and memory.basis in ("statement", "observation")
            and not memory.derived_from
        ]
        writer = (await self._client.identity()).name if capped else None
        return [memory for memory in weaker if not (memory in capped and memory.writer == writer)]


def _whose(owner: Owner) -> dict[str, Any]:
    return {"subject_id": owner.subject_id, "scope": "tenant" if owner.subject_id is None else "user"}


def _items(memories: list[Memory], owner: Owner) -> list[VettedItem]:
    return [item for memory in memories if (item := item_of(memory, owner))]


def _in_order_of_creation(items: list[VettedItem]) -> list[VettedItem]:
    """Order items as `InMemoryStore` does: one namespace after another."""
    groups: dict[Namespace, list[VettedItem]] = {}
    for item in sorted(items, key=lambda item: item.created_at):
        groups.setdefault(item.namespace, []).append(item)
    return [item for group in groups.values() for item in group]


def _metadata(op: PutOp, current: VettedItem | None, is_unchanged: bool) -> dict[str, Any]:
    earlier = current.memory.metadata if current else {}
    # What an outsider wrote there must not pass for the words of whoever replaces it.
    kept = (
        (CREATED_AT,) if current and current.memory.outsider_lineage else earlier.keys() - {INDEXED, ENDS_AT}
    )
    metadata = {name: part for name, part in earlier.items() if name in kept}
    if op.index is False:
        metadata[INDEXED] = False
    # With the same value and metadata it is a repeat, and the memory stays the same one.
    if current and not (is_unchanged and metadata == earlier and op.ttl is None):
        metadata[CREATED_AT] = current.created_at.isoformat()
    return metadata


def _is_indexed(item: VettedItem) -> bool:
    return item.memory.metadata.get(INDEXED) is not False


def _as_json(value: object) -> dict[str, Any]:
    with suppress(PydanticSerializationError, ValueError):
        if isinstance(plain := to_jsonable_python(value), dict):
            return plain
    raise InvalidInput("value: it must be a dictionary that can be written as JSON.")


def _is_same(value: object, other: object) -> bool:
    """Compare as JSON does, where 1 is not true."""
    return json.dumps(value, sort_keys=True) == json.dumps(other, sort_keys=True)


def _is_uuid(key: str) -> bool:
    try:
        return str(UUID(key)) == key
    except ValueError:
        return False


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
