"""Withdraw a source, a writer, a purpose or a consent, or roll back a period's writes."""

import math
import uuid
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import Any

from memvet.classifiers.redaction import without_values
from memvet.errors import InvalidInput, NotFound
from memvet.gate.removals import RolledBack
from memvet.ledger.queries.holds import tenants_of
from memvet.ledger.queries.records import has_writes, writes_between
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, Submission
from memvet.schemas.removal import (
    Incident,
    IncidentRequest,
    RemovalRequest,
    Revocation,
    RevocationRequest,
    RollbackRequest,
)
from memvet.schemas.token import OPERATORS
from memvet.schemas.writer import RESERVED_NAMES
from memvet.services.lifecycle.lookup import pseudonym_in_use
from memvet.services.lifecycle.second_person import require_second_person
from memvet.services.lifecycle.signoffs import with_subject_unnamed, without_personal_data
from memvet.services.lifecycle.views import action_view, memory_views
from memvet.services.removal.cascade import find_targets
from memvet.services.removal.commit import commit_removal
from memvet.services.removal.order import RemovalOrder
from memvet.services.removal.previews import check_preview, taken
from memvet.services.removal.receipts import await_completion, lasting_receipt, removal_fields
from memvet.services.runtime.deployment import Deployment, deferred_projection
from memvet.services.runtime.principal import Principal


def revoke(
    deployment: Deployment, principal: Principal, tenant: str, request: RevocationRequest
) -> Revocation:
    """Remove all that rests on it, and bar it from now on. `subject_id` narrows a purpose to one person."""
    principal.require(OPERATORS, tenant, every_purpose=True)
    require_second_person(revoke, deployment, principal, tenant, request)
    kind, name, subject_id = request.kind, request.name, request.subject_id
    if subject_id and kind != "purpose":
        raise InvalidInput("A subject can narrow only a purpose.")
    if kind == "writer" and name.lower() in RESERVED_NAMES:
        raise InvalidInput(
            f"The writer {name.lower()} is built in, and a revocation would bar it for good. "
            "Use a rollback to undo its writes."
        )
    with deployment.read() as tx:
        pseudonyms = tx.pseudonyms
        subject = pseudonyms.subject(tenant, subject_id) if subject_id else None
        pseudonym = {
            "source": pseudonym_in_use(tx, tenant, "source", name),
            "writer": pseudonyms.writer(tenant, name),
            "purpose": pseudonyms.purpose(tenant, name, subject),
            "consent": pseudonym_in_use(tx, tenant, "consent", name),
        }[kind]
    shown = without_values(name)
    order = RemovalOrder(
        tenant, kind, 0, pseudonym, shown if kind in ("writer", "purpose") else None, subject
    )
    target = {"name": shown, "subject_id": subject_id}
    return _remove(deployment, principal, order, lambda tx: find_targets(tx, order), target, request)


def roll_back(
    deployment: Deployment, principal: Principal, tenant: str, request: RollbackRequest
) -> Revocation:
    """Undo a writer's or a source's changes in a period, restoring what they replaced. That period stays barred."""
    principal.require(OPERATORS, tenant, every_purpose=True)
    require_second_person(roll_back, deployment, principal, tenant, request)
    writer, source, since, until = request.writer, request.source, request.since, request.until
    if not (writer or source):
        raise InvalidInput("Name the writer or the source to roll back.")
    with deployment.read() as tx:
        pseudonym = source and pseudonym_in_use(tx, tenant, "source", source)
        equal = {name: value for name, value in {"writer": writer, "source": pseudonym}.items() if value}
        for name, value in equal.items():
            if not has_writes(tx, tenant=tenant, **{name: value}):
                raise NotFound(f"This tenant has no records of this {name}. Check how both are spelt.")
    order = RemovalOrder(tenant, "rollback", 0)

    def find_writes(tx: Transaction) -> list[Submission]:
        end = until.timestamp() if until else math.inf
        writes = writes_between(tx, tenant, since.timestamp(), end, **equal)
        # The broker's clock may run ahead.
        order.at = max([order.at, *(write.received_at for write in writes)])
        order.period = RolledBack(since.timestamp(), min(end, order.at), writer, pseudonym)
        return writes

    shown = ", ".join(without_values(name) for name in (writer, source) if name)
    return _remove(deployment, principal, order, find_writes, {"name": shown}, request)


def remove_everywhere(deployment: Deployment, principal: Principal, request: IncidentRequest) -> Incident:
    """Roll back or revoke a writer in each of the principal's tenants where it has written, as one incident."""
    principal.require(OPERATORS, every_purpose=True)
    if bool(request.since) != (request.remedy == "rollback") or (request.until and not request.since):
        raise InvalidInput("A rollback needs `since`, and a revocation takes no period.")
    with deployment.read() as tx:
        everywhere = [name for name in tenants_of(tx, request.writer) if not tx.is_offboarded(name)]
    if not (tenants := list(filter(principal.has_tenant, everywhere))):
        raise NotFound("This ledger has no records of this writer. Check how it is spelt.")
    require_second_person(remove_everywhere, deployment, principal, tenants, request)
    period = request.model_dump(include={"since", "writer"})

    def remove_in(tenant: str, dry_run: bool, until: datetime | None = request.until) -> Revocation:
        given: dict[str, Any] = {"reason": request.reason, "dry_run": dry_run}
        if request.remedy == "rollback":
            return roll_back(deployment, principal, tenant, RollbackRequest(**given, **period, until=until))
        return revoke(
            deployment, principal, tenant, RevocationRequest(kind="writer", name=request.writer, **given)
        )

    # Each tenant has its own transaction, so all are checked before the first is changed. The outcome is as if
    # all were changed at the check: a rollback's period ends there, and a revocation would bar what comes later.
    foreseen = [remove_in(tenant, True) for tenant in tenants] if request.dry_run or request.preview else []
    preview = check_preview(request, (f"{removal.tenant_id} {removal.preview}" for removal in foreseen))
    ends = {  # Rounded up, or the last write could fall outside.
        removal.tenant_id: max(removal.since, removal.until + timedelta.resolution)
        for removal in foreseen
        if removal.since and removal.until
    }
    removals = (
        foreseen
        if request.dry_run
        else [remove_in(tenant, False, request.until or ends.get(tenant)) for tenant in tenants]
    )
    incident = Incident(
        incident_id=str(uuid.uuid4()),
        dry_run=request.dry_run,
        preview=preview,
        people=sum(removal.people for removal in removals),
        memory_count=sum(removal.memory_count for removal in removals),
        removals=removals,
        out_of_reach=len(everywhere) - len(tenants),
    )
    with deployment.write(keep=not request.dry_run) as tx:
        for removal in removals:
            details = removal.model_dump(include={"removal_id", "people"})
            tx.audit(
                removal.tenant_id, "incident", principal.name, incident_id=incident.incident_id, **details
            )
    return incident


@deferred_projection()
def _remove(
    deployment: Deployment,
    principal: Principal,
    order: RemovalOrder,
    find_writes: Callable[[Transaction], list[Submission]],
    target: dict[str, str | None],
    request: RemovalRequest,
) -> Revocation:
    signoff = with_subject_unnamed(principal.signoff(request.reason), target.get("subject_id"))
    signoff, dry_run = without_personal_data(deployment, signoff), request.dry_run
    with deployment.write(keep=not dry_run) as tx:
        tx.lock([(order.tenant, None)])
        whose = {"subject": order.subject} if order.subject else {"tenant": order.tenant}
        unknown = "" if has_writes(tx, **whose) else f"This ledger has no records of this {min(whose)}."
        if unknown and dry_run:
            raise NotFound(f"{unknown} Check how it is spelt.")
        order.at = deployment.now()
        record, reached = commit_removal(tx, order, find_writes(tx), signoff, target)
        shown = list(reached.before.values()) if dry_run else reached.memories
        receipt = Revocation(
            **removal_fields(tx, record),
            dry_run=dry_run,
            preview=check_preview(request, taken(reached)),
            memories=memory_views(tx, shown),
            weakened=[memory.id for memory in reached.weakened],
            replaced=_changed_by(tx, order.tenant, reached.submissions),
            restored=reached.restored,
            held=reached.held,
            people=len(
                {row.subject for row in reached.submissions if row.subject}
                | {row.subject for row in reached.receipts if row.subject and row.tenant == order.tenant}
            ),
            # A global memory is recalled by other tenants too, and their doings are theirs.
            recalls=[receipt.id for receipt in reached.receipts if receipt.tenant == order.tenant],
            actions=[action_view(tx, action) for action in reached.actions if action.tenant == order.tenant],
            sent_to_review=[memory.id for memory in reached.sent_to_review if memory.tenant == order.tenant],
            changed_afterwards=_changed_by(tx, order.tenant, reached.followed),
            outlives=lasting_receipt(tx, record).outlives,
        )
        ids = [*(memory.id for memory in shown), *(action.action_id for action in receipt.actions)]
        viewer = principal.model_copy(update={"name": signoff.actor})  # The name may have been the subject's.
        viewer.audit_viewing(tx, order.tenant, "incident", ids)
    if dry_run:
        viewer.log_viewing(deployment, order.tenant, "incident", ids)
        return receipt
    if unknown:
        raise NotFound(f"{unknown} Check how it is spelt. The bar holds all the same.")
    return await_completion(deployment, receipt)


def _changed_by(tx: Transaction, tenant: str, writes: Iterable[Submission]) -> list[str]:
    """The memories that these replaced or acted on, apart from those that are gone for good."""
    ids = [effect["memory_id"] for write in writes if write.tenant == tenant for effect in write.effects]
    return [
        memory.id
        for memory in tx.load(MemoryRecord, ids).values()
        if memory.status not in ("revoked", "erased")
    ]
