"""What a removal's receipt says, and whether the index has confirmed it."""

from typing import Any, TypeVar

from memvet.classifiers.redaction import without_values
from memvet.errors import MemvetError, NotFound
from memvet.ledger.key_purge import PURGE_SECONDS
from memvet.ledger.queries import audit_log
from memvet.ledger.queries.holds import undo_deadline
from memvet.ledger.queries.tenants import has_spared_key
from memvet.ledger.transaction import Transaction
from memvet.records import HoldRecord, RemovalRecord, Submission
from memvet.schemas.proof import Particulars, RemovalReceipt
from memvet.schemas.removal import Removal
from memvet.schemas.token import AUDITORS
from memvet.schemas.vocabulary import DAY, ERASURES, moment, optional_moment
from memvet.services.projection.index import await_removals, confirm_removals
from memvet.services.removal.order import RemovalOrder, read_order
from memvet.services.removal.particulars import open_particulars, retentions
from memvet.services.removal.remnants import remnants
from memvet.services.review.listing import require_listing
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal, operator

R = TypeVar("R", bound=Removal)

_PATIENCE_SECONDS = 5


def target_name(tx: Transaction, record: RemovalRecord) -> str | None:
    """Name what was revoked or rolled back. The journal's entry names a writer or a purpose, but no source."""
    name: str | None = (tx.vault.unseal(record.target) or record.entry).get("name")
    return name


def removal_fields(tx: Transaction, record: RemovalRecord) -> dict[str, Any]:
    kept = retentions(tx, record.kept)
    completed_at = None if kept else record.completed_at and max(record.completed_at, record.released_at or 0)
    since, until, *_ = record.entry.get("period") or (None, None)
    return {
        "removal_id": record.id,
        "tenant_id": record.tenant,
        "kind": record.kind,
        "name": target_name(tx, record),
        "actor": record.actor,
        "at": moment(record.at),
        "complete": completed_at is not None,
        "completed_at": optional_moment(completed_at),
        "memory_count": record.memories,
        "kept": kept,
        "undo_until": optional_moment(undo_deadline(tx, record.id)) if record.kind == "rollback" else None,
        "undone_at": optional_moment(record.undone_at),
        "since": optional_moment(since),
        "until": optional_moment(until),
    }


def lasting_receipt(tx: Transaction, record: RemovalRecord) -> RemovalReceipt:
    """Put together what was said when a removal was made, and what has become of it since."""
    order, fields = read_order(record.entry), removal_fields(tx, record)
    said = open_particulars(tx, order.reason_holder, order.particulars)
    fields |= _targets(order, fields["name"]) | {"outlives": remnants(tx, record, order, said)}
    if said is None:
        reason, counts = _logged_reason(tx, record), {"memories": record.memories}
        return RemovalReceipt(**fields, reason=reason, counts=counts, blocked=order.block)
    # A restored ledger may have had less to remove, and an import may have brought more.
    fields |= {"actor": said.actor, "memory_count": max(record.memories, said.counts.get("memories", 0))}
    if order.erases:
        fields |= _deadlines(tx, record, said, is_held=bool(fields["kept"]))
    counts = said.counts | {"memories": fields["memory_count"]}
    return RemovalReceipt(
        **fields, reason=said.reason, counts=counts, was_kept=said.kept, blocked=order.block
    )


def _targets(order: RemovalOrder, name: str | None) -> dict[str, Any]:
    if order.period is None:
        named = {order.kind: name} if order.kind in ("writer", "source") else {}
        return named | {"one_person": order.kind == "purpose" and order.subject is not None}
    writer = order.period.writer and without_values(order.period.writer)
    source = name.removeprefix(f"{writer}, ") if name and writer else name  # A rollback's name joins the two.
    return {"writer": writer, "source": source if order.period.source else None}


def _logged_reason(tx: Transaction, record: RemovalRecord) -> str | None:
    event = "erasure" if record.kind in ERASURES else "revocation"
    logged = audit_log.latest(tx, record.tenant, event=event, limit=1, record_id=record.id)
    return logged[0].reason if logged else None


def _deadlines(tx: Transaction, record: RemovalRecord, said: Particulars, *, is_held: bool) -> dict[str, Any]:
    """Count from when the last of it went. While a hold keeps some, no date can be promised."""
    gone_at, backups = max(record.at, record.released_at or 0), said.backups_days * DAY
    key_at = record.at if said.key == "destroyed" else None
    if said.key == "spared":
        whose = {"mark": record.subject} if record.subject else {"tenant": record.tenant}
        holds = tx.find(HoldRecord, kind="legal", target="subject", **whose)
        if not any(has_spared_key(tx, record.tenant, hold.mark) for hold in holds):
            key_at = max([gone_at, *(hold.lifted_at or 0 for hold in holds)])
    purge = PURGE_SECONDS if "database_files" in said.key_copies else 0
    return {
        "key_destroyed": key_at is not None,
        "key_destroyed_at": optional_moment(key_at),
        "key_copies": said.key_copies if key_at else [],
        "key_forgotten_by": optional_moment(key_at and key_at + backups + purge),
        "topics_forget_by": moment(record.at + said.topics_days * DAY),
        "backups_forget_by": None if is_held else moment(gone_at + backups),
    }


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


def get_removal(deployment: Deployment, principal: Principal, tenant: str, removal_id: str) -> RemovalReceipt:
    principal.require(AUDITORS, tenant, every_purpose=True)
    with deployment.read() as tx:
        return lasting_receipt(tx, removal_of(tx, tenant, removal_id))


def removal_of(tx: Transaction, tenant: str, removal_id: str) -> RemovalRecord:
    record = tx.get(RemovalRecord, removal_id) if removal_id.isprintable() else None
    if record is None or record.tenant != tenant:
        raise NotFound("This tenant has no such removal.", code="no_removal")
    return record


def erasures_of(tx: Transaction, tenant: str, subjects: list[str]) -> list[RemovalRecord]:
    """List a person's erasures, and their tenant's offboarding if they had written since the last of those."""
    erasures = tx.find(RemovalRecord, tenant=tenant, kind="subject", subject=subjects)
    erased_at = max((erasure.at for erasure in erasures), default=0)
    if any(write.received_at > erased_at for write in tx.find(Submission, subject=subjects)):
        erasures += tx.find(RemovalRecord, tenant=tenant, kind="tenant")
    return erasures


def list_removals(deployment: Deployment, principal: Principal, tenant: str) -> list[Removal]:
    """List the tenant's deletion history, newest first."""
    with deployment.read() as tx:
        require_listing(tx, principal, tenant, every_purpose=True)
        records = sorted(tx.find(RemovalRecord, tenant=tenant), key=lambda record: -record.at)
        return [Removal(**removal_fields(tx, record)) for record in records]
