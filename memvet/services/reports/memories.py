"""What is, or was, believed."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, get_args

from memvet.ledger.queries import listings
from memvet.ledger.queries.records import children_of, past_states, receipts_of
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, Submission
from memvet.schemas.listing import LONGEST_PAGE, Page, Selection
from memvet.schemas.memory import Memory
from memvet.schemas.token import AUDITORS
from memvet.schemas.trace import Derivation, State, Trace
from memvet.schemas.vocabulary import LIVING, Status, moment
from memvet.services.lifecycle.lookup import owned
from memvet.services.lifecycle.paging import cut_page
from memvet.services.lifecycle.versions import versions_of
from memvet.services.lifecycle.views import case_view, memory_views, receipt_views
from memvet.services.review.listing import require_listing
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

_MOST_TRACED = 100
_ON_RECORD: tuple[Status, ...] = tuple(status for status in get_args(Status) if status != "erased")
_NOT_TAKEN_BACK: tuple[Status, ...] = (*LIVING, "superseded", "deleted", "expired")


def list_memories(
    deployment: Deployment,
    principal: Principal,
    selection: Selection,
    cursor: str | None = None,
    limit: int = LONGEST_PAGE,
    *,
    as_of: datetime | None = None,
    everything: bool = False,
) -> Page[Memory]:
    """Show the active memories, or those that were active at `as_of`, oldest first.

    With a source or a writer it gives their writes, also those since replaced. `everything` adds all
    that is still on record, revoked ones too.
    """
    with deployment.read() as tx:
        require_listing(tx, principal, selection.tenant_id)
        page = memory_page(
            tx,
            selection,
            lambda memory: principal.reaches(memory.purposes),
            cursor,
            limit,
            as_of=as_of,
            everything=everything,
        )
    principal.log_viewing(
        deployment, selection.tenant_id, "memories", [memory.memory_id for memory in page.items]
    )
    return page


def memory_page(
    tx: Transaction,
    selection: Selection,
    is_shown: Callable[[Memory], bool],
    cursor: str | None,
    limit: int = LONGEST_PAGE,
    *,
    as_of: datetime | None = None,
    everything: bool = False,
) -> Page[Memory]:
    """Read a page of `list_memories`, for a use case that has checked its principal."""
    with_ended = everything or bool(selection.source or selection.writer)
    statuses = _ON_RECORD if everything else _NOT_TAKEN_BACK if with_ended or as_of else ("active",)

    def view(rows: list[MemoryRecord]) -> dict[str, Memory]:
        current = [row for row in rows if with_ended or row.expires_at > tx.now]
        views = _as_of(tx, rows, as_of.timestamp()) if as_of else memory_views(tx, current)
        return {memory.memory_id: memory for memory in views if is_shown(memory)}

    return cut_page(partial(listings.memory_page, tx, selection, statuses), "created_at", view, cursor, limit)


def get_memory(deployment: Deployment, principal: Principal, tenant: str, memory_id: str) -> Memory:
    """Show one memory, in any status."""
    principal.require(AUDITORS, tenant)
    with deployment.write() as tx:
        memory = owned(tx, MemoryRecord, tenant, memory_id)
        principal.require_purposes(memory.purposes)
        principal.audit_viewing(tx, tenant, "memories", [memory.id])
        return memory_views(tx, [memory])[0]


def trace(
    deployment: Deployment, principal: Principal, tenant: str, memory_id: str, *, whole_lineage: bool = False
) -> Trace:
    """Show a memory's writes, versions, lineage and influence, within the principal's purposes.

    Each list stops at its newest hundred. `whole_lineage` keeps the edges to hidden relatives, for a picture.
    """

    def shown(records: Iterable[MemoryRecord]) -> list[Memory]:
        return memory_views(tx, [record for record in records if principal.reaches(record.purposes)])

    principal.require(AUDITORS, tenant)
    with deployment.read() as tx:
        memory = owned(tx, MemoryRecord, tenant, memory_id)
        principal.require_purposes(memory.purposes)
        writes = [
            row
            for row in tx.find(Submission, memory_id=memory.id)
            if row.provenance and principal.reaches(row.purposes)
        ]
        writes = sorted(writes, key=lambda write: write.received_at)[-_MOST_TRACED:]
        states = [*past_states(tx, [memory.id])[memory.id], _present_state(memory)]
        edges, versions = _lineage(tx, memory), shown(versions_of(tx, memory))
        relatives = shown(
            tx.load(MemoryRecord, {end for edge in edges for end in edge} - {memory.id}).values()
        )
        ids = [memory.id, *(other.memory_id for other in (*versions, *relatives))]
        receipts = [
            row
            for row in receipts_of(tx, [memory.id])
            if row.tenant == tenant and principal.reaches([row.purpose])
        ][-_MOST_TRACED:]
        traced = Trace(
            memory=memory_views(tx, [memory])[0],
            writes=[case_view(tx, write) for write in writes],
            states=[
                State(**{name: state[name] for name in State.model_fields})
                for state in states[-_MOST_TRACED:]
            ],
            versions=versions,
            relatives=relatives,
            lineage=[
                Derivation(parent=parent, child=child)
                for parent, child in edges
                if whole_lineage or (parent in ids and child in ids)
            ],
            recalls=receipt_views(tx, receipts),
        )
    ids += [write.id for write in writes] + [receipt.id for receipt in receipts]
    principal.log_viewing(deployment, tenant, "memories", ids)
    return traced


def _present_state(memory: MemoryRecord) -> dict[str, Any]:
    return {name: getattr(memory, name) for name in State.model_fields}


def _as_of(tx: Transaction, rows: list[MemoryRecord], then: float) -> list[Memory]:
    past = past_states(tx, [row.id for row in rows if row.since > then])
    believed = []
    for row in rows:
        state = next(
            (earlier for earlier in past[row.id] if earlier["since"] <= then < earlier["until"]), None
        )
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


def _lineage(tx: Transaction, memory: MemoryRecord) -> list[tuple[str, str]]:
    """Find pairs of parent and child, upwards and downwards from the memory."""
    edges: dict[tuple[str, str], None] = {}
    for upwards in (True, False):
        wave = {memory.id}
        while wave and len(edges) < _MOST_TRACED:
            writes = tx.find(Submission, memory_id=wave) if upwards else children_of(tx, wave)
            pairs = [
                (parent, write.memory_id)
                for write in writes
                if write.memory_id and write.provenance and (write.supports or write.id == write.memory_id)
                for parent in write.parents
                if (upwards or parent in wave) and (parent, write.memory_id) not in edges
            ][: _MOST_TRACED - len(edges)]
            edges.update(dict.fromkeys(pairs))
            wave = {parent if upwards else child for parent, child in pairs}
    return list(edges)
