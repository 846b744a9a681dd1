"""Decide again under today's policy and detectors: for a replay of the topic, and a rescan of the ledger."""

from collections.abc import Iterator, Sequence
from itertools import product

from memvet.errors import Unavailable
from memvet.gate import trust
from memvet.gate.outcome import strictest, tuned
from memvet.ledger import audit
from memvet.ledger.queries import listings
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, Submission
from memvet.schemas.decision import Change, Reason
from memvet.schemas.finding import VALUE_KINDS, Finding
from memvet.schemas.listing import Selection
from memvet.schemas.policy import Policy
from memvet.schemas.raw import RawRecord
from memvet.schemas.reasons import FIRST_WRITE, Objection, objection
from memvet.schemas.review import Signoff
from memvet.schemas.vocabulary import ANY, LIVING, OUTCOMES, Outcome
from memvet.schemas.writer import UNKNOWN, Writer
from memvet.services.admission.apply import hold_ends
from memvet.services.admission.entries import Arrival, Screened
from memvet.services.admission.pipeline import BATCH, Batch, deciding, prepare
from memvet.services.admission.screen import inspect, screen
from memvet.services.lifecycle.decisions import record_decision
from memvet.services.lifecycle.derivation import derive_again
from memvet.services.lifecycle.lookup import require_tenant
from memvet.services.lifecycle.undo import retract
from memvet.services.lifecycle.views import content_of, stored_candidate, stored_objections
from memvet.services.runtime.deployment import Deployment

_VALUE_CODES = {"secret": "secret.credential", "identifier": "identifier.number"}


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
    # A record that was refused before its key was registered is filed under no writer.
    strangers = [
        arrival._replace(writer=UNKNOWN, refusal=objection("auth.unknown_key")) for arrival in arrivals
    ]
    former_ids: list[str] = []

    def prepared(policy: Policy) -> list[Screened]:
        former_ids[:] = [
            one.id for one in screen(strangers, policy, deployment.detectors(policy), deployment.pseudonyms)
        ]
        return prepare(deployment, arrivals, policy, embed=not dry_run)

    changes = []
    with deciding(deployment, prepared, dry_run=dry_run) as (tx, batch, screened):
        formers = tx.load(Submission, former_ids)
        for one, former_id in zip(screened, former_ids, strict=True):
            if tenant not in (None, one.tenant) or writer not in (None, one.arrival.writer.name):
                continue
            submission = batch.known(one)
            if submission is None and only_version is None and one.arrival.writer is not UNKNOWN:
                former = formers.pop(former_id, None) if former_id != one.id else None
                if former:
                    tx.delete(former)
                changes.append(
                    _change(
                        one.inspection.provenance.get("candidate_id"),
                        batch.decide(one),
                        former.outcome if former else None,
                    )
                )
            elif submission and not gaps_only and submission.policy_version.startswith(only_version or ""):
                changes += _redecide(deployment, tx, batch, one, submission, signoff)
    return changes


def rescan(
    deployment: Deployment, tenant: str | None, signoff: Signoff, *, dry_run: bool = False
) -> Iterator[tuple[int, list[Change]]]:
    """Screen a tenant's admitted and held content, and its excerpts, again. Yields each batch's size and changes."""
    with deployment.read() as tx:
        if tenant:
            require_tenant(tx, tenant)
        tenants = [tenant] if tenant else audit.tenants(tx.connection)
    for name, outcome in product(tenants, reversed(OUTCOMES)):
        cursor = None
        while True:
            with deployment.read() as tx:
                page = listings.submission_page(
                    tx, Selection(tenant_id=name), outcome, cursor, BATCH, mistaken=False
                )
            if not page:
                break
            cursor = listings.cursor_after(page[-1].received_at, page[-1].id)
            again = _rescan_excerpts if outcome == "rejected" else _rescan_content
            yield again(deployment, page[::-1], signoff, dry_run)


def _rescan_content(
    deployment: Deployment, page: list[Submission], signoff: Signoff, dry_run: bool
) -> tuple[int, list[Change]]:
    def prepared(policy: Policy) -> list[Screened]:
        with deployment.read() as tx:
            return _screen_stored(
                deployment, tx, policy, list(tx.load(Submission, [one.id for one in page]).values())
            )

    changes = []
    with deciding(deployment, prepared, dry_run=dry_run) as (tx, batch, screened):
        for one in screened:
            if submission := batch.known(one):
                changes += _redecide(deployment, tx, batch, one, submission, signoff)
    return len(screened), changes


def _rescan_excerpts(
    deployment: Deployment, page: list[Submission], signoff: Signoff, dry_run: bool
) -> tuple[int, list[Change]]:
    """An excerpt in which a secret or number is now found is dropped: its other spellings may be there too."""
    found: dict[str, list[Finding]] = {}

    def prepared(policy: Policy) -> list[Screened]:
        detectors = deployment.detectors(policy)
        found.clear()
        with deployment.read() as tx:
            for one in page:
                text = (tx.vault.unseal(one.content) or {}).get("text") or ""
                ref = (tx.vault.unseal(one.provenance) or {}).get("source", {}).get("ref", "")
                (in_text,), in_ref = detectors.scan([text]) if text else [[]], detectors.scan_label(ref)
                if in_text is None or in_ref is None:
                    raise Unavailable("A detector failed. Try again.")
                in_text = [hit for hit in in_text if hit.kind in VALUE_KINDS]
                if in_text or in_ref:
                    found[one.id] = [
                        *in_text,
                        *(hit.model_copy(update={"field": "source"}) for hit in in_ref),
                    ]
        return []

    changes = []
    with deciding(deployment, prepared, dry_run=dry_run) as (tx, _, _):
        tx.lock([(one.tenant, one.subject) for one in page if one.id in found])
        for submission in tx.load(Submission, found).values():
            provenance = tx.vault.unseal(submission.provenance)
            if submission.outcome == "rejected" and provenance:
                submission.content = submission.due_at = None
                findings = found[submission.id]
                if any(finding.field == "source" for finding in findings):
                    provenance["source"]["ref"] = "[redacted]"
                submission.provenance = tx.vault.seal(submission.tenant, submission.subject, provenance)
                objections = [objection(_VALUE_CODES[hit.kind], labels=hit.label) for hit in findings]
                objections += stored_objections(submission, "rejected")
                record_decision(tx, submission, list(dict.fromkeys(objections)), "revised", signoff)
                changes.append(_change(provenance.get("candidate_id"), submission, "rejected"))
    return sum(one.content is not None for one in page), changes


def _screen_stored(
    deployment: Deployment, tx: Transaction, policy: Policy, submissions: list[Submission]
) -> list[Screened]:
    memories = tx.load(MemoryRecord, [one.memory_id for one in submissions if one.memory_id])
    stored = {}
    for one in submissions:
        if one.outcome == "quarantined" and (one.due_at or 0) > tx.now:
            stored[one] = stored_candidate(tx, one, tx.vault.unseal(one.content))
        elif one.supports and (content := content_of(tx, memories[one.memory_id or ""])):
            stored[one] = stored_candidate(tx, one, content)
    inspections = inspect(
        [(stored[one], one.ceiling) for one in stored], policy, deployment.detectors(policy)
    )
    screened = []
    for one, inspection in zip(stored, inspections, strict=True):
        asks = f" {FIRST_WRITE} " in one.codes
        writer = Writer(name=one.writer, tenants=(ANY,), ceiling=one.ceiling, ask_subject=asks)
        inspection.provenance.setdefault("candidate_id", one.id)
        arrival = Arrival(RawRecord(one.position), writer, one.received_at)
        screened.append(Screened(arrival, one.id, one.handle, one.digest or "", one.tenant, inspection))
    return screened


def _redecide(
    deployment: Deployment,
    tx: Transaction,
    batch: Batch,
    one: Screened,
    submission: Submission,
    signoff: Signoff,
) -> list[Change]:
    candidate, before = one.inspection.candidate, submission.outcome
    # A failed scan, or a writer revoked since, says nothing new about what was decided.
    if (
        candidate is None
        or (submission.final and before != "admitted")
        or _still_over_budget(deployment, tx, submission)
    ):
        return []
    if before == "admitted":
        objections = tuned(one.inspection.objections, tx.policy.rules(one.tenant, candidate.category))
        if strictest(objections) == "admitted":
            tightened = _tighten(tx, batch, one, submission, objections, signoff)
            return (
                [_change(one.inspection.provenance.get("candidate_id"), submission, before)]
                if tightened
                else []
            )
        if submission.final:
            return (
                [
                    _change(
                        one.inspection.provenance.get("candidate_id"),
                        submission,
                        before,
                        overruled=objections,
                    )
                ]
                if strictest(objections) == "rejected"
                else []
            )
        retract(tx, submission)
        batch.neighbours.forget()
    plan, objections = batch.weigh(one, submission)
    if before != "admitted" and strictest(objections) == before and not _finds_a_new_secret(one, submission):
        return []
    if plan and strictest(objections) == "quarantined" and hold_ends(tx, submission, plan) <= tx.now:
        objections = [objection("gate.review_expired"), *objections]
        if before == "rejected":
            return []
    batch.conclude(one, submission, plan, objections, "revised", signoff)
    return [_change(one.inspection.provenance.get("candidate_id"), submission, before)]


def _finds_a_new_secret(one: Screened, submission: Submission) -> bool:
    """Then the held text or the excerpt must be made again, though the outcome stays."""
    known = {(found["field"], found["start"], found["end"]) for found in submission.findings}
    return any(
        found.kind in VALUE_KINDS and (found.field, found.start, found.end) not in known
        for found in one.inspection.findings
    )


def _still_over_budget(deployment: Deployment, tx: Transaction, submission: Submission) -> bool:
    """A replay is free, but it must not wave through a runaway writer unless the budget itself was wrong."""
    if submission.outcome != "rejected" or not {"budget.run", "budget.hourly"} & set(
        submission.codes.split()
    ):
        return False
    then = deployment.policies.stored(tx, submission.policy_version) or tx.policy
    old, new = (policy.rules(submission.tenant).budgets for policy in (then, tx.policy))
    terms = {"mode", "run", "hourly", "costs"}
    return old.of(submission.writer).model_dump(include=terms) == new.of(submission.writer).model_dump(
        include=terms
    )


def _tighten(
    tx: Transaction,
    batch: Batch,
    one: Screened,
    submission: Submission,
    remarks: list[Objection],
    signoff: Signoff,
) -> bool:
    """What stays admitted may still be masked, found more sensitive, or given a shorter life."""
    candidate, memory = one.inspection.candidate, tx.get(MemoryRecord, submission.memory_id or "")
    if not (candidate and memory and submission.supports and (content := content_of(tx, memory))):
        return False
    before = (submission.expires_at, memory.content, memory.sensitivity)
    if not submission.promoted:
        rules = tx.policy.rules(one.tenant, candidate.category)
        allowed = trust.expiry(candidate, submission.tier or "claim", submission.received_at, rules)
        submission.expires_at = min(submission.expires_at or allowed, allowed)
    if memory.id == submission.id and content["text"] != candidate.text and _masks(remarks):
        memory.content = tx.vault.seal(memory.tenant, memory.subject, content | {"text": candidate.text})
        submission.findings = [
            *submission.findings,
            *(found.model_dump() for found in one.inspection.findings),
        ]
        memory.fingerprint, memory.topic = batch.places[one.id].fingerprint, batch.places[one.id].topic
    if one.inspection.sensitivity == "special":
        submission.sensitivity = memory.sensitivity = "special"
    if before == (submission.expires_at, memory.content, memory.sensitivity):
        return False
    if memory.status in LIVING:
        derive_again(tx, [memory])
    earlier = stored_objections(submission, "admitted")
    record_decision(tx, submission, list(dict.fromkeys([*remarks, *earlier])), "revised", signoff)
    return True


def _masks(remarks: list[Objection]) -> bool:
    return any(remark.code.endswith(".masked") for remark in remarks)


def _change(
    candidate_id: str | None,
    submission: Submission,
    before: Outcome | None,
    overruled: list[Objection] | None = None,
) -> Change:
    reasons = [(found.code, found.message) for found in overruled] if overruled else submission.reasons
    return Change(
        decision_id=submission.id,
        candidate_id=candidate_id,
        tenant_id=submission.tenant or None,
        position=submission.position,
        before=before,
        after=submission.outcome,
        reasons=[Reason(code=code, message=message) for code, message in reasons],
        left_to_reviewer=bool(overruled),
    )
