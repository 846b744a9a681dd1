"""The holds in force and what legal holds keep, as the lines of an export and back again."""

from collections.abc import Iterator

from memvet.ledger.queries.holds import subject_id_of
from memvet.ledger.queries.records import has_writes
from memvet.ledger.transaction import Transaction
from memvet.records import HoldRecord, KeptRecord
from memvet.schemas import export
from memvet.schemas.vocabulary import NO_TENANT, moment
from memvet.services.lifecycle.hold_changes import note_of
from memvet.services.lifecycle.holds import held_of


def hold_lines(tx: Transaction, tenant: str, subject: str | None) -> Iterator[export.HoldLine]:
    """Write the standing holds. A subject's export has only their freeze, and no reason: it may go to them."""
    whose = {"kind": "freeze", "mark": subject} if subject else {}
    holds = tx.find(HoldRecord, tenant=[tenant, NO_TENANT], stage="standing", **whose)
    for hold in sorted(holds, key=lambda hold: hold.at):
        note = note_of(tx, hold)
        if hold.tenant or has_writes(tx, tenant=tenant, writer=note["name"]):
            yield export.HoldLine(
                id=hold.id,
                kind=hold.kind,
                target=hold.target,
                name=subject_id_of(tx, hold.mark) if hold.target == "subject" else note["name"],
                every_tenant=not hold.tenant,
                hides=hold.hides,
                reason="" if subject else note["reason"],
                actor=hold.actor,
                at=moment(hold.at),
                mark=hold.mark,
            )


def kept_lines(tx: Transaction, rows: list[KeptRecord]) -> Iterator[export.KeptLine]:
    """Write what legal holds keep. What only an undo keeps stays behind."""
    for row in held_of(tx, rows):
        record = tx.vault.unseal(row.content)
        yield export.KeptLine(id=row.id, kind=row.kind, at=moment(row.at), record=record, marks=row.marks)
