"""An export's holds and kept records. An import can place a hold, and never lifts one."""

from collections.abc import Sequence
from dataclasses import asdict

from memvet.ledger.holds import kept_as, key_holder
from memvet.ledger.transaction import Transaction
from memvet.records import HoldRecord, KeptRecord
from memvet.schemas import export
from memvet.schemas.vocabulary import NO_TENANT
from memvet.services.custody.importing.rows import Restorer
from memvet.services.lifecycle.hold_changes import put_in_force, seal_note


def import_holds(rows: Restorer, tx: Transaction, lines: Sequence[export.HoldLine]) -> None:
    for line in lines:
        if rows.takes(line, tx.get(HoldRecord, line.id)):
            hold = HoldRecord(
                id=line.id,
                tenant=NO_TENANT if line.every_tenant else rows.tenant,
                kind=line.kind,
                target=line.target,
                mark=rows.translation.of(line.mark),
                note=seal_note(tx, None if line.target == "subject" else line.name, line.reason),
                hides=line.hides,
                actor=line.actor,
                at=line.at.timestamp(),
            )
            # Under its own date, so that a restore has it before the removals that it held up.
            tx.journal_state(hold.tenant, "hold", hold.id, asdict(hold), at=hold.at)
            put_in_force(tx, hold)


def import_kept(rows: Restorer, tx: Transaction, lines: Sequence[export.KeptLine]) -> None:
    """Write what a hold of the export's time still keeps. After a lift here, it stays away."""
    here = rows.existing(tx, KeptRecord, lines)
    for line in lines:
        marks = sorted(map(rows.translation.of, line.marks))
        if not any(hold.at <= rows.exported_at.timestamp() for hold in tx.holds.legal(marks)):
            rows.counts["unchanged"][line.type] += 1
        elif rows.takes(line, here.get(line.id)):
            subject = line.record["subject"] and rows.translation.of(line.record["subject"])
            record = line.record | {"subject": subject}
            sealed = tx.vault.seal(rows.tenant, key_holder(rows.tenant, subject), record)
            at = line.at.timestamp()
            tx.add(
                KeptRecord(
                    line.id, rows.tenant, subject, line.kind, kept_as(line.kind, record), marks, at, sealed
                )
            )
