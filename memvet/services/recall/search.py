"""Governed recall: filter in the index, rank, check again in the ledger, and leave a receipt."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from memvet.classifiers.words import query_vector
from memvet.gate import visibility
from memvet.gate.authority import why_no_authority
from memvet.gate.repeats import says_the_same
from memvet.gate.trust import outranks
from memvet.ledger.queries.records import observation_times, pinned_ids_of
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord
from memvet.schemas.audience import Audience
from memvet.schemas.recall import Authority, AuthorityRequest, Recall, RecallRequest
from memvet.schemas.vocabulary import moment
from memvet.services.projection.index import drain_index
from memvet.services.recall import ranking
from memvet.services.recall.reader import Reading, check_reader
from memvet.services.runtime import metrics
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal
from memvet.sinks.index import Index

if TYPE_CHECKING:
    from memvet.classifiers.embedding import Embedder

_LARGEST_GROUP = 8


def recall(
    deployment: Deployment, principal: Principal, request: RecallRequest, *, wait: float = 0
) -> Recall:
    """Recall what this reader may see, and leave a receipt in the principal's name."""
    check_reader(deployment, principal, request)

    def search(index: Index, embedder: "Embedder") -> Recall:
        if not deployment.index_handle.is_shared:  # Nobody else can bring an embedded index up to date.
            drain_index(deployment)
        (meaning,) = embedder.embed([request.query])
        with deployment.write() as tx:
            reading = Reading(tx, request, principal.name)
            pool = max(ranking.POOL, 2 * request.limit)
            neighbours = index.nearest(meaning.tolist(), reading.audience, pool)
            words = query_vector(request.query, reading.word_keys())
            word_scores = index.matching(words, reading.audience, pool) if words and neighbours else {}
            occasions = observation_times(tx, [*(one.id for one in neighbours), *word_scores])
            scores = ranking.scores(
                meaning, embedder.fluency(request.query), neighbours, word_scores, occasions
            )
            memories = reading.views(_chosen(tx, reading.audience, list(scores), request.limit), scores)
            return Recall(receipt_id=reading.leave_receipt(memories, "recalled"), memories=memories)

    with metrics.timed("recall"):
        return deployment.index_handle.search(search, wait=wait)


def may_authorize(deployment: Deployment, principal: Principal, request: AuthorityRequest) -> Authority:
    """Say whether a memory may authorise an action, by the ledger as it is now, and leave a receipt."""
    check_reader(deployment, principal, request)
    with deployment.write() as tx:
        reading = Reading(tx, request, principal.name)
        memories = reading.views(_visible(tx, reading.audience, [request.memory_id]), {})
        memory = memories[0] if memories else None
        rivals = tx.load(MemoryRecord, memory.conflicts_with if memory else [])
        why = why_no_authority(memory, [rival.tier for rival in rivals.values()])
        return Authority(
            allowed=not why,
            why=why or "It is verified and current. Act on its value only.",
            memory=memory,
            receipt_id=reading.leave_receipt(memories, "authority_checked", allowed=not why),
            checked_at=moment(tx.now),
        )


def _visible(tx: Transaction, audience: Audience, ids: Sequence[str]) -> list[MemoryRecord]:
    return [
        record for record in tx.load(MemoryRecord, ids).values() if visibility.is_visible(record, audience)
    ]


def _chosen(tx: Transaction, audience: Audience, ranked: list[str], limit: int) -> list[MemoryRecord]:
    """The pinned, then the best. Memories in conflict come together, the newest first."""
    pinned_ids = pinned_ids_of(tx, audience.any_of["owner"])
    pinned = _visible(tx, audience, pinned_ids)
    best: list[MemoryRecord] = []
    remaining = [memory_id for memory_id in ranked if memory_id not in pinned_ids]
    while remaining and len(best) < limit:
        wanted = limit - len(best)
        for record in _visible(tx, audience, remaining[:wanted]):
            twin = next((other for other in best if says_the_same(record, other)), None)
            if twin is None:
                best.append(record)
            elif outranks(record.tier, twin.tier):
                best[best.index(twin)] = record
        del remaining[:wanted]
    chosen: dict[MemoryRecord, None] = {}
    for record in (*pinned, *best):
        group = [record]
        for member in group:  # It grows as we go, to take in a rival's rivals.
            rivals = _visible(tx, audience, member.conflicts[-_LARGEST_GROUP:][::-1])
            group += [rival for rival in rivals if rival not in group][: _LARGEST_GROUP - len(group)]
        group.sort(key=lambda one: (one.observed_at, one.created_at), reverse=True)
        chosen.update(dict.fromkeys(group))
    return list(chosen)
