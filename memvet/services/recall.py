"""Governed recall: filter in the index, rank, check again in the ledger, and leave a receipt."""

import uuid
from collections.abc import Sequence
from typing import TYPE_CHECKING

from memvet.classifiers.sensitive import is_plain_label
from memvet.classifiers.words import query_vector
from memvet.errors import InvalidInput, Refused, Unavailable
from memvet.gate import visibility
from memvet.gate.conflicts import says_the_same
from memvet.gate.trust import outranks
from memvet.ledger import queries
from memvet.ledger.transaction import Transaction
from memvet.schemas.audience import Audience
from memvet.schemas.memory import Memory
from memvet.schemas.policy import Policy
from memvet.schemas.recall import Authority, AuthorityRequest, Reader, Recall, RecallRequest
from memvet.schemas.records import MemoryRecord, ReceiptRecord
from memvet.schemas.vocabulary import ANY, moment
from memvet.schemas.writer import OPERATOR
from memvet.services import metrics, ranking
from memvet.services.budget import payer_of, spend
from memvet.services.core import Core
from memvet.services.projection import drain_index
from memvet.services.views import memory_views
from memvet.sinks.index import Index

if TYPE_CHECKING:
    from memvet.classifiers.embedding import Embedder

_LARGEST_GROUP = 8
_KEPT_OF_A_REQUEST = set(Reader.model_fields)
_SCREENED = [name for name in Reader.model_fields if name not in ("subject_id", "min_tier")]
# Another tenant may read a global memory, but not who wrote it there.
_FOREIGN = {"tenant_id": ANY, "writer": ANY, "derived_from": []} | dict.fromkeys(
    ["agent_id", "run_id", "session_id"]
)


def recall(core: Core, request: RecallRequest, caller: str = OPERATOR.name, *, wait: float = 0) -> Recall:
    """`caller` is the authenticated name that the receipt records."""

    def search(index: Index, embedder: "Embedder") -> Recall:
        if not core.index_handle.is_shared:  # Nobody else can bring an embedded index up to date.
            drain_index(core)
        (meaning,) = embedder.embed([request.query])
        with core.write() as tx:
            visit = Visit(core, tx, request, caller)
            pool = max(ranking.POOL, 2 * request.limit)
            neighbours = index.nearest(meaning.tolist(), visit.audience, pool)
            words = query_vector(request.query, visit.word_keys())
            word_scores = index.matching(words, visit.audience, pool) if words and neighbours else {}
            occasions = queries.occasions(tx, [*(one.id for one in neighbours), *word_scores])
            scores = ranking.scores(
                meaning, embedder.fluency(request.query), neighbours, word_scores, occasions
            )
            memories = visit.views(_chosen(tx, visit.audience, list(scores), request.limit), scores)
            return Recall(receipt_id=visit.leave_receipt(memories, "recalled"), memories=memories)

    with metrics.timed("recall"):
        return core.index_handle.search(search, wait=wait)


def may_authorize(core: Core, request: AuthorityRequest, caller: str = OPERATOR.name) -> Authority:
    """Whether a memory may authorise an action, by the ledger as it is now. It leaves a receipt too."""
    with core.write() as tx:
        visit = Visit(core, tx, request, caller)
        memories = visit.views(_visible(tx, visit.audience, [request.memory_id]), {})
        memory = memories[0] if memories else None
        if memory is None:
            why = "No active memory of this id is open to this reader and purpose."
        elif memory.tier != "verified":
            why = f"Its tier is {memory.tier}. Only a verified memory may authorise an action."
        elif not memory.can_authorize:
            why = "It has no typed value, and prose never authorises an action."
        elif any(rival.tier == "verified" for rival in tx.load(MemoryRecord, memory.conflicts_with).values()):
            why = "Another verified memory seems to contradict it. A person must settle that first."
        else:
            why = ""
        return Authority(
            allowed=not why,
            why=why or "It is verified and current. Act on its value only.",
            memory=memory,
            receipt_id=visit.leave_receipt(memories, "authority_checked", allowed=not why),
            checked_at=moment(tx.now),
        )


def _screen_reader(core: Core, policy: Policy, reader: Reader) -> None:
    """A reader's labels go into the receipt and the audit log. Plain ones load no detector."""
    has_own_rules = policy.detection.terms or policy.detection.patterns
    for name in _SCREENED:
        if (label := getattr(reader, name)) and (has_own_rules or not is_plain_label(label)):
            findings = core.detectors(policy).scan_label(label)
            if findings is None:
                raise Unavailable("A detector failed. Try again.")
            if findings:
                raise InvalidInput(f"{name} holds a credential, or an identity or payment number. Remove it.")


class Visit:
    """One reader's look at the memories."""

    def __init__(self, core: Core, tx: Transaction, reader: Reader, caller: str) -> None:
        _screen_reader(core, tx.policy, reader)
        self._tx, self._reader, self._caller = tx, reader, caller
        tenant, marks = reader.tenant_id, tx.marks
        self._rules = tx.policy.rules(tenant)
        if not visibility.may_use_purpose(reader, self._rules):
            raise Refused("The policy does not list this purpose, or not for this role.")
        subject = self._subject = marks.subject(tenant, reader.subject_id) if reader.subject_id else None
        self._run = marks.run(tenant, reader.run_id) if reader.run_id else None
        payer = payer_of(marks, tenant, caller, self._run, tx.now)
        self._accounts = [payer.run_account] if payer and payer.run_account else []
        # Wait for a removal under way, so that it either hides these memories or finds this receipt.
        tx.lock([(tenant, subject)], self._accounts, reading=True)
        owners = [marks.owner(scope, tenant, None, None, None) for scope in ("tenant", "global")]
        if subject:
            owners.append(marks.owner("user", tenant, subject, None, None))
        if reader.agent_id:
            owners.append(marks.owner("agent", tenant, None, reader.agent_id, None))
        if reader.run_id:
            owners += [marks.owner("run", tenant, whose, None, reader.run_id) for whose in {None, subject}]
        self.audience = visibility.audience_of(reader, owners, self._rules, tx.now)

    def word_keys(self) -> list[bytes]:
        vault = self._tx.vault
        keys = [vault.word_key(partition, None) for partition in self.audience.any_of["tenant"]]
        return [key for key in (*keys, self._subject and vault.word_key("", self._subject)) if key]

    def views(self, records: Sequence[MemoryRecord], scores: dict[str, float]) -> list[Memory]:
        return [
            memory if memory.tenant_id == self._reader.tenant_id else memory.model_copy(update=_FOREIGN)
            for memory in memory_views(self._tx, records, scores)
        ]

    def leave_receipt(self, memories: Sequence[Memory], event: str, **details: object) -> str:
        tx, reader = self._tx, self._reader
        tenant = reader.tenant_id
        request = reader.model_dump(exclude_defaults=True, include=_KEPT_OF_A_REQUEST)
        subject = self._subject
        # Looking for an erased person must leave no trace of them. Anyone else's goes when they are erased.
        is_erased = subject and tx.is_erased(subject)
        receipt = ReceiptRecord(
            id=str(uuid.uuid4()),
            tenant=tenant,
            subject=None if is_erased else subject,
            run=self._run,
            at=tx.now,
            reader=self._caller,
            purpose=reader.purpose,
            policy_version=tx.policy.version,
            request=None if is_erased else tx.vault.seal(tenant, subject, request),
            memories=[{"memory_id": memory.memory_id, "tier": memory.tier} for memory in memories],
        )
        tx.add(receipt)
        spend(tx, self._accounts, self._rules.budgets.costs.read)
        tx.audit(
            tenant,
            event,
            self._caller,
            note=None,
            receipt_id=receipt.id,
            purpose=reader.purpose,
            memory_ids=[memory.memory_id for memory in memories],
            policy_version=receipt.policy_version,
            **details,
        )
        return receipt.id


def _visible(tx: Transaction, audience: Audience, ids: Sequence[str]) -> list[MemoryRecord]:
    return [
        record for record in tx.load(MemoryRecord, ids).values() if visibility.is_visible(record, audience)
    ]


def _chosen(tx: Transaction, audience: Audience, ranked: list[str], limit: int) -> list[MemoryRecord]:
    """The pinned, then the best. Memories in conflict come together, the newest first."""
    pinned_ids = queries.pinned_ids(tx, audience.any_of["owner"])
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
