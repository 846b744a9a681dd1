"""The memories around a batch's candidates: fetched together, and kept current as the batch is decided."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from memvet.gate.conflicts import MOST_OF_AN_OWNER, MOST_ON_A_TOPIC, stored_reading
from memvet.gate.plan import LookupKeys
from memvet.gate.statements import reaches_past_its_topic
from memvet.ledger.queries.records import is_known_to, linked_rows, newest_statements
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, ReceiptRecord, ReviewRecord, Submission
from memvet.schemas.statement import Reading
from memvet.services.lifecycle.derivation import descends_from
from memvet.services.lifecycle.views import content_of

_IN_THE_WAY = ("active", "suspended", "frozen")
_MOST = {"topic": MOST_ON_A_TOPIC, "owner": MOST_OF_AN_OWNER}


def _reaches_far(keys: LookupKeys) -> bool:
    return keys.reading is not None and reaches_past_its_topic(keys.reading)


class Neighbours:
    """The gate's `Lookups`, on one transaction."""

    def __init__(self, tx: Transaction, batch: Sequence[LookupKeys]) -> None:
        self._tx = tx
        self._by: dict[tuple[str, tuple[str, ...]], dict[str, list[MemoryRecord]]] = defaultdict(dict)
        self._fetch("fingerprint", (keys.fingerprint for keys in batch if keys.slot), ("suspended",))
        self._fetch("fingerprint", (keys.fingerprint for keys in batch if not keys.slot))
        self._fetch("slot", (keys.slot for keys in batch))
        self._fetch("topic", (keys.topic for keys in batch))
        self._fetch("owner", (keys.owner for keys in batch if _reaches_far(keys)))
        self._readings: dict[bytes | None, Reading | None] = {}

    def in_slot(self, slot: str | None) -> list[MemoryRecord]:
        return self._under("slot", slot)

    def with_words(self, fingerprint: str | None) -> list[MemoryRecord]:
        return self._under("fingerprint", fingerprint)

    def on_topic(self, topic: str | None) -> list[MemoryRecord]:
        return self._newest("topic", topic)

    def near(self, keys: LookupKeys) -> list[MemoryRecord]:
        farther = self._newest("owner", keys.owner) if _reaches_far(keys) else []
        return list(dict.fromkeys([*self.on_topic(keys.topic), *farther]))

    def reading(self, memory: MemoryRecord) -> Reading | None:
        if memory.content not in self._readings:
            self._readings[memory.content] = stored_reading(self.content(memory))
        return self._readings[memory.content]

    def sources_of(self, memory: MemoryRecord) -> set[str | None]:
        return {write.source for write in self._tx.find(Submission, memory_id=memory.id) if write.supports}

    def suspended_copies(self, keys: LookupKeys) -> list[MemoryRecord]:
        # Many keys may hold one value, so for a key only the suspended ones are fetched.
        copies = self._under("fingerprint", keys.fingerprint, ("suspended",) if keys.slot else _IN_THE_WAY)
        return [memory for memory in copies if memory.status == "suspended"]

    def content(self, memory: MemoryRecord) -> Mapping[str, Any]:
        return content_of(self._tx, memory)

    def writer_of(self, memory: MemoryRecord) -> str:
        lead = self._tx.get(Submission, memory.lead)
        return lead.writer if lead else ""

    def is_contested(self, memory: MemoryRecord) -> bool:
        return memory.status == "suspended" and bool(
            linked_rows(self._tx, ReviewRecord, "memory_id", [memory.id], kind=["contested"])
        )

    def descends_from(self, parent_ids: list[str], memory: MemoryRecord) -> bool:
        return descends_from(self._tx, parent_ids, memory)

    def is_known_to(self, submission: Submission, memory: MemoryRecord) -> bool:
        is_its_own = memory.lead != submission.id and self.writer_of(memory) == submission.writer
        return is_its_own or is_known_to(self._tx, memory.id, submission)

    def is_on_receipt(self, receipt_id: str, memory: MemoryRecord) -> bool:
        receipt = self._tx.get(ReceiptRecord, receipt_id)
        return receipt is not None and any(line["memory_id"] == memory.id for line in receipt.memories)

    def put(self, memory: MemoryRecord) -> None:
        """Let the rest of the batch find a memory that has just been admitted."""
        for (column, _), by_value in self._by.items():
            memories = by_value.get(getattr(memory, column))
            if memories is not None and memory not in memories:
                memories.append(memory)

    def forget(self) -> None:
        """Fetch afresh from here on, after a change that may have brought other memories back."""
        self._by.clear()

    def _newest(self, column: str, value: str | None) -> list[MemoryRecord]:
        """As many as a fetch would give, so that a verdict is the same alone and in a batch."""
        read = [memory for memory in self._under(column, value) if memory.topic and memory.status == "active"]
        return sorted(read, key=lambda memory: -memory.created_at)[: _MOST[column]]

    def _under(
        self, column: str, value: str | None, statuses: tuple[str, ...] = _IN_THE_WAY
    ) -> list[MemoryRecord]:
        if value is None:
            return []
        if value not in self._by[column, statuses]:
            self._fetch(column, [value], statuses)
        return [
            memory
            for memory in self._by[column, statuses][value]
            if memory.status_at(self._tx.now) in statuses
        ]

    def _fetch(
        self, column: str, values: Iterable[str | None], statuses: tuple[str, ...] = _IN_THE_WAY
    ) -> None:
        wanted, by_value = set(filter(None, values)), self._by[column, statuses]
        by_value.update({value: [] for value in wanted})
        if column in _MOST:
            memories = newest_statements(self._tx, column, wanted, _MOST[column])
        else:
            memories = self._tx.find(MemoryRecord, **{column: wanted}, status=statuses) if wanted else []
        for memory in memories:
            by_value[getattr(memory, column)].append(memory)
