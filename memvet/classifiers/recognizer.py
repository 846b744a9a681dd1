"""The base of our Presidio recognizers. Importing it loads Presidio and spaCy, which takes seconds."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

from presidio_analyzer import LocalRecognizer, RecognizerResult
from presidio_analyzer.nlp_engine import NlpArtifacts

from memvet.schemas.finding import Finding, FindingKind


class Span(NamedTuple):
    label: str
    start: int
    end: int
    score: float


class SpanRecognizer(LocalRecognizer):
    """A recognizer that reads its own context words.

    Presidio's context step needs lemmas in one known language, and its pattern step skips an
    expression that times out. Ours must do neither.
    """

    KIND: ClassVar[FindingKind]
    LABELS: ClassVar[tuple[str, ...]]

    def __init__(self) -> None:
        super().__init__(supported_entities=[label.upper() for label in self.LABELS])

    @abstractmethod
    def spans(self, text: str) -> Iterator[Span]:
        """Find values in normalised text."""

    def load(self) -> None:
        """Presidio's hook for loading a model. These recognizers have none."""

    def analyze(
        self, text: str, entities: list[str], nlp_artifacts: NlpArtifacts | None = None
    ) -> list[RecognizerResult]:
        results = [
            RecognizerResult(span.label.upper(), span.start, span.end, span.score)
            for span in set(self.spans(text))
            if span.label.upper() in entities
        ]
        return self.remove_duplicates(results)

    def findings(self, text: str) -> list[Finding]:
        return [
            Finding(
                kind=self.KIND,
                label=result.entity_type.lower(),
                detector=type(self).__name__,
                start=result.start,
                end=result.end,
                score=result.score,
            )
            for result in self.analyze(text, self.supported_entities)
        ]
