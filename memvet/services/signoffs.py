"""What the audit log may keep of a signoff. The log outlives a subject's key, so it must not name them."""

import re
from collections.abc import Sequence

from memvet.classifiers.redaction import redact_by_rules
from memvet.errors import MemvetError
from memvet.ledger.transaction import Transaction
from memvet.schemas.finding import FindingKind
from memvet.schemas.records import Submission
from memvet.schemas.review import Signoff
from memvet.schemas.writer import SUBJECT
from memvet.services.core import Core
from memvet.services.screening import without_secrets

_SMALL_NUMBER = re.compile(r"\d{1,3}")


def vetted(core: Core, signoff: Signoff, also: Sequence[FindingKind] = ()) -> Signoff:
    """A reason is free text, and somebody will paste the password into it."""
    reason = without_secrets(signoff.reason, core.detectors(core.policy()), also)
    return Signoff(actor=signoff.actor, reason=reason[:2000])


def impersonal(core: Core, signoff: Signoff) -> Signoff:
    """For a removal, whose reason may stay readable for ever. It must go ahead with no detector to be had."""
    try:
        return vetted(core, signoff, ("personal", "coordinates"))
    except MemvetError:
        return Signoff(actor=signoff.actor, reason=redact_by_rules(signoff.reason)[:2000])


def without_id(reason: str, subject_id: str) -> str:
    return re.sub(rf"(?<!\w){re.escape(subject_id)}(?!\w)", SUBJECT.name, reason, flags=re.IGNORECASE)


def _unnamed_actor(actor: str, subject_id: str) -> str:
    """The log must still say who acted: subject `1` is not in "reviewer 1", nor `sam` in "sam.okoro"."""
    if _SMALL_NUMBER.fullmatch(subject_id):
        return SUBJECT.name if actor == subject_id else actor
    alone = rf"(?<!\w)(?<!\w[.@-]){re.escape(subject_id)}(?![.@-]?\w)"
    return re.sub(alone, SUBJECT.name, actor, flags=re.IGNORECASE)


def unnamed(signoff: Signoff, subject_id: str | None) -> Signoff:
    """The actor is kept in the clear. The reason is sealed, and goes with the subject's key."""
    if not subject_id:
        return signoff
    return Signoff(actor=_unnamed_actor(signoff.actor, subject_id.strip())[:256], reason=signoff.reason)


def about(tx: Transaction, submission: Submission, signoff: Signoff) -> Signoff:
    """`unnamed`, for an act on this write or its memory."""
    return unnamed(signoff, (tx.vault.unseal(submission.provenance) or {}).get("subject_id"))
