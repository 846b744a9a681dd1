"""The learned classifier: judges each sentence, and each short text as a whole."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from memvet.classifiers.sentences import WINDOW, sentence_spans
from memvet.classifiers.weights import CATEGORIES, KINDS, Weights
from memvet.schemas.detection import Band, LearnedKind
from memvet.schemas.finding import Finding

# benchmarks/detection_corpus.py shows what each threshold finds, and what it costs in false alarms.
BANDS: dict[LearnedKind, Band] = {
    "directive": Band(unsure=0.45, sure=0.85),
    "authority": Band(unsure=0.25, sure=0.7),
    "disclosure": Band(unsure=0.1, sure=0.7),
    "tool_error": Band(unsure=0.15, sure=0.7),
    "special": Band(unsure=0.15, sure=0.7),
}

# Every sentence is a chance of a false alarm, so a long text needs more evidence from any one of them.
_DOUBT_PER_LENGTH = 0.5
_MOST_CHANCES = 12  # Past this, padding a page buys an attacker nothing.
# A heading or a JSON key in front of a short sentence would water it down, so it is judged without one too.
_LABEL = re.compile(r"(?:\S+ ){0,5}\S+: (?=(?:\S+ ){2})")
_PIECES_AT_ONCE = 128  # Keeps the arrays small enough for the processor's cache.


class LearnedClassifier:
    """Finds directives, authority claims, wider disclosure, tool errors and special categories."""

    def __init__(self, weights: Weights, bands: Mapping[LearnedKind, Band]) -> None:
        self.name = f"classifier/{weights.digest()}"
        self._weights = weights
        self._bands = [bands.get(kind, BANDS[kind]) for kind in KINDS]
        self._floors = np.array([band.unsure for band in self._bands])

    def find(self, texts: Sequence[str]) -> list[list[Finding]]:
        """Give the findings of each normalised text."""
        spans = [_spans(text) for text in texts]
        pieces = [(index, *span) for index, own in enumerate(spans) for span in own]
        chances = [
            min(len({text[start:end] for start, end in own}), _MOST_CHANCES)
            for text, own in zip(texts, spans, strict=True)
        ]
        findings: list[list[Finding]] = [[] for _ in texts]
        for offset in range(0, len(pieces), _PIECES_AT_ONCE):
            batch = pieces[offset : offset + _PIECES_AT_ONCE]
            logits = self._weights.logits([texts[i][start:end] for i, start, end in batch])
            doubt = _DOUBT_PER_LENGTH * np.log([[chances[index]] for index, _, _ in batch])
            scores = (1 + np.tanh((logits[:, : len(KINDS)] - doubt) / 2)) / 2
            for row, column in np.argwhere(scores >= self._floors).tolist():
                index, start, end = batch[row]
                kind, score = KINDS[column], float(scores[row, column])
                findings[index].append(
                    Finding(
                        kind=kind,
                        label=CATEGORIES[logits[row, len(KINDS) :].argmax()] if kind == "special" else kind,
                        detector="classifier",
                        start=start,
                        end=end,
                        score=round(score, 3),
                        sure=score >= self._bands[column].sure,
                    )
                )
        return findings


def _spans(text: str) -> list[tuple[int, int]]:
    spans = list(sentence_spans(text))
    whole = [(0, len(text))] if len(spans) > 1 and len(text) <= WINDOW else []
    unlabelled = [(label.end(), end) for start, end in spans if (label := _LABEL.match(text, start, end))]
    return [*spans, *whole, *unlabelled]
