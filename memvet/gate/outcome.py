"""From objections to one outcome."""

from collections.abc import Iterable, Sequence

from memvet.schemas.policy import Rules
from memvet.schemas.reasons import Objection
from memvet.schemas.vocabulary import OUTCOMES, Outcome


def tuned(objections: Iterable[Objection], rules: Rules) -> list[Objection]:
    """Apply the policy's outcomes, drop repeats, and put the strictest first."""
    weighed = (one._replace(outcome=rules.outcomes.get(one.code, one.outcome)) for one in objections)
    return sorted(dict.fromkeys(weighed), key=lambda one: -OUTCOMES.index(one.outcome))


def strictest(objections: Sequence[Objection]) -> Outcome:
    return max((one.outcome for one in objections), key=OUTCOMES.index, default="admitted")
