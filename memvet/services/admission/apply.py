"""The last stage: write a candidate's decision, and admit it, hold it or keep its excerpt."""

from collections.abc import Sequence
from typing import NamedTuple

from memvet.gate import budgets
from memvet.gate.outcome import strictest
from memvet.gate.plan import Plan
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, Submission
from memvet.schemas.reasons import MARKED, PAUSED, Objection, objection
from memvet.schemas.review import Signoff
from memvet.schemas.vocabulary import DAY, Outcome
from memvet.services.admission.context import Batch
from memvet.services.admission.effects import enact
from memvet.services.admission.entries import Entry
from memvet.services.admission.excerpts import excerpt_of
from memvet.services.lifecycle.decisions import close_hold, open_hold, record_decision
from memvet.services.lifecycle.views import said_in
from memvet.services.lifecycle.withheld import withhold

MOST_FINDINGS = 32
# After one of these the candidate id stays free, and the same record is judged again when it returns.
_RETRYABLE = ("invalid.id_reused", "provenance.parent_unknown", "auth.subject_refused")
# Of these, not even an excerpt is kept. Words about another subject would outlive that subject's erasure.
_KEEPS_NOTHING = ("revoked.", "erased.", "auth.", "provenance.parent_subject")


class Verdict(NamedTuple):
    """What the rules have concluded about an entry. A record that is not fit to judge has no plan."""

    entry: Entry
    submission: Submission
    plan: Plan | None
    objections: list[Objection]

    @property
    def outcome(self) -> Outcome:
        return strictest(self.objections)


def store(batch: Batch, verdict: Verdict, event: str, by: Signoff | None = None) -> None:
    """Carry out a verdict. The writer pays for it, unless it is `by` a person. It must not be a support yet."""
    if batch.tx.is_offboarded(verdict.submission.tenant):
        verdict = verdict._replace(objections=[objection("erased.tenant")])
    tx, (entry, submission, plan, objections) = batch.tx, verdict
    waits = any(reason.code == PAUSED for reason in objections)  # It pays when it enters.
    if plan and not (by or waits) and (payer := batch.payers.get(entry)) and verdict.outcome != "rejected":
        costs = tx.policy.rules(entry.tenant).budgets.costs
        points = budgets.cost(plan.candidate.op, plan.keys.scope, plan.changed, costs)
        objections = [*batch.accounts.charge(payer, points, plan.candidate.reservation_id), *objections]
    outcome, codes = strictest(objections), [reason.code for reason in objections]
    if submission.outcome == "quarantined":
        close_hold(tx, submission)
    submission.content = submission.due_at = None
    submission.holds_id = plan is not None and not any(code in _RETRYABLE for code in codes)
    submission.mark_admits = False  # Its reviewer has not seen these reasons.
    if outcome != "rejected":
        submission.mistaken = False
        if MARKED in codes:  # As after a release, no replay overrules the reviewer.
            submission.final = outcome == "admitted"
    _file(tx, verdict, is_erased=any(code.startswith("erased.") for code in codes))
    if plan and outcome == "admitted":
        enact(tx, batch.neighbours, submission, plan)
        if plan.withheld and not plan.twin:
            withhold(tx, submission, plan.candidate.text, plan.withheld, hold_ends(tx, submission, plan))
        elif entry.vector and submission.memory_id == submission.id:
            tx.vectors[submission.id] = tx.vault.seal_bytes(entry.tenant, submission.subject, entry.vector)
    elif plan and outcome == "quarantined":
        _hold(tx, entry, submission, plan, objections)
    elif entry.scanned and not any(code.startswith(_KEEPS_NOTHING) for code in codes):
        rules = tx.policy.rules(submission.tenant, plan.candidate.category if plan else None)
        excerpt = excerpt_of(entry.scanned, entry.findings)
        submission.content = tx.vault.seal(submission.tenant, submission.subject, excerpt._asdict())
        submission.due_at = submission.received_at + rules.lifetimes.rejected_days * DAY
    record_decision(tx, submission, objections, event, by or submission.writer)


def hold_ends(tx: Transaction, submission: Submission, plan: Plan) -> float:
    days = tx.policy.rules(submission.tenant, plan.candidate.category).lifetimes.quarantined_days
    since = tx.now if submission.is_paused else submission.received_at  # No reviewer has seen a paused one.
    return min(plan.stamp.expires_at, since + days * DAY)


def _file(tx: Transaction, verdict: Verdict, *, is_erased: bool) -> None:
    """Put on the submission what was found in its candidate, whose it is, and its stamp."""
    entry, submission, plan, _ = verdict
    provenance, findings = entry.provenance, entry.findings[:MOST_FINDINGS]
    if is_erased:  # Nothing new may be filed under an erased person, and no key made for them.
        provenance, findings, submission.final = {"candidate_id": entry.candidate_id}, [], True
    elif plan:
        keys, stamp = plan.keys, plan.stamp
        submission.tenant, submission.op, submission.parents = entry.tenant, plan.candidate.op, plan.parents
        submission.subject, submission.source, submission.run = keys.subject, keys.source, keys.run
        submission.consent, submission.source_type = keys.consent, plan.candidate.source.type
        submission.purposes, submission.receipt_id = (
            provenance.get("purposes", []),
            provenance.get("receipt_id"),
        )
        submission.tier, submission.outsider, submission.sensitivity = (
            stamp.tier,
            stamp.outsider,
            stamp.sensitivity,
        )
        submission.observed_at, submission.expires_at = stamp.observed_at, stamp.expires_at
        if plan.is_echo and plan.twin:
            submission.expires_at = min(stamp.expires_at, plan.twin.expires_at)
        if submission.memory_id and (earlier := tx.get(MemoryRecord, submission.memory_id)):
            submission.expires_at = min(stamp.expires_at, earlier.expires_at)  # A replay lengthens no life.
    submission.findings, submission.detectors = (
        [finding.model_dump() for finding in findings],
        entry.detectors,
    )
    if not tx.is_offboarded(submission.tenant):  # Sealing would make it a key again.
        submission.provenance = tx.vault.seal(submission.tenant, submission.subject, provenance)


def _hold(
    tx: Transaction, entry: Entry, submission: Submission, plan: Plan, objections: Sequence[Objection]
) -> None:
    is_masked = plan.candidate.text != entry.scanned.get("text")  # Then the spans no longer fit the text.
    flagged = [
        found
        for found in entry.findings[:MOST_FINDINGS]
        if found.field == "text" and found.kind != "personal"
    ]
    spans = [] if is_masked else [(found.start, found.end) for found in flagged]
    content = said_in(dict(plan.candidate)) | {"flagged": spans}
    if entry.arrival.writer.ask_subject and objections[0].code == PAUSED:
        content["ask_subject"] = True
    open_hold(tx, submission, content, objections, hold_ends(tx, submission, plan), plan.strongest_changed)
