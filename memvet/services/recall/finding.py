"""The memories that match a query, from the index. What a reader may see is checked again in `search.py`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from memvet.classifiers.chunking import passages_of
from memvet.classifiers.relatedness import asks_for_everything, is_related, sets_a_task
from memvet.classifiers.words import query_vector, searchable_text
from memvet.ledger.queries.records import observation_times
from memvet.ledger.transaction import Transaction
from memvet.schemas.audience import Audience
from memvet.schemas.listing import batches
from memvet.schemas.recall import RecallRequest
from memvet.schemas.settings import DEFAULT_MODEL
from memvet.services.recall import ranking
from memvet.services.recall.lookup import Lookup, Query
from memvet.services.recall.ranking import Match
from memvet.services.recall.reader import Reading
from memvet.sinks.index import PassageId

_IDS_A_SEARCH = 50_000  # Far below a Qdrant server's limit on a request.
_JUDGED = 5
# Ordered by date, a weak match would come before the answer.
_BELOW_THE_BEST = 0.4
_FRESH_STARTS = 2


class IndexAhead(Exception):
    """The index has a memory that is newer than the snapshot, so it may have dropped one which that replaced."""


class Finder:
    """One query on one index."""

    def __init__(self, embedded: Query, request: RecallRequest, query: str) -> None:
        self._embedded, self._request, self._text, embedder = embedded, request, query, embedded.embedder
        self._fresh_starts = _FRESH_STARTS
        self._observed: dict[str, float | None] = {}
        self._pool = max(ranking.POOL, 2 * request.limit)
        self._query = ranking.Query(embedder.baseline, embedder.fluency(query))
        # What counts as unrelated was set for one model. Another's scores would hide its answers.
        self._may_cut = embedder.name.partition("@")[0] == DEFAULT_MODEL and not sets_a_task(query)

    def find(self, tx: Transaction, reading: Reading, among: Sequence[str] | None) -> list[Match]:
        """Give the best passage of each of the best memories, or none if the query has nothing to do with them.

        After `IndexAhead`, call it again on a new snapshot.
        """
        audiences = [reading.audience]
        if among is not None:
            audiences = [replace(reading.audience, among=ids) for ids in batches(among, _IDS_A_SEARCH)]
        lookup = Lookup(tx, reading, self._embedded)
        cosines = self._pooled(lookup.nearest, audiences)
        words = query_vector(self._text, reading.word_keys())
        word_scores = self._pooled(partial(lookup.matching, words), audiences) if words and cosines else {}
        all_words = len(word_scores) < self._pool
        found = ranking.matches(self._query, cosines, word_scores, lookup.overlaps, all_words=all_words)
        self._observed = observation_times(tx, [match.passage.memory_id for match in found])
        if len(self._observed) < len(found) and self._fresh_starts:
            self._fresh_starts -= 1
            raise IndexAhead
        if not found or self._request.include_unrelated or asks_for_everything(self._text):
            return found
        if self._request.newest:
            least = found[0].score - _BELOW_THE_BEST * abs(found[0].score)
            close = [match for match in found if match.score >= least]
            return list(self._related(close, passage_texts(tx, reading, close), len(cosines)))
        for best in batches(found, _JUDGED):
            if texts := passage_texts(tx, reading, best):  # Otherwise the index is behind the ledger.
                return found if any(self._related(best, texts, len(cosines))) else []
        return []

    def with_occasions(self, found: Sequence[Match]) -> list[Match]:
        """Order what the last `find` gave, now also by when each was observed."""
        return ranking.with_occasions(found, self._observed)

    def _pooled(
        self, search: Callable[[Audience, int], Mapping[PassageId, float]], audiences: Iterable[Audience]
    ) -> dict[PassageId, float]:
        """Search again without the memories found so far, while the passages of a few long ones fill the pool."""
        pooled: dict[PassageId, float] = {}
        for audience in audiences:
            seen: set[str] = set()
            while True:
                hits = search(replace(audience, besides=list(seen)) if seen else audience, self._pool)
                pooled.update(hits)
                seen.update(hit.memory_id for hit in hits)
                if len(hits) < self._pool or len(seen) >= self._request.limit:
                    break
        return pooled

    def _related(
        self, found: Sequence[Match], texts: Mapping[PassageId, str], rivals: int
    ) -> Iterator[Match]:
        return (
            match
            for match in found
            if match.passage in texts
            and (
                not self._may_cut
                or is_related(self._text, texts[match.passage], match.likeness, rivals, self._query.fluency)
            )
        )


def passage_texts(tx: Transaction, reading: Reading, found: Sequence[Match]) -> dict[PassageId, str]:
    """Give the passages that are open to the reader, each after its memory's key."""
    records = {record.id: record for record in reading.visible([match.passage.memory_id for match in found])}
    tx.vault.expect_sealed(record.content for record in records.values())
    texts = {}
    for match in found:
        if (record := records.get(match.passage.memory_id)) and (content := tx.vault.unseal(record.content)):
            whole = searchable_text(content["text"], content["value"])
            passage = numbered_passage(whole, match.passage.number) or whole
            texts[match.passage] = f"{content['key']}: {passage}" if content["key"] else passage
    return texts


def numbered_passage(text: str, number: int) -> str | None:
    """None for a text that is not cut, or that has changed since the index saw it."""
    passages = passages_of(text)
    return passages[number] if len(passages) > max(1, number) else None
