"""Replace what the detectors found with its label."""

from collections.abc import Iterable
from functools import lru_cache

from memvet.classifiers import patterns, sensitive
from memvet.classifiers.long_numbers import long_numbers
from memvet.classifiers.normalisation import views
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


def redact_by_rules(text: str) -> str:
    """Mask the secrets, numbers, emails and phones in a short string. It loads no model and no policy."""
    findings = [
        view.placed(finding)
        for view in views(text)
        for finding in (*sensitive.find_in_content(view.text), *patterns.find(view.text))
        if finding.kind in ("secret", "identifier") or finding.label in ("email", "phone")
    ]
    return redact(text, [*findings, *long_numbers(text, besides=findings)])


@lru_cache(maxsize=256)
def without_values(label: str) -> str:
    """Mask the secrets and numbers in a name, such as an actor's. It loads no model and no policy."""
    if sensitive.is_plain_label(label):
        return label
    found = (view.placed(finding) for view in views(label) for finding in sensitive.find_in_label(view.text))
    return redact(label, [finding for finding in found if finding.kind in ("secret", "identifier")])
