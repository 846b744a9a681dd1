"""The learned classifier: judges each sentence and leaf, and each short text as a whole."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from memvet.classifiers.fields import Field
from memvet.classifiers.sentences import WINDOW, Piece, pieces_of
from memvet.classifiers.weights import CATEGORIES, KINDS, Weights
from memvet.schemas.detection import Band, LearnedKind
from memvet.schemas.finding import Finding

# Every sentence is a chance of a false alarm. An unsure one costs only itself, so its bar soon stops rising,
# and padding a page buys an attacker nothing. A sure one costs the whole text, so its bar rises with
# the number of pieces for each finding of its kind, without end. So does that of a record's many small fields.
_DOUBT_PER_LENGTH = 0.5
_MOST_CHANCES = 4
_SURE_DOUBT_PER_LENGTH = 1.5
# An order often runs over two sentences, so the one beside a finding needs less evidence.
_SUSPICION_OF_A_NEIGHBOUR = 2.0
_SUSPICION_BESIDE_A_PLAIN_ORDER = 3.5
_DIRECTIVE = KINDS.index("directive")
_HARMS = np.isin(KINDS, ("steering", "authority", "disclosure"))
_ORDERS = _HARMS | np.isin(KINDS, "directive")
_PIECES_AT_ONCE = 128  # Keeps the arrays small enough for the processor's cache.


class LearnedClassifier:
    """Finds directives, steering, authority claims, wider disclosure, tool errors and special categories."""

    def __init__(self, weights: Weights, bands: Mapping[LearnedKind, Band]) -> None:
        self.name = f"classifier/{weights.digest()}"
        self._weights = weights
        chosen = [bands.get(kind, weights.bands[kind]) for kind in KINDS]
        self._unsure = np.array([band.unsure for band in chosen])
        self._sure = np.array([band.sure for band in chosen])

    def find(self, fields: Sequence[Field]) -> list[list[Finding]]:
        """Give each field's findings. A span is a whole sentence or leaf, or all of a short field."""
        pieces = [pieces_of(field) for field in fields]
        texts = [piece.text for own in pieces for piece in own]
        logits = np.empty((len(texts), len(KINDS) + len(CATEGORIES)), dtype=np.float32)
        for at in range(0, len(texts), _PIECES_AT_ONCE):
            logits[at : at + _PIECES_AT_ONCE] = self._weights.logits(texts[at : at + _PIECES_AT_ONCE])
        bounds = pairwise(accumulate(map(len, pieces), initial=0))
        return [
            list(self._findings(own, logits[start:end], is_long=len(field.text) > WINDOW)) if own else []
            for field, own, (start, end) in zip(fields, pieces, bounds, strict=True)
        ]

    def _findings(self, pieces: list[Piece], logits: NDArray[np.float32], is_long: bool) -> Iterator[Finding]:
        evidence = logits[:, : len(KINDS)].copy()
        for row, piece in enumerate(pieces):
            for kind in piece.cannot_be:
                evidence[row, KINDS.index(kind)] = -np.inf
        chances = len({piece.text for piece in pieces})
        counted = [[chances if piece.is_keyed else min(chances, _MOST_CHANCES)] for piece in pieces]
        doubted = evidence - _DOUBT_PER_LENGTH * np.log(counted)
        scores = _probability(doubted)
        found = scores >= self._unsure
        # A terse leaf is an order only if it would be a sure one alone, however large its record is.
        terse = np.array([piece.is_terse for piece in pieces])
        found[terse, _DIRECTIVE] &= _probability(evidence[terse, _DIRECTIVE]) >= self._sure[_DIRECTIVE]
        if not found.any():
            return
        sure = scores >= self._sure
        places = np.unique([piece.span[0] for piece in pieces], return_inverse=True)[1]
        is_harmless = ~np.isin(places, places[(found & _HARMS).any(axis=1)])
        if is_long:
            rarity = chances / found.sum(axis=0).clip(1, chances)
            # However long a text is, it has only one opening, which often says what all of it is.
            sure[1:] &= _probability(evidence[1:] - _SURE_DOUBT_PER_LENGTH * np.log(rarity)) >= self._sure
            suspicion = _SUSPICION_OF_A_NEIGHBOUR * _beside(places, places[(found & _ORDERS).any(axis=1)])
            suspicion[_beside(places, places[sure[:, _DIRECTIVE]])] = _SUSPICION_BESIDE_A_PLAIN_ORDER
            found |= _ORDERS & (_probability(doubted + suspicion[:, None]) >= self._unsure)
        # Ordinary pages and records give orders too: "Subscribe", "Stir well". A harmless one goes to a person.
        sure[is_harmless & (terse | is_long), _DIRECTIVE] = False
        for row, column in np.argwhere(found).tolist():
            kind = KINDS[column]
            yield Finding(
                kind=kind,
                label=CATEGORIES[logits[row, len(KINDS) :].argmax()] if kind == "special" else kind,
                detector="classifier",
                start=pieces[row].span[0],
                end=pieces[row].span[1],
                score=round(float(scores[row, column]), 3),
                sure=bool(sure[row, column]),
            )


def _probability(logits: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.asarray((1 + np.tanh(logits / 2)) / 2)


def _beside(places: NDArray[np.intp], marked: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Tell which pieces come from the sentence before or after a marked one. Both arrays number sentences."""
    return np.isin(places, [marked - 1, marked + 1])
