"""The pipeline that every entrance uses: screen, embed, then decide a whole batch in one transaction."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TypeVar

from memvet.classifiers.words import searchable_text
from memvet.formats.occurrences import numbered
from memvet.gate import budgets, conflicts
from memvet.gate.outcome import strictest, tuned
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, Submission
from memvet.schemas.decision import Decision
from memvet.schemas.listing import batches
from memvet.schemas.policy import Policy
from memvet.schemas.raw import RawRecord
from memvet.schemas.reasons import Objection, objection
from memvet.schemas.writer import OPERATOR, Writer
from memvet.services.admission.apply import carry_out
from memvet.services.admission.budgets import Accounts, Payer, payer_of
from memvet.services.admission.context import LookupKeys, Neighbours, lookup_keys
from memvet.services.admission.entries import Arrival, Screened
from memvet.services.admission.grants import grant_objections
from memvet.services.admission.judge import Plan, judge
from memvet.services.admission.screen import screen
from memvet.services.lifecycle.decisions import Author, record_decision
from memvet.services.lifecycle.views import decision_fields
from memvet.services.projection.index import outbox_vectors
from memvet.services.runtime import metrics
from memvet.services.runtime.deployment import Deployment

T = TypeVar("T")

BATCH = 512
# A dry run keeps nothing between batches, so it takes large ones to see repeats and conflicts.
DRY_BATCH = 5000
# After one of these the candidate id stays free, and the same record is judged again when it returns.
_RETRYABLE = ("invalid.id_reused", "provenance.parent_unknown", "auth.subject_refused")


def admit_records(
    deployment: Deployment, records: Iterable[RawRecord], writer: Writer = OPERATOR, *, dry_run: bool = False
) -> Iterator[list[Decision]]:
    """Decisions in input order, a committed batch at a time."""
    for arrivals in arrivals_of(deployment, records, writer, dry_run=dry_run):
        yield admit(deployment, arrivals, dry_run=dry_run)


def arrivals_of(
    deployment: Deployment, records: Iterable[RawRecord], writer: Writer = OPERATOR, *, dry_run: bool
) -> Iterator[list[Arrival]]:
    for batch in batches(numbered(records), DRY_BATCH if dry_run else BATCH):
        yield [Arrival(record, writer, deployment.now()) for record in batch]


def admit(deployment: Deployment, arrivals: Sequence[Arrival], *, dry_run: bool = False) -> list[Decision]:
    """One decision for each arrival. When this returns they are committed; if it raises, none is.

    The index and the topics follow when the outbox is drained.
    """
    prepared = partial(prepare, deployment, arrivals, embed=not dry_run)
    with deciding(deployment, prepared, dry_run=dry_run) as (_, batch, screened), metrics.timed("decide"):
        decisions = [batch.answer(one) for one in screened]
    if not dry_run:
        metrics.count_decisions(batch.decided)
    return decisions


@contextmanager
def deciding(
    deployment: Deployment, prepared: Callable[[Policy], list[Screened]], *, dry_run: bool
) -> Iterator[tuple[Transaction, "Batch", list[Screened]]]:
    """Screen under one policy, and open a transaction under the same. After an activation, screen again."""
    while True:
        policy = deployment.policy()
        screened = prepared(policy)
        with deployment.write(keep=not dry_run) as tx:
            if tx.policy.version == policy.version:
                yield tx, Batch(deployment, tx, screened), screened
                deployment.policies.remember(tx)
                return


def prepare(
    deployment: Deployment, arrivals: Sequence[Arrival], policy: Policy, *, embed: bool
) -> list[Screened]:
    """The slow stages, which hold no lock."""
    with metrics.timed("screen"):
        screened = screen(arrivals, policy, deployment.detectors(policy), deployment.pseudonyms)
    if embed:
        with metrics.timed("embed"):
            _embed(deployment, policy, screened)
    return screened


def _embed(deployment: Deployment, policy: Policy, screened: list[Screened]) -> None:
    with deployment.read() as tx:
        decided = tx.load(Submission, [one.id for one in screened])
    texts = {}
    for row, one in enumerate(screened):
        candidate = one.inspection.candidate
        if candidate and candidate.writes_content and one.id not in decided:
            rules = policy.rules(one.tenant, candidate.category)
            if strictest(tuned(one.inspection.objections, rules)) == "admitted":
                texts[row] = searchable_text(candidate.text, candidate.value)
    if texts:
        for row, vector in zip(
            texts, outbox_vectors(deployment.index_handle.embedder(), list(texts.values())), strict=True
        ):
            screened[row].vector = vector


class Batch:
    """Decides screened records in order, with their subjects locked and their neighbours fetched."""

    def __init__(self, deployment: Deployment, tx: Transaction, screened: Sequence[Screened]) -> None:
        self._tx = tx
        self.decided: list[Submission] = []
        self.places: dict[str, LookupKeys] = {}
        self._payers: dict[str, Payer] = {}
        for one in screened:
            if candidate := one.inspection.candidate:
                writer = one.arrival.writer.name
                place = self.places[one.id] = lookup_keys(tx, candidate, writer, one.handle)
                payer = payer_of(tx.pseudonyms, one.tenant, writer, place.run, one.arrival.received_at)
                if payer:
                    self._payers[one.id] = payer
        holders = {(one.tenant, self.places[one.id].subject) for one in screened if one.id in self.places}
        accounts = [account for payer in self._payers.values() for account in payer.accounts]
        # The same id may arrive for two subjects at once, so ids are locked too.
        tx.lock(holders, [*accounts, *(one.handle for one in screened)])
        tx.vault.expect_holders(holders)
        self._by_handle: dict[str, list[Submission]] = defaultdict(list)
        for submission in tx.find(Submission, handle={one.handle for one in screened}):
            self._by_handle[submission.handle].append(submission)
        tx.load(MemoryRecord, [one.memory_id or "" for known in self._by_handle.values() for one in known])
        self.neighbours = Neighbours(tx, list(self.places.values()))
        self._accounts = Accounts(tx, self._payers.values())

    def known(self, one: Screened) -> Submission | None:
        """The record's own earlier submission, if this is a redelivery."""
        return next(
            (known for known in self._by_handle[one.handle] if known.digest in (one.digest, None)), None
        )

    def answer(self, one: Screened) -> Decision:
        """Decide a record, or give its earlier decision. That must not read as success if it no longer stands."""
        known, submission = self.known(one), self.decide(one)
        candidate_id = one.inspection.provenance["candidate_id"]
        fields = decision_fields(submission, candidate_id)
        if known and (state := self._undone(one, known)):
            if candidate_id == one.digest:
                refusal = self._refuse_copy(one, known, state)
                fields = decision_fields(refusal, refusal.digest)
            else:
                remark = objection("conflict.ended_since", state=state)
                fields["reasons"].append({"code": remark.code, "message": remark.message})
        return Decision.model_validate(fields)

    def _undone(self, one: Screened, known: Submission) -> str | None:
        arrival = one.arrival
        is_redelivered = (arrival.record.position, arrival.received_at) == (known.position, known.received_at)
        memory = self._tx.get(MemoryRecord, known.memory_id or "") if known.outcome == "admitted" else None
        return conflicts.undone_since(known, memory, self._tx.now) if memory and not is_redelivered else None

    def _refuse_copy(self, one: Screened, known: Submission, state: str) -> Submission:
        """With no id, a copy cannot be told from a new statement. It gets a decision beside the first one's."""
        tx = self._tx
        digest = tx.pseudonyms.digest(["copy", one.digest])
        copy = replace(one, id=tx.pseudonyms.record_id(one.handle, digest), digest=digest)
        objections = [objection("conflict.ended", state=state)]
        if refusal := self.known(copy):
            if refusal.reasons[0][1] == objections[0].message:
                tx.announce(refusal.id, "decided")
            else:
                record_decision(tx, refusal, objections, "revised", refusal.writer)
            return refusal
        refusal = tx.add(self._submission(copy))
        self._by_handle[one.handle].append(refusal)
        for name in ("op", "subject", "source", "source_type", "purposes", "detectors"):
            setattr(refusal, name, getattr(known, name))
        provenance = one.inspection.provenance | {"candidate_id": digest}
        refusal.provenance = tx.vault.seal(one.tenant, known.subject, provenance)
        record_decision(tx, refusal, objections, "decided", refusal.writer)
        self.decided.append(refusal)
        return refusal

    def decide(self, one: Screened) -> Submission:
        submission = self.known(one)
        if submission is None:
            submission = self._tx.add(self._submission(one))
            self._by_handle[one.handle].append(submission)
            self.conclude(one, submission, *self.weigh(one, submission), "decided")
        elif not (submission.holds_id or submission.final):
            plan, objections = self.weigh(one, submission)
            if submission.codes.split() != [found.code for found in objections]:
                self.conclude(one, submission, plan, objections, "revised")
        return submission

    def weigh(self, one: Screened, submission: Submission) -> tuple[Plan | None, list[Objection]]:
        candidate, objections = one.inspection.candidate, list(one.inspection.objections)
        if candidate is None:
            return None, objections
        plan = judge(
            self._tx, self.neighbours, submission, candidate, self.places[one.id], one.inspection.sensitivity
        )
        objections += plan.objections
        if any(other.holds_id and other is not submission for other in self._by_handle[one.handle]):
            objections.append(objection("invalid.id_reused"))
        if one.arrival.writer.ask_subject and plan.place.subject:
            objections += grant_objections(
                self._tx, plan.place.subject, submission.writer, candidate.purposes
            )
        return plan, tuned(objections, self._tx.policy.rules(one.tenant, candidate.category))

    def conclude(
        self,
        one: Screened,
        submission: Submission,
        plan: Plan | None,
        objections: list[Objection],
        event: str,
        by: Author | None = None,
    ) -> None:
        tx = self._tx
        payer = None if by else self._payers.get(one.id)  # An operator's revision costs nothing.
        if plan and payer and strictest(objections) != "rejected":
            rules = tx.policy.rules(one.tenant)
            points = budgets.cost(plan.candidate.op, plan.place.scope, plan.changed, rules.budgets.costs)
            objections = [*self._accounts.charge(payer, points, plan.candidate.reservation_id), *objections]
        submission.holds_id = plan is not None and not any(found.code in _RETRYABLE for found in objections)
        self._keep_provenance(one, submission, plan, objections)
        carry_out(tx, self.neighbours, submission, one.inspection, plan, objections)
        record_decision(tx, submission, objections, event, by or submission.writer)
        if one.vector and submission.memory_id == submission.id:
            tx.vectors[submission.id] = tx.vault.seal_bytes(one.tenant, submission.subject, one.vector)
        self.decided.append(submission)

    def _submission(self, one: Screened) -> Submission:
        arrival = one.arrival
        return Submission(
            id=one.id,
            tenant=one.tenant,
            handle=one.handle,
            digest=one.digest,
            writer=arrival.writer.name,
            position=arrival.record.position,
            received_at=arrival.received_at,
            decided_at=self._tx.now,
            policy_version="",
            ceiling=arrival.writer.ceiling,
        )

    def _keep_provenance(
        self, one: Screened, submission: Submission, plan: Plan | None, objections: list[Objection]
    ) -> None:
        provenance = one.inspection.provenance
        if any(found.code.startswith("erased.") for found in objections):
            # Nothing new may be filed under an erased person, and no key made for them.
            provenance, plan = {"candidate_id": provenance["candidate_id"]}, None
            one.inspection.findings, submission.final = [], True
        if plan:
            place = plan.place
            submission.tenant, submission.op = one.tenant, plan.candidate.op
            submission.subject, submission.source, submission.run = place.subject, place.source, place.run
            submission.consent, submission.source_type = place.consent, plan.candidate.source.type
            submission.purposes = provenance.get("purposes", [])
            submission.receipt_id = provenance.get("receipt_id")
        submission.provenance = self._tx.vault.seal(submission.tenant, submission.subject, provenance)
