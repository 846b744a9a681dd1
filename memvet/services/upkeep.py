"""Remove content whose time is up. Recall never waits for this: it checks expiry itself."""

import logging
import time
from collections import Counter

from sqlalchemy.exc import DBAPIError

from memvet.errors import Unavailable
from memvet.ledger import key_purge
from memvet.ledger.queries.forms import drop_due_forms, has_due_forms
from memvet.ledger.queries.records import due_rows
from memvet.records import ApprovalRecord, KeptRecord, MemoryRecord, ReservationRecord, Spending, Submission
from memvet.schemas.reasons import WITHHELD
from memvet.schemas.vocabulary import DAY, LIVING
from memvet.schemas.writer import SYSTEM
from memvet.services.admission.resume import finish_resuming
from memvet.services.lifecycle.derivation import drop_content, end_memories
from memvet.services.lifecycle.holds import end_undo
from memvet.services.lifecycle.undo import turn_down
from memvet.services.lifecycle.withheld import drop_passages
from memvet.services.projection.index import confirm_removals
from memvet.services.projection.reindex import rotate_index
from memvet.services.removal.journal import apply_journal
from memvet.services.runtime.deployment import Deployment

logger = logging.getLogger(__name__)

_SWEEP_SECONDS = 60
_SWEEP_ROUNDS = 4
_ROUND = 500


class Upkeep:
    """The one schedule of sweeps, for workers, servers and embedded clients."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment, self._sweep_at = deployment, 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._sweep_at

    def sweep_if_due(self) -> None:
        if self.is_due:
            sweep(self._deployment, most_rounds=_SWEEP_ROUNDS)
            self._sweep_at = time.monotonic() + _SWEEP_SECONDS


def sweep(deployment: Deployment, *, most_rounds: int | None = None) -> Counter[str]:
    """End what is due, and count the memories `expired`, the holds `lapsed` and the contents `dropped`."""
    apply_journal(deployment)
    total: Counter[str] = Counter(expired=0, lapsed=0, dropped=0)
    rounds = 0
    while rounds != most_rounds and _sweep_once(deployment, total):
        rounds += 1
    _forget_forms(deployment)
    confirm_removals(deployment)
    deployment.ledger.trim_log()
    rotate_index(deployment)
    finish_resuming(deployment, most_batches=most_rounds)
    _purge_keys(deployment, most_rounds)
    return total


def _forget_forms(deployment: Deployment) -> None:
    with deployment.ledger.reading() as connection:
        has_work = has_due_forms(connection, deployment.now())
    if has_work:
        with deployment.ledger.writing() as connection:
            drop_due_forms(connection, deployment.now())


def _purge_keys(deployment: Deployment, most_rounds: int | None) -> None:
    if deployment.ledger.file:
        return
    try:
        key_purge.purge_tables(deployment.ledger, most_rounds=most_rounds)
        key_purge.purge_log(deployment.ledger, deployment.policy().retention.backups_days * DAY)
    except (
        Unavailable,
        DBAPIError,
    ) as error:  # A managed server may withhold a function. That stops no stream.
        logger.warning("Destroyed keys are not leaving PostgreSQL's files. %s", getattr(error, "orig", error))


def _sweep_once(deployment: Deployment, total: Counter[str]) -> bool:
    with deployment.read() as tx:
        memories, submissions = due_rows(tx, MemoryRecord, _ROUND), due_rows(tx, Submission, _ROUND)
        kept = due_rows(tx, KeptRecord, _ROUND)
        has_leftovers = any(due_rows(tx, kind, 1) for kind in (Spending, ReservationRecord, ApprovalRecord))
    if not (memories or submissions or kept or has_leftovers):
        return False
    with deployment.write() as tx:
        tx.lock(
            [
                *((memory.tenant, memory.subject) for memory in memories),
                *((submission.tenant, submission.subject) for submission in submissions),
                *((row.tenant, row.subject) for row in kept),
            ]
        )

        def is_due(row: MemoryRecord | Submission | KeptRecord) -> bool:
            return row.due_at is not None and row.due_at <= tx.now

        memories = [
            memory
            for memory in tx.load(MemoryRecord, [row.id for row in memories]).values()
            if is_due(memory)
        ]
        expired = [memory for memory in memories if memory.status in LIVING]
        end_memories(tx, expired, "expired")
        for tenant, count in Counter(memory.tenant for memory in expired).items():
            tx.audit(tenant, "expired", SYSTEM, memories=count)
        total["expired"] += len(expired)
        for memory in filter(is_due, memories):
            drop_content(memory)
            total["dropped"] += 1
        for submission in filter(is_due, tx.load(Submission, [row.id for row in submissions]).values()):
            total["lapsed" if submission.outcome == "quarantined" else "dropped"] += 1
            if submission.outcome == "quarantined":
                turn_down(tx, submission, "gate.review_expired", SYSTEM)
            elif submission.has_reason(WITHHELD):
                drop_passages(tx, submission, SYSTEM)
            submission.content = submission.due_at = None
        kept = list(filter(is_due, tx.load(KeptRecord, [row.id for row in kept]).values()))
        end_undo(tx, kept)
        for spending in due_rows(tx, Spending, _ROUND):
            tx.delete(spending)
        for reservation in due_rows(tx, ReservationRecord, _ROUND):
            tx.delete(reservation)
        for approval in due_rows(tx, ApprovalRecord, _ROUND):
            approval.content = approval.due_at = None
    return True
