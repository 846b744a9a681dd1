"""Sign a removal's receipt as it stands."""

from typing import TypeVar

from memvet.errors import InvalidInput, MemvetError
from memvet.formats.signed_receipts import ReceiptSigner
from memvet.ledger.transaction import Transaction
from memvet.records import RemovalRecord
from memvet.schemas.proof import Attestation, Offboarding, ReceiptKey, SignedReceipt, SigningRequest
from memvet.schemas.removal import Erasure
from memvet.schemas.token import AUDITORS, OFFICERS
from memvet.schemas.vocabulary import moment
from memvet.services.removal.receipts import lasting_receipt, removal_of
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

R = TypeVar("R", Erasure, Offboarding)


def sign_receipt(
    deployment: Deployment, principal: Principal, tenant: str, removal_id: str, request: SigningRequest
) -> SignedReceipt:
    """Sign what is true of a removal now. A person's id is checked against it, and is not stored."""
    principal.require(OFFICERS, tenant, every_purpose=True)
    subject_id = request.subject_id
    with deployment.write() as tx:
        record = removal_of(tx, tenant, removal_id)
        if subject_id and not (
            record.kind == "subject" and record.subject in tx.pseudonyms.subjects(tenant, subject_id)
        ):
            raise InvalidInput("This removal is not the erasure of this person.", code="other_subject")
        tx.audit(tenant, "receipt_signed", principal.name, removal_id=record.id, named=bool(subject_id))
        return SignedReceipt(signed=_sign(deployment, tx, record, subject_id))


def get_receipt_key(deployment: Deployment, principal: Principal, tenant: str) -> ReceiptKey:
    """Give the public key. It is the same in every tenant."""
    principal.require(AUDITORS, tenant, every_purpose=True)
    return _signer(deployment).public


def with_signature(deployment: Deployment, receipt: R) -> R:
    """Sign the receipt of a removal that has committed, and that a failure here must not report as failed."""
    if receipt.dry_run:
        return receipt
    try:
        with deployment.read() as tx:
            signed = _sign(deployment, tx, removal_of(tx, receipt.tenant_id, receipt.removal_id), None)
    except MemvetError:
        return receipt
    return receipt.model_copy(update={"signed": signed})


def _sign(deployment: Deployment, tx: Transaction, record: RemovalRecord, subject_id: str | None) -> str:
    fields = dict(lasting_receipt(tx, record))
    return _signer(deployment).sign(Attestation(**fields, signed_at=moment(tx.now), subject_id=subject_id))


def _signer(deployment: Deployment) -> ReceiptSigner:
    # From the naming key, so that no rotation or restore changes what a receipt is checked against.
    return ReceiptSigner(deployment.keyring.derived_key("signed receipts"))
