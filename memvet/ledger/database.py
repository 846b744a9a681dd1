"""Opening the ledger, on SQLite or PostgreSQL, and its transactions."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, inspect, make_url, select, text

from memvet.errors import InvalidInput, Unavailable
from memvet.ledger import tables
from memvet.ledger.snapshots import drop_abandoned_drafts
from memvet.ledger.sql import take_locks

SCHEMA_VERSION = "0003"

_SQLITE_PRAGMAS = (
    "busy_timeout = 60000",
    "journal_mode = WAL",
    "synchronous = FULL",  # Kafka's offsets move on the strength of a commit.
    "secure_delete = ON",
    "wal_autocheckpoint = 8000",  # Pages. Each batch rewrites many of the last one's, so copy them less often.
    "cache_size = -32000",
)
_ENGINE_OPTIONS: dict[str, Any] = {
    "hide_parameters": True,
    "json_serializer": lambda value: to_json(value).decode(),
    "json_deserializer": from_json,
    "max_overflow": 40,
}


class Ledger:
    def __init__(self, location: str | Path, *, create: bool = True) -> None:
        """Open an SQLite file or a PostgreSQL URL, and migrate an older schema."""
        self.file = location if isinstance(location, Path) else None
        self._engine = _sqlite(location) if isinstance(location, Path) else _postgres(location)
        # SQLite's own waiting polls, and would starve one of our threads.
        self._writing = threading.Lock() if self.file else nullcontext()
        self._migrate(create)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Open one consistent view of the ledger. Nothing done in it is kept."""
        with self._connected() as connection:
            connection.exec_driver_sql(
                "BEGIN" if self.file else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
            yield connection

    @contextmanager
    def writing(self, *, keep: bool = True) -> Iterator[Connection]:
        """Open a transaction that commits when the block ends without an error, unless `keep` is false."""
        with self._writing, self._connected() as connection:
            if self.file:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            if keep:
                connection.commit()

    def stored_meta(self, name: str) -> str | None:
        with self._connected() as connection:
            value: str | None = connection.scalar(
                select(tables.meta.c.value).where(tables.meta.c.name == name)
            )
        return value

    def scrub(self) -> bool:
        """Drop deleted bytes from SQLite's log. False when a reader is in the way: try again later."""
        if not self.file:
            return True
        drop_abandoned_drafts(self.file.parent)
        with self._writing, self._connected() as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout = 2000")
            busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            connection.exec_driver_sql(f"PRAGMA {_SQLITE_PRAGMAS[0]}")
        return not busy

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise Unavailable(f"The ledger is unavailable: {cause}") from error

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

        with self.writing() as connection:
            take_locks(connection, ["schema"])
            upgrade(connection, _schema_version(connection))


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


def _postgres(location: str) -> Engine:
    try:
        url = make_url(location)
    except (exc.ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
        raise InvalidInput("The ledger's URL must look like postgresql://user:password@host/database.")
    return create_engine(
        url.set(drivername="postgresql+psycopg"), connect_args={"connect_timeout": 5}, **_ENGINE_OPTIONS
    )
