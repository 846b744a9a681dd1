"""Remove content whose time is up. Recall never waits for this: it checks expiry itself."""

from collections import Counter

from memvet.ledger import queries
from memvet.schemas.records import MemoryRecord, ReservationRecord, Spending, Submission
from memvet.schemas.vocabulary import LIVING
from memvet.services import supports, verdicts
from memvet.services.core import Core
from memvet.services.journal import apply_journal
from memvet.services.projection import confirm_removals
from memvet.services.review import turn_down

# How often a long-running process sweeps.
SWEEP_SECONDS = 60
_ROUND = 500


def sweep(core: Core, *, most_rounds: int | None = None) -> Counter[str]:
    """Gives how many memories `expired`, holds `lapsed`, and contents were `dropped`."""
    apply_journal(core)
    total: Counter[str] = Counter(expired=0, lapsed=0, dropped=0)
    rounds = 0
    while rounds != most_rounds and _sweep_once(core, total):
        rounds += 1
    if total["dropped"] or total["lapsed"]:
        core.ledger.scrub()
    confirm_removals(core)
    return total


def _sweep_once(core: Core, total: Counter[str]) -> bool:
    with core.read() as tx:
        memories, submissions = queries.due(tx, MemoryRecord, _ROUND), queries.due(tx, Submission, _ROUND)
        has_leftovers = bool(queries.due(tx, Spending, 1)) or bool(queries.due(tx, ReservationRecord, 1))
    if not (memories or submissions or has_leftovers):
        return False
    with core.write() as tx:
        tx.lock(
            [
                *((one.tenant, one.subject) for one in memories),
                *((one.tenant, one.subject) for one in submissions),
            ]
        )

        def is_due(row: MemoryRecord | Submission) -> bool:
            return row.due_at is not None and row.due_at <= tx.now

        memories = [
            one for one in tx.load(MemoryRecord, [row.id for row in memories]).values() if is_due(one)
        ]
        expired = [memory for memory in memories if memory.status in LIVING]
        supports.end(tx, expired, "expired")
        for tenant, count in Counter(memory.tenant for memory in expired).items():
            tx.audit(tenant, "expired", verdicts.SYSTEM, memories=count)
        total["expired"] += len(expired)
        for memory in filter(is_due, memories):
            supports.drop_content(memory)
            total["dropped"] += 1
        for submission in filter(is_due, tx.load(Submission, [row.id for row in submissions]).values()):
            total["lapsed" if submission.outcome == "quarantined" else "dropped"] += 1
            if submission.outcome == "quarantined":
                turn_down(tx, submission, "gate.review_expired", verdicts.SYSTEM)
            submission.content = submission.due_at = None
        for spending in queries.due(tx, Spending, _ROUND):
            tx.delete(spending)
        for reservation in queries.due(tx, ReservationRecord, _ROUND):
            tx.delete(reservation)
    return True
