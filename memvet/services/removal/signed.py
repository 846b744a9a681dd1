"""Sign a removal's receipt as it stands.

The key is in the ledger, under a data key of its own. So a rotation keeps it, and a key file alone forges nothing.
"""

import secrets
from typing import TypeVar

from memvet.errors import InvalidInput, MemvetError, Unavailable
from memvet.formats.signed_receipts import ReceiptSigner
from memvet.ledger.transaction import Transaction
from memvet.records import RemovalRecord
from memvet.schemas.proof import Attestation, Offboarding, ReceiptKey, SignedReceipt, SigningRequest
from memvet.schemas.removal import Erasure
from memvet.schemas.token import AUDITORS, OFFICERS
from memvet.schemas.vocabulary import NO_TENANT, moment
from memvet.services.removal.receipts import erasures_of, lasting_receipt, removal_of
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

R = TypeVar("R", Erasure, Offboarding)

_SEED = "receipt_key"  # In the ledger's `meta` table.
_HOLDER = "receipts"


def ensure_receipt_key(deployment: Deployment, seed: bytes | None = None) -> None:
    """Make the key, or take this one, unless the ledger has one. Done at each open, so that no backup lacks it."""
    if deployment.ledger.stored_meta(_SEED) is None:
        with deployment.write() as tx:
            tx.claim_meta(
                _SEED, tx.vault.seal_bytes(NO_TENANT, _HOLDER, seed or secrets.token_bytes(32)).hex()
            )


def sign_receipt(
    deployment: Deployment, principal: Principal, tenant: str, removal_id: str, request: SigningRequest
) -> SignedReceipt:
    """Sign what is true of a removal now. A person's id is checked against it, and is not stored."""
    principal.require(OFFICERS, tenant, every_purpose=True)
    subject_id = request.subject_id
    with deployment.write() as tx:
        record = removal_of(tx, tenant, removal_id)
        if subject_id and record not in erasures_of(tx, tenant, tx.pseudonyms.subjects(tenant, subject_id)):
            raise InvalidInput("This removal is not the erasure of this person.", code="other_subject")
        tx.audit(tenant, "receipt_signed", principal.name, removal_id=record.id, named=bool(subject_id))
        return SignedReceipt(signed=_sign(tx, record, subject_id))


def get_receipt_key(deployment: Deployment, principal: Principal, tenant: str) -> ReceiptKey:
    """Give the public key. It is the same in every tenant."""
    principal.require(AUDITORS, tenant, every_purpose=True)
    with deployment.read() as tx:
        return _signer(tx).public


def with_signature(deployment: Deployment, receipt: R) -> R:
    """Sign the receipt of a removal that has committed, and that a failure here must not report as failed."""
    if receipt.dry_run:
        return receipt
    try:
        with deployment.read() as tx:
            signed = _sign(tx, removal_of(tx, receipt.tenant_id, receipt.removal_id), None)
    except MemvetError:
        return receipt
    return receipt.model_copy(update={"signed": signed})


def _sign(tx: Transaction, record: RemovalRecord, subject_id: str | None) -> str:
    fields = dict(lasting_receipt(tx, record))
    return _signer(tx).sign(Attestation(**fields, signed_at=moment(tx.now), subject_id=subject_id))


def receipt_seed(tx: Transaction) -> bytes | None:
    return tx.vault.unseal_bytes(bytes.fromhex(tx.meta[_SEED])) if _SEED in tx.meta else None


def _signer(tx: Transaction) -> ReceiptSigner:
    if (seed := receipt_seed(tx)) is None:
        raise Unavailable(
            "The ledger has no signing key. It was replaced under this process: start it again."
        )
    return ReceiptSigner(seed)
