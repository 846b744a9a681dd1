"""The receipt of a revocation, a rollback or an erasure, to print."""

from typing import Annotated

from fastapi import Response

from memvet.schemas.proof import SigningRequest
from memvet.schemas.removal import Removal
from memvet.schemas.vocabulary import ERASURES
from memvet.services.removal.receipts import get_removal
from memvet.services.removal.signed import get_receipt_key, sign_receipt
from memvet.web.console.desk import Desk, at
from memvet.web.console.visit import pages

router = pages()

MOST_LISTED = 100


@router.get("/removals/{removal_id}")
def show(desk: Annotated[Desk, at("audit")], removal_id: str) -> Response:
    removal = get_removal(*desk.caller, desk.tenant, removal_id)
    sealed = desk.query.get("details")
    details = desk.unseal(sealed, removal_id) if sealed else {}
    section = "subjects" if is_erasure(removal) else "incident"
    return desk.page("receipt", removal=removal, subject_id=details.get("subject"), section=section)


@router.post("/removals/{removal_id}/sign")
def sign(desk: Annotated[Desk, at("receipt")], removal_id: str) -> Response:
    request = SigningRequest(subject_id=desk.field("subject") or None)
    receipt = sign_receipt(*desk.caller, desk.tenant, removal_id, request)
    return desk.download("memvet-receipt.jws", "application/jose", [f"{receipt.signed}\n"])


@router.get("/receipt-key.pem")
def public_key(desk: Annotated[Desk, at("receipt")]) -> Response:
    pem = get_receipt_key(*desk.caller, desk.tenant).pem
    return desk.download("memvet-receipt-key.pem", "application/x-pem-file", [pem])


def to_receipt(desk: Desk, removal: Removal, **details: object) -> Response:
    """Redirect to a receipt. Its address carries, sealed, the names that the ledger does not keep."""
    sealed = desk.seal(details, removal.removal_id)
    return desk.redirect(desk.url(f"/removals/{removal.removal_id}", details=sealed))


def is_erasure(removal: Removal) -> bool:
    return removal.kind in ERASURES
