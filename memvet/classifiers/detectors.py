"""Every detector behind one call, and the one function that chooses them."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Protocol

from memvet.classifiers import labels, patterns
from memvet.classifiers.copies import copies_in, values_in
from memvet.classifiers.custom import CustomRules
from memvet.classifiers.fields import Field
from memvet.classifiers.learned import LearnedClassifier
from memvet.classifiers.names import NameFinder
from memvet.classifiers.recognizers import Recognizers
from memvet.classifiers.value_head import ValueHead
from memvet.classifiers.values import ValueFinder
from memvet.classifiers.weights import SHIPPED, Weights
from memvet.schemas.detection import DetectionSettings
from memvet.schemas.finding import VALUE_KINDS, Finding

logger = logging.getLogger(__name__)

_RULES_VERSION = 7  # Decisions name it: raise it when a built-in rule or a cue word changes.


class Detector(Protocol):
    """Reports what it sees in candidates' fields. Threads share it, and if it raises, nothing is admitted."""

    @property
    def name(self) -> str:
        """What each decision records. It changes whenever the findings may."""

    def find(self, fields: Sequence[Field]) -> list[list[Finding]]:
        """Give each field's findings, with spans in its text. They must not depend on the other fields."""


@dataclass(frozen=True)
class Rule:
    """Makes a detector of a function that reads one normalised text."""

    name: str
    find_in: Callable[[str], Iterable[Finding]]

    def find(self, fields: Sequence[Field]) -> list[list[Finding]]:
        return [
            [view.placed(finding) for view in field.lines for finding in self.find_in(view.text)]
            for field in fields
        ]


@dataclass(frozen=True)
class Batched:
    """Makes a detector of a function that reads many normalised texts at once."""

    name: str
    find_in: Callable[[Sequence[str]], list[list[Finding]]]

    def find(self, fields: Sequence[Field]) -> list[list[Finding]]:
        found = iter(self.find_in([view.text for field in fields for view in field.lines]))
        return [[view.placed(finding) for view in field.lines for finding in next(found)] for field in fields]


def build_detectors(settings: DetectionSettings) -> "Detectors":
    """Build the policy's detectors. Raises InvalidInput if it names something that cannot be loaded."""
    learned = LearnedClassifier(Weights.load(settings.weights or SHIPPED), settings.thresholds)
    for_values: list[Detector] = [ValueFinder(ValueHead.load(), _RULES_VERSION), Recognizers(settings)]
    if settings.terms or settings.patterns:
        for_values.append(CustomRules(settings))
    for_content: list[Detector] = [
        Rule(f"patterns/{_RULES_VERSION}", patterns.find),
        *for_values,
        learned,
    ]
    if settings.named_pipeline:
        names = NameFinder(settings.named_pipeline)
        for_content.append(Batched(names.name, names.find))
    if settings.has_own_rules:
        return Detectors(for_content, for_values)
    return Detectors(for_content, for_values, labels.is_plain_label)


class Detectors:
    """Runs a list of detectors over content, and another over ids. Safe to share between threads."""

    def __init__(
        self,
        for_content: Sequence[Detector],
        for_labels: Sequence[Detector] = (),
        is_plain_label: Callable[[str], bool] = lambda _: False,
    ) -> None:
        self._for_content, self._for_labels, self._is_plain_label = for_content, for_labels, is_plain_label
        self.names = tuple(detector.name for detector in for_content)

    def scan(self, texts: Sequence[str | Field]) -> list[list[Finding] | None]:
        """Give each text's findings in order of position, or None if its scan failed or timed out."""
        return _scan(self._for_content, [Field(text) if isinstance(text, str) else text for text in texts])

    def scan_values(self, fields: Sequence[Field]) -> list[list[Finding] | None]:
        """Look only for secrets and identity or payment numbers, which is quicker than `scan`."""
        return [
            findings and [finding for finding in findings if finding.kind in VALUE_KINDS]
            for findings in _scan(self._for_labels, fields)
        ]

    def scan_label(self, text: str) -> list[Finding] | None:
        """Look for secrets and identity or payment numbers in an id, a reference or a URL."""
        return [] if self._is_plain_label(text) else self.scan_values([Field(text, is_label=True)])[0]


def _scan(detectors: Sequence[Detector], fields: Sequence[Field]) -> list[list[Finding] | None]:
    try:
        found = zip(fields, *(detector.find(fields) for detector in detectors), strict=True)
        return [_tidy(field.text, list(chain(*findings))) for field, *findings in found]
    except Exception as error:
        if len(fields) > 1:
            return [_scan(detectors, [field])[0] for field in fields]
        # An exception's message may quote the text.
        logger.error("A scan failed with %s, so its text will not be admitted.", type(error).__name__)
        return [None] * len(fields)


def _tidy(text: str, findings: list[Finding]) -> list[Finding]:
    """Add each value's other occurrences, drop findings that repeat another, and sort."""
    if not findings:
        return findings
    kept: list[Finding] = []
    reach: dict[tuple[str, str], Finding] = {}
    copies = copies_in(text, values_in(text, findings))
    for finding in sorted([*findings, *copies], key=lambda f: (f.start, -f.end, -f.score)):
        group = finding.kind, "" if finding.kind in VALUE_KINDS else finding.label
        outer = reach.get(group)
        if outer is None or finding.end > outer.end or (finding.sure and not outer.sure):
            kept.append(finding)
            reach[group] = finding
    return kept
