"""Opening the ledger, on SQLite or PostgreSQL, and its transactions."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, inspect, select, text

from memvet.errors import InvalidInput, Unavailable
from memvet.ledger import tables
from memvet.ledger.postgres import BEGIN_READING, BEGIN_WRITING, connected, grant_use, postgres_engine
from memvet.ledger.snapshots import drop_abandoned_drafts
from memvet.ledger.sql import JSON_OPTIONS, run_on_sqlite, take_locks

SCHEMA_VERSION = "0004"

_SQLITE_PRAGMAS = (
    "busy_timeout = 60000",
    "journal_mode = WAL",
    "synchronous = FULL",  # Kafka's offsets move on the strength of a commit.
    "secure_delete = ON",
    "wal_autocheckpoint = 8000",  # Pages. Each batch rewrites many of the last one's, so copy them less often.
    "cache_size = -32000",
)
_LONG_LOG_BYTES = 64 << 20
_SCRUB_SECONDS = 2
_ENGINE_OPTIONS: dict[str, Any] = {"hide_parameters": True, "max_overflow": 40, **JSON_OPTIONS}


class LedgerBusy(Unavailable):
    """Another writer held SQLite for longer than the caller would wait."""


class Ledger:
    def __init__(self, location: str | Path, *, create: bool = True) -> None:
        """Open an SQLite file or a PostgreSQL URL, and migrate an older schema."""
        self.file = location if isinstance(location, Path) else None
        self._engine = (
            _sqlite(location)
            if isinstance(location, Path)
            else postgres_engine(location, "ledger", **_ENGINE_OPTIONS)
        )
        # SQLite's own waiting polls, and would starve one of our threads.
        self._writing = threading.Lock()
        try:
            self._migrate(create)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Open one consistent view of the ledger. Nothing done in it is kept."""
        with self._connected("BEGIN" if self.file else BEGIN_READING) as connection:
            yield connection

    @contextmanager
    def writing(self, *, keep: bool = True, patience: float | None = None) -> Iterator[Connection]:
        """Open a transaction that commits when the block ends without an error, unless `keep` is false.

        Raises `LedgerBusy` if SQLite has another writer for `patience` seconds.
        """
        with self._sole_writer(patience) if self.file else self._connected(BEGIN_WRITING) as connection:
            yield connection
            if keep:
                connection.commit()

    def stored_meta(self, name: str) -> str | None:
        with self.reading() as connection:
            value: str | None = connection.scalar(
                select(tables.meta.c.value).where(tables.meta.c.name == name)
            )
        return value

    def require_writable(self) -> None:
        """Raise `Unavailable` if PostgreSQL would refuse a write. It writes nothing."""
        if not self.file:
            with self.writing(keep=False) as connection:
                connection.exec_driver_sql("DELETE FROM meta WHERE false")

    def grant(self, role: str) -> None:
        """Let a PostgreSQL role do all that a running process does. It cannot change the schema."""
        with self.changing_schema() as connection:
            grant_use(connection, role, "SELECT, INSERT, UPDATE, DELETE", list(tables.metadata.tables))
            grant_use(connection, role, "SELECT", ["alembic_version"])

    @contextmanager
    def changing_schema(self) -> Iterator[Connection]:
        """Open a transaction that waits for any other migration, however long that takes."""
        with self.writing() as connection:
            if not self.file:
                connection.exec_driver_sql("SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0")
            take_locks(connection, ["schema"])
            yield connection

    def scrub(self) -> bool:
        """Drop deleted bytes from SQLite's log. False when a reader or a backup is in the way: try again later."""
        if not self.file:
            return True
        with (
            self._writing,
            self._connected(f"PRAGMA busy_timeout = {1000 * _SCRUB_SECONDS:.0f}") as connection,
        ):
            try:
                is_empty = _empty_log(connection)
            finally:
                run_on_sqlite(connection, f"PRAGMA {_SQLITE_PRAGMAS[0]}")
        # Afterwards, so that no backup can make its copy between the two.
        return drop_abandoned_drafts(self.file.parent) and is_empty

    def trim_log(self) -> None:
        """Empty SQLite's log if it is long. It starts over only when no reader is on it, and recalls overlap."""
        with suppress(FileNotFoundError):
            if self.file and Path(f"{self.file}-wal").stat().st_size > _LONG_LOG_BYTES:
                self.scrub()

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _sole_writer(self, patience: float | None) -> Iterator[Connection]:
        if not self._writing.acquire(timeout=-1 if patience is None else patience):
            raise LedgerBusy("The ledger is unavailable: database is locked")
        try:
            first = "BEGIN IMMEDIATE" if patience is None else f"PRAGMA busy_timeout = {1000 * patience:.0f}"
            with self._connected(first) as connection:
                if patience is not None:
                    _begin_if_free(connection)
                yield connection
        finally:
            self._writing.release()

    def _connected(self, first_statement: str) -> AbstractContextManager[Connection]:
        return connected(self._engine, "ledger", first_statement)

    def _migrate(self, create: bool) -> None:
        try:
            with self.reading() as connection:
                version = _schema_version(connection)
        except exc.DatabaseError as error:
            raise InvalidInput(f"The ledger cannot be read ({error.orig}). Restore a backup.") from error
        if version == SCHEMA_VERSION:
            return
        if version is None and not create:
            raise InvalidInput("This database holds no ledger. Name the right one with --ledger or --data.")
        from memvet.ledger.migrations import upgrade

        with self.changing_schema() as connection:
            upgrade(connection, _schema_version(connection))


def _empty_log(connection: Connection) -> bool:
    deadline = time.monotonic() + _SCRUB_SECONDS
    # SQLite waits for readers and writers, but refuses at once while another process makes a checkpoint.
    while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.01)
    return True


def _begin_if_free(connection: Connection) -> None:
    try:
        run_on_sqlite(connection, "BEGIN IMMEDIATE")
    except exc.OperationalError as error:
        if getattr(error.orig, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY:
            raise LedgerBusy("The ledger is unavailable: database is locked") from error
        raise
    finally:
        run_on_sqlite(connection, f"PRAGMA {_SQLITE_PRAGMAS[0]}")


def _schema_version(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    version: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return version


def _sqlite(path: Path) -> Engine:
    # The driver must not open transactions by itself: we choose which kind.
    engine = create_engine(
        URL.create("sqlite", database=str(path)), connect_args={"isolation_level": None}, **_ENGINE_OPTIONS
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine
