"""A LangGraph store whose every write passes the gate."""

import asyncio
import json
import uuid
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from hashlib import sha256

from langgraph.config import get_config
from langgraph.store.base import BaseStore, GetOp, ListNamespacesOp, Op, PutOp, Result, SearchItem, SearchOp
from langgraph.store.memory import InMemoryStore

from memvet.client import Client
from memvet.errors import InvalidInput, Refused
from memvet.integrations.local import ledger_reader_of
from memvet.schemas.decision import Decision
from memvet.schemas.memory import Memory
from memvet.schemas.vocabulary import SourceType

__all__ = ["VettedItem", "VettedStore"]

Namespace = tuple[str, ...]

_KEY_PREFIX = "langgraph:"


class VettedItem(SearchItem):
    """An item with its `memory`: the tier, source, age and limits for which LangGraph has no field."""

    __slots__ = ("memory",)

    def __init__(self, namespace: Namespace, key: str, value: dict[str, object], memory: Memory) -> None:
        super().__init__(namespace, key, value, memory.created_at, memory.confirmed_at, memory.score)
        self.memory = memory


class VettedStore(BaseStore):
    """A `put` or `delete` that the gate holds or rejects raises `Refused`.

    `client` comes from `memvet.open()`. `subject_at` is the place of the person's id in every namespace:
    1 for `("memories", user_id)`. `source_type` says where all that is put comes from.
    """

    supports_ttl = True

    def __init__(self, client: Client, *, subject_at: int, source_type: SourceType = "agent") -> None:
        if subject_at < 0:
            raise InvalidInput("subject_at counts from the start of a namespace: 0, 1, 2 and so on.")
        self._client, self._ledger = client, ledger_reader_of(client)
        self._subject_at, self._source_type = subject_at, source_type

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Run the operations in order.

        A refusal is raised at the end, so that it costs the others nothing.
        """
        results: list[Result] = []
        refusals = []
        for op in ops:
            if isinstance(op, PutOp):
                decision = self._write(op)
                if decision and decision.outcome != "admitted":
                    refusals.append(_refusal(decision))
                results.append(None)
            elif isinstance(op, GetOp):
                results.append(self._get(op.namespace, op.key))
            elif isinstance(op, SearchOp):
                results.append(self._search(op))
            else:
                results.append(self._namespaces(op))
        if refusals:
            raise Refused(" ".join(refusals))
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _write(self, op: PutOp) -> Decision | None:
        subject, source = self._subject(op.namespace), {"type": self._source_type, "ref": _source_ref()}
        if op.value is None:
            item = self._get(op.namespace, op.key)
            if item is None:
                return None
            return self._client.forget(item.memory.memory_id, subject_id=subject, source=source)
        return self._client.remember(
            value=dict(op.value),
            key=self._memory_key(op.namespace, op.key),
            subject_id=subject,
            source=source,
            expires_at=None if op.ttl is None else datetime.now(UTC) + timedelta(minutes=op.ttl),
        )

    def _get(self, namespace: Namespace, key: str) -> VettedItem | None:
        subject = self._subject(namespace)
        memories = self._ledger.browse(subject, key=self._memory_key(namespace, key))
        return next(iter(self._items(subject, memories)), None)

    def _search(self, op: SearchOp) -> list[SearchItem]:
        subject = self._subject(op.namespace_prefix)

        def choose(memories: list[Memory]) -> list[Memory]:
            items = self._items(subject, memories)
            matches = _copied(items).search(op.namespace_prefix, filter=op.filter, limit=len(items))
            wanted = {(match.namespace, match.key) for match in matches}
            return [item.memory for item in items if (item.namespace, item.key) in wanted][op.offset :][
                : op.limit
            ]

        return list(self._items(subject, self._ledger.browse(subject, query=op.query, choose=choose)))

    def _namespaces(self, op: ListNamespacesOp) -> Result:
        prefixes = [
            condition.path for condition in op.match_conditions or () if condition.match_type == "prefix"
        ]
        subject = self._subject(prefixes[0] if prefixes else ())
        return _copied(self._items(subject, self._ledger.browse(subject))).batch([op])[0]

    def _subject(self, namespace: Namespace) -> str:
        subject = namespace[self._subject_at] if len(namespace) > self._subject_at else "*"
        # The gate trims an id, which would make two namespaces one.
        if subject == "*" or subject != subject.strip():
            raise InvalidInput(
                f"The namespace must name one person, at index {self._subject_at}: no call spans several people."
            )
        return subject

    def _memory_key(self, namespace: Namespace, key: str) -> str:
        """Make a memory's key without the person's id, which is kept as the subject."""
        path = [*namespace[: self._subject_at], *namespace[self._subject_at + 1 :], key]
        spelled = json.dumps(path, ensure_ascii=False, separators=(",", ":"))
        # The gate's keys ignore letter case, and LangGraph's do not.
        case = "" if spelled == spelled.casefold() else f"#{sha256(spelled.encode()).hexdigest()[:8]}"
        return _KEY_PREFIX + spelled + case

    def _items(self, subject: str, memories: list[Memory]) -> list[VettedItem]:
        """Memories that other writers keep about the person are no items."""
        items = []
        for memory in memories:
            if (path := _path_of(memory.key or "")) and isinstance(memory.value, dict):
                *labels, key = path
                labels.insert(self._subject_at, subject)
                items.append(VettedItem(tuple(labels), key, dict(memory.value), memory))
        return items


def _path_of(memory_key: str) -> list[str]:
    if not memory_key.startswith(_KEY_PREFIX):
        return []
    try:
        path, _ = json.JSONDecoder().raw_decode(memory_key, len(_KEY_PREFIX))
    except ValueError:
        return []
    if not (isinstance(path, list) and all(isinstance(part, str) for part in path)):
        return []
    return path if all(label and "." not in label and "\0" not in label for label in path[:-1]) else []


def _copied(items: list[VettedItem]) -> InMemoryStore:
    """LangGraph's own store then gives filters and wildcards their usual meaning."""
    store = InMemoryStore()
    store.batch([PutOp(item.namespace, item.key, item.value) for item in items])
    return store


def _source_ref() -> str:
    """Name the running graph's thread, so that all that one conversation wrote can be revoked at once."""
    try:
        thread = get_config().get("configurable", {}).get("thread_id")
    except RuntimeError:  # No graph is running.
        thread = None
    return f"langgraph:{uuid.uuid4() if thread is None else thread}"


def _refusal(decision: Decision) -> str:
    reasons = " ".join(f"{reason.code}: {reason.message}" for reason in decision.reasons)
    return f"The write was {decision.outcome} (candidate {decision.candidate_id}). {reasons}"
