"""Resume: send the records that waited under a pause through the gate, in the order of their arrival."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from memvet.gate.bounds import out_of_bounds
from memvet.gate.trust import lowest
from memvet.ledger.queries.holds import half_lifted, waiting_writes
from memvet.ledger.transaction import Transaction
from memvet.records import HoldRecord, HoldStage, Submission, WriterRecord
from memvet.schemas.listing import batches
from memvet.schemas.policy import Policy
from memvet.schemas.reasons import objection
from memvet.schemas.writer import Writer
from memvet.services.admission.admit import BATCH
from memvet.services.admission.apply import Verdict, store
from memvet.services.admission.authenticate import stored_entries
from memvet.services.admission.context import Batch
from memvet.services.admission.entries import Entry
from memvet.services.admission.pipeline import run_pipeline
from memvet.services.lifecycle.hold_changes import note_of
from memvet.services.lifecycle.holds import is_paused, marks_of_write, pause_marks
from memvet.services.lifecycle.views import stored_objections
from memvet.services.runtime import metrics
from memvet.services.runtime.deployment import Deployment

if TYPE_CHECKING:
    from memvet.classifiers.detectors import Detectors

logger = logging.getLogger(__name__)

# New records queue behind the backlog for this many passes over it. A busy writer would never let it run out.
_MOST_PASSES = 8


def finish_resuming(deployment: Deployment, *, most_batches: int | None = None) -> None:
    """Go on with every pause that is being lifted, also after a crash or a restore."""
    with deployment.read() as tx:
        pauses = half_lifted(tx)
    for pause in pauses:
        if most_batches:  # A worker has its own records to attend to.
            taken, _ = enter_waiting(deployment, pause.tenant, most_batches)
            if taken == most_batches * BATCH:
                continue
        else:
            for _ in range(_MOST_PASSES):
                taken, _ = enter_waiting(deployment, pause.tenant)
                if not taken:
                    break
        _advance(deployment, pause, "draining")
        _, unscanned = enter_waiting(deployment, pause.tenant)
        if unscanned:
            logger.warning("Records of the pause %s still wait, as a scan failed: %d.", pause.id, unscanned)
        else:
            _advance(deployment, pause, "lifted")


def enter_waiting(
    deployment: Deployment, tenant: str | None, most_batches: int | None = None
) -> tuple[int, int]:
    """Decide the waiting records that no pause names any longer. Counts those taken, and those left unscanned."""
    unscanned = 0
    with deployment.read() as tx:
        ids = free_to_enter(tx, tenant)[: most_batches and most_batches * BATCH]
    for batch in batches(ids, BATCH):
        job = _Resume(batch)
        run_pipeline(deployment, job)
        metrics.count_decisions(job.decided)
        unscanned += job.unscanned
    return len(ids) - unscanned, unscanned


def free_to_enter(tx: Transaction, tenant: str | None) -> list[str]:
    marks = {
        write.id: pause_marks(tx, write.tenant, write.writer, write.subject, write.source)
        for write in waiting_writes(tx, tenant)
    }
    tx.holds.on(mark for group in marks.values() for mark in group)
    return [write_id for write_id, group in marks.items() if not is_paused(tx, group, has_waited=True)]


def _advance(deployment: Deployment, pause: HoldRecord, stage: HoldStage) -> None:
    with deployment.write() as tx:
        # Waits for the batches that still saw the earlier stage.
        tx.lock([(pause.tenant, None)], writers=[] if pause.tenant else [note_of(tx, pause)["name"]])
        for hold in tx.load(HoldRecord, [pause.id]).values():
            hold.stage = hold.stage if hold.stage == "lifted" else stage


def _hold_to_bounds(entry: Entry, record: WriterRecord) -> None:
    """Apply what has been taken from a writer since its record arrived."""
    assert entry.candidate
    then, today = entry.arrival.writer, Writer.model_validate(record.bounds)
    entry.objections += out_of_bounds(entry.candidate, today)
    if record.revoked_at is not None:
        entry.objections.append(objection("auth.revoked_writer"))
    ceiling = lowest(then.ceiling, today.ceiling)
    entry.arrival = entry.arrival._replace(writer=then.model_copy(update={"ceiling": ceiling}))


@dataclass
class _Resume:
    ids: Sequence[str]
    decided: list[Submission] = field(default_factory=list)
    unscanned: int = 0

    def authenticate(self, deployment: Deployment, policy: Policy, detectors: "Detectors") -> list[Entry]:
        with deployment.read() as tx:
            writes = {write.id: write for write in tx.load(Submission, self.ids).values() if write.is_paused}
            writers = tx.load(WriterRecord, {write.writer for write in writes.values()})
            entries = stored_entries(tx, writes.values())
        for entry in entries:
            write = writes[entry.id]
            # Its text was masked on arrival, so no scan would say so again.
            remarks = stored_objections(write, "admitted")
            entry.objections += [remark for remark in remarks if remark.code.endswith(".masked")]
            if write.writer in writers:
                _hold_to_bounds(entry, writers[write.writer])
        return entries

    def take_up(self, batch: Batch, entry: Entry) -> Submission | None:
        if entry.candidate is None:  # Its sender has moved on, so a rejection would lose it.
            self.unscanned += 1
            return None
        write = batch.known(entry)
        if (
            write
            and write.is_paused
            and not is_paused(batch.tx, marks_of_write(batch.tx, write), has_waited=True)
        ):
            write.ceiling = entry.arrival.writer.ceiling
            return write
        return None

    def store(self, batch: Batch, verdict: Verdict) -> None:
        store(batch, verdict, "released" if verdict.outcome == "admitted" else "revised")
        self.decided.append(verdict.submission)
