"""What holds do to the records that they name: which wait, which leave recall, and when kept ones go."""

from collections.abc import Iterable, Sequence

from memvet.ledger.queries.holds import held_removals, standing_pauses, with_kept
from memvet.ledger.transaction import Transaction
from memvet.records import KeptRecord, Submission
from memvet.schemas.vocabulary import NO_TENANT
from memvet.schemas.writer import SYSTEM


def pause_marks(tx: Transaction, tenant: str, writer: str, *others: str | None) -> list[str]:
    """List what a pause or a freeze could name a write by. `others` are its subject and source."""
    names = tx.pseudonyms
    marks = [names.tenant(tenant), names.writer(tenant, writer), names.writer(NO_TENANT, writer), *others]
    return list(filter(None, marks))


def marks_of_write(tx: Transaction, write: Submission) -> list[str]:
    return pause_marks(tx, write.tenant, write.writer, write.subject, write.source)


def is_paused(tx: Transaction, marks: Iterable[str], *, has_waited: bool) -> bool:
    """Whether a record must wait. While a pause is being lifted, a new one queues behind those that have waited."""
    stages = ("standing",) if has_waited else ("standing", "lifting")
    return any(hold.kind != "legal" and hold.stage in stages for hold in tx.holds.on(marks))


def paused_tenants(tx: Transaction, agent: str) -> set[str]:
    """Give the tenants that are paused, or in which the agent of this name is. No tenant stands for all."""
    names = tx.pseudonyms
    return {
        pause.tenant
        for pause in standing_pauses(tx)
        if pause.mark in (names.tenant(pause.tenant), names.writer(pause.tenant, agent))
    }


def hidden_writes(tx: Transaction, writes: Iterable[Submission]) -> set[Submission]:
    marks = {write: marks_of_write(tx, write) for write in writes}
    holds = tx.holds.on(mark for group in marks.values() for mark in group)
    hiding = {hold.mark for hold in holds if hold.hides and hold.stage == "standing"}
    return {write for write, group in marks.items() if not hiding.isdisjoint(group)}


def held_of(tx: Transaction, rows: Iterable[KeptRecord]) -> list[KeptRecord]:
    """Pick the kept records that a legal hold names."""
    rows = list(rows)
    held = {hold.mark for hold in tx.holds.legal(mark for row in rows for mark in row.marks)}
    return [row for row in rows if not held.isdisjoint(row.marks)]


def release_kept(tx: Transaction, rows: Sequence[KeptRecord]) -> int:
    """Drop those of these that neither a legal hold nor an undo still needs, and say how many."""
    held = set(held_of(tx, rows))
    dropped = [row for row in rows if row.rollback_id is None and row not in held]
    drop_kept(tx, dropped)
    return len(dropped)


def drop_kept(tx: Transaction, rows: Sequence[KeptRecord]) -> None:
    for row in rows:
        tx.delete(row)
        tx.dropped_content = True
    destroy_unused_keys(tx, {(row.tenant, row.subject) for row in rows})


def destroy_unused_keys(tx: Transaction, holders: set[tuple[str, str | None]]) -> None:
    """Destroy the keys of these tenants' or subjects' kept records, where none is left and none is held."""
    unused = holders - with_kept(tx, holders) if holders else holders
    held = {hold.mark for hold in tx.holds.legal(subject for _, subject in unused if subject)}
    for tenant, subject in unused:
        if subject not in held:
            tx.holds.destroy_keys(tenant, subject)


def end_undo(tx: Transaction, rows: Sequence[KeptRecord]) -> int:
    """Stop keeping these for their rollback. Gives how many of them no legal hold keeps either."""
    for row in rows:
        row.rollback_id = row.due_at = None
    return release_kept(tx, rows)


def finish_removals(tx: Transaction, tenant: str) -> None:
    """Let each removal complete of which no legal hold keeps anything any longer."""
    for removal in held_removals(tx, tenant):
        if not held_of(tx, tx.load(KeptRecord, removal.kept).values()):
            removal.kept, removal.released_at = [], tx.now
            if removal.completed_at:
                tx.audit(tenant, "removal_complete", SYSTEM, removal_id=removal.id)
