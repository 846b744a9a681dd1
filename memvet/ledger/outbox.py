"""The outbox. A row names a record; draining it projects that record's current state."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import BaseFileLock, FileLock, Timeout
from sqlalchemy import Connection, bindparam, delete, func, insert, literal, select, update

from memvet.ledger import index_state
from memvet.ledger.database import Ledger
from memvet.ledger.sql import among, take_locks, try_lock
from memvet.ledger.tables import memories, outbox, removals
from memvet.records import Channel

_OLDEST = (
    select(outbox.c.id, outbox.c.record_id, outbox.c.event, outbox.c.removal_id, outbox.c.vector)
    .where(outbox.c.channel == bindparam("channel"))
    .order_by(outbox.c.id)
    .limit(bindparam("limit"))
)
_OLDEST_REMOVALS = _OLDEST.where(outbox.c.removal_id.is_not(None))
_UNCONFIRMED = select(removals.c.id).where(removals.c.completed_at.is_(None)).limit(1)
_REFILL = "refill"


class Item(NamedTuple):
    id: int
    record_id: str
    event: str | None
    removal_id: str | None
    vector: bytes | None


def has_work(ledger: Ledger, channel: Channel, *, removals: bool = False) -> bool:
    with ledger.reading() as connection:
        return bool(_oldest(connection, channel, 1, removals))


@contextmanager
def claim(ledger: Ledger, channel: Channel, limit: int, *, removals: bool = False) -> Iterator[list[Item]]:
    """Hand out the oldest items, or only those of removals, and delete them if the block succeeds.

    While it runs, nobody else projects the same records. Read their state inside the block: then a slow
    projection can never land on top of a later one.
    """
    if ledger.file:
        with _turn(ledger.file, channel):
            # SQLite has one writer, so hold no transaction while the slow work is done.
            with ledger.reading() as connection:
                items = _oldest(connection, channel, limit, removals)
            yield items
            if items:
                with ledger.writing() as connection:
                    _finish(connection, channel, items)
    else:
        with ledger.writing() as connection:
            take_locks(connection, [], [f"outbox {channel}"])
            items = _oldest(connection, channel, limit, removals, lock=True)
            take_locks(connection, [f"{channel} {item.record_id}" for item in items])
            yield items
            _finish(connection, channel, items)


@contextmanager
def paused(ledger: Ledger) -> Iterator[None]:
    """Wait for the claims on the index's channel to end, and allow none until the block has."""
    if ledger.file:
        with _turn(ledger.file, "index"):
            yield
    else:
        with _session(ledger) as connection:
            take_locks(connection, ["outbox index"])
            yield


@contextmanager
def rebuild_lock(ledger: Ledger, *, wait: float) -> Iterator[bool]:
    """Try for the lock that a rebuild holds while its process lives, and give whether it was taken."""
    if ledger.file:
        lock = FileLock(ledger.file.with_name("reindex.lock"))
        with suppress(Timeout):
            lock.acquire(timeout=wait)
        try:
            yield lock.is_locked
        finally:
            lock.release()
    else:
        deadline = time.monotonic() + wait
        with _session(ledger) as connection:
            while not (is_taken := try_lock(connection, "reindex")) and time.monotonic() < deadline:
                time.sleep(0.05)
            yield is_taken


def depth(connection: Connection) -> dict[str, int]:
    waiting = select(outbox.c.channel, func.count()).where(outbox.c.channel != "rebuild")
    return {"index": 0, "topics": 0} | dict(connection.execute(waiting.group_by(outbox.c.channel)).all())


def waiting_removals(connection: Connection) -> set[str]:
    return set(connection.scalars(select(outbox.c.removal_id).where(outbox.c.removal_id.is_not(None))))


def waiting_for_index(connection: Connection) -> set[str]:
    return set(connection.scalars(select(outbox.c.record_id).where(outbox.c.channel == "index")))


def queue_every_memory(connection: Connection, channel: Channel) -> None:
    """Queue every memory for a new index, in place of an earlier such call's rows, so retries do not pile up."""
    earlier = select(outbox.c.id).where(outbox.c.channel == channel, outbox.c.event == _REFILL)
    connection.execute(delete(outbox).where(outbox.c.id.in_(earlier.with_for_update(skip_locked=True))))
    active = select(literal(channel), memories.c.id, literal(_REFILL)).where(memories.c.status == "active")
    connection.execute(insert(outbox).from_select(["channel", "record_id", "event"], active))


def drop_vectors(connection: Connection) -> None:
    """Whoever drains these rows embeds their texts again."""
    connection.execute(update(outbox).where(outbox.c.vector.is_not(None)).values(vector=None))


def end_rebuild(connection: Connection) -> None:
    connection.execute(delete(outbox).where(outbox.c.channel == "rebuild"))


def _oldest(
    connection: Connection, channel: Channel, limit: int, removals: bool, lock: bool = False
) -> list[Item]:
    # Finding the removals' rows scans the channel, so first ask whether there can be any.
    if removals and connection.scalar(_UNCONFIRMED) is None:
        return []
    query = _OLDEST_REMOVALS if removals else _OLDEST
    query = query.with_for_update(skip_locked=True) if lock else query
    return [Item(*row) for row in connection.execute(query, {"channel": channel, "limit": limit})]


def _finish(connection: Connection, channel: Channel, items: list[Item]) -> None:
    """Take finished rows off their channel. A spare index still needs what the live one was given."""
    done = among(outbox.c.id, [item.id for item in items])
    if channel == "index" and index_state.has_spare(connection):
        connection.execute(update(outbox).where(done).values(channel="rebuild", vector=None))
    else:
        connection.execute(delete(outbox).where(done))


def _turn(ledger_file: Path, channel: Channel) -> BaseFileLock:
    return FileLock(ledger_file.with_name(f"{channel}-outbox.lock"))


@contextmanager
def _session(ledger: Ledger) -> Iterator[Connection]:
    """Open a PostgreSQL transaction that only holds a lock, for however long."""
    with ledger.writing(keep=False) as connection:
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield connection
