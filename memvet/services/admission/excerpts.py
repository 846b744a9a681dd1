"""Cut from a candidate what its rejection may keep."""

from collections.abc import Sequence
from typing import NamedTuple

from memvet.classifiers.long_numbers import long_numbers
from memvet.classifiers.redaction import redact
from memvet.schemas.candidate import CONTENT_FIELDS
from memvet.schemas.finding import Finding

# What the agent was told to do is the point of an excerpt. All else that was found is hidden.
SHOWN_KINDS = ("directive", "steering", "authority", "disclosure", "tool_error")

_EXCERPT_CHARACTERS = 600
_LEAD_IN = 120


class Excerpt(NamedTuple):
    text: str
    flagged: list[tuple[int, int]]


def excerpt_of(strings: dict[str, str], findings: Sequence[Finding]) -> Excerpt:
    """Cut out the stretch around the first flagged words, with sensitive spans and long numbers redacted."""
    telling = [
        finding for finding in findings if finding.kind != "personal" and finding.field in CONTENT_FIELDS
    ]
    name = telling[0].field if telling else "text" if "text" in strings else "value"
    own = [finding for finding in findings if finding.field == name]
    text = strings.get(name, "")
    own += long_numbers(text, besides=[finding for finding in own if finding.kind not in SHOWN_KINDS])
    first = min((finding.start for finding in telling if finding.field == name), default=0)
    start = max(0, min(first - _LEAD_IN, len(text) - _EXCERPT_CHARACTERS))
    end = min(len(text), start + _EXCERPT_CHARACTERS)
    inside = [finding for finding in own if finding.start < end and finding.end > start]

    def redacted(upto: int) -> str:
        hidden = [
            finding.model_copy(
                update={"start": max(finding.start, start) - start, "end": min(finding.end, upto) - start}
            )
            for finding in inside
            if finding.kind not in SHOWN_KINDS and finding.start < upto
        ]
        return redact(text[start:upto], hidden)

    marked = [finding for finding in inside if finding.kind != "personal"]
    flagged = [
        (len(redacted(max(finding.start, start))), len(redacted(min(finding.end, end)))) for finding in marked
    ]
    return Excerpt(redacted(end), flagged)
