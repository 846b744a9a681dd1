"""The influence ledger: what an agent did after a recall."""

import uuid

from memvet.errors import InvalidInput, NotFound
from memvet.records import ActionRecord, MemoryRecord, ReceiptRecord
from memvet.schemas.recall import Action, ActionRequest, Receipt
from memvet.schemas.token import AUDITORS, READERS
from memvet.schemas.writer import OPERATOR
from memvet.services.lifecycle.lookup import locked, owned
from memvet.services.lifecycle.signoffs import without_secrets
from memvet.services.lifecycle.views import action_view, receipt_views
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal


def record_action(deployment: Deployment, principal: Principal, request: ActionRequest) -> Action:
    """Attach an action to a receipt of the caller's own. Sent again with its `action_id`, it counts once."""
    principal.require(READERS, request.tenant_id)
    detectors = deployment.detectors(deployment.policy())
    content = {
        "name": without_secrets(request.name, detectors),
        "detail": request.detail and without_secrets(request.detail, detectors),
    }
    if deployment.before_write:  # `locked` reads first, and the receipt may still be in the spool.
        deployment.before_write(deployment)
    with locked(deployment, ReceiptRecord, request.tenant_id, request.receipt_id) as (tx, receipt):
        if principal.name not in (receipt.reader, OPERATOR.name):
            raise NotFound("This tenant has no such receipt.")
        if not principal.reaches_subject(tx, receipt.tenant, receipt.subject):
            raise NotFound("This tenant has no such receipt.")
        principal.require_purposes([receipt.purpose])
        action_id = (
            tx.pseudonyms.record_id(receipt.id, request.action_id) if request.action_id else str(uuid.uuid4())
        )
        if known := tx.get(ActionRecord, action_id):
            return action_view(tx, known)
        recalled = [item["memory_id"] for item in receipt.memories]
        used = recalled if request.memory_ids is None else list(dict.fromkeys(request.memory_ids))
        if not set(used) <= set(recalled):
            raise InvalidInput("memory_ids names a memory that is not on this receipt.")
        memories = tx.load(MemoryRecord, used).values()
        if receipt.request is None:  # The recall was about an erased person, whom the detail may describe.
            content["detail"] = None
        action = ActionRecord(
            id=action_id,
            tenant=receipt.tenant,
            subject=receipt.subject,
            receipt_id=receipt.id,
            at=tx.now,
            actor=principal.name,
            memory_ids=used,
            stale_ids=[
                memory.id for memory in memories if memory.status != "active" or memory.expires_at <= tx.now
            ],
            content=tx.vault.seal(receipt.tenant, receipt.subject, content),
        )
        tx.add(action)
        tx.audit(
            receipt.tenant,
            "acted",
            principal.name,
            action_id=action.id,
            receipt_id=receipt.id,
            memory_ids=used,
        )
        return action_view(tx, action)


def get_receipt(deployment: Deployment, principal: Principal, tenant: str, receipt_id: str) -> Receipt:
    """Show a receipt with its actions. A reader or a writer sees only its own."""
    principal.require(("reader", "writer", *AUDITORS), tenant)
    with deployment.write() as tx:
        receipt = owned(tx, ReceiptRecord, tenant, receipt_id)
        if principal.role not in AUDITORS and receipt.reader != principal.name:
            raise NotFound("This tenant has no such receipt.")
        if not principal.reaches_subject(tx, receipt.tenant, receipt.subject):
            raise NotFound("This tenant has no such receipt.")
        principal.require_purposes([receipt.purpose])
        principal.audit_viewing(tx, tenant, "receipt", [receipt.id])
        return receipt_views(tx, [receipt])[0]
