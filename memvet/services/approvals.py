"""List the requests that wait for a second person, and approve or decline one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, get_type_hints

from pydantic_core import to_jsonable_python

from memvet.errors import Denied, MemvetError, NotFound, Refused
from memvet.ledger.queries.listings import approval_page
from memvet.ledger.transaction import Transaction
from memvet.records import ApprovalRecord, TokenRecord
from memvet.schemas.approval import Approval, ApprovalStatus, Approved
from memvet.schemas.listing import Page
from memvet.schemas.review import Reasoned, Signoff
from memvet.schemas.token import AUDITORS
from memvet.schemas.vocabulary import moment, optional_moment
from memvet.services.access.management import end_writer
from memvet.services.access.policies import activate_policy
from memvet.services.lifecycle.paging import cut_page
from memvet.services.lifecycle.second_person import ACTIONS, key_holder, status_of
from memvet.services.lifecycle.signoffs import with_subject_unnamed, without_personal_data, without_subject_id
from memvet.services.removal.erase import erase_memory, erase_subject
from memvet.services.removal.holds import lift_hold
from memvet.services.removal.revoke import remove_everywhere, revoke, roll_back
from memvet.services.removal.tenants import offboard_tenant
from memvet.services.removal.undo import undo_rollback
from memvet.services.review.promote import promote
from memvet.services.review.settle import reject
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

# An import is not among them: only its asker has the file, so they run it once it is granted.
_USE_CASES: tuple[Callable[..., Any], ...] = (
    revoke,
    end_writer,
    roll_back,
    remove_everywhere,
    undo_rollback,
    erase_subject,
    erase_memory,
    offboard_tenant,
    lift_hold,
    reject,
    promote,
    activate_policy,
)


def list_approvals(
    deployment: Deployment,
    principal: Principal,
    cursor: str | None = None,
    limit: int = 100,
    *,
    everything: bool = False,
) -> Page[Approval]:
    """List the waiting requests within the principal's bounds, newest first. `everything` adds the others."""
    principal.require(AUDITORS)
    with deployment.write() as tx:
        page = cut_page(
            lambda after, size: approval_page(
                tx, principal.in_each_role(), after, size, waiting=not everything
            ),
            "at",
            lambda rows: {row.id: _view(tx, row) for row in rows},
            cursor,
            limit,
        )
        for tenant in {approval.tenant_id for approval in page.items}:
            shown = [item.approval_id for item in page.items if item.tenant_id == tenant and item.request]
            principal.audit_viewing(tx, tenant, "approvals", shown)
        return page


def approve(deployment: Deployment, principal: Principal, approval_id: str, request: Reasoned) -> Approved:
    """Run what was asked, once, in its asker's name. If that fails, it must be asked again."""
    use_cases = {use_case.__name__: use_case for use_case in _USE_CASES}
    with _settling(deployment, principal, approval_id, request, "approval_given") as (tx, record, kept):
        asker = Principal(**kept["asker"] | {"approval_id": record.id})
        _require_another_person(principal, asker)
        token = None if asker.origin.is_session else tx.get(TokenRecord, asker.token_id)
        if token and token.revoked_at is not None:
            raise Refused("The token that asked has been revoked. Decline the request.", code="asker_revoked")
        use_case = use_cases.get(record.action)
        # Committed before it runs, so that neither a second approver nor a crash can make it run twice.
        record.status = "started" if use_case else "granted"
        if use_case is None:
            return Approved(**dict(_view(tx, record)), result=None)
    arguments = kept["ids"] | ({"tenant": record.tenant} if record.tenant else {})
    try:
        asked = get_type_hints(use_case)["request"].model_validate(kept["request"])
        result = to_jsonable_python(use_case(deployment, asker, request=asked, **arguments))
    except MemvetError as error:
        _finish(deployment, record, "failed", code=error.code)
        if error.code == "preview_outdated":
            raise Refused(
                "Nothing was done: what this would reach has changed since it was asked. It must be asked again.",
                code="approval_outdated",
            ) from None
        raise
    return Approved(
        **dict(_finish(deployment, record, "done", removal_id=result.get("removal_id"))), result=result
    )


def decline(deployment: Deployment, principal: Principal, approval_id: str, request: Reasoned) -> Approval:
    """End a request without running it. It takes a role that could approve it, and may be its asker's."""
    with _settling(deployment, principal, approval_id, request, "approval_declined") as (tx, record, _):
        record.status = "declined"
        return _view(tx, record)


@contextmanager
def _settling(
    deployment: Deployment, principal: Principal, approval_id: str, request: Reasoned, event: str
) -> Iterator[tuple[Transaction, ApprovalRecord, dict[str, Any]]]:
    """Hold a request that is still open, and log the principal's verdict on it if the block succeeds."""
    principal.require(AUDITORS)
    signoff = without_personal_data(deployment, principal.signoff(request.reason))
    with deployment.read() as tx:
        record = _reachable(tx, principal, approval_id)
    with deployment.write() as tx:
        tx.lock([(record.tenant, record.subject)] if record.subject else [], [f"approval {record.digest}"])
        record = _reachable(tx, principal, approval_id)
        approvers = ACTIONS[record.action].approvers
        max(_reaching(principal, record), key=lambda role: role.role in approvers).require(approvers)
        kept = tx.vault.unseal(record.content)
        status = "expired" if record.content and kept is None else status_of(tx, record)  # Its key has gone.
        if status != "pending" and (status, event) != ("granted", "approval_declined"):
            raise Refused(f"This request no longer waits: its status is {status}.", code="not_pending")
        if subject_id := kept["request"].get("subject_id"):
            reason = without_subject_id(signoff.reason, subject_id)[:2000]
            signoff = with_subject_unnamed(Signoff(actor=signoff.actor, reason=reason), subject_id)
        record.decided_by, record.decided_at = tx.clean_actor(signoff.actor), tx.now
        yield tx, record, kept
        holder = key_holder(tx, record.subject)
        tx.audit_signed(record.tenant, holder, event, signoff, approval_id=record.id, action=record.action)


def _require_another_person(approver: Principal, asker: Principal) -> None:
    if not approver.token_id:
        raise Denied("A typed name proves nothing. To approve, sign in or give your own token.")
    if approver.may_be(asker):
        raise Denied(
            "Whoever asked cannot approve, and whoever issued a token counts as its bearer. "
            "Somebody else must approve this.",
            code="same_person",
        )


def _finish(
    deployment: Deployment, record: ApprovalRecord, status: ApprovalStatus, **details: Any
) -> Approval:
    with deployment.write() as tx:
        tx.lock([], [f"approval {record.digest}"])
        (record,) = tx.load(ApprovalRecord, [record.id]).values()
        record.status = status
        tx.audit(
            record.tenant, "approval_run", record.asked_by, approval_id=record.id, status=status, **details
        )
        return _view(tx, record)


def _reachable(tx: Transaction, principal: Principal, approval_id: str) -> ApprovalRecord:
    record = tx.get(ApprovalRecord, approval_id) if approval_id.isprintable() else None
    if record is None or not _reaching(principal, record):
        raise NotFound("No request within your tenants and purposes has this id.", code="no_approval")
    return record


def _reaching(principal: Principal, record: ApprovalRecord) -> list[Principal]:
    """Give the principal in each of their roles whose bounds take in the request."""
    return [
        role
        for role in principal.in_each_role()
        if all(map(role.has_tenant, record.tenants)) and role.reaches(record.purposes)
    ]


def _view(tx: Transaction, record: ApprovalRecord) -> Approval:
    kept = tx.vault.unseal(record.content)
    return Approval(
        approval_id=record.id,
        tenant_id=record.tenant,
        action=record.action,
        request=kept and kept["ids"] | kept["request"],
        memory_count=kept and kept["memory_count"],
        status=status_of(tx, record),
        asked_by=record.asked_by,
        asked_at=moment(record.at),
        expires_at=moment(record.expires_at),
        decided_by=record.decided_by,
        decided_at=optional_moment(record.decided_at),
    )
