"""Where the journal's lines are kept: a file, or a PostgreSQL database other than the ledger's."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO, Protocol

from filelock import FileLock
from sqlalchemy import BigInteger, Column, Connection, LargeBinary, MetaData, Table, func, insert, select

from memvet.errors import InvalidInput, Unavailable
from memvet.ledger.postgres import BEGIN_READING, BEGIN_WRITING, connected, grant_use, postgres_engine
from memvet.ledger.snapshots import sync_folder
from memvet.ledger.sql import take_locks

Write = Callable[[list[bytes]], None]

_LINES = Table(
    "memvet_journal",
    MetaData(),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("line", LargeBinary, nullable=False),
)


class JournalStore(Protocol):
    place: str  # For messages, so without credentials.

    def exists(self) -> bool:
        """False if there is nothing at this place, not even an empty journal."""

    def lines(self, start: int, limit: int | None = None) -> list[tuple[int, bytes]]:
        """Give the whole lines from a position on, each with its own. The first line's is 0."""

    def appending(self) -> AbstractContextManager[Write]:
        """Keep other writers out. What was written is durable when the block has ended."""

    def close(self) -> None: ...


class JournalFile:
    def __init__(self, path: Path) -> None:
        self._path, self.place = path, str(path.absolute())
        self._lock = FileLock(path.with_name(f"{path.name}.lock"))

    def exists(self) -> bool:
        return self._path.exists()

    def lines(self, start: int, limit: int | None = None) -> list[tuple[int, bytes]]:
        found: list[tuple[int, bytes]] = []
        with self._reported():
            if not self.exists():
                return found
            with self._path.open("rb") as stream:
                stream.seek(start)
                while len(found) != limit and (line := stream.readline()).endswith(b"\n"):
                    found.append((start, line[:-1]))
                    start += len(line)
        return found

    @contextmanager
    def appending(self) -> Iterator[Write]:
        with self._reported(), self._lock:
            yield self._write

    def close(self) -> None:
        pass

    def _write(self, lines: list[bytes]) -> None:
        is_new = not self.exists()
        with self._path.open("a+b") as stream:
            _drop_unfinished_line(stream)
            stream.write(b"".join(line + b"\n" for line in lines))
            stream.flush()
            os.fsync(stream.fileno())
        if is_new:
            sync_folder(self._path.parent)

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Unavailable(f"The journal {self._path} is unavailable: {error.strerror}.") from error


class JournalDatabase:
    def __init__(self, location: str) -> None:
        self._engine = postgres_engine(location, "journal", hide_parameters=True, max_overflow=-1)
        url = self._engine.url
        self.place = f"postgresql://{url.host or ''}{f':{url.port}' if url.port else ''}/{url.database or ''}"

    def exists(self) -> bool:
        return True  # A mistyped database refuses the connection.

    def lines(self, start: int, limit: int | None = None) -> list[tuple[int, bytes]]:
        wanted = select(_LINES).where(_LINES.c.number >= start).order_by(_LINES.c.number).limit(limit)
        with connected(self._engine, "journal", BEGIN_READING) as connection:
            if not _has_table(connection, _LINES.name):
                return []
            return [(row.number, row.line) for row in connection.execute(wanted)]

    @contextmanager
    def appending(self) -> Iterator[Write]:
        with self._writing() as connection:
            yield partial(self._write, connection)

    def grant(self, role: str) -> None:
        """Let a role read and append. It can take nothing out."""
        with self._writing() as connection:
            grant_use(connection, role, "SELECT, INSERT", [_LINES.name])

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        with connected(self._engine, "journal", BEGIN_WRITING) as connection:
            take_locks(
                connection, ["journal"]
            )  # So lines are numbered in the order in which readers see them.
            yield connection
            connection.commit()

    def _write(self, connection: Connection, lines: list[bytes]) -> None:
        if not _has_table(connection, _LINES.name):
            if _has_table(connection, "tombstones"):
                raise InvalidInput(
                    f"{self.place} holds a ledger, and a restore would take both back. "
                    "Give the journal a database of its own."
                )
            _LINES.create(connection)
        start = connection.execute(select(func.coalesce(func.max(_LINES.c.number) + 1, 0))).scalar_one()
        rows = [{"number": number, "line": line} for number, line in enumerate(lines, start)]
        connection.execute(insert(_LINES), rows)


def _has_table(connection: Connection, name: str) -> bool:
    # Not `to_regclass`, whose cache may not yet know of a table that was made while we waited for the lock.
    visible = "SELECT 1 FROM pg_class WHERE relname = %s AND pg_table_is_visible(oid)"
    return connection.exec_driver_sql(visible, (name,)).first() is not None


def _drop_unfinished_line(stream: BinaryIO) -> None:
    """Cut off half a line that a crash left. Its removal was never committed or reported."""
    if stream.seek(0, os.SEEK_END):
        stream.seek(-1, os.SEEK_END)
        if stream.read(1) != b"\n":
            stream.seek(0)
            stream.truncate(stream.read().rfind(b"\n") + 1)
