"""Admission: decide the records that arrive at an entrance."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from memvet.formats.occurrences import numbered
from memvet.gate.targets import undone_since
from memvet.records import MemoryRecord, Submission
from memvet.schemas.decision import Decision
from memvet.schemas.listing import batches
from memvet.schemas.policy import Policy
from memvet.schemas.raw import RawRecord
from memvet.schemas.reasons import Objection, objection
from memvet.schemas.writer import OPERATOR, Writer
from memvet.services.admission.apply import Verdict, store
from memvet.services.admission.authenticate import authenticate
from memvet.services.admission.context import Batch
from memvet.services.admission.entries import Arrival, Entry
from memvet.services.admission.pipeline import run_pipeline
from memvet.services.lifecycle.decisions import record_decision
from memvet.services.lifecycle.marks import mark_deadline
from memvet.services.lifecycle.views import decision_fields
from memvet.services.runtime import metrics
from memvet.services.runtime.deployment import Deployment

if TYPE_CHECKING:
    from memvet.classifiers.detectors import Detectors

BATCH = 512
# A dry run keeps nothing between batches, so it takes large ones to see repeats and conflicts.
DRY_BATCH = 5000


def admit_records(
    deployment: Deployment,
    records: Iterable[RawRecord],
    writer: Writer = OPERATOR,
    *,
    dry_run: bool = False,
    traceparent: str | None = None,
) -> Iterator[list[Decision]]:
    """Decide one input's records in order, and yield the decisions a committed batch at a time."""
    for arrivals in arrivals_of(deployment, records, writer, dry_run=dry_run, traceparent=traceparent):
        yield admit(deployment, arrivals, dry_run=dry_run)


def arrivals_of(
    deployment: Deployment,
    records: Iterable[RawRecord],
    writer: Writer = OPERATOR,
    *,
    dry_run: bool,
    traceparent: str | None = None,
) -> Iterator[list[Arrival]]:
    for batch in batches(numbered(records), DRY_BATCH if dry_run else BATCH):
        yield [Arrival(record, writer, deployment.now(), traceparent=traceparent) for record in batch]


def admit(deployment: Deployment, arrivals: Sequence[Arrival], *, dry_run: bool = False) -> list[Decision]:
    """Give one decision for each arrival. When this returns they are committed; if it raises, none is."""
    job = _Admission(arrivals)
    run_pipeline(deployment, job, dry_run=dry_run)
    if not dry_run:
        metrics.count_decisions(job.decided)
    return job.answers


class _Admission:
    def __init__(self, arrivals: Sequence[Arrival]) -> None:
        self._arrivals = arrivals
        self.answers: list[Decision] = []
        self.decided: list[Submission] = []

    def authenticate(self, deployment: Deployment, policy: Policy, detectors: "Detectors") -> list[Entry]:
        return authenticate(self._arrivals, policy, detectors, deployment.pseudonyms)

    def take_up(self, batch: Batch, entry: Entry) -> Submission | None:
        known = batch.known(entry)
        if known is None or not (known.holds_id or known.final):
            return known or batch.add(entry)
        arrival = entry.arrival
        is_resent = entry.candidate and arrival.received_at > known.received_at  # And not just redelivered.
        if known.mark_admits and is_resent and mark_deadline(batch.tx, known):
            # Its lifetimes count from now, and a rollback of today reaches it.
            known.position, known.received_at = arrival.record.position, arrival.received_at
            known.ceiling, known.promoted, known.attested_by = arrival.writer.ceiling, False, None
            return known
        self.answers.append(self._answer_again(batch, entry, known))
        return None

    def store(self, batch: Batch, verdict: Verdict) -> None:
        submission = verdict.submission
        is_new = not submission.policy_version
        if is_new or submission.codes.split() != [reason.code for reason in verdict.objections]:
            store(batch, verdict, "decided" if is_new else "revised")
            self.decided.append(submission)
        self.answers.append(decision_with_remarks(submission, verdict.entry.candidate_id))

    def _answer_again(self, batch: Batch, entry: Entry, known: Submission) -> Decision:
        """Give a copy the earlier decision. That must not read as success if its memory has ended since."""
        tx, arrival = batch.tx, entry.arrival
        is_redelivered = (arrival.record.position, arrival.received_at) == (known.position, known.received_at)
        memory = tx.get(MemoryRecord, known.memory_id or "") if known.outcome == "admitted" else None
        state = undone_since(known, memory, tx.now) if memory and not is_redelivered else None
        if state is None:
            return decision_with_remarks(known, entry.candidate_id)
        if entry.candidate_id != entry.digest:
            return decision_with_remarks(
                known, entry.candidate_id, objection("conflict.ended_since", state=state)
            )
        # With no id, a copy cannot be told from a new statement. It gets a rejection beside the first decision.
        digest, refusal = (
            tx.pseudonyms.digest(["copy", entry.digest]),
            objection("conflict.ended", state=state),
        )
        copy = replace(entry, id=tx.pseudonyms.record_id(entry.handle, digest), digest=digest)
        if (submission := batch.known(copy)) is None:
            submission = batch.add(copy)
            for name in ("op", "subject", "source", "source_type", "purposes", "detectors"):
                setattr(submission, name, getattr(known, name))
            provenance = entry.provenance | {"candidate_id": digest}
            submission.provenance = tx.vault.seal(entry.tenant, known.subject, provenance)
            record_decision(tx, submission, [refusal], "decided", submission.writer)
            self.decided.append(submission)
        elif submission.reasons[0][1] == refusal.message:
            tx.announce(submission.id, "decided")
        else:
            record_decision(tx, submission, [refusal], "revised", submission.writer)
        return decision_with_remarks(submission, digest)


def decision_with_remarks(submission: Submission, candidate_id: str, *remarks: Objection) -> Decision:
    fields = decision_fields(submission, candidate_id)
    fields["reasons"] += [{"code": remark.code, "message": remark.message} for remark in remarks]
    return Decision.model_validate(fields)
