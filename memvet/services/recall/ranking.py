"""One order from the search by meaning and the search by words. `benchmarks/recall.py` measures it."""

from collections.abc import Mapping, Sequence
from struct import Struct

import numpy as np
from numpy.typing import NDArray

from memvet.sinks.index import Neighbour

POOL = 40

_WORD_WEIGHT = 1 / 40
# In a language that the model cannot read, meaning is noise, and only breaks ties.
_LEAST_FLUENCY = 0.01
# One person's memories all resemble each other. Taking some of that out leaves what tells them apart.
_COMMON_SHARE = 0.5
_FEWEST_FOR_COMMON = 20
# What was said on one occasion tends to answer the same question.
_OCCASION_WEIGHT = 0.4


def scores(
    query: NDArray[np.float32],
    fluency: float,
    neighbours: Sequence[Neighbour],
    word_scores: Mapping[str, float],
    occasions: Mapping[str, float],
) -> dict[str, float]:
    """Scores by id, best first. Whatever one search missed gets that search's lowest score."""
    if not neighbours:
        return {}
    pack = Struct(f"{len(query)}f").pack  # Several times as fast as numpy at reading a list.
    vectors = np.frombuffer(b"".join(pack(*one.meaning) for one in neighbours), np.float32).reshape(
        -1, len(query)
    )
    if len(neighbours) >= _FEWEST_FOR_COMMON:
        common = vectors.mean(axis=0)
        query = query - _COMMON_SHARE * (query @ common) / (common @ common) * common
    query = query * max(fluency, _LEAST_FLUENCY)
    by_meaning = dict(zip((one.id for one in neighbours), (vectors @ query).tolist(), strict=True))
    least_meaning = min(by_meaning.values())
    least_words = min(word_scores.values()) if len(word_scores) >= len(neighbours) >= POOL else 0
    own = {
        one: by_meaning.get(one, least_meaning) + _WORD_WEIGHT * word_scores.get(one, least_words)
        for one in (*by_meaning, *word_scores)
    }
    best_of: dict[float | str, float] = {}
    for one, score in own.items():
        occasion = occasions.get(one, one)
        best_of[occasion] = max(score, best_of.get(occasion, score))
    total = {one: score + _OCCASION_WEIGHT * best_of[occasions.get(one, one)] for one, score in own.items()}
    return {one: round(total[one], 4) for one in sorted(total, key=lambda one: -total[one])}
