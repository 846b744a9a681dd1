"""The receipt of a revocation, a rollback or an erasure, to print."""

from typing import Annotated

from fastapi import Response

from memvet.schemas.removal import Erasure, Removal
from memvet.schemas.vocabulary import moment
from memvet.services.removal.receipts import get_removal
from memvet.web.console.desk import Desk, at
from memvet.web.console.visit import pages

router = pages()

MOST_LISTED = 100


@router.get("/removals/{removal_id}")
def show(desk: Annotated[Desk, at("receipt")], removal_id: str) -> Response:
    removal = get_removal(*desk.caller, desk.tenant, removal_id)
    sealed = desk.query.get("details")
    details = desk.unseal(sealed, removal_id) if sealed else {removal.kind: removal.name}
    section = "subjects" if is_erasure(removal) else "incident"
    return desk.page("receipt", removal=removal, details=details, moment=moment, section=section)


def to_receipt(desk: Desk, removal: Removal, **details: object) -> Response:
    """Redirect to a receipt. Its address carries, sealed, the details that the ledger does not keep."""
    sealed = desk.seal(details, removal.removal_id)
    return desk.redirect(desk.url(f"/removals/{removal.removal_id}", details=sealed))


def to_erasure_receipt(desk: Desk, done: Erasure, **details: object) -> Response:
    reach = {
        "memories": done.memory_count,
        "candidates": done.candidates,
        "recalls": done.receipts,
        "actions": done.actions,
    }
    deadlines = {
        "topics_forget_by": done.topics_forget_by.timestamp(),
        "backups_forget_by": done.backups_forget_by.timestamp(),
    }
    if done.key_forgotten_by:
        deadlines["key_forgotten_by"] = done.key_forgotten_by.timestamp()
    return to_receipt(desk, done, reach=reach, deadlines=deadlines, **details)


def is_erasure(removal: Removal) -> bool:
    return removal.kind in ("subject", "memory")
