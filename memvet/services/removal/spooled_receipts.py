"""Move spooled receipts into the ledger, and do to them what the removals that they missed would have done."""

import logging
from contextlib import suppress
from pathlib import Path

from cryptography.fernet import InvalidToken
from pydantic_core import from_json

from memvet.ledger.transaction import Transaction
from memvet.records import ReceiptRecord
from memvet.schemas.listing import batches
from memvet.services.recall.receipts import SPOOL_CIPHER, SPOOL_SUFFIX, Draft, removed_since, store_receipt
from memvet.services.removal.tainted_runs import send_to_review, taint_runs, writes_after
from memvet.services.runtime.deployment import Deployment, deferred_projection

logger = logging.getLogger(__name__)

_ROUND = 256
_PATIENCE_SECONDS = 60


@deferred_projection()
def unspool_receipts(deployment: Deployment) -> bool:
    """Called before every write, so that each finds the receipt of any recall that had answered."""
    for paths in batches(spooled := _spooled(deployment), _ROUND):
        with deployment.write(patience=_PATIENCE_SECONDS) as tx:
            drafts = [draft for path in paths if (draft := _read(deployment, path))]
            known = tx.load(ReceiptRecord, [draft.id for draft in drafts])  # A crash came before the unlink.
            for draft in sorted(drafts, key=lambda draft: draft.at):
                if draft.id not in known:
                    _store(tx, draft)
        for path in paths:
            path.unlink(missing_ok=True)
    return bool(spooled)


def _spooled(deployment: Deployment) -> list[Path]:
    folder = deployment.settings.spool_folder
    with suppress(FileNotFoundError):
        return [path for path in folder.iterdir() if path.suffix == SPOOL_SUFFIX]
    return []


def _read(deployment: Deployment, path: Path) -> Draft | None:
    try:
        return Draft(**from_json(deployment.keyring.cipher(SPOOL_CIPHER).decrypt(path.read_bytes())))
    except FileNotFoundError:  # Another writer was first.
        return None
    except InvalidToken:  # Kept, its readable part would name a person where no erasure looks.
        logger.error("Receipt %s is lost: its file in the spool is damaged, and is deleted.", path.stem)
        return None


def _store(tx: Transaction, draft: Draft) -> None:
    removed = removed_since(tx, draft)
    draft.memories = [item for item in draft.memories if removed.get(item["memory_id"]) != "erased"]
    receipt = store_receipt(tx, draft)
    if "revoked" in removed.values():
        taint_runs(tx, [receipt])
        send_to_review(tx, writes_after(tx, [receipt]))
