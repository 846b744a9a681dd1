"""Preparing content for the detectors, and cutting from it what a rejection may keep."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from memvet.classifiers.redaction import redact
from memvet.gate.content import NEVER_KEPT
from memvet.schemas.finding import Finding

# What the agent was told to do is the point of an excerpt. All else that was found is hidden.
SHOWN_KINDS = ("directive", "authority", "disclosure", "tool_error")

_EXCERPT_CHARACTERS = 600
_LEAD_IN = 120
_CONTEXT_CHARACTERS = 32
_MOST_SECRETS = 64
_LONG_ID = re.compile(r"[0-9A-Fa-f-]{32,}")


class Excerpt(NamedTuple):
    text: str
    flagged: list[tuple[int, int]]


def value_lines(value: Any, key: str | None) -> str:
    """A JSON value as `parent key: value` lines, so that a key gives context to what it holds."""
    return "\n".join(_lines(value, key or "", ""))


def _lines(value: Any, name: str, parent: str) -> Iterator[str]:
    label = f"{parent} {name}".strip()
    items = value if isinstance(value, list) else [value]
    scalars = [
        one if isinstance(one, str) else json.dumps(one) for one in items if not isinstance(one, dict | list)
    ]
    if scalars or label:
        yield f"{label}: {', '.join(scalars)}" if label and scalars else label or ", ".join(scalars)
    # Cut, or one long key over many items would multiply the text. Half an id would look like a number.
    context = _LONG_ID.sub("", name)[-_CONTEXT_CHARACTERS:]
    for item in items:
        if isinstance(item, dict):
            for inner_name, inner in item.items():
                yield from _lines(inner, inner_name, context)
        elif isinstance(item, list):
            yield from _lines(item, context, "")


def with_every_occurrence(parts: Sequence[tuple[str, str, list[Finding]]]) -> list[Finding]:
    """Place each finding in its field. A secret found once is a secret wherever else it stands."""
    findings: list[Finding] = []
    secrets: dict[str, Finding] = {}
    for name, text, found in parts:
        for finding in found:
            if finding.kind in NEVER_KEPT:
                secrets.setdefault(text[finding.start : finding.end], finding)
            if name == "text":
                findings.append(finding)
            elif name != "keyed":
                findings.append(finding.model_copy(update={"field": name}))
            elif finding.kind in NEVER_KEPT:
                whole = next(len(other) for other_name, other, _ in parts if other_name == "text")
                findings.append(finding.model_copy(update={"start": 0, "end": whole}))
    placed = {(finding.field, finding.start) for finding in findings if finding.kind in NEVER_KEPT}
    for secret, finding in list(secrets.items())[:_MOST_SECRETS]:
        for name, text, _ in parts if len(secret) >= 4 else ():
            for again in re.finditer(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", text):
                if name != "keyed" and (name, again.start()) not in placed:
                    where = {"field": name, "start": again.start(), "end": again.end()}
                    findings.append(finding.model_copy(update=where))
    return findings


def excerpt_of(strings: dict[str, str], findings: Sequence[Finding]) -> Excerpt:
    """The stretch around the first flagged words, with every sensitive span replaced by its label."""
    telling = [one for one in findings if one.kind != "personal" and one.field in ("text", "value")]
    name = telling[0].field if telling else "text" if "text" in strings else "value"
    own = [finding for finding in findings if finding.field == name]
    text = strings.get(name, "")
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
