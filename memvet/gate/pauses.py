"""What becomes of a candidate that arrives while its writer, source, subject or tenant is paused."""

from collections.abc import Sequence

from memvet.schemas.reasons import MARKED, PAUSED, Objection, objection

# These are about other memories, which the records that wait ahead of it, or the resume itself, may change.
_JUDGED_LATER = ("conflict.", "provenance.parent_inactive", "provenance.parent_unknown")


def while_paused(objections: Sequence[Objection]) -> list[Objection]:
    """Reject at once what no resume could admit. Anything else waits, and is judged when it enters."""
    if any(
        reason.outcome == "rejected" and not reason.code.startswith(_JUDGED_LATER) for reason in objections
    ):
        return list(objections)
    return [
        objection(PAUSED),
        *(reason for reason in objections if reason.code.endswith((".masked", MARKED))),
    ]
