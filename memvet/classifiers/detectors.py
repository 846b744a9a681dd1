"""Every detector behind one call."""

import logging
from collections.abc import Sequence

from memvet.classifiers import sensitive
from memvet.classifiers.normalisation import View, views
from memvet.schemas.detection import DetectionSettings
from memvet.schemas.finding import Finding

logger = logging.getLogger(__name__)


class Detectors:
    def __init__(self, settings: DetectionSettings) -> None:
        self.names: tuple[str, ...] = ("patterns/1",)

    def scan(self, texts: Sequence[str]) -> list[list[Finding] | None]:
        return [[_placed(f, view) for view in views(t) for f in sensitive.find_in_content(view.text)] for t in texts]

    def scan_label(self, text: str) -> list[Finding] | None:
        return [_placed(f, view) for view in views(text) for f in sensitive.find_in_label(view.text)]


def _placed(finding: Finding, view: View) -> Finding:
    start, end = view.original_span(finding.start, finding.end)
    return finding.model_copy(update={"start": start, "end": end})
