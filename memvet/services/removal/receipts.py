"""What a removal's receipt says, and whether the index has confirmed it."""

from typing import Any, TypeVar

from memvet.errors import MemvetError, NotFound
from memvet.ledger.queries.holds import undo_deadline
from memvet.ledger.transaction import Transaction
from memvet.records import KeptRecord, RemovalRecord
from memvet.schemas.holds import Retention
from memvet.schemas.removal import Removal
from memvet.schemas.token import AUDITORS
from memvet.schemas.vocabulary import moment, optional_moment
from memvet.services.lifecycle.hold_changes import note_of
from memvet.services.projection.index import await_removals, confirm_removals
from memvet.services.review.listing import require_listing
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal, operator

R = TypeVar("R", bound=Removal)

_PATIENCE_SECONDS = 5


def removal_fields(tx: Transaction, record: RemovalRecord) -> dict[str, Any]:
    kept = _retentions(tx, record)
    completed_at = None if kept else record.completed_at and max(record.completed_at, record.released_at or 0)
    return {
        "removal_id": record.id,
        "tenant_id": record.tenant,
        "kind": record.kind,
        "name": (tx.vault.unseal(record.target) or {}).get("name"),
        "actor": record.actor,
        "at": moment(record.at),
        "complete": completed_at is not None,
        "completed_at": optional_moment(completed_at),
        "memory_count": record.memories,
        "kept": kept,
        "undo_until": optional_moment(undo_deadline(tx, record.id)) if record.kind == "rollback" else None,
        "undone_at": optional_moment(record.undone_at),
    }


def _retentions(tx: Transaction, record: RemovalRecord) -> list[Retention]:
    rows = tx.load(KeptRecord, record.kept).values()
    retentions = []
    for hold in tx.holds.legal(mark for row in rows for mark in row.marks):
        named = {(row.kind, row.record_id) for row in rows if hold.mark in row.marks}
        retentions.append(
            Retention(
                hold_id=hold.id,
                target=hold.target,
                reason=note_of(tx, hold)["reason"],
                memories=sum(kind == "memory" for kind, _ in named),
                records=len(named),
            )
        )
    return retentions


def await_completion(deployment: Deployment, receipt: R) -> R:
    """Scrub, wait briefly for the index, and give the receipt as it then stands.

    The ledger has committed, so nothing of it can be recalled. A failing index only delays the rest.
    """
    try:
        deployment.ledger.scrub()
        await_removals(deployment, _PATIENCE_SECONDS)
        confirm_removals(deployment)
        state = get_removal(deployment, operator(), receipt.tenant_id, receipt.removal_id)
    except MemvetError:
        return receipt
    return receipt.model_copy(update={"complete": state.complete, "completed_at": state.completed_at})


def get_removal(deployment: Deployment, principal: Principal, tenant: str, removal_id: str) -> Removal:
    principal.require(AUDITORS, tenant, every_purpose=True)
    with deployment.read() as tx:
        record = tx.get(RemovalRecord, removal_id)
        if record is None or record.tenant != tenant:
            raise NotFound("This tenant has no such removal.", code="no_removal")
        return Removal(**removal_fields(tx, record))


def list_removals(deployment: Deployment, principal: Principal, tenant: str) -> list[Removal]:
    """List the tenant's deletion history, newest first."""
    with deployment.read() as tx:
        require_listing(tx, principal, tenant, every_purpose=True)
        records = sorted(tx.find(RemovalRecord, tenant=tenant), key=lambda record: -record.at)
        return [Removal(**removal_fields(tx, record)) for record in records]
