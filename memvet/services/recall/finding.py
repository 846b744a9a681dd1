"""The memories that match a query, from the index. What a reader may see is checked again in `search.py`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from memvet.classifiers.chunking import passages_of
from memvet.classifiers.relatedness import asks_for_everything, is_related
from memvet.classifiers.words import query_vector, searchable_text
from memvet.ledger.transaction import Transaction
from memvet.schemas.audience import Audience
from memvet.schemas.listing import batches
from memvet.schemas.recall import RecallRequest
from memvet.services.recall import ranking
from memvet.services.recall.ranking import Match
from memvet.services.recall.reader import Reading
from memvet.sinks.index import Index, PassageId

if TYPE_CHECKING:
    from memvet.classifiers.embedding import Embedder

V = TypeVar("V")

_IDS_A_SEARCH = 50_000  # Far below a Qdrant server's limit on a request.
_JUDGED = 5
# Ordered by date, a weak match would come before the answer.
_SHARE_OF_THE_BEST = 0.6


class Finder:
    """One query on one index. The query is embedded at once, so make it outside a transaction."""

    def __init__(self, index: Index, embedder: "Embedder", request: RecallRequest, query: str) -> None:
        self._index, self._request, self._text = index, request, query
        self._query = ranking.Query(embedder.embed_query(query), embedder.baseline, embedder.fluency(query))

    def find(self, tx: Transaction, reading: Reading, among: Sequence[str] | None) -> list[Match]:
        """Give the best passage of each of the best memories, or none if the query has nothing to do with them."""
        audience, request = reading.audience, self._request
        audiences = (
            [audience]
            if among is None
            else [replace(audience, among=ids) for ids in batches(among, _IDS_A_SEARCH)]
        )
        pool, meaning = max(ranking.POOL, 2 * request.limit), self._query.meaning.tolist()
        vectors = _pooled(
            lambda within: dict(self._index.nearest(meaning, within, pool)), audiences, pool, request.limit
        )
        words = query_vector(self._text, reading.word_keys()) if vectors else {}
        word_scores = (
            _pooled(lambda within: self._index.matching(words, within, pool), audiences, pool, request.limit)
            if words
            else {}
        )
        found = ranking.matches(self._query, vectors, word_scores, all_words=len(word_scores) < pool)
        if request.include_unrelated or asks_for_everything(self._text):
            return found
        if request.newest:
            close = [
                match
                for match in found
                if match.score >= min(found[0].score * _SHARE_OF_THE_BEST, found[0].score)
            ]
            return self._related(tx, reading, close, len(vectors))
        return found if self._related(tx, reading, found[:_JUDGED], len(vectors)) else []

    def _related(self, tx: Transaction, reading: Reading, found: Sequence[Match], rivals: int) -> list[Match]:
        texts = passage_texts(tx, reading, found)
        return [
            match
            for match in found
            if match.passage in texts
            and is_related(self._text, texts[match.passage], match.likeness, rivals, self._query.fluency)
        ]


def passage_texts(tx: Transaction, reading: Reading, found: Sequence[Match]) -> dict[PassageId, str]:
    """The passages that are open to the reader, each after its memory's key."""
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


def _pooled(
    search: Callable[[Audience], Mapping[PassageId, V]],
    audiences: Iterable[Audience],
    pool: int,
    memories: int,
) -> dict[PassageId, V]:
    """Search again without the memories found so far, while the passages of a few long ones fill the pool."""
    pooled: dict[PassageId, V] = {}
    for audience in audiences:
        seen: set[str] = set()
        while True:
            hits = search(replace(audience, besides=list(seen)))
            pooled.update(hits)
            seen.update(hit.memory_id for hit in hits)
            if len(hits) < pool or len(seen) >= memories:
                break
    return pooled
