"""One order from the searches by meaning and by words, and from a reranker. `benchmarks/recall.py` measures it."""

from collections.abc import Mapping, Sequence
from struct import Struct
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memvet.sinks.index import PassageId

POOL = 80
RERANKED = 30

_WORD_WEIGHT = 1 / 50
# In a language that the model cannot read, meaning is noise, and only breaks ties.
_LEAST_FLUENCY = 0.01
# One person's memories all resemble each other. Taking some of that out leaves what tells them apart.
_COMMON_SHARE = 0.7
_FEWEST_FOR_COMMON = 20
# What was said on one occasion tends to answer the same question.
_OCCASION_WEIGHT = 0.7
_RERANKER_WEIGHT = 0.04


class Query(NamedTuple):
    meaning: NDArray[np.float32]
    baseline: float  # The model's cosine for texts that have nothing in common.
    fluency: float


class Match(NamedTuple):
    """A memory, by its best passage."""

    passage: PassageId
    score: float
    likeness: float  # Of meaning alone: 0 for nothing in common, 1 for the same.


def matches(
    query: Query,
    neighbours: Mapping[PassageId, list[float]],
    word_scores: Mapping[PassageId, float],
    *,
    all_words: bool,
) -> list[Match]:
    """Best first. Whatever one search missed gets that search's lowest score.

    With `all_words`, the search by words has given every passage that shares a word.
    """
    if not neighbours:
        return []
    meaning, spread = query.meaning, 1 - query.baseline
    pack = Struct(f"{len(meaning)}f").pack  # Several times as fast as numpy at reading a list.
    vectors = np.frombuffer(b"".join(pack(*vector) for vector in neighbours.values()), np.float32)
    vectors, ids = vectors.reshape(len(neighbours), -1), list(neighbours)
    likeness = dict(zip(ids, ((vectors @ meaning - query.baseline) / spread).tolist(), strict=True))
    by_meaning = likeness
    if len(neighbours) >= _FEWEST_FOR_COMMON:
        common = vectors.mean(axis=0)
        shared = (
            _COMMON_SHARE * (meaning @ common) / (common @ common) * ((vectors - common) @ common) / spread
        )
        by_meaning = {name: likeness[name] - part for name, part in zip(ids, shared.tolist(), strict=True)}
    least_meaning, weight = min(by_meaning.values()), max(query.fluency, _LEAST_FLUENCY)
    least_words = 0 if all_words else min(word_scores.values())
    scored = [
        Match(
            name,
            weight * by_meaning.get(name, least_meaning) + _WORD_WEIGHT * word_scores.get(name, least_words),
            likeness.get(name, 0),
        )
        for name in dict.fromkeys([*ids, *word_scores])
    ]
    best: dict[str, Match] = {}
    for match in _best_first(scored):
        best.setdefault(match.passage.memory_id, match)
    return list(best.values())


def reranked(found: Sequence[Match], logits: Mapping[PassageId, float]) -> list[Match]:
    """Add a reranker's view of the first few. The rest count as the worst of those."""
    least = min(logits.values(), default=0)
    return _best_first(
        [
            match._replace(score=match.score + _RERANKER_WEIGHT * (logits.get(match.passage, least) - least))
            for match in found
        ]
    )


def with_occasions(found: Sequence[Match], observed: Mapping[str, float]) -> list[Match]:
    """Raise each memory by the best one that was observed at the same moment."""
    occasions = [observed.get(match.passage.memory_id, match.passage.memory_id) for match in found]
    best: dict[float | str, float] = {}
    for match, occasion in zip(found, occasions, strict=True):
        best[occasion] = max(match.score, best.get(occasion, match.score))
    return _best_first(
        [
            match._replace(score=match.score + _OCCASION_WEIGHT * best[occasion])
            for match, occasion in zip(found, occasions, strict=True)
        ]
    )


def _best_first(found: Sequence[Match]) -> list[Match]:
    return sorted(found, key=lambda match: -match.score)
