"""From objections to one outcome."""

from collections.abc import Iterable, Sequence

from memvet.schemas.policy import Rules
from memvet.schemas.reasons import Objection
from memvet.schemas.vocabulary import OUTCOMES, Outcome


def tuned(objections: Iterable[Objection], rules: Rules) -> list[Objection]:
    """Apply the policy's outcomes, drop repeats, and put the strictest first."""
    weighed = (
        reason._replace(outcome=rules.outcomes.get(reason.code, reason.outcome)) for reason in objections
    )
    return sorted(dict.fromkeys(weighed), key=lambda reason: -OUTCOMES.index(reason.outcome))


def strictest(objections: Sequence[Objection]) -> Outcome:
    return max((reason.outcome for reason in objections), key=OUTCOMES.index, default="admitted")
