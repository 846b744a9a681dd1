"""Settle what waits for a person: release it, or reject it."""

from memvet.errors import InvalidInput, NotFound, Refused
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, ReviewRecord, Submission
from memvet.schemas.decision import Decision
from memvet.schemas.review import Reasoned, ReleaseRequest, Signoff
from memvet.schemas.token import REVIEWERS
from memvet.services.admission.pipeline import run_pipeline
from memvet.services.admission.release import Release
from memvet.services.lifecycle.contests import last_contests, note_contest
from memvet.services.lifecycle.decisions import record_decision, refuse_own_write
from memvet.services.lifecycle.derivation import return_to_use, supports_of
from memvet.services.lifecycle.lookup import locked, lookup, owned
from memvet.services.lifecycle.review_items import close_item
from memvet.services.lifecycle.second_person import require_second_person
from memvet.services.lifecycle.signoffs import with_its_subject_unnamed, without_secrets_in
from memvet.services.lifecycle.undo import prefer, turn_down
from memvet.services.lifecycle.views import decision_view, stored_objections
from memvet.services.lifecycle.withheld import drop_passages
from memvet.services.review.examples import excerpt_to_learn_from
from memvet.services.review.excerpts import Excerpts, excerpts_to_keep, keep_excerpt
from memvet.services.review.queue import find_item_id, find_memory_id, reachable_item
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

_SETTLED = "This item is no longer waiting: somebody has settled it, or it has expired."
_UNSEEN = "It would now replace a memory that you have not seen. Look at the item again."


def release(
    deployment: Deployment,
    principal: Principal,
    tenant: str,
    item_id: str,
    request: ReleaseRequest,
    *,
    by_any_id: bool = False,
) -> Decision:
    """Admit a held candidate, or clear a memory that was put in question.

    A held candidate is screened and judged again, so the decision can still be a rejection. For a
    conflict, `keep` names the side that stays for the purposes that they share; without it both do.
    With `by_any_id`, the id of a candidate or a memory stands for its item.
    """
    principal.require(REVIEWERS, tenant)
    keep = request.keep
    if by_any_id:
        keep, item_id = (
            keep and find_memory_id(deployment, tenant, keep),
            find_item_id(deployment, tenant, item_id),
        )
    signoff = without_secrets_in(deployment, principal.signoff(request.reason))
    with locked(deployment, Submission, tenant, _submission_id(deployment, tenant, item_id)) as (
        tx,
        submission,
    ):
        item = _open_item(tx, principal, item_id)
        _require_a_side(item, keep)
        if item.kind not in ("held", "withheld"):
            return decision_view(tx, _clear(tx, item, keep, signoff))
        _require_its_tenants(tx, principal, submission)
    (result,) = _release(deployment, [submission.id], signoff)
    if isinstance(result, Refused):
        raise result
    return result


def release_held(
    deployment: Deployment, principal: Principal, tenant: str, item_ids: list[str], reason: str
) -> list[Decision | Refused]:
    """Release held candidates in one transaction. One that stays gets its refusal. If this raises, all stay."""
    principal.require(REVIEWERS, tenant)
    signoff = without_secrets_in(deployment, principal.signoff(reason))
    with deployment.read() as tx:
        for _, submission in _held(tx, principal, tenant, item_ids):
            _require_its_tenants(tx, principal, submission)
    return _release(deployment, item_ids, signoff)


def _require_its_tenants(tx: Transaction, principal: Principal, submission: Submission) -> None:
    if tx.vault.unseal(submission.provenance).get("scope") == "global" and not principal.has_every_tenant:
        raise Refused("Only a reviewer of every tenant can release a global memory.", code="global")


def _release(deployment: Deployment, ids: list[str], signoff: Signoff) -> list[Decision | Refused]:
    job = Release(ids, signoff, by_reviewer=True)
    run_pipeline(deployment, job)
    refusal = (
        Refused(_UNSEEN, code="unseen") if job.would_change_unseen else Refused(_SETTLED, code="settled")
    )
    decided = {decision.decision_id: decision for decision in job.decisions}
    return [decided.get(name, refusal) for name in ids]


def reject(
    deployment: Deployment,
    principal: Principal,
    tenant: str,
    item_id: str,
    request: Reasoned,
    *,
    by_any_id: bool = False,
    keep: str | None = None,
) -> Decision:
    """Reject a held candidate, or take back the memory in question: of a conflict, the later, unless it is to `keep`.

    With `by_any_id`, the id of a candidate or a memory stands for its item, and names the side that goes.
    """
    principal.require(REVIEWERS, tenant)
    side = None
    if by_any_id:
        side = find_memory_id(deployment, tenant, item_id)
        item_id = find_item_id(deployment, tenant, item_id, side=side)
    submission_id = _submission_id(deployment, tenant, item_id)
    with deployment.read() as tx:
        item = _open_item(tx, principal, item_id)
        side = item.other_id if keep and keep == item.memory_id else side
        memory = _memory_that_goes(tx, item, side)
        write = owned(tx, Submission, tenant, memory.lead if memory else submission_id)
        excerpts = {} if item.kind == "withheld" else excerpts_to_keep(deployment, tx, [(write, memory)])
    if (
        item.kind == "contested"
    ):  # One operator can contest any memory through a link, and this would destroy it.
        require_second_person(
            reject, deployment, principal, tenant, request, rehearse=lambda: None, item_id=item_id
        )
    signoff = without_secrets_in(deployment, principal.signoff(request.reason))
    with locked(deployment, Submission, tenant, submission_id) as (tx, submission):
        item = _open_item(tx, principal, item_id)
        _require_a_side(item, keep)
        if item.kind != "withheld":
            return decision_view(tx, _take_back(tx, item, submission, side, signoff, excerpts))
        excerpt = excerpt_to_learn_from(tx, submission)
        drop_passages(tx, submission, signoff)
        if excerpt:
            keep_excerpt(tx, submission, excerpt)
        return decision_view(tx, submission)


def reject_held(
    deployment: Deployment, principal: Principal, tenant: str, item_ids: list[str], reason: str
) -> list[Decision]:
    """Reject held candidates in one transaction: all of them, or none."""
    principal.require(REVIEWERS, tenant)
    signoff = without_secrets_in(deployment, principal.signoff(reason))
    with deployment.read() as tx:
        writes = [submission for _, submission in _held(tx, principal, tenant, item_ids)]
        excerpts = excerpts_to_keep(deployment, tx, ((write, None) for write in writes))
    with deployment.write() as tx:
        tx.lock({(tenant, write.subject) for write in writes})
        return [
            decision_view(tx, _take_back(tx, item, submission, None, signoff, excerpts))
            for item, submission in _held(tx, principal, tenant, item_ids)
        ]


def _held(
    tx: Transaction, principal: Principal, tenant: str, item_ids: list[str]
) -> list[tuple[ReviewRecord, Submission]]:
    """Give held items with their candidates, which have the same ids."""
    tx.load(ReviewRecord, item_ids)
    tx.vault.expect_sealed(write.provenance for write in tx.load(Submission, item_ids).values())
    items = [_open_item(tx, principal, item_id) for item_id in item_ids]
    if any(item.kind != "held" for item in items):
        raise InvalidInput("Only held candidates can be settled together.")
    return [(item, owned(tx, Submission, tenant, item.id)) for item in items]


def _require_a_side(item: ReviewRecord, keep: str | None) -> None:
    if keep and (item.kind != "conflict" or keep not in (item.memory_id, item.other_id)):
        raise InvalidInput("keep must name one of the two memories of a conflict.")


def _memory_that_goes(tx: Transaction, item: ReviewRecord, side: str | None) -> MemoryRecord | None:
    is_the_earlier = item.kind == "conflict" and side == item.other_id
    return tx.get(MemoryRecord, (item.other_id if is_the_earlier else item.memory_id) or "")


def _take_back(
    tx: Transaction,
    item: ReviewRecord,
    submission: Submission,
    side: str | None,
    signoff: Signoff,
    excerpts: Excerpts,
) -> Submission:
    """Reject a held candidate, or every write of the memory in question. Gives the one to show."""
    memory = _memory_that_goes(tx, item, side)
    writes = supports_of(tx, [memory])[memory.id] if memory else [submission]
    excerpt = excerpts.get((memory or submission).content)
    for repeat in writes[1:]:  # So that the memory ends at once, and is not derived again for each.
        repeat.supports = False
    for write in writes:
        turn_down(tx, write, "gate.review_rejected", signoff)
        if excerpt:
            keep_excerpt(tx, write, excerpt)
    return submission if submission in writes else writes[0]


def _submission_id(deployment: Deployment, tenant: str, item_id: str) -> str:
    with deployment.read() as tx:
        item = lookup(tx, ReviewRecord, tenant, item_id) or lookup(tx, Submission, tenant, item_id)
        if item is None:
            raise NotFound("This tenant has no such review item.", code="no_item")
        if isinstance(item, Submission) and item.is_paused:
            raise Refused("It waits under a pause, and is judged on resume.", code="paused")
        if isinstance(item, Submission) and item.revision > 1:
            raise Refused(_SETTLED, code="settled")
        if isinstance(item, Submission):
            raise Refused(f"It was {item.outcome}, and was never held for review.")
        return item.submission_id


def _open_item(tx: Transaction, principal: Principal, item_id: str) -> ReviewRecord:
    item = tx.get(ReviewRecord, item_id)
    if item is None or (item.expires_at is not None and item.expires_at <= tx.now):
        raise Refused(_SETTLED, code="settled")
    if not principal.has_every_purpose:
        reachable_item(tx, principal, item)
    return item


def _clear(tx: Transaction, item: ReviewRecord, keep: str | None, signoff: Signoff) -> Submission:
    """Clear a memory in question, and give its lead write: the one that opened the item may be gone."""
    sides = tx.load(MemoryRecord, filter(None, [item.memory_id, item.other_id]))
    approved = sides[keep or item.memory_id or ""]
    lead = owned(tx, Submission, item.tenant, approved.lead)
    refuse_own_write(tx, lead, signoff)
    if keep and approved.expires_at <= tx.now:
        raise Refused("The memory to keep has expired.")
    close_item(tx, item)
    if item.kind == "contested" and (contest := last_contests(tx, [approved.id]).get(approved.id)):
        note_contest(tx, item.tenant, approved.id, contest._replace(kept=True))
    if item.kind == "conflict":
        (other,) = (memory for memory in sides.values() if memory is not approved)
        _settle_conflict(tx, approved, other if keep else None, signoff)
    elif approved.status == "suspended" and not _is_in_question(tx, approved):
        return_to_use(tx, approved)
    details = {"item_id": item.id, "kind": item.kind, "memory_ids": list(sides), "kept": keep}
    signoff = with_its_subject_unnamed(tx, lead, signoff)
    tx.audit_signed(
        item.tenant, lead.subject, "cleared", signoff, policy_version=tx.policy.version, **details
    )
    return lead


def _is_in_question(tx: Transaction, memory: MemoryRecord) -> bool:
    return any(item.kind != "withheld" for item in tx.find(ReviewRecord, memory_id=memory.id))


def _settle_conflict(
    tx: Transaction, kept: MemoryRecord, dropped: MemoryRecord | None, signoff: Signoff
) -> None:
    """Revise the kept side's decisions: they name what it replaced, and no conflict once it has none."""
    writes = supports_of(tx, [kept])[kept.id]
    if dropped:
        prefer(tx, kept, writes, dropped)
    for write in writes:
        remarks = stored_objections(write, "admitted")
        standing = [remark for remark in remarks if kept.conflicts or remark.code != "conflict.suspected"]
        if dropped or standing != remarks:
            record_decision(tx, write, standing, "revised", signoff)
