"""Replace what the detectors found with its label."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from memvet.classifiers import patterns
from memvet.classifiers.context import Reading
from memvet.classifiers.cues import IDENTIFIER_LABELS, SECRET_LABELS
from memvet.classifiers.labels import NAMES_A_VALUE, is_plain_label, settled
from memvet.classifiers.long_numbers import long_numbers
from memvet.classifiers.normalisation import views
from memvet.classifiers.passages import split
from memvet.classifiers.proposals import WORDED, proposals
from memvet.schemas.finding import Finding, FindingKind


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
    contacts = [
        view.placed(finding)
        for view in views(text)
        for finding in patterns.find(view.text)
        if finding.label in ("email", "phone")
    ]
    findings = [*_values_by_rules(text), *contacts]
    return redact(text, [*findings, *long_numbers(text, besides=findings)])


@lru_cache(maxsize=256)
def without_values(label: str) -> str:
    """Mask the secrets and numbers in a name, such as an actor's. It loads no model and no policy."""
    return label if is_plain_label(label) else redact(label, _values_by_rules(label, is_id=" " not in label))


def _values_by_rules(text: str, *, is_id: bool = False) -> Iterator[Finding]:
    for passage in split(text):
        reading = Reading(passage.text, passage.path)
        yield from map(passage.view.placed, (*settled(reading, is_id), *_named(reading, is_id)))


def _named(reading: Reading, is_id: bool) -> Iterator[Finding]:
    """With no head to judge them, take the proposals that a cue comes before. Plain words it must name."""
    for start, end, shape in proposals(reading):
        context = reading.around(start, end)
        if is_id:
            cues = [context.naming] if context.naming in NAMES_A_VALUE else []
        elif shape in WORDED:
            is_stated = context.naming in SECRET_LABELS and context.before[0].concept == "link"
            cues = [context.naming] if is_stated else []
        else:
            cues = [] if context.is_named_otherwise else [word.concept for word in context.before]
        if label := next((cue for cue in cues if cue in (*SECRET_LABELS, "token", *IDENTIFIER_LABELS)), None):
            kind: FindingKind = "identifier" if label in IDENTIFIER_LABELS else "secret"
            yield Finding(kind=kind, label=label, detector="cues", start=start, end=end, score=1)
