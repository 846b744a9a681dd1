"""Governed recall: filter in the index, rank, check again in the ledger, and leave a receipt."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial

from memvet.classifiers.relatedness import asks_for_everything
from memvet.classifiers.words import searchable_text
from memvet.gate.authority import why_no_authority
from memvet.gate.repeats import says_the_same
from memvet.gate.trust import outranks
from memvet.ledger.queries.recall import filtered_ids
from memvet.ledger.queries.records import pinned_ids_of
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord
from memvet.schemas.memory import Memory
from memvet.schemas.recall import Authority, AuthorityRequest, Recall, RecallRequest
from memvet.schemas.vocabulary import moment
from memvet.services.recall import ranking
from memvet.services.recall.finding import Finder, IndexAhead, numbered_passage, passage_texts
from memvet.services.recall.lookup import Query, searching
from memvet.services.recall.ranking import Match
from memvet.services.recall.reader import Reading, read_governed
from memvet.services.runtime import metrics
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal
from memvet.sinks.index import PassageId

_LARGEST_GROUP = 8


def recall(
    deployment: Deployment, principal: Principal, request: RecallRequest, *, wait: float = 0
) -> Recall:
    """Recall what this reader may see, and leave a receipt in the principal's name."""
    request = principal.require_reader(request)

    def search(embedded: Query, query: str) -> Recall:
        finder = Finder(embedded, request, query)
        logits: dict[PassageId, float] | None = None

        def find(tx: Transaction, reading: Reading, among: list[str] | None) -> list[Match]:
            found = finder.find(tx, reading, among)
            return finder.with_occasions(ranking.reranked(found, logits) if logits else found)

        def shortlist(tx: Transaction, reading: Reading) -> dict[PassageId, str]:
            found = find(tx, reading, _filtered(tx, reading, request))
            return passage_texts(tx, reading, found[: ranking.RERANKED])

        while True:
            with suppress(IndexAhead):
                if request.rerank and logits is None:
                    texts = read_governed(deployment, principal, request, shortlist)
                    # Between the transactions, so that no erasure's scrub waits for the model.
                    scores = deployment.reranker().scores(query, list(texts.values())) if texts else []
                    logits = dict(zip(texts, scores, strict=True))
                return answer(find)

    def answer(find: Callable[[Transaction, Reading, list[str] | None], list[Match]] | None) -> Recall:
        def read(tx: Transaction, reading: Reading) -> Recall:
            among = _filtered(tx, reading, request)
            found = find(tx, reading, among) if find else []
            matches = {match.passage.memory_id: match for match in found}
            ranked = list(matches) if find else list(among or [])
            if find and request.newest:
                ranked = [record.id for record in _newest_first(reading.visible(ranked))]
            chosen = _chosen(tx, reading, ranked, request.limit, None if among is None else set(among))
            views = reading.views(chosen, {name: round(match.score, 4) for name, match in matches.items()})
            memories = [_with_passage(view, matches.get(view.memory_id)) for view in views]
            return Recall(receipt_id=reading.leave_receipt(memories, "recalled"), memories=memories)

        return read_governed(deployment, principal, request, read)

    with metrics.timed("recall"):
        if (query := _topic(request)) is None:
            return answer(None)
        return searching(deployment, query, partial(search, query=query), wait=wait)


def may_authorize(deployment: Deployment, principal: Principal, request: AuthorityRequest) -> Authority:
    """Say whether a memory may authorise an action, by the ledger as it is now, and leave a receipt."""
    request = principal.require_reader(request)

    def read(tx: Transaction, reading: Reading) -> Authority:
        memories = reading.views(reading.visible([request.memory_id]), {})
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

    return read_governed(deployment, principal, request, read)


def _topic(request: RecallRequest) -> str | None:
    """What to search for. None asks for a list, which the ledger gives without the model."""
    return None if request.newest and asks_for_everything(request.query or "") else request.query


def _filtered(tx: Transaction, reading: Reading, request: RecallRequest) -> list[str] | None:
    """The memories to choose from, the newest first. None where the index alone can say."""
    if _topic(request) and not request.has_filters:
        return None
    return filtered_ids(tx, reading.audience.any_of["owner"], request)


def _with_passage(memory: Memory, match: Match | None) -> Memory:
    passage = match and numbered_passage(searchable_text(memory.text, memory.value), match.passage.number)
    return memory.model_copy(update={"passage": passage}) if passage else memory


def _newest_first(records: Iterable[MemoryRecord]) -> list[MemoryRecord]:
    return sorted(records, key=lambda record: (record.observed_at, record.created_at), reverse=True)


def _chosen(
    tx: Transaction, reading: Reading, ranked: list[str], limit: int, among: set[str] | None
) -> list[MemoryRecord]:
    """The pinned, then the best. Memories in conflict come together, the newest first."""

    def visible(ids: Sequence[str]) -> list[MemoryRecord]:
        return reading.visible([name for name in ids if among is None or name in among])

    pinned_ids = pinned_ids_of(tx, reading.audience.any_of["owner"])
    pinned = visible(pinned_ids)
    best: list[MemoryRecord] = []
    remaining = [memory_id for memory_id in ranked if memory_id not in pinned_ids]
    while remaining and len(best) < limit:
        wanted = limit - len(best)
        for record in visible(remaining[:wanted]):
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
            rivals = visible(member.conflicts[-_LARGEST_GROUP:][::-1]) if member.conflicts else []
            group += [rival for rival in rivals if rival not in group][: _LARGEST_GROUP - len(group)]
        chosen.update(dict.fromkeys(_newest_first(group)))
    return list(chosen)
