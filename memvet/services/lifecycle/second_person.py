"""Keep a request for a second person, where the policy requires one. `services.approvals` settles it."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic_core import to_json

from memvet.errors import ApprovalNeeded, Refused
from memvet.ledger.transaction import Transaction
from memvet.records import ApprovalRecord, ReviewRecord
from memvet.schemas.approval import ApprovalStatus
from memvet.schemas.listing import Period
from memvet.schemas.policy import ApprovalKind, Approvals, Policy
from memvet.schemas.review import Signoff
from memvet.schemas.token import OFFICERS, OPERATORS, REVIEWERS, Role
from memvet.schemas.vocabulary import ANY, DAY, HOUR, NO_TENANT, Model, moment
from memvet.services.lifecycle.lookup import erasable
from memvet.services.lifecycle.signoffs import with_subject_unnamed, without_personal_data
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal


class Action(NamedTuple):
    kinds: tuple[ApprovalKind, ...]  # It waits if the policy requires one of these.
    approvers: tuple[Role, ...]


# By the name of the use case.
ACTIONS = {
    "revoke": Action(("revocation",), OPERATORS),
    "end_writer": Action(("revocation",), OPERATORS),
    "roll_back": Action(("rollback",), OPERATORS),
    "remove_everywhere": Action(("revocation", "rollback"), OPERATORS),
    "undo_rollback": Action(("rollback",), OPERATORS),
    "erase_subject": Action(("erasure",), OFFICERS),
    "erase_memory": Action(("erasure",), OFFICERS),
    "lift_hold": Action(("erasure",), OFFICERS),
    "reject": Action(("erasure",), OFFICERS),  # Of a contested memory.
    "offboard_tenant": Action(("erasure",), OPERATORS),
    "promote": Action(("promotion",), REVIEWERS),
    "activate_policy": Action(("policy",), OPERATORS),
    # An export can hold any of these, and anybody can write one.
    "import_export": Action(("revocation", "rollback", "erasure", "promotion", "policy"), OPERATORS),
}


@dataclass(frozen=True)
class Asked:
    """One call of a use case. `ids` are its arguments beside the tenant and the request."""

    action: str
    tenant: str
    request: Model
    ids: dict[str, Any]
    tenants: Sequence[str]  # Those that it reaches, and that its approver must have.


def require_second_person(
    use_case: Callable[..., Any],
    deployment: Deployment,
    principal: Principal,
    tenant: str | list[str],
    request: Model,
    *,
    rehearse: Callable[[], object] | None = None,
    **ids: Any,
) -> None:
    """Raise `ApprovalNeeded` and keep the request, unless it is a dry run, is approved, or needs no approval.

    What would fail is refused at once: by the use case's dry run, or by `rehearse` if it has none. A use case that
    takes no tenant passes a list of those that it reaches.
    """
    action, remedy = use_case.__name__, getattr(request, "remedy", None)
    alike = {"revoke": "revoke", "rollback": "roll_back"}[remedy] if remedy else action
    tenants, own = ([tenant], {"tenant": tenant}) if isinstance(tenant, str) else (tenant, {})
    if getattr(request, "dry_run", False) or not must_wait(deployment.policy(), principal, alike, tenants):
        return
    # It must not grow to take what is written after the approver has looked.
    if isinstance(request, Period) and request.since and request.until is None:
        request = request.model_copy(update={"until": max(moment(deployment.now()), request.since)})
    trial = request.model_copy(update={"dry_run": True})
    foreseen = rehearse() if rehearse else use_case(deployment, principal, request=trial, **own, **ids)
    tenants = [ANY] if getattr(foreseen, "scope", None) == "global" else tenants
    asker = principal if own else principal.model_copy(update={"tenants": tuple(tenants)})
    asked = Asked(action, own.get("tenant", NO_TENANT), request, ids, tenants)
    raise ask(deployment, asker, asked, getattr(foreseen, "memory_count", None))


def must_wait(policy: Policy, principal: Principal, action: str, tenants: Sequence[str]) -> bool:
    kinds = set(ACTIONS[action].kinds)
    return not principal.approval_id and any(kinds & policy.second_person(tenant) for tenant in tenants)


def ask(
    deployment: Deployment, principal: Principal, asked: Asked, memory_count: int | None = None
) -> ApprovalNeeded:
    """Keep a request, and give the error that tells its asker so. Asking again gives the one that waits."""
    tenant, request = asked.tenant, asked.request.model_dump(mode="json", exclude_unset=True)
    digest = _digest(deployment, principal, asked)
    signoff = Signoff(actor=principal.name, reason=request.get("reason", asked.action))
    signoff = without_personal_data(deployment, with_subject_unnamed(signoff, request.get("subject_id")))
    if "reason" in request:
        request["reason"] = signoff.reason
    with deployment.read() as tx:
        subject, purposes = _concerns(tx, asked)
    with deployment.write() as tx:
        tx.lock([(tenant, subject)] if subject else [], [f"approval {digest}"])
        if waiting := _find(tx, digest, "pending"):
            return _needed(waiting)
        rules = tx.policy.rules(tenant)
        expires_at = tx.now + (rules.approvals or Approvals()).hours * HOUR
        asker = dict(principal) | {"approval_id": None}
        kept = {"request": request, "ids": asked.ids, "asker": asker, "memory_count": memory_count}
        record = ApprovalRecord(
            id=str(uuid.uuid4()),
            tenant=tenant,
            action=asked.action,
            digest=digest,
            subject=subject,
            tenants=list(asked.tenants),
            purposes=purposes,
            asked_by=tx.clean_actor(signoff.actor),
            at=tx.now,
            expires_at=expires_at,
            content=tx.seal_note(tenant, key_holder(tx, subject), kept),
            due_at=expires_at + rules.lifetimes.history_days * DAY,
        )
        tx.add(record)
        tx.audit(tenant, "approval_asked", signoff.actor, approval_id=record.id, action=asked.action)
    return _needed(record)


def is_granted(deployment: Deployment, principal: Principal, asked: Asked) -> bool:
    """Say whether a request that its asker runs has been approved."""
    with deployment.read() as tx:
        return _find(tx, _digest(deployment, principal, asked), "granted") is not None


def use_grant(tx: Transaction, deployment: Deployment, principal: Principal, asked: Asked) -> None:
    """Spend such an approval, in the transaction that does the work."""
    record = _find(tx, _digest(deployment, principal, asked), "granted")
    if record is None:
        raise Refused("The approval no longer covers this. Ask again.")
    record.status = "done"
    tx.audit(record.tenant, "approval_run", record.asked_by, approval_id=record.id, status=record.status)


def status_of(tx: Transaction, record: ApprovalRecord) -> ApprovalStatus:
    is_over = record.expires_at <= tx.now or record.content is None
    return "expired" if is_over and record.status in ("pending", "granted") else record.status


def key_holder(tx: Transaction, subject: str | None) -> str | None:
    """Choose the subject's key, or else the tenant's: asking about an unknown person must not make them one."""
    return subject if subject and tx.vault.has_key(subject) else None


def _concerns(tx: Transaction, asked: Asked) -> tuple[str | None, list[str]]:
    """Find the subject whose erasure ends a request, and the purposes that its approver must have."""
    item = tx.get(ReviewRecord, asked.ids["item_id"]) if "item_id" in asked.ids else None
    if memory_id := item.memory_id if item else asked.ids.get("memory_id"):
        memory = erasable(tx, asked.tenant, memory_id)
        return memory.subject, memory.purposes if asked.action == "promote" else [ANY]
    subject_id = getattr(asked.request, "subject_id", None)
    return subject_id and tx.pseudonyms.subject(asked.tenant, subject_id), [ANY]


def _digest(deployment: Deployment, principal: Principal, asked: Asked) -> str:
    call = [principal.token_id, principal.name, asked.action, asked.tenant, asked.ids, asked.request]
    return deployment.keyring.pseudonym("approval", to_json(call).decode())


def _find(tx: Transaction, digest: str, status: ApprovalStatus) -> ApprovalRecord | None:
    return next((row for row in tx.find(ApprovalRecord, digest=digest) if status_of(tx, row) == status), None)


def _needed(record: ApprovalRecord) -> ApprovalNeeded:
    return ApprovalNeeded(
        f"Nothing is changed yet: the policy requires a second person. Request {record.id} waits for their "
        f"approval until {moment(record.expires_at):%Y-%m-%d %H:%M} UTC.",
        approval_id=record.id,
    )
