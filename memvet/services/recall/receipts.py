"""Putting a read's receipt on disk before its answer leaves, without waiting for a writer."""

import logging
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from pydantic_core import to_json

from memvet.errors import MemvetError, Unavailable
from memvet.formats.private_files import private_file
from memvet.ledger.database import LedgerBusy
from memvet.ledger.queries.records import statuses_of
from memvet.ledger.snapshots import sync_folder
from memvet.ledger.transaction import Transaction
from memvet.records import ReceiptRecord, Tombstone
from memvet.services.admission.budgets import spend
from memvet.services.runtime.deployment import Deployment, deferred_projection

logger = logging.getLogger(__name__)

SPOOL_CIPHER = "spooled receipts"
SPOOL_SUFFIX = ".receipt"
# Enough for another receipt's commit. A batch or an import holds SQLite for far longer.
_PATIENCE_SECONDS = 0.003
_REMOVED = ("erased", "revoked")


@dataclass(slots=True)
class Draft:
    """A receipt that is not yet in the ledger. The field names are the spool's format."""

    id: str
    tenant: str
    subject: str | None
    run: str | None
    at: float
    reader: str
    purpose: str
    policy_version: str
    request: dict[str, Any]
    memories: list[dict[str, Any]]
    statuses: dict[str, str]  # Of its memories, as they were read.
    origins: list[str]  # The other tenants whose global memories it has.
    accounts: list[str]
    cost: int
    event: str
    details: dict[str, Any]


@deferred_projection()
def keep_receipt(deployment: Deployment, draft: Draft) -> bool:
    """Store a receipt, or spool it while SQLite has a writer. False if a removal has overtaken its read."""
    try:
        with deployment.write(patience=_PATIENCE_SECONDS) as tx:
            # Wait for a removal under way, so that it either hides these memories or finds this receipt.
            holders = [(draft.tenant, draft.subject), *((tenant, None) for tenant in draft.origins)]
            tx.lock(holders, draft.accounts, reading=True)
            if removed_since(tx, draft):
                return False
            store_receipt(tx, draft)
    except LedgerBusy:
        with deployment.read() as tx:
            if removed_since(tx, draft):
                return False
        _spool(deployment, draft)
    return True


def removed_since(tx: Transaction, draft: Draft) -> dict[str, str]:
    """Give the status of each of its memories that was erased or revoked after the read."""
    now = statuses_of(tx, list(draft.statuses)) if draft.statuses else {}
    return {
        name: status for name, status in now.items() if status in _REMOVED and status != draft.statuses[name]
    }


def store_receipt(tx: Transaction, draft: Draft) -> ReceiptRecord:
    # Looking for an erased person must leave no trace of them. Anyone else's goes when they are erased.
    tenant, subject = draft.tenant, draft.subject
    stone = tx.get(Tombstone, subject) if subject else None
    is_erased = subject and stone and (tx.is_erased(subject) or (stone.until or 0) >= draft.at)
    is_erased = is_erased or tx.is_offboarded(tenant)
    receipt = ReceiptRecord(
        id=draft.id,
        tenant=tenant,
        subject=None if is_erased else subject,
        run=draft.run,
        at=draft.at,
        reader=draft.reader,
        purpose=draft.purpose,
        policy_version=draft.policy_version,
        request=None if is_erased else tx.vault.seal(tenant, subject, draft.request),
        memories=draft.memories,
    )
    tx.add(receipt)
    spend(tx, draft.accounts, draft.cost)
    tx.audit(
        tenant,
        draft.event,
        draft.reader,
        note=None,
        receipt_id=draft.id,
        purpose=draft.purpose,
        memory_ids=list(draft.statuses),
        policy_version=draft.policy_version,
        **draft.details,
    )
    return receipt


def _spool(deployment: Deployment, draft: Draft) -> None:
    folder = deployment.settings.spool_folder
    sealed = deployment.keyring.cipher(SPOOL_CIPHER).encrypt(to_json(asdict(draft)))
    try:
        if not folder.exists():
            folder.mkdir(mode=0o700, exist_ok=True)
            sync_folder(folder.parent)
        with private_file(folder / f"{draft.id}{SPOOL_SUFFIX}", replace=False) as stream:
            stream.write(sealed.decode())
        sync_folder(folder)
    except OSError as error:
        raise Unavailable(f"Cannot keep the receipt in {folder}: {error.strerror}.") from error
    if deployment.before_write and deployment.unspooling.acquire(blocking=False):
        threading.Thread(target=_unspool, args=(deployment, deployment.before_write), daemon=True).start()


def _unspool(deployment: Deployment, unspool: Callable[[Deployment], bool]) -> None:
    try:
        while unspool(deployment):  # More were spooled while it waited.
            pass
    except MemvetError as error:
        logger.warning("Receipts wait in the spool for the next write. %s", error)
    finally:
        deployment.unspooling.release()
