"""The few things that SQLite and PostgreSQL spell differently."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json
from sqlalchemy import ARRAY, JSON, Column, ColumnElement, Connection, Select, Table, bindparam, exc, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

_TAKE_LOCKS = text(
    "SELECT CASE WHEN shared THEN pg_advisory_xact_lock_shared(key) ELSE pg_advisory_xact_lock(key) END "
    "FROM unnest(CAST(:keys AS bigint[]), CAST(:shared AS boolean[])) AS wanted(key, shared)"
)
JSON_OPTIONS: dict[str, Any] = {
    "json_serializer": lambda value: to_json(value).decode(),
    "json_deserializer": from_json,
}
_SQLITE = sqlite.dialect(**JSON_OPTIONS)


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


class _Among(FunctionElement[bool]):
    inherit_cache = True


@compiles(_Among)
def _among_sql(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(part, **options) for part in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"{column} IN (SELECT value FROM json_each({values}))"
    return f"{column} = ANY({values})"


def among(column: Column[Any], values: Iterable[Any] | None = None) -> ColumnElement[bool]:
    """IN, with the list as one parameter: it may be of any length, and the statement compiles once.

    Without `values`, give them at execution as a list, under the column's name.
    """
    kind = JSON().with_variant(ARRAY(column.type), "postgresql")
    if values is None:
        return _Among(column, bindparam(column.name, type_=kind))
    return _Among(column, bindparam(None, list(values), type_=kind))


class _Subset(FunctionElement[bool]):
    inherit_cache = True


@compiles(_Subset)
def _subset_sql(element: _Subset, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(part, **options) for part in element.clauses)
    if compiler.dialect.name == "sqlite":
        allowed = f"SELECT value FROM json_each({values})"
        return f"(NOT EXISTS (SELECT 1 FROM json_each({column}) WHERE value NOT IN ({allowed})))"
    return f"(CAST({column} AS jsonb) <@ CAST({values} AS jsonb))"


def subset(column: ColumnElement[Any], values: Iterable[str]) -> ColumnElement[bool]:
    """Whether every entry of a JSON list is one of these."""
    return _Subset(column, bindparam(None, list(values), type_=JSON()))


class _Compiled(NamedTuple):
    sql: str
    parameters: list[tuple[str, Callable[[Any], Any] | None]]  # In order, each with its encoder.
    constants: Mapping[str, Any]
    decoders: list[tuple[int, Callable[[Any], Any]]]  # By column.


def select_rows(
    connection: Connection, statement: Select[*tuple[Any, ...]], /, **values: Any
) -> Sequence[Sequence[Any]]:
    """Run a query that is built only once, as it is cached for good. Its rows have positions, and no names.

    On SQLite it goes straight to the driver, since SQLAlchemy's work on it costs more than the query.
    """
    if not is_sqlite(connection):
        return connection.execute(statement, values).all()
    sql, parameters, constants, decoders = _compiled(statement)
    given = {**constants, **values}
    bound = [encode(given[name]) if encode else given[name] for name, encode in parameters]
    rows = run_on_sqlite(connection, sql, bound)
    if decoders:
        rows = [list(row) for row in rows]
        for row in rows:
            for position, decode in decoders:
                row[position] = decode(row[position])
    return rows


def run_on_sqlite(connection: Connection, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
    """Run SQL on the driver's connection. It fails as SQLAlchemy would."""
    try:
        rows: list[Any] = connection.connection.cursor().execute(sql, parameters).fetchall()
    except sqlite3.Error as error:
        raise exc.DBAPIError.instance(sql, None, error, sqlite3.Error) from error
    return rows


@cache
def _compiled(statement: Select[*tuple[Any, ...]]) -> _Compiled:
    compiled = statement.compile(dialect=_SQLITE)
    binds = [(name, compiled.binds[name]) for name in compiled.positiontup or ()]
    kinds = [column.type.dialect_impl(_SQLITE) for column in statement.selected_columns]
    return _Compiled(
        str(compiled),
        [(name, bind.type.dialect_impl(_SQLITE).bind_processor(_SQLITE)) for name, bind in binds],
        {name: bind.value for name, bind in binds if not bind.required},
        [(at, decode) for at, kind in enumerate(kinds) if (decode := kind.result_processor(_SQLITE, None))],
    )


def insert_rows(
    connection: Connection, columns: Sequence[Column[Any]], rows: Sequence[Sequence[Any]]
) -> None:
    """Straight to the driver. SQLAlchemy's work on each parameter costs more than the insert itself."""
    if not rows:
        return
    quote, slot = connection.dialect.identifier_preparer.quote, "?" if is_sqlite(connection) else "%s"
    names, slots = ", ".join(quote(column.name) for column in columns), ", ".join(slot for _ in columns)
    encoded = [
        [to_json(value).decode() for value in values] if isinstance(column.type, JSON) else values
        for column, values in zip(columns, zip(*rows, strict=True), strict=True)
    ]
    statement = f"INSERT INTO {quote(columns[0].table.name)} ({names}) VALUES ({slots})"
    connection.exec_driver_sql(statement, list(zip(*encoded, strict=True)))


def insert_missing(connection: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> bool:
    """Insert the rows whose key is not taken. True if there was one."""
    if not rows:
        return False
    insert = sqlite.insert(table) if is_sqlite(connection) else postgresql.insert(table)
    statement = insert.on_conflict_do_nothing().execution_options(preserve_rowcount=True)
    return connection.execute(statement, rows).rowcount > 0


def take_locks(connection: Connection, exclusive: Iterable[str], shared: Iterable[str] = ()) -> None:
    """Hold named locks until the transaction ends. Their one order rules out deadlock within a call.

    SQLite needs none, as it has one writer at a time.
    """
    if is_sqlite(connection):
        return
    modes = {_lock_key(name): True for name in shared} | {_lock_key(name): False for name in exclusive}
    if keys := sorted(modes):
        connection.execute(_TAKE_LOCKS, {"keys": keys, "shared": [modes[key] for key in keys]})


def try_lock(connection: Connection, name: str) -> bool:
    """Take a named PostgreSQL lock until the transaction ends, unless another has it."""
    return bool(connection.scalar(text("SELECT pg_try_advisory_xact_lock(:key)"), {"key": _lock_key(name)}))


def _lock_key(name: str) -> int:
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), signed=True)
