"""What is, or was, believed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import get_args

from memvet.errors import InvalidInput
from memvet.ledger.queries import listings
from memvet.ledger.queries.records import past_states
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord
from memvet.schemas.listing import LONGEST_PAGE, Page, Selection
from memvet.schemas.memory import Memory
from memvet.schemas.token import AUDITORS
from memvet.schemas.vocabulary import LIVING, Status, moment
from memvet.services.lifecycle.lookup import owned
from memvet.services.lifecycle.paging import cut_page
from memvet.services.lifecycle.views import memory_views
from memvet.services.review.listing import require_listing
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

ON_RECORD: tuple[Status, ...] = tuple(status for status in get_args(Status) if status != "erased")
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
    in_use: bool = False,
) -> Page[Memory]:
    """Show the active memories, or those that were active at `as_of`, oldest first.

    With a source or a writer it gives their writes, also those since replaced, unless `in_use`. `everything`
    adds all that is still on record, revoked ones too.
    """
    if in_use and everything:
        raise InvalidInput("Ask for the memories in use or for all on record, not both.")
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
            in_use=in_use,
            purposes=None if as_of else principal.purpose_limit,  # Its purposes then may not be today's.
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
    in_use: bool = False,
    purposes: listings.Purposes = None,
) -> Page[Memory]:
    """Read a page of `list_memories`, for a use case that has checked its principal."""
    with_ended = not in_use and (as_of or selection.source or selection.writer)
    statuses = ON_RECORD if everything else _NOT_TAKEN_BACK if with_ended else listings.IN_USE
    listed = listings.memories_in(tx, selection, statuses, purposes)

    def view(rows: list[MemoryRecord]) -> dict[str, Memory]:
        views = _as_of(tx, rows, as_of.timestamp()) if as_of else memory_views(tx, rows)
        return {memory.memory_id: memory for memory in views if is_shown(memory)}

    return cut_page(partial(listings.memory_page, tx, listed), "created_at", view, cursor, limit)


def get_memory(deployment: Deployment, principal: Principal, tenant: str, memory_id: str) -> Memory:
    """Show one memory, in any status."""
    principal.require(AUDITORS, tenant)
    with deployment.write() as tx:
        memory = owned(tx, MemoryRecord, tenant, memory_id)
        principal.require_purposes(memory.purposes)
        principal.audit_viewing(tx, tenant, "memories", [memory.id])
        return memory_views(tx, [memory])[0]


def get_memories(
    deployment: Deployment, principal: Principal, tenant: str, memory_ids: Sequence[str]
) -> list[Memory]:
    """Show the memories that a dry run names, as they are now. Other tenants' are left out."""
    principal.require(AUDITORS, tenant, every_purpose=True)
    with deployment.read() as tx:
        rows = tx.load(MemoryRecord, memory_ids).values()
        shown = memory_views(tx, [row for row in rows if row.tenant == tenant and row.status != "erased"])
    if shown:
        principal.log_viewing(deployment, tenant, "memories", [memory.memory_id for memory in shown])
    return shown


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
