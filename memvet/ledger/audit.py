"""The audit log: one keyed hash chain for each tenant, so that tenants never wait for each other."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import BigInteger, Connection, and_, bindparam, cast, exists, func, or_, select

from memvet.ledger.sql import insert_rows, is_sqlite, select_rows, take_locks
from memvet.ledger.tables import audit
from memvet.schemas.vocabulary import NO_TENANT, TenantId

_HIGHEST = 10**17  # That a row can have by itself. A chain can grow past it, within a cursor's 18 digits.
_EARLIER = audit.alias("earlier")
_FOLLOWS = exists().where(_EARLIER.c.tenant == audit.c.tenant, _EARLIER.c.number == audit.c.number - 1)
# The rows whose number an entry could have. An edit can put text there, or a number with no room after it.
# The range is of the cast, or SQLite would seek by it in place of a query's own, narrower bound.
_WHOLE = cast(audit.c.number, BigInteger)
NUMBERED = and_(audit.c.number == _WHOLE, _WHOLE >= 1, or_(_WHOLE <= _HIGHEST, _FOLLOWS))
_HEAD = (
    select(audit.c.number, audit.c.hash)
    .where(audit.c.tenant == bindparam("tenant"), NUMBERED)
    .order_by(audit.c.number.desc())
    .limit(1)
)
_TENANT_ID = TypeAdapter(TenantId)


class Entry(NamedTuple):
    tenant: str
    number: int
    at: float
    event: str
    actor: str
    details: str  # JSON: ids, codes and counts.
    note: bytes | None  # A person's reason, sealed.
    hash: str

    @property
    def stored_hash(self) -> str:
        return _as_hash(self.hash)


def link(key: bytes, previous_hash: str, entry: Entry) -> str:
    """Keyed, so that whoever can write to the database still cannot mend a chain they have cut."""
    covered = [previous_hash, *entry[:-2], entry.note.hex() if entry.note else None]
    return hashlib.blake2b(json.dumps(covered).encode(), key=key, digest_size=32).hexdigest()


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
    with tolerating_bad_text(connection):
        last = select_rows(connection, _HEAD, tenant=tenant)
    return (last[0][0], _as_hash(last[0][1])) if last else (0, "")


def tenants(connection: Connection) -> list[str]:
    """List every tenant that has a chain. Steps from one to the next, so long chains cost nothing."""
    first = func.min(audit.c.tenant)
    names = select(first.label("name")).cte(recursive=True)
    following = select(first).where(audit.c.tenant > names.c.name).scalar_subquery()
    names = names.union_all(select(following).where(names.c.name.is_not(None)))
    with tolerating_bad_text(connection):
        return list(filter(_is_a_tenant, connection.scalars(select(names)).all()))


@contextmanager
def tolerating_bad_text(connection: Connection) -> Iterator[None]:
    """Read as bytes what is not UTF-8. SQLite lets an edit put that in a column, and its driver would fail."""
    if not is_sqlite(connection):
        yield
        return
    driver: Any = connection.connection.driver_connection
    driver.text_factory = _text_or_bytes
    try:
        yield
    finally:
        driver.text_factory = str


def _text_or_bytes(data: bytes) -> str | bytes:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


def _as_hash(stored: object) -> str:
    return stored if isinstance(stored, str) else ""


def _is_a_tenant(name: object) -> bool:
    with suppress(ValidationError):
        return name == NO_TENANT or name == _TENANT_ID.validate_python(name, strict=True)
    return False
