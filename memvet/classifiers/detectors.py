"""Every detector behind one call."""

import logging
from collections.abc import Callable, Sequence

from memvet.classifiers import columns, patterns, sensitive
from memvet.classifiers.copies import copies_in, values_in
from memvet.classifiers.custom import CustomRules
from memvet.classifiers.learned import LearnedClassifier
from memvet.classifiers.names import NameFinder, choose_pipeline
from memvet.classifiers.normalisation import View, views
from memvet.classifiers.weights import SHIPPED, Weights
from memvet.schemas.detection import DetectionSettings
from memvet.schemas.finding import VALUE_KINDS, Finding

logger = logging.getLogger(__name__)

_RULES_VERSION = 1  # Decisions name it: raise it when a built-in rule changes.


class Detectors:
    """Scans text for everything the gate cares about. Safe to share between threads.

    Raises InvalidInput if the settings name weights or a spaCy pipeline that cannot be loaded.
    """

    def __init__(self, settings: DetectionSettings) -> None:
        self._custom = CustomRules(settings)
        self._has_custom_values = any(
            rule.kind in VALUE_KINDS for rules in (settings.terms, settings.patterns) for rule in rules
        )
        self._classifier = LearnedClassifier(Weights.load(settings.weights or SHIPPED), settings.thresholds)
        pipeline = choose_pipeline(settings.spacy_pipeline)
        self._name_finder = NameFinder(pipeline) if pipeline else None
        self.names: tuple[str, ...] = (
            f"patterns/{_RULES_VERSION}",
            f"presidio-recognizers/{_RULES_VERSION}",
            self._classifier.name,
            self._name_finder.name if self._name_finder else "spacy/none",
        )

    def scan(self, texts: Sequence[str]) -> list[list[Finding] | None]:
        """Give each text's findings in order of position, or None if its scan failed or timed out."""
        try:
            return list(self._scan(texts))
        except Exception as error:
            if len(texts) > 1:
                return [self.scan([text])[0] for text in texts]
            _log_failure(error)
            return [None] * len(texts)

    def scan_values(self, text: str) -> list[Finding] | None:
        """The secrets and identity or payment numbers that `scan` would find, without the models' cost."""
        return self._values(text, _find_in_content)

    def scan_label(self, text: str) -> list[Finding] | None:
        """Look for secrets and identity or payment numbers in an id, a reference or a URL."""
        return self._values(text, sensitive.find_in_label, is_label=True)

    def _values(
        self, text: str, find: Callable[[str], list[Finding]], *, is_label: bool = False
    ) -> list[Finding] | None:
        try:
            if is_label and not self._has_custom_values and sensitive.is_plain_label(text):
                return []
            findings = [
                _placed(finding, view)
                for view in views(text)
                for finding in (*find(view.text), *self._custom.find(view.text))
                if finding.kind in VALUE_KINDS
            ]
            return _tidy(text, findings)
        except Exception as error:
            _log_failure(error)
            return None

    def _scan(self, texts: Sequence[str]) -> list[list[Finding]]:
        owned = [(index, view) for index, text in enumerate(texts) for view in views(text)]
        normalised = [view.text for _, view in owned]
        judged = self._classifier.find(normalised)
        named = self._name_finder.find(normalised) if self._name_finder else [[] for _ in owned]
        findings: list[list[Finding]] = [[] for _ in texts]
        for (index, view), judgements, names in zip(owned, judged, named, strict=True):
            matched = [
                *_find_in_content(view.text),
                *patterns.find(view.text),
                *self._custom.find(view.text),
            ]
            findings[index] += [_placed(finding, view) for finding in (*matched, *judgements, *names)]
        return [_tidy(text, found) for text, found in zip(texts, findings, strict=True)]


def _find_in_content(text: str) -> list[Finding]:
    return [*sensitive.find_in_content(text), *columns.find(text)]


def _log_failure(error: Exception) -> None:
    # An exception's message may quote the text.
    logger.error("A scan failed with %s, so its text will not be admitted.", type(error).__name__)


def _placed(finding: Finding, view: View) -> Finding:
    start, end = view.original_span(finding.start, finding.end)
    return finding.model_copy(update={"start": start, "end": end})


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
