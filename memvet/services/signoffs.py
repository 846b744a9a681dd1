"""What the audit log may keep of a signoff. The log outlives a subject's key, so it must not name them."""

import re

from memvet.ledger.transaction import Transaction
from memvet.schemas.records import Submission
from memvet.schemas.review import Signoff
from memvet.schemas.writer import SUBJECT


def without_id(text: str, subject_id: str) -> str:
    return re.sub(rf"(?<!\w){re.escape(subject_id)}(?!\w)", SUBJECT.name, text, flags=re.IGNORECASE)


def unnamed(signoff: Signoff, subject_id: str | None) -> Signoff:
    """The actor is kept in the clear. The reason is sealed, and goes with the subject's key."""
    if not subject_id:
        return signoff
    return Signoff(actor=without_id(signoff.actor, subject_id.strip())[:256], reason=signoff.reason)


def about(tx: Transaction, submission: Submission, signoff: Signoff) -> Signoff:
    """`unnamed`, for an act on this write or its memory."""
    return unnamed(signoff, (tx.vault.unseal(submission.provenance) or {}).get("subject_id"))
