"""One order from the searches by meaning and by words, and from a reranker. `benchmarks/recall.py` measures it."""

from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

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
    baseline: float  # The model's cosine for texts that have nothing in common.
    fluency: float


class Match(NamedTuple):
    """A memory, by its best passage."""

    passage: PassageId
    score: float
    likeness: float  # Of meaning alone: 0 for nothing in common, 1 for the same.


def matches(
    query: Query,
    cosines: Mapping[PassageId, float],
    word_scores: Mapping[PassageId, float],
    overlaps_of: Callable[[Sequence[PassageId]], Mapping[PassageId, float]],
    *,
    all_words: bool,
) -> list[Match]:
    """Best first. Whatever one search missed gets that search's lowest score.

    `overlaps_of` gives each passage's dot product with the mean of them all.
    With `all_words`, the search by words has given every passage that shares a word.
    """
    if not cosines:
        return []
    spread, ids = 1 - query.baseline, list(cosines)
    by_meaning = likeness = {name: (cosine - query.baseline) / spread for name, cosine in cosines.items()}
    if len(ids) >= _FEWEST_FOR_COMMON and (usual := fmean((overlaps := overlaps_of(ids)).values())):
        share = _COMMON_SHARE * fmean(cosines.values()) / usual / spread
        by_meaning = {name: likeness[name] - share * (overlaps[name] - usual) for name in ids}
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


def with_occasions(found: Sequence[Match], observed: Mapping[str, float | None]) -> list[Match]:
    """Raise each memory by the best one that was observed at the same moment. `found` is best first."""
    occasions = [observed.get(match.passage.memory_id) or match.passage.memory_id for match in found]
    best: dict[float | str, float] = {}
    for match, occasion in zip(found, occasions, strict=True):
        best.setdefault(occasion, match.score)
    return _best_first(
        [
            Match(passage, score + _OCCASION_WEIGHT * best[occasion], likeness)
            for (passage, score, likeness), occasion in zip(found, occasions, strict=True)
        ]
    )


def _best_first(found: Sequence[Match]) -> list[Match]:
    return sorted(found, key=attrgetter("score"), reverse=True)
