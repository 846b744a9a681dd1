"""Cut from a candidate what its rejection may keep."""

from collections.abc import Sequence
from typing import NamedTuple

from memvet.classifiers.long_numbers import long_numbers
from memvet.classifiers.redaction import redact
from memvet.schemas.finding import Finding

# What the agent was told to do is the point of an excerpt. All else that was found is hidden.
SHOWN_KINDS = ("directive", "steering", "authority", "disclosure", "tool_error")

_EXCERPT_CHARACTERS = 600
_LEAD_IN = 120


class Excerpt(NamedTuple):
    text: str
    flagged: list[tuple[int, int]]


def excerpt_of(strings: dict[str, str], findings: Sequence[Finding]) -> Excerpt:
    """The stretch around the first flagged words, with every sensitive span and long number replaced by its label."""
    telling = [one for one in findings if one.kind != "personal" and one.field in ("text", "value")]
    name = telling[0].field if telling else "text" if "text" in strings else "value"
    own = [finding for finding in findings if finding.field == name]
    text = strings.get(name, "")
    own += long_numbers(text, besides=[finding for finding in own if finding.kind not in SHOWN_KINDS])
    first = min((one.start for one in telling if one.field == name), default=0)
    start = max(0, min(first - _LEAD_IN, len(text) - _EXCERPT_CHARACTERS))
    end = min(len(text), start + _EXCERPT_CHARACTERS)
    inside = [one for one in own if one.start < end and one.end > start]

    def redacted(upto: int) -> str:
        hidden = [
            one.model_copy(update={"start": max(one.start, start) - start, "end": min(one.end, upto) - start})
            for one in inside
            if one.kind not in SHOWN_KINDS and one.start < upto
        ]
        return redact(text[start:upto], hidden)

    marked = [one for one in inside if one.kind != "personal"]
    flagged = [(len(redacted(max(one.start, start))), len(redacted(min(one.end, end)))) for one in marked]
    return Excerpt(redacted(end), flagged)
