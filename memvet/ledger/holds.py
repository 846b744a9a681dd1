"""The holds in force, and the one place where content that is about to be lost is kept instead."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import select, update

from memvet.ledger.pseudonyms import Pseudonyms
from memvet.ledger.sql import among
from memvet.ledger.tables import data_keys, holds, submissions
from memvet.ledger.unit_of_work import RowChange, UnitOfWork
from memvet.ledger.vault import Vault
from memvet.records import (
    ActionRecord,
    HoldRecord,
    KeptRecord,
    MemoryRecord,
    ReceiptRecord,
    ReviewRecord,
    Submission,
)
from memvet.schemas.holds import KeptKind
from memvet.schemas.reasons import PASSAGE_DROPPED

Columns = dict[str, Any]

SEALED: dict[type[Any], tuple[str, ...]] = {
    MemoryRecord: ("content",),
    Submission: ("content", "provenance"),
    ReceiptRecord: ("request",),
    ActionRecord: ("content",),
    ReviewRecord: ("note",),
}
# What a row must not lose under a hold. An erasure takes its memories out of the receipts that stay.
_GUARDED = SEALED | {ReceiptRecord: ("request", "memories")}
_KINDS: dict[type[Any], KeptKind] = {
    MemoryRecord: "memory",
    Submission: "decision",
    ReceiptRecord: "receipt",
    ActionRecord: "action",
    ReviewRecord: "contest",
}
_IN_FORCE = select(holds).where(among(holds.c.mark), holds.c.stage != "lifted")
_ANY_LEGAL = select(holds.c.id).where(
    among(holds.c.tenant), holds.c.kind == "legal", holds.c.stage != "lifted"
)
_WRITES = select(submissions).where(among(submissions.c.memory_id), submissions.c.op.in_(("add", "update")))


def columns_of(row: Any) -> Columns:
    return {column.name: getattr(row, column.name) for column in fields(row)}


def kept_as(kind: KeptKind, record: Columns) -> str:
    """Give the id that a kept record is found by. A contest goes by its memory's."""
    return str(record.get("memory_id") if kind == "contest" else record["id"])


def key_holder(tenant: str, subject: str | None) -> str:
    """Name the key of what is kept. It is not the subject's own, which an erasure destroys."""
    return f"kept {subject or f'tenant:{tenant}'}"


class Holds:
    """Lives for one transaction. Ask it only once the tenant is locked, since placing a hold takes that lock."""

    def __init__(self, rows: UnitOfWork, vault: Vault, pseudonyms: Pseudonyms) -> None:
        self._rows, self._vault, self._pseudonyms = rows, vault, pseudonyms
        self._by_mark: dict[str, list[HoldRecord]] = {}
        self._has_legal: dict[str, bool] = {}
        self._losing: dict[tuple[type[Any], str], tuple[Columns, list[str]]] = {}
        self._at_first: dict[tuple[type[Any], str], Columns] = {}
        self.placed_by: float | None = None  # Set while an import repeats a removal of that time.

    def on(self, marks: Iterable[str]) -> list[HoldRecord]:
        """Give the holds on any of these marks that are not wholly lifted. They are only to be read."""
        wanted = list(dict.fromkeys(marks))
        if missing := [mark for mark in wanted if mark not in self._by_mark]:
            self._by_mark |= {mark: [] for mark in missing}
            for row in self._rows.connection.execute(_IN_FORCE, {"mark": missing}):
                self._by_mark[row.mark].append(HoldRecord(*row))
        return [hold for mark in wanted for hold in self._by_mark[mark]]

    def legal(self, marks: Iterable[str]) -> list[HoldRecord]:
        return [hold for hold in self.on(marks) if hold.kind == "legal"]

    def any_legal(self, tenant: str) -> bool:
        if tenant not in self._has_legal:
            self._has_legal[tenant] = bool(self._rows.connection.scalar(_ANY_LEGAL, {"tenant": [tenant]}))
        return self._has_legal[tenant]

    def changed(self) -> None:
        """Take in a hold that this transaction has placed or lifted."""
        self._rows.flush()
        self._by_mark.clear()
        self._has_legal.clear()

    def notice_changes(self, changes: Iterable[RowChange]) -> None:
        """Look for losses among the changes that are about to be written."""
        losses = []
        for row, before in changes:
            if before and (kind := type(row)) in SEALED:
                self._at_first.setdefault((kind, row.id), before)
                if any(before[name] and before[name] != getattr(row, name) for name in _GUARDED[kind]):
                    losses.append((kind, before))
        self._notice(losses)

    def notice_deletion(self, row: Any) -> None:
        if any(getattr(row, name) for name in _GUARDED.get(type(row), ())):
            self._notice([(type(row), columns_of(row))])

    def _notice(self, losses: Sequence[tuple[type[Any], Columns]]) -> None:
        """Read rows that are about to lose something, while their keys exist."""
        at_stake = [
            (kind, self._as_it_was(kind, before))
            for kind, before in losses
            if (kind, before["id"]) not in self._losing and self.any_legal(before["tenant"])
        ]
        for (kind, before), marks in zip(at_stake, self.marks_of(at_stake), strict=True):
            if any(self.placed_by is None or hold.at <= self.placed_by for hold in self.legal(marks)):
                self._losing[kind, before["id"]] = self.unsealed(kind, before), marks

    def _as_it_was(self, kind: type[Any], before: Columns) -> Columns:
        """Leave out what this transaction has changed already, such as the outcome that a removal gives."""
        first = self._at_first.get((kind, before["id"]), before)
        row = first | {name: before[name] for name in _GUARDED[kind]}
        if kind is ReviewRecord and (memory := self._rows.get(MemoryRecord, row["memory_id"])):
            row |= {"subject": memory.subject, "purposes": memory.purposes}
        return row

    def keep_losses(self, now: float) -> None:
        """Keep what was noticed, unless it has only moved or been sealed again."""
        self._rows.flush()
        losing, self._losing = self._losing, {}
        for (kind, row_id), (before, marks) in losing.items():
            row = self._rows.get(kind, row_id)
            after = self.unsealed(kind, columns_of(row)) if row else {}
            if isinstance(row, Submission) and _became_a_memory(row, before):
                after["content"] = before["content"]
            if any(before[name] and before[name] != after.get(name) for name in _GUARDED[kind]):
                self.keep(kind, before, marks, now)

    def keep(
        self, kind: type[Any], record: Columns, marks: list[str], now: float, rollback_id: str | None = None
    ) -> KeptRecord:
        """Store an unsealed row. The same content is stored once, however often an import brings it."""
        self._losing.pop((kind, record["id"]), None)
        digest = self._pseudonyms.digest([record[name] for name in _GUARDED[kind]])
        kept_id = self._pseudonyms.record_id("kept", _KINDS[kind], record["id"], digest, rollback_id or "")
        tenant, subject = record["tenant"], record["subject"]
        sealed = self._vault.seal(tenant, key_holder(tenant, subject), record)
        return self._rows.get(KeptRecord, kept_id) or self._rows.add(
            KeptRecord(
                kept_id,
                tenant,
                subject,
                _KINDS[kind],
                kept_as(_KINDS[kind], record),
                marks,
                now,
                sealed,
                rollback_id,
            )
        )

    def unsealed(self, kind: type[Any], row: Columns) -> Columns:
        return row | {name: self._vault.unseal(row[name]) for name in SEALED[kind]}

    def marks_of(self, rows: Sequence[tuple[type[Any], Columns]]) -> list[list[str]]:
        """List for each row what a legal hold could name it by. A memory has the names of all its writes."""
        writes: dict[str, list[Any]] = defaultdict(list)
        memories = [
            kept_as(_KINDS[kind], row) if kind in (MemoryRecord, ReviewRecord) else "" for kind, row in rows
        ]
        if ids := list(filter(None, memories)):
            for write in self._rows.connection.execute(_WRITES, {"memory_id": ids}).all():
                writes[write.memory_id].append(write._mapping)
        found = []
        for (_, row), memory_id in zip(rows, memories, strict=True):
            marks = {row["subject"]}
            for part in (row, *writes[memory_id]):
                # A purpose that was withdrawn since is still in the provenance.
                sent = (self._vault.unseal(part.get("provenance")) or {}).get("purposes", ())
                purposes = filter(None, {*part.get("purposes", ()), *sent, part.get("purpose")})
                marks |= {self._pseudonyms.purpose(row["tenant"], name, None) for name in purposes}
                marks.add(part.get("source"))
            found.append(sorted(filter(None, marks)))
        self.on(mark for marks in found for mark in marks)
        return found

    def spare_key(self, tenant: str, subject: str) -> bool:
        """Take a held subject's key out of use, so that an erasure leaves it: the audit log's reasons need it."""
        is_held = any(self.placed_by is None or hold.at <= self.placed_by for hold in self.legal([subject]))
        if is_held:
            holder = f"{key_holder(tenant, subject)} " + data_keys.c.id
            self._rows.connection.execute(
                update(data_keys).where(data_keys.c.holder == subject).values(holder=holder)
            )
        return is_held

    def destroy_keys(self, tenant: str, subject: str | None) -> None:
        """Destroy the keys of what was kept, now that none of it is left."""
        holder, column = key_holder(tenant, subject), data_keys.c.holder
        names, connection = [holder], self._rows.connection
        # Finding a spared key reads every key's name, and only a subject who has been held can have one.
        if subject and connection.scalar(select(holds.c.id).where(holds.c.mark == subject).limit(1)):
            names += connection.scalars(select(column).where(column.startswith(f"{holder} ")))
        for name in names:
            self._vault.destroy(name)


def _became_a_memory(submission: Submission, before: Columns) -> bool:
    was_waiting = before["content"] and before["outcome"] != "rejected"
    return (
        bool(was_waiting) and submission.outcome == "admitted" and not submission.has_reason(PASSAGE_DROPPED)
    )
