"""All that the ledger knows around one memory."""

from collections.abc import Iterable
from typing import Any, TypeVar

from memvet.errors import InvalidInput
from memvet.ledger.queries import listings
from memvet.ledger.queries.records import children_of, linked_rows, past_states
from memvet.ledger.queries.trace import actions_on, newest, recalls_of, writes_affecting
from memvet.ledger.transaction import Transaction
from memvet.records import ActionRecord, MemoryRecord, ReceiptRecord, Submission
from memvet.schemas.token import AUDITORS
from memvet.schemas.trace import Derivation, Replacement, State, Trace
from memvet.services.lifecycle.lookup import owned
from memvet.services.lifecycle.versions import versions_of
from memvet.services.lifecycle.views import action_view, case_view, memory_views, receipt_views
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

T = TypeVar("T")

PAGE = 100
_LAST_PAGE = 10**9


def trace(
    deployment: Deployment,
    principal: Principal,
    tenant: str,
    memory_id: str,
    page: int = 1,
    *,
    whole_lineage: bool = False,
) -> Trace:
    """Show a page of a memory's writes, versions, lineage and influence, within the principal's purposes.

    `whole_lineage` keeps the edges from hidden parents, whose ids their children give anyway, for a picture.
    """
    principal.require(AUDITORS, tenant)
    if not 1 <= page <= _LAST_PAGE:
        raise InvalidInput("The page is not one that a trace returned.", code="cursor")
    skipped = (page - 1) * PAGE

    def latest(rows: list[T]) -> list[T]:
        return rows[::-1][skipped : skipped + PAGE][::-1]

    with deployment.read() as tx:
        memory = owned(tx, MemoryRecord, tenant, memory_id)
        principal.require_purposes(memory.purposes)
        every_write = sorted(tx.find(Submission, memory_id=memory.id), key=_by_receipt)
        writes = [row for row in every_write if row.provenance and principal.reaches(row.purposes)]
        states = [*past_states(tx, [memory.id])[memory.id], _present_state(memory)]
        versions = [row for row in versions_of(tx, memory) if principal.reaches(row.purposes)]
        replacements = _replacements(tx, principal, memory, every_write)
        edges = _lineage(tx, memory)
        family = _reachable(tx, principal, {end for edge in edges for end in edge})
        edges = [edge for edge in edges if edge[1] in family and (whole_lineage or edge[0] in family)]
        lineage = edges[skipped : skipped + PAGE]
        ends = dict.fromkeys(end for edge in lineage for end in edge if end in family and end != memory.id)
        recalls, actions = (query(memory, principal.purpose_limit) for query in (recalls_of, actions_on))
        totals = {
            "writes": len(writes),
            "states": len(states),
            "versions": len(versions),
            "replacements": len(replacements),
            "lineage": len(edges),
            "recalls": listings.count(tx, recalls),
            "actions": listings.count(tx, actions),
        }
        traced = Trace(
            memory=memory_views(tx, [memory])[0],
            writes=[case_view(tx, write) for write in latest(writes)],
            states=[State(**{name: state[name] for name in State.model_fields}) for state in latest(states)],
            versions=memory_views(tx, latest(versions)),
            replacements=latest(replacements),
            relatives=memory_views(tx, [family[end] for end in ends]),
            lineage=[Derivation(parent=parent, child=child) for parent, child in lineage],
            recalls=receipt_views(tx, newest(tx, ReceiptRecord, recalls, skipped, PAGE)),
            actions=[action_view(tx, row) for row in newest(tx, ActionRecord, actions, skipped, PAGE)],
            totals=totals,
            next_page=page + 1 if max(totals.values()) > skipped + PAGE else None,
        )
    principal.log_viewing(deployment, tenant, "memories", _record_ids(traced))
    return traced


def _record_ids(traced: Trace) -> list[str]:
    sides = [side for pair in traced.replacements for side in (pair.earlier, pair.later)]
    return [
        *(memory.memory_id for memory in (traced.memory, *traced.versions, *traced.relatives, *sides)),
        *(write.decision.decision_id for write in traced.writes),
        *(receipt.receipt_id for receipt in traced.recalls),
        *(action.receipt_id for action in traced.actions),
    ]


def _by_receipt(write: Submission) -> tuple[float, str]:
    return write.received_at, write.id


def _present_state(memory: MemoryRecord) -> dict[str, Any]:
    return {name: getattr(memory, name) for name in State.model_fields}


def _reachable(tx: Transaction, principal: Principal, ids: Iterable[str]) -> dict[str, MemoryRecord]:
    return {row.id: row for row in tx.load(MemoryRecord, ids).values() if principal.reaches(row.purposes)}


def _replacements(
    tx: Transaction, principal: Principal, memory: MemoryRecord, writes: list[Submission]
) -> list[Replacement]:
    """Find the corrections, of it or by it, that no `successor` records, since the earlier memory stayed."""
    was_narrowed = any(set(write.purposes) - set(memory.purposes) for write in writes)
    corrections = sorted(writes_affecting(tx, memory), key=_by_receipt) if was_narrowed else []
    taken = {
        (effect["memory_id"], write.memory_id): effect["purposes"]
        for write in (*writes, *corrections)
        for effect in write.effects
        if effect["did"] == "supersede" and write.memory_id
        if memory.id in (effect["memory_id"], write.memory_id) and principal.reaches(effect["purposes"])
    }
    rows = _reachable(tx, principal, {side for pair in taken for side in pair}).values()
    views = {
        view.memory_id: view for view in memory_views(tx, [row for row in rows if row.status != "erased"])
    }
    return [
        Replacement(earlier=views[earlier], later=views[later], purposes=purposes)
        for (earlier, later), purposes in taken.items()
        if earlier in views and later in views and views[earlier].superseded_by != later
    ]


def _lineage(tx: Transaction, memory: MemoryRecord) -> list[tuple[str, str]]:
    """Find all pairs of parent and child above and below the memory, the nearest first."""
    edges: dict[tuple[str, str], None] = {}
    upper, lower = {memory.id}, {memory.id}
    while upper or lower:
        above = _pairs(linked_rows(tx, Submission, "memory_id", upper))
        below = [pair for pair in _pairs(children_of(tx, lower)) if pair[0] in lower]
        upper = {pair[0] for pair in above if pair not in edges}
        lower = {pair[1] for pair in below if pair not in edges}
        edges.update(dict.fromkeys([*above, *below]))
    return list(edges)


def _pairs(writes: list[Submission]) -> list[tuple[str, str]]:
    return [
        (parent, write.memory_id)
        for write in sorted(writes, key=_by_receipt)
        if write.memory_id and write.provenance and (write.supports or write.id == write.memory_id)
        for parent in write.parents
    ]
