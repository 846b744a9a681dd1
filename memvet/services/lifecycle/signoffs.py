"""What the audit log may keep of a signoff. The log outlives a subject's key, so it must not name them."""

import re
from collections.abc import Sequence

from memvet.classifiers.detectors import Detectors
from memvet.classifiers.redaction import redact, redact_by_rules
from memvet.errors import MemvetError, Unavailable
from memvet.ledger.transaction import Transaction
from memvet.records import Submission
from memvet.schemas.finding import VALUE_KINDS, FindingKind
from memvet.schemas.review import Signoff
from memvet.schemas.writer import SUBJECT
from memvet.services.runtime.deployment import Deployment

_SMALL_NUMBER = re.compile(r"\d{1,3}")


def without_secrets_in(deployment: Deployment, signoff: Signoff, also: Sequence[FindingKind] = ()) -> Signoff:
    """Redact secrets, and findings of the kinds in `also`, from a signoff's reason.

    A reason is free text, and somebody will paste the password into it.
    """
    reason = without_secrets(signoff.reason, deployment.detectors(deployment.policy()), also)
    return Signoff(actor=signoff.actor, reason=reason[:2000])


def without_personal_data(deployment: Deployment, signoff: Signoff) -> Signoff:
    """Redact secrets and personal data from a removal's reason, which may stay readable for ever.

    A removal must go ahead with no detector to be had, so the rules alone serve then.
    """
    try:
        return without_secrets_in(deployment, signoff, ("personal", "coordinates"))
    except MemvetError:
        return Signoff(actor=signoff.actor, reason=redact_by_rules(signoff.reason)[:2000])


def without_subject_id(reason: str, subject_id: str) -> str:
    return re.sub(rf"(?<!\w){re.escape(subject_id)}(?!\w)", SUBJECT.name, reason, flags=re.IGNORECASE)


def _unnamed_actor(actor: str, subject_id: str) -> str:
    """Replace a subject's id where it stands alone in an actor's name.

    The log must still say who acted: subject `1` is not in "reviewer 1", nor `sam` in "sam.okoro".
    """
    if _SMALL_NUMBER.fullmatch(subject_id):
        return SUBJECT.name if actor == subject_id else actor
    alone = rf"(?<!\w)(?<!\w[.@-]){re.escape(subject_id)}(?![.@-]?\w)"
    return re.sub(alone, SUBJECT.name, actor, flags=re.IGNORECASE)


def with_subject_unnamed(signoff: Signoff, subject_id: str | None) -> Signoff:
    """Take a subject's id out of a signoff's actor.

    The actor is kept in the clear. The reason is sealed, and goes with the subject's key.
    """
    if not subject_id:
        return signoff
    return Signoff(actor=_unnamed_actor(signoff.actor, subject_id.strip())[:256], reason=signoff.reason)


def with_its_subject_unnamed(tx: Transaction, submission: Submission, signoff: Signoff) -> Signoff:
    """Take the id of a submission's subject out of a signoff's actor."""
    return with_subject_unnamed(signoff, (tx.vault.unseal(submission.provenance) or {}).get("subject_id"))


def without_secrets(text: str, detectors: "Detectors", also: Sequence[FindingKind] = ()) -> str:
    """Redact secrets from free text that is kept beside memories: a reviewer's reason, an action's detail."""
    (findings,) = detectors.scan([text])
    if findings is None:
        raise Unavailable("A detector failed. Try again.")
    return redact(text, [finding for finding in findings if finding.kind in (*VALUE_KINDS, *also)])
