"""The review queue, grouped by source and reasons."""

from typing import Any, NamedTuple

from sqlalchemy import Select, case, func, select

from memvet.ledger.queries.listings import Purposes, items_in
from memvet.ledger.tables import reviews, submissions
from memvet.ledger.transaction import Transaction
from memvet.schemas.listing import Selection
from memvet.schemas.vocabulary import ReviewKind

# A candidate's item is dated by its receipt, which may be long before the gate came to hold it.
_ENTERED = case(
    (reviews.c.kind.in_(["held", "withheld"]), submissions.c.decided_at), else_=reviews.c.opened_at
)
_SHARED = {
    "source": submissions.c.source,
    "codes": reviews.c.codes,
    "kind": reviews.c.kind,
    "has_other": reviews.c.other_id.is_not(None),
}


class GroupKey(NamedTuple):
    source: str | None  # Mark.
    codes: str
    kind: ReviewKind
    has_other: bool
    entered_by: float  # What enters the queue later is not of the group.


class GroupTally(NamedTuple):
    key: GroupKey
    item_ids: list[str]
    people: int
    opened_at: float


def largest_groups(
    tx: Transaction, selection: Selection, purposes: Purposes, skipped: int, limit: int
) -> list[GroupTally]:
    items = (
        items_in(tx, selection, purposes, with_write=True)
        .with_only_columns(
            *(column.label(name) for name, column in _SHARED.items()),
            _ENTERED.label("entered"),
            reviews.c.id,
            reviews.c.opened_at,
            submissions.c.subject,
        )
        .subquery()
    )
    shared, oldest = [items.c[name] for name in _SHARED], func.min(items.c.opened_at)
    grouped = select(
        *shared,
        func.max(items.c.entered),
        func.aggregate_strings(items.c.id, " "),
        func.count(items.c.subject.distinct()),
        oldest,
    ).group_by(*shared)
    ranked = grouped.order_by(func.count().desc(), oldest, func.min(items.c.id)).offset(skipped).limit(limit)
    return [
        GroupTally(GroupKey(*key), sorted(ids.split()), people, opened_at)
        for *key, ids, people, opened_at in tx.connection.execute(ranked)
    ]


def members(tx: Transaction, selection: Selection, purposes: Purposes, key: GroupKey) -> Select[Any]:
    return items_in(tx, selection, purposes, with_write=True).where(
        *(column == getattr(key, name) for name, column in _SHARED.items()), key.entered_by >= _ENTERED
    )


def ids_of(tx: Transaction, items: Select[Any]) -> list[str]:
    """Oldest first."""
    ordered = items.with_only_columns(reviews.c.id).order_by(reviews.c.opened_at, reviews.c.id)
    return list(tx.connection.scalars(ordered))
