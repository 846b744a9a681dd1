"""Replay: decide records again, under today's policy and detectors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from memvet.errors import NotFound
from memvet.formats.sealing import UNOPENED
from memvet.gate import content, trust
from memvet.gate.outcome import strictest
from memvet.gate.passages import is_a_doubt, with_lineage
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, Submission, WriterRecord
from memvet.schemas.decision import Change, Reason
from memvet.schemas.finding import VALUE_KINDS
from memvet.schemas.listing import batches
from memvet.schemas.policy import Policy
from memvet.schemas.reasons import PASSAGE_DROPPED, WITHHELD, Objection, objection
from memvet.schemas.review import Signoff
from memvet.schemas.vocabulary import ANY, LIVING, Outcome
from memvet.schemas.writer import OPERATOR, RESERVED_NAMES, UNKNOWN, unsigned_writer
from memvet.services.admission.apply import MOST_FINDINGS, Verdict, hold_ends, store
from memvet.services.admission.authenticate import authenticate, stored_entries
from memvet.services.admission.context import Batch
from memvet.services.admission.entries import Arrival, Entry
from memvet.services.admission.pipeline import run_pipeline
from memvet.services.lifecycle.decisions import record_decision
from memvet.services.lifecycle.derivation import derive_again
from memvet.services.lifecycle.lookup import require_tenant
from memvet.services.lifecycle.readings import with_reading
from memvet.services.lifecycle.undo import retract
from memvet.services.lifecycle.views import content_of, stored_objections
from memvet.services.runtime.deployment import Deployment

if TYPE_CHECKING:
    from memvet.classifiers.detectors import Detectors


def replay_batch(
    deployment: Deployment,
    arrivals: Sequence[Arrival],
    signoff: Signoff,
    *,
    tenant: str | None = None,
    writer: str | None = None,
    only_version: str | None = None,
    gaps_only: bool = False,
    dry_run: bool = False,
) -> list[Change]:
    """Decide records that have no decision, and the others again. Only the former are charged.

    A record that fails authentication is passed over: the worker may have had other settings.
    """
    theirs = [arrival for arrival in arrivals if writer in (None, arrival.writer.name)]
    job = _Replay(
        deployment, signoff, arrivals=theirs, tenant=tenant, only_version=only_version, gaps_only=gaps_only
    )
    run_pipeline(deployment, job, dry_run=dry_run)
    return job.changes


def can_be_judged(arrival: Arrival) -> bool:
    """Say whether a record is signed and opens. Either may come right, with the ledger that knows its key."""
    problem = arrival.record.problem
    return arrival.writer is not UNKNOWN and not (problem and problem[0] == UNOPENED)


def count_undecided(deployment: Deployment, arrivals: Sequence[Arrival]) -> int:
    """Count the records that have no decision under any name that a worker may have filed them."""
    if not arrivals:
        return 0
    policy, unknown = deployment.policy(), objection("auth.unknown_key")
    others = [UNKNOWN, OPERATOR, unsigned_writer((ANY,))]
    variants = [
        arrival._replace(writer=writer, refusal=unknown)
        for arrival in arrivals
        for writer in (arrival.writer, *others)
    ]
    ids = [
        entry.id
        for entry in authenticate(variants, policy, deployment.detectors(policy), deployment.pseudonyms)
    ]
    with deployment.read() as tx:
        known = tx.load(Submission, ids)
    return sum(known.keys().isdisjoint(names) for names in batches(ids, 1 + len(others)))


def require_known(deployment: Deployment, tenant: str | None, writer: str | None) -> None:
    """Refuse a tenant or writer that the ledger has never had, after a replay that changed nothing."""
    with deployment.read() as tx:
        if tenant:
            require_tenant(tx, tenant)
        if writer and writer not in RESERVED_NAMES and not tx.get(WriterRecord, writer):
            raise NotFound("No writer of this name is registered. Check how it is spelt.")


@dataclass
class Revision:
    """The part of a job that decides again what has a decision, on a person's word."""

    deployment: Deployment
    signoff: Signoff
    changes: list[Change] = field(default_factory=list)
    _before: Outcome | None = None

    def take_up(self, batch: Batch, entry: Entry) -> Submission | None:
        tx, submission = batch.tx, batch.known(entry)
        # A failed scan, or a writer revoked since, says nothing new about what was decided.
        if submission is None or entry.candidate is None or self._is_settled(tx, submission):
            return None
        self._before = submission.outcome
        if submission.outcome != "admitted":
            return submission
        objections = _standing_objections(tx, entry, submission)
        if strictest(objections) == "admitted":
            if _tighten(batch, entry, submission):
                reasons = dict.fromkeys([*objections, *stored_objections(submission, "admitted")])
                record_decision(tx, submission, list(reasons), "revised", self.signoff)
                self.changes.append(change_of(submission, entry.candidate_id, "admitted"))
        elif not submission.final:
            retract(tx, submission)
            batch.neighbours.forget()
            return submission
        elif strictest(objections) == "rejected":
            self.changes.append(change_of(submission, entry.candidate_id, "admitted", overruled=objections))
        return None

    def store(self, batch: Batch, verdict: Verdict) -> None:
        entry, submission, plan, objections = verdict
        if verdict.outcome == self._before != "admitted" and not _finds_a_new_secret(entry, submission):
            return
        if (
            plan
            and verdict.outcome == "quarantined"
            and hold_ends(batch.tx, submission, plan) <= batch.tx.now
        ):
            if self._before == "rejected":
                return
            verdict = verdict._replace(objections=[objection("gate.review_expired"), *objections])
        store(batch, verdict, "revised", self.signoff)
        self.changes.append(change_of(submission, entry.candidate_id, self._before))

    def _is_settled(self, tx: Transaction, submission: Submission) -> bool:
        """Whether a person, a removal or time has refused it, or a budget that has not changed since."""
        if submission.outcome == "admitted" or submission.final:
            return submission.outcome != "admitted"
        if not submission.has_reason("budget.run", "budget.hourly"):
            return False
        then = self.deployment.policies.stored(tx, submission.policy_version) or tx.policy
        allowances = (
            policy.rules(submission.tenant).budgets.of(submission.writer) for policy in (then, tx.policy)
        )
        old, new = (
            allowance.model_dump(include={"mode", "run", "hourly", "costs"}) for allowance in allowances
        )
        return old == new


@dataclass
class _Replay(Revision):
    arrivals: Sequence[Arrival] = ()
    tenant: str | None = None
    only_version: str | None = None
    gaps_only: bool = False
    _former_ids: dict[Entry, str] = field(default_factory=dict)

    def authenticate(self, deployment: Deployment, policy: Policy, detectors: "Detectors") -> list[Entry]:
        # A record that was refused before its key was registered is filed under no writer.
        unknown = objection("auth.unknown_key")
        strangers = [arrival._replace(writer=UNKNOWN, refusal=unknown) for arrival in self.arrivals]
        entries, formers = (
            authenticate(arrivals, policy, detectors, deployment.pseudonyms)
            for arrivals in (self.arrivals, strangers)
        )
        with deployment.read() as tx:  # The topic still has the passages that the ledger has dropped.
            known = tx.load(Submission, [entry.id for entry in entries if entry.candidate]).values()
            shortened = [
                write
                for write in known
                if write.has_reason(WITHHELD, PASSAGE_DROPPED) and not write.withholds(tx.now)
            ]
            stored = {entry.id: entry.candidate for entry in stored_entries(tx, shortened)}
        ids = {write.id for write in shortened}
        for entry in entries:
            entry.candidate = stored.get(entry.id) if entry.id in ids else entry.candidate
        self._former_ids = {entry: former.id for entry, former in zip(entries, formers, strict=True)}
        return [entry for entry in entries if self.tenant in (None, entry.tenant)]

    def take_up(self, batch: Batch, entry: Entry) -> Submission | None:
        if known := batch.known(entry):
            is_wanted = not self.gaps_only and known.policy_version.startswith(self.only_version or "")
            return super().take_up(batch, entry) if is_wanted else None
        if self.only_version or not can_be_judged(entry.arrival):
            return None
        if former := batch.tx.get(Submission, self._former_ids[entry]):
            batch.tx.delete(former)
        self._before = former.outcome if former else None
        return batch.add(entry)

    def store(self, batch: Batch, verdict: Verdict) -> None:
        if verdict.submission.policy_version:
            return super().store(batch, verdict)
        store(batch, verdict, "decided")
        return self.changes.append(change_of(verdict.submission, verdict.entry.candidate_id, self._before))


def change_of(
    submission: Submission,
    candidate_id: str | None,
    before: Outcome | None,
    overruled: Sequence[Objection] = (),
) -> Change:
    reasons = overruled or stored_objections(submission, submission.outcome)
    return Change(
        decision_id=submission.id,
        candidate_id=candidate_id,
        tenant_id=submission.tenant or None,
        position=submission.position,
        before=before,
        after=submission.outcome,
        reasons=[Reason(code=reason.code, message=reason.message) for reason in reasons],
        left_to_reviewer=bool(overruled),
    )


def _standing_objections(tx: Transaction, entry: Entry, submission: Submission) -> list[Objection]:
    """Give what speaks against an admitted text today. Passages that it already lacks do not."""
    candidate, outsider = entry.candidate, submission.outsider
    assert candidate
    rules = tx.policy.rules(entry.tenant, candidate.category)
    objections = with_lineage(entry.objections, candidate, entry.findings, rules, outsider=outsider)
    if not submission.withholds(tx.now):
        return objections
    if any(content.maskable(finding, rules) for finding in entry.findings):
        return [objection("gate.masked_since")]  # Its spans no longer fit, so it is decided anew.
    spans = content.withholdable(candidate, entry.findings, submission.ceiling, rules, outsider=outsider)
    waiting = tx.vault.unseal(submission.content)["flagged"]
    is_covered = spans and all(any(a <= start and end <= b for a, b in waiting) for start, end in spans)
    return [reason for reason in objections if not (is_covered and is_a_doubt(reason))]


def _finds_a_new_secret(entry: Entry, submission: Submission) -> bool:
    """Whether the held text or the excerpt must be made again, though the outcome stays."""
    known = {(found["field"], found["start"], found["end"]) for found in submission.findings}
    values = (found for found in entry.findings[:MOST_FINDINGS] if found.kind in VALUE_KINDS)
    return any((found.field, found.start, found.end) not in known for found in values)


def _tighten(batch: Batch, entry: Entry, submission: Submission) -> bool:
    """Mask what stays admitted, find it more sensitive or shorten its life. True if any of that was needed."""
    tx, candidate = batch.tx, entry.candidate
    memory = tx.get(MemoryRecord, submission.memory_id or "")
    if not (candidate and memory and submission.supports and (stored := content_of(tx, memory))):
        return False
    before = (submission.expires_at, memory.content, memory.sensitivity)
    if not submission.promoted:
        rules = tx.policy.rules(entry.tenant, candidate.category)
        allowed = trust.expiry(candidate, submission.tier or "claim", submission.received_at, rules)
        submission.expires_at = min(submission.expires_at or allowed, allowed)
    is_masked = any(remark.code.endswith(".masked") for remark in entry.objections)
    if is_masked and memory.id == submission.id and stored["text"] != candidate.text:
        masked = with_reading(stored | {"text": candidate.text}, entry.reading)
        memory.content = tx.vault.seal(memory.tenant, memory.subject, masked)
        memory.fingerprint, memory.topic = batch.keys[entry].fingerprint, batch.keys[entry].topic
        submission.findings = [*submission.findings, *(found.model_dump() for found in entry.findings)]
    if content.sensitivity_of(entry.findings) == "special" and not submission.withholds(tx.now):
        submission.sensitivity = memory.sensitivity = "special"
    is_tightened = before != (submission.expires_at, memory.content, memory.sensitivity)
    if is_tightened and memory.status in LIVING:
        derive_again(tx, [memory])
    return is_tightened
