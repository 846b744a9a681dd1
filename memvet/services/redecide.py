"""Decide again under today's policy and detectors: for a replay of the topic, and a rescan of the ledger."""

from collections.abc import Iterator, Sequence

from memvet.errors import Refused
from memvet.gate import trust
from memvet.gate.outcome import strictest, tuned
from memvet.ledger import listings
from memvet.ledger.transaction import Transaction
from memvet.schemas.decision import Change, Reason
from memvet.schemas.finding import VALUE_KINDS
from memvet.schemas.listing import Selection
from memvet.schemas.raw import RawRecord
from memvet.schemas.reasons import Objection, objection
from memvet.schemas.records import MemoryRecord, Submission
from memvet.schemas.review import Signoff
from memvet.schemas.vocabulary import ANY, LIVING, Outcome
from memvet.schemas.writer import UNKNOWN, Writer
from memvet.services import effects, supports, verdicts
from memvet.services.admit import BATCH, Batch, prepare
from memvet.services.core import Core
from memvet.services.policies import lacks_its_policy
from memvet.services.review import FIRST_WRITE
from memvet.services.screening import Arrival, Screened, inspect, screen
from memvet.services.views import content_of, stored_candidate, stored_objections


def replay_batch(
    core: Core,
    arrivals: Sequence[Arrival],
    signoff: Signoff,
    *,
    only_version: str | None = None,
    gaps_only: bool = False,
    dry_run: bool = False,
) -> list[Change]:
    """Decide records that have no decision, and the others again. Only the former are charged.

    A record that fails authentication is passed over: the worker may have had other settings.
    """
    screened = prepare(core, arrivals, embed=not dry_run)
    # A record that was refused before its key was registered is filed under no writer.
    strangers = [
        arrival._replace(writer=UNKNOWN, refusal=objection("auth.unknown_key")) for arrival in arrivals
    ]
    policy = core.policy()
    former_ids = [one.id for one in screen(strangers, policy, core.detectors(policy), core.marks)]
    changes = []
    with core.write(keep=not dry_run) as tx:
        batch = Batch(core, tx, screened)
        formers = tx.load(Submission, former_ids)
        for one, former_id in zip(screened, former_ids, strict=True):
            submission = batch.known(one)
            if submission is None and only_version is None and one.arrival.writer is not UNKNOWN:
                former = formers.pop(former_id, None) if former_id != one.id else None
                if former:
                    tx.delete(former)
                changes.append(_change(one, batch.decide(one), former.outcome if former else None))
            elif submission and not gaps_only and submission.policy_version.startswith(only_version or ""):
                changes += _redecide(core, tx, batch, one, submission, signoff)
    return changes


def rescan(
    core: Core, tenant: str, signoff: Signoff, *, dry_run: bool = False
) -> Iterator[tuple[int, list[Change]]]:
    """Screen a tenant's admitted and held content again. Yields each batch's size and its changes."""
    if not dry_run and lacks_its_policy(core):  # What a rescan takes back loses its content.
        raise Refused(
            "This ledger has seen a policy file, and none is activated. "
            "Say which applies with --policy; an empty file means the defaults."
        )
    outcomes: tuple[Outcome, ...] = ("quarantined", "admitted")
    for outcome in outcomes:
        cursor = None
        while True:
            with core.read() as tx:
                page = listings.submission_page(
                    tx, Selection(tenant_id=tenant), outcome, cursor, BATCH, mistaken=False
                )
                screened = _screen_stored(core, tx, page[::-1])
            if not page:
                break
            cursor = listings.cursor_after(page[-1].received_at, page[-1].id)
            changes = []
            with core.write(keep=not dry_run) as tx:
                batch = Batch(core, tx, screened)
                for one in screened:
                    if submission := batch.known(one):
                        changes += _redecide(core, tx, batch, one, submission, signoff)
            yield len(screened), changes


def _screen_stored(core: Core, tx: Transaction, submissions: list[Submission]) -> list[Screened]:
    memories = tx.load(MemoryRecord, [one.memory_id for one in submissions if one.memory_id])
    stored = {}
    for one in submissions:
        if one.outcome == "quarantined" and (one.due_at or 0) > tx.now:
            stored[one] = stored_candidate(tx, one, tx.vault.unseal(one.content))
        elif one.supports and (content := content_of(tx, memories[one.memory_id or ""])):
            stored[one] = stored_candidate(tx, one, content)
    inspections = inspect(
        [(stored[one], one.ceiling) for one in stored], tx.policy, core.detectors(tx.policy)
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
    core: Core, tx: Transaction, batch: Batch, one: Screened, submission: Submission, signoff: Signoff
) -> list[Change]:
    candidate, before = one.inspection.candidate, submission.outcome
    # A failed scan, or a writer revoked since, says nothing new about what was decided.
    if (
        candidate is None
        or (submission.final and before != "admitted")
        or _still_over_budget(core, tx, submission)
    ):
        return []
    if before == "admitted":
        objections = tuned(one.inspection.objections, tx.policy.rules(one.tenant, candidate.category))
        if strictest(objections) == "admitted":
            tightened = _tighten(tx, batch, one, submission, objections, signoff)
            return [_change(one, submission, before)] if tightened else []
        if submission.final:
            return (
                [_change(one, submission, before, overruled=objections)]
                if strictest(objections) == "rejected"
                else []
            )
        effects.retract(tx, submission)
        batch.shelf.forget()
    plan, objections = batch.weigh(one, submission)
    if before != "admitted" and strictest(objections) == before and not _finds_a_new_secret(one, submission):
        return []
    if plan and strictest(objections) == "quarantined" and verdicts.hold_ends(tx, submission, plan) <= tx.now:
        objections = [objection("gate.review_expired"), *objections]
        if before == "rejected":
            return []
    batch.conclude(one, submission, plan, objections, "revised", signoff)
    return [_change(one, submission, before)]


def _finds_a_new_secret(one: Screened, submission: Submission) -> bool:
    """Then the held text or the excerpt must be made again, though the outcome stays."""
    known = {(found["field"], found["start"], found["end"]) for found in submission.findings}
    return any(
        found.kind in VALUE_KINDS and (found.field, found.start, found.end) not in known
        for found in one.inspection.findings
    )


def _still_over_budget(core: Core, tx: Transaction, submission: Submission) -> bool:
    """A replay is free, but it must not wave through a runaway writer unless the budget itself was wrong."""
    if submission.outcome != "rejected" or not {"budget.run", "budget.hourly"} & set(
        submission.codes.split()
    ):
        return False
    then = core.stored_policy(tx, submission.policy_version) or tx.policy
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
        memory.fingerprint, memory.topic = batch.places[one.id].fingerprint, batch.places[one.id].topic
    if one.inspection.sensitivity == "special":
        submission.sensitivity = memory.sensitivity = "special"
    if before == (submission.expires_at, memory.content, memory.sensitivity):
        return False
    if memory.status in LIVING:
        supports.settle(tx, [memory])
    earlier = stored_objections(submission, "admitted")
    verdicts.record(tx, submission, list(dict.fromkeys([*remarks, *earlier])), "revised", signoff)
    return True


def _masks(remarks: list[Objection]) -> bool:
    return any(remark.code.endswith(".masked") for remark in remarks)


def _change(
    one: Screened, submission: Submission, before: Outcome | None, overruled: list[Objection] | None = None
) -> Change:
    reasons = [(found.code, found.message) for found in overruled] if overruled else submission.reasons
    return Change(
        decision_id=submission.id,
        candidate_id=one.inspection.provenance.get("candidate_id"),
        tenant_id=submission.tenant or None,
        position=submission.position,
        before=before,
        after=submission.outcome,
        reasons=[Reason(code=code, message=message) for code, message in reasons],
        left_to_reviewer=bool(overruled),
    )
