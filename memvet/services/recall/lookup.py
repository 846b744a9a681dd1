"""The index as one reader sees it: through their owners' rotations, and with the changes that it still lacks."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from struct import Struct
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from memvet.errors import Unavailable
from memvet.gate.visibility import is_visible
from memvet.ledger import index_state, outbox
from memvet.ledger.queries.records import owners_in_use
from memvet.ledger.transaction import Transaction
from memvet.schemas.audience import Audience
from memvet.services.projection.index import IndexBehind, catching_up
from memvet.services.projection.points import Indexable, embed_lacking, read_indexables, rotation_of
from memvet.services.recall.reader import Reading
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.index_handle import Opened
from memvet.sinks.index import Hit, PassageId, PointsRefused

if TYPE_CHECKING:
    from memvet.classifiers.embedding import Embedder, Vectors

R = TypeVar("R")
V = TypeVar("V")

# A recall scores so many waiting changes itself. Beyond that, it is quicker to put them in the index.
_MOST_WAITING, _MOST_TO_EMBED = 1024, 64
# Reading vectors from the index costs more than the search, and a conversation asks for the same ones.
_MOST_RECENT = 10_000
_SAME_SCORE = 1e-5


class Query(NamedTuple):
    """A query's vector, and the index that it is for."""

    opened: Opened
    embedder: "Embedder"
    meaning: "Vectors"
    recent: dict[PassageId, "Vectors"]


def searching(deployment: Deployment, text: str, read: Callable[[Query], R], *, wait: float = 0) -> R:
    """Embed a query and call `read`. Again, if the index was switched, lost, or far behind for this reader."""

    def attempt(opened: Opened, embedder: "Embedder") -> R:
        query = Query(opened, embedder, embedder.embed_query(text), deployment.index_handle.recent_vectors)
        return catching_up(deployment, lambda: read(query))

    return deployment.index_handle.search(attempt, wait=wait)


class Lookup:
    """Lives for one transaction, as the keys of its rotations do."""

    def __init__(self, tx: Transaction, reading: Reading, query: Query) -> None:
        self._index, state = query.opened.index, query.opened.state
        self._meaning, self._recent = query.meaning, query.recent
        if not state.is_like(index_state.from_meta(tx.meta)):
            raise Unavailable("The index has been replaced. Try again.")
        owners = owners_in_use(tx, reading.audience.any_of["owner"])
        self._rotations = {
            owner: rotation_of(state, key, owner, len(self._meaning))
            for owner in owners
            if (key := reading.owner_key(owner))
        }
        self._meanings = {
            owner: rotation.apply(self._meaning).tolist() for owner, rotation in self._rotations.items()
        }
        self._hits: dict[PassageId, Hit] = {}
        # Before any search: a change leaves the outbox only once the index has it.
        self._changed, waiting = _waiting(tx, owners, reading.audience, state.digest)
        _each(waiting, lambda some: embed_lacking(some, lambda: query.embedder))
        self._waiting = {
            PassageId(item.memory.id, number): passage
            for item in waiting
            if item.vectors is not None
            for number, passage in enumerate(zip(item.vectors, item.words, strict=True))
        }

    def nearest(self, audience: Audience, limit: int) -> dict[PassageId, float]:
        """Give the cosines of the nearest passages, best first."""
        hits = self._index.nearest(self._meanings, self._settled(audience), limit) if self._meanings else []
        self._hits.update((hit.id, hit) for hit in hits)
        cosines = {name: float(self._waiting[name][0] @ self._meaning) for name in self._waiting_in(audience)}
        return _best({hit.id: hit.score for hit in hits} | cosines, limit)

    def matching(self, words: dict[int, float], audience: Audience, limit: int) -> dict[PassageId, float]:
        """Give BM25 scores. For a waiting passage, a word's rarity is estimated from the other waiting ones."""
        scores = self._index.matching(words, self._settled(audience).of_owners(*self._meanings), limit)
        holding = Counter(word for _, own in self._waiting.values() for word in words.keys() & own.keys())
        total = len(self._waiting) + len(self._hits)
        rarity = {word: math.log((total + 1) / (count + 0.5)) for word, count in holding.items()}
        for name in self._waiting_in(audience):
            own = self._waiting[name][1]
            if shared := rarity.keys() & own.keys():
                scores[name] = sum(words[word] * own[word] * rarity[word] for word in shared)
        return _best(scores, limit)

    def overlaps(self, passages: Sequence[PassageId]) -> dict[PassageId, float]:
        """Give each passage's dot product with their mean. They must have come from `nearest`."""
        waiting = {name: self._waiting[name][0] for name in passages if name in self._waiting}
        by_owner = defaultdict(list)
        for hit in filter(None, map(self._hits.get, passages)):
            by_owner[hit.owner].append(hit)
        rows = {owner: self._stored(hits, self._meanings[owner]) for owner, hits in by_owner.items()}
        if len(rows) == 1 and not waiting:  # One rotation leaves every product as it is.
            means = {owner: own.mean(axis=0) for owner, own in rows.items()}
            overlaps = {}
        else:
            sums = [self._rotations[owner].undo(own.sum(axis=0)) for owner, own in rows.items()]
            mean = np.sum([*sums, *waiting.values()], axis=0) / len(passages)
            means = {owner: self._rotations[owner].apply(mean) for owner in rows}
            overlaps = {name: float(vector @ mean) for name, vector in waiting.items()}
        for owner, hits in by_owner.items():
            overlaps.update(zip((hit.id for hit in hits), (rows[owner] @ means[owner]).tolist(), strict=True))
        return overlaps

    def cosines(self, owner: str, ids: Sequence[str]) -> dict[str, float]:
        """Give the cosine of each of these memories of one owner, by its best passage."""
        settled = [memory_id for memory_id in ids if memory_id not in self._changed]
        found = [
            (float(np.dot(self._meanings[owner], near.meaning)), near.id.memory_id)
            for near in self._index.meanings(settled)
        ]
        found += [
            (float(vector @ self._meaning), name.memory_id) for name, (vector, _) in self._waiting.items()
        ]
        return {memory_id: cosine for cosine, memory_id in sorted(found)}  # The best passage is last.

    def _settled(self, audience: Audience) -> Audience:
        return replace(audience, besides=[*audience.besides, *self._changed]) if self._changed else audience

    def _waiting_in(self, audience: Audience) -> list[PassageId]:
        if not self._waiting:
            return []
        wanted = set(self._changed if audience.among is None else audience.among) - set(audience.besides)
        return [name for name in self._waiting if name.memory_id in wanted]

    def _stored(self, hits: Sequence[Hit], meaning: list[float]) -> "Vectors":
        """Give one owner's stored vectors. One that has been deleted since the search is zero."""
        zero = np.zeros(len(meaning), np.float32)
        rows = np.array([self._recent.get(hit.id, zero) for hit in hits])
        errors = np.abs(rows @ np.array(meaning, np.float32) - [hit.score for hit in hits])
        if stale := np.flatnonzero((errors > _SAME_SCORE) | ~rows.any(axis=1)).tolist():
            if len(self._recent) > _MOST_RECENT:
                self._recent.clear()
            fetched = self._index.vectors([hits[row].id for row in stale])
            pack = Struct(f"{len(meaning)}f").pack  # Several times as fast as numpy at reading a list.
            for row in stale:
                vector = fetched.get(name := hits[row].id)
                rows[row] = self._recent[name] = np.frombuffer(pack(*vector), np.float32) if vector else zero
        return rows


def _waiting(
    tx: Transaction, owners: Sequence[str], audience: Audience, digest: str | None
) -> tuple[set[str], list[Indexable]]:
    """Give the ids of these owners' memories that the index may have wrong, and those that the reader may see."""
    items = outbox.unindexed(tx.connection, owners, _MOST_WAITING + 1)
    if not items:
        return set(), []
    if len(items) > _MOST_WAITING or any(item.event == outbox.REFILL for item in items):
        raise IndexBehind(owners)
    sealed = {item.record_id: item.vector for item in sorted(items)}
    visible = _each(
        list(sealed), lambda ids: read_indexables(tx, {name: sealed[name] for name in ids}, digest)
    )
    visible = [item for item in visible if is_visible(item.memory, audience)]
    due = {item.record_id for item in items if item.retry_at is None}  # No drain would take the others.
    lacking = [item for item in visible if item.vectors is None and item.memory.id in due]
    if sum(len(item.passages) for item in lacking) > _MOST_TO_EMBED:
        raise IndexBehind(owners)
    return set(sealed), visible


def _each(records: list[V], work: Callable[[list[V]], list[R]]) -> list[R]:
    """Work on all at once, or else on each: one that is damaged must not take the others with it."""
    try:
        return work(records)
    except PointsRefused:
        return [done for record in records for done in _each([record], work)] if len(records) > 1 else []


def _best(scores: Mapping[PassageId, float], limit: int) -> dict[PassageId, float]:
    return dict(sorted(scores.items(), key=itemgetter(1), reverse=True)[:limit])
