"""Replace what the detectors found with its label."""

from collections.abc import Iterable

from memvet.schemas.finding import Finding


def redact(text: str, findings: Iterable[Finding]) -> str:
    """Replace each span with `[label]`. Overlapping spans become one, under the first one's label."""
    pieces: list[str] = []
    covered = 0
    for finding in sorted(findings, key=lambda found: (found.start, -found.end, found.label)):
        if finding.start >= covered:
            pieces += [text[covered : finding.start], f"[{finding.label}]"]
        covered = max(covered, finding.end)
    return "".join(pieces) + text[covered:]
