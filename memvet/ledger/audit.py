"""The audit log: one keyed hash chain for each tenant, so that tenants never wait for each other."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from memvet.ledger.sql import insert_rows, select_rows, take_locks
from memvet.ledger.tables import audit

_PAGE = 2000
_HEAD = (
    select(audit.c.number, audit.c.hash)
    .where(audit.c.tenant == bindparam("tenant"))
    .order_by(audit.c.number.desc())
    .limit(1)
)


class Entry(NamedTuple):
    tenant: str
    number: int
    at: float
    event: str
    actor: str
    details: str  # JSON: ids, codes and counts.
    note: bytes | None  # A person's reason, sealed.
    hash: str


def link(key: bytes, previous_hash: str, entry: Entry) -> str:
    """Keyed, so that whoever can write to the database still cannot mend a chain they have cut."""
    covered = [previous_hash, *entry[:-2], entry.note.hex() if entry.note else None]
    return hashlib.blake2b(json.dumps(covered).encode(), key=key, digest_size=32).hexdigest()


def is_linked(key: bytes, previous_hash: str, entry: Entry) -> bool:
    try:
        return entry.hash == link(key, previous_hash, entry)
    except (TypeError, AttributeError):  # SQLite lets an edit put any type in any column.
        return False


def append(connection: Connection, key: bytes, drafts: Sequence[Entry]) -> None:
    """Number and chain the drafts. Called last in a transaction, so the chain is held only briefly."""
    by_tenant: dict[str, list[Entry]] = defaultdict(list)
    for draft in drafts:
        by_tenant[draft.tenant].append(draft)
    take_locks(connection, [f"audit {tenant}" for tenant in by_tenant])
    rows = []
    for tenant, entries in by_tenant.items():
        number, previous_hash = head(connection, tenant)
        for draft in entries:
            number += 1
            entry = Entry(tenant, number, *draft[2:])
            previous_hash = link(key, previous_hash, entry)
            rows.append((*entry[:-1], previous_hash))
    insert_rows(connection, list(audit.columns), rows)


def head(connection: Connection, tenant: str) -> tuple[int, str]:
    last = select_rows(connection, _HEAD, tenant=tenant)
    return (last[0][0], last[0][1]) if last else (0, "")


def tenants(connection: Connection) -> list[str]:
    """List every tenant that has a chain. Steps from one to the next, so long chains cost nothing."""
    first = select(audit.c.tenant).order_by(audit.c.tenant).limit(1)
    names, name = [], connection.scalar(first)
    while name is not None:
        names.append(name)
        name = connection.scalar(first.where(audit.c.tenant > name))
    return names


def chain(connection: Connection, tenant: str) -> Iterator[Entry]:
    ordered = select(audit).where(audit.c.tenant == tenant).order_by(audit.c.number)
    for row in connection.execute(ordered, execution_options={"yield_per": _PAGE}):
        yield Entry(*row)


def starting_at(connection: Connection, tenant: str, number: int, limit: int) -> list[Entry]:
    page = select(audit).where(audit.c.tenant == tenant, audit.c.number >= number)
    return [Entry(*row) for row in connection.execute(page.order_by(audit.c.number).limit(limit))]


def latest(
    connection: Connection,
    tenant: str,
    *,
    before: int | None,
    event: str | None,
    limit: int,
    record_id: str | None = None,
    since: float | None = None,
    until: float | None = None,
) -> list[Entry]:
    conditions: list[Any] = [audit.c.tenant == tenant]
    if before is not None:
        conditions.append(audit.c.number < before)
    if event is not None:
        conditions.append(audit.c.event == event)
    if record_id is not None:  # With its quotes, so that only a whole id matches.
        conditions.append(
            audit.c.details.contains(json.dumps(record_id, ensure_ascii=False), autoescape=True)
        )
    if since is not None:
        conditions.append(audit.c.at >= since)
    if until is not None:
        conditions.append(audit.c.at <= until)
    page = select(audit).where(*conditions).order_by(audit.c.number.desc()).limit(limit)
    return [Entry(*row) for row in connection.execute(page)]
