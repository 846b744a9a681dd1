"""The base of the rules that find secrets and numbers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

from memvet.schemas.finding import Finding, FindingKind


class Span(NamedTuple):
    label: str
    start: int
    end: int
    score: float


class SpanRecognizer(ABC):
    KIND: ClassVar[FindingKind]

    @abstractmethod
    def spans(self, text: str) -> Iterator[Span]:
        """Find values in normalised text."""

    def findings(self, text: str) -> list[Finding]:
        return [
            Finding(kind=self.KIND, detector=type(self).__name__, **span._asdict())
            for span in sorted(set(self.spans(text)))
        ]
