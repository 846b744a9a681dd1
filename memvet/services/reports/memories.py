"""What is, or was, believed."""

from dataclasses import replace
from datetime import datetime
from typing import Any, get_args

from memvet.ledger.queries import listings
from memvet.ledger.queries.records import children_of, past_states, receipts_of
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, Submission
from memvet.schemas.listing import Page, Selection
from memvet.schemas.memory import Memory
from memvet.schemas.trace import Derivation, State, Trace
from memvet.schemas.vocabulary import LIVING, Status, moment
from memvet.services.lifecycle.lookup import owned
from memvet.services.lifecycle.views import case_view, memory_views, receipt_views
from memvet.services.runtime.deployment import Deployment

_PAGE = 500
_MOST_TRACED = 100
_ON_RECORD: tuple[Status, ...] = tuple(status for status in get_args(Status) if status != "erased")
_NOT_TAKEN_BACK: tuple[Status, ...] = (*LIVING, "superseded", "deleted", "expired")


def list_memories(
    deployment: Deployment,
    selection: Selection,
    cursor: str | None = None,
    limit: int = _PAGE,
    *,
    as_of: datetime | None = None,
    everything: bool = False,
) -> Page[Memory]:
    """Oldest first: the active memories, or those that were active at `as_of`.

    With a source or a writer it gives their writes, also those since replaced. `everything` adds all
    that is still on record, revoked ones too. A page may be short, or empty, before the last.
    """
    with_ended = everything or bool(selection.source or selection.writer)
    statuses = _ON_RECORD if everything else _NOT_TAKEN_BACK if with_ended or as_of else ("active",)
    with deployment.read() as tx:
        rows = listings.memory_page(tx, selection, statuses, cursor, limit + 1)
        after = (
            listings.cursor_after(rows[limit - 1].created_at, rows[limit - 1].id)
            if len(rows) > limit
            else None
        )
        if as_of:
            return Page(items=_as_of(tx, rows[:limit], as_of.timestamp()), next_cursor=after)
        current = [row for row in rows[:limit] if with_ended or row.expires_at > tx.now]
        return Page(items=memory_views(tx, current), next_cursor=after)


def get_memory(deployment: Deployment, tenant: str, memory_id: str) -> Memory:
    with deployment.read() as tx:
        return memory_views(tx, [owned(tx, MemoryRecord, tenant, memory_id)])[0]


def trace(deployment: Deployment, tenant: str, memory_id: str) -> Trace:
    """A memory's provenance, versions, lineage and influence. Each list stops at its newest hundred."""
    with deployment.read() as tx:
        memory = owned(tx, MemoryRecord, tenant, memory_id)
        writes = sorted(tx.find(Submission, memory_id=memory.id), key=lambda one: one.received_at)
        states = [*past_states(tx, [memory.id])[memory.id], _present_state(memory)]
        edges = _lineage(tx, memory)
        family = tx.load(MemoryRecord, {one for edge in edges for one in edge} - {memory.id})
        receipts = [one for one in receipts_of(tx, [memory.id]) if one.tenant == tenant]
        return Trace(
            memory=memory_views(tx, [memory])[0],
            writes=[case_view(tx, one) for one in writes[-_MOST_TRACED:] if one.provenance],
            states=[
                State(**{name: state[name] for name in State.model_fields})
                for state in states[-_MOST_TRACED:]
            ],
            versions=memory_views(tx, _versions(tx, memory)),
            relatives=memory_views(tx, list(family.values())),
            lineage=[Derivation(parent=parent, child=child) for parent, child in edges],
            recalls=receipt_views(tx, receipts[-_MOST_TRACED:]),
        )


def _present_state(memory: MemoryRecord) -> dict[str, Any]:
    return {name: getattr(memory, name) for name in State.model_fields}


def _as_of(tx: Transaction, rows: list[MemoryRecord], then: float) -> list[Memory]:
    past = past_states(tx, [row.id for row in rows if row.since > then])
    believed = []
    for row in rows:
        state = next((one for one in past[row.id] if one["since"] <= then < one["until"]), None)
        if state:
            # It keeps today's status, which says whether its content is still kept.
            was = replace(
                row, **{name: state[name] for name in ("tier", "outsider", "purposes", "lead", "pinned")}
            )
            if state["status"] == "active" and state["expires_at"] > then:
                believed.append((was, state["confirmed_at"], state["expires_at"]))
        elif row.since <= then < row.expires_at and row.status == "active":
            believed.append((row, row.confirmed_at, row.expires_at))
    views = memory_views(tx, [row for row, _, _ in believed])
    return [
        view.model_copy(update={"confirmed_at": moment(confirmed_at), "expires_at": moment(expires_at)})
        for view, (_, confirmed_at, expires_at) in zip(views, believed, strict=True)
    ]


def _versions(tx: Transaction, memory: MemoryRecord) -> list[MemoryRecord]:
    """The memories that it replaced or was replaced by, with itself, oldest first."""
    found, wave = {memory.id: memory}, [memory]
    while wave and len(found) < _MOST_TRACED:
        later = tx.load(MemoryRecord, [one.successor for one in wave if one.successor]).values()
        earlier = tx.find(MemoryRecord, successor=[one.id for one in wave])
        wave = [one for one in (*later, *earlier) if one.id not in found and one.status != "erased"]
        found |= {one.id: one for one in wave}
    return sorted(found.values(), key=lambda one: one.created_at)


def _lineage(tx: Transaction, memory: MemoryRecord) -> list[tuple[str, str]]:
    """Pairs of parent and child, upwards and downwards from the memory."""
    edges: dict[tuple[str, str], None] = {}
    for upwards in (True, False):
        wave = {memory.id}
        while wave and len(edges) < _MOST_TRACED:
            writes = tx.find(Submission, memory_id=wave) if upwards else children_of(tx, wave)
            pairs = [
                (parent, one.memory_id)
                for one in writes
                if one.memory_id and one.provenance and (one.supports or one.id == one.memory_id)
                for parent in one.parents
                if (upwards or parent in wave) and (parent, one.memory_id) not in edges
            ][: _MOST_TRACED - len(edges)]
            edges.update(dict.fromkeys(pairs))
            wave = {parent if upwards else child for parent, child in pairs}
    return list(edges)
