"""The few things that SQLite and PostgreSQL spell differently."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from sqlalchemy import Connection, Table, text
from sqlalchemy.dialects import postgresql, sqlite

T = TypeVar("T")

_MAX_PARAMETERS = 5000
_TAKE_LOCKS = text(
    "SELECT CASE WHEN shared THEN pg_advisory_xact_lock_shared(key) ELSE pg_advisory_xact_lock(key) END "
    "FROM unnest(CAST(:keys AS bigint[]), CAST(:shared AS boolean[])) AS wanted(key, shared)"
)


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def chunks(values: Iterable[T]) -> Iterator[list[T]]:
    """Lists short enough for one IN clause."""
    listed = list(values)
    for start in range(0, len(listed), _MAX_PARAMETERS):
        yield listed[start : start + _MAX_PARAMETERS]


def insert_missing(connection: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        insert = sqlite.insert(table) if is_sqlite(connection) else postgresql.insert(table)
        connection.execute(insert.on_conflict_do_nothing(), rows)


def take_locks(connection: Connection, exclusive: Iterable[str], shared: Iterable[str] = ()) -> None:
    """Hold named locks until the transaction ends. Their one order rules out deadlock within a call.

    SQLite needs none, as it has one writer at a time.
    """
    if is_sqlite(connection):
        return
    modes = {_lock_key(name): True for name in shared} | {_lock_key(name): False for name in exclusive}
    if keys := sorted(modes):
        connection.execute(_TAKE_LOCKS, {"keys": keys, "shared": [modes[key] for key in keys]})


def _lock_key(name: str) -> int:
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), signed=True)
