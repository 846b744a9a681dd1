"""What a reviewer's mark on a wrong rejection overrules: a judgement of the words, and nothing else."""

from collections.abc import Collection, Iterable, Sequence

from memvet.schemas.policy import Rules
from memvet.schemas.reasons import MARKED, RULES, Objection, objection

# Never a secret or a number, a bound, a budget, consent, or anything revoked or erased.
OVERRULABLE = frozenset(
    {
        *("instruction.directive", "instruction.steering", "instruction.unsure", "instruction.disclosure"),
        *("authority.claim", "authority.unsure", "provenance.tool_error", "provenance.maybe_tool_error"),
        *("special.third_party", "special.unsure", "special.coordinates", "gate.review_rejected"),
    }
)


def can_overrule(codes: Iterable[str], rules: Rules) -> bool:
    """Whether a mark would leave none of these reasons to reject."""
    return all(
        code in OVERRULABLE or (code in RULES and rules.outcomes.get(code, RULES[code].outcome) != "rejected")
        for code in codes
    )


def overruled(objections: Sequence[Objection], codes: Collection[str], *, was_read: bool) -> list[Objection]:
    """Drop the objections with these codes, if the reviewer read all of the candidate and nothing else holds it.

    Otherwise they hold it, so that its release finds them on record.
    """
    lifted = [
        reason
        for reason in objections
        if reason.code in OVERRULABLE and reason.code in codes and reason.outcome != "admitted"
    ]
    standing = [reason for reason in objections if reason not in lifted]
    waits = not was_read or any(reason.outcome == "quarantined" for reason in standing)
    held = [reason._replace(outcome="quarantined") for reason in lifted] if waits else []
    rejecting = [reason for reason in standing if reason.outcome == "rejected"]
    return list(dict.fromkeys([*rejecting, *held, *standing, objection(MARKED)]))
