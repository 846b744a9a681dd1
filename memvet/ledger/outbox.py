"""The outbox. A row names a record; draining it projects that record's current state."""

import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from sqlalchemy import Connection, bindparam, delete, exists, func, insert, literal, or_, select, update

from memvet.ledger import index_state
from memvet.ledger.database import Ledger
from memvet.ledger.sql import among, select_rows, take_locks, try_lock
from memvet.ledger.tables import memories, outbox, removals
from memvet.records import Channel

_ITEMS = select(*outbox.c["id", "record_id", "event", "removal_id", "vector", "retry_at"]).limit(
    bindparam("limit")
)
_DUE = _ITEMS.where(
    outbox.c.channel == bindparam("channel"),
    or_(outbox.c.retry_at.is_(None), outbox.c.retry_at <= bindparam("now")),
)
_OLDEST = _DUE.order_by(outbox.c.id)
_OLDEST_REMOVALS = _OLDEST.where(outbox.c.removal_id.is_not(None))
# In no order, or the database might walk the whole channel for them.
_DUE_OF_OWNERS = _DUE.where(among(outbox.c.owner))
_OF_OWNERS = _ITEMS.where(outbox.c.channel == "index", among(outbox.c.owner))
_UNCONFIRMED = select(removals.c.id).where(removals.c.completed_at.is_(None)).limit(1)
REFILL = "refill"
_RETRY_SECONDS = 60
_thread_locks: dict[Path, threading.Lock] = {}


class Item(NamedTuple):
    id: int
    record_id: str
    event: str | None
    removal_id: str | None
    vector: bytes | None
    retry_at: float | None  # Set once the index has refused it.


def has_work(ledger: Ledger, channel: Channel, *, removals: bool = False) -> bool:
    with ledger.reading() as connection:
        return bool(_oldest(connection, channel, 1, removals, None))


def unindexed(connection: Connection, owners: Sequence[str], limit: int) -> list[Item]:
    """Give up to `limit` of these owners' changes that the index may lack, claimed or not."""
    return [Item(*row) for row in select_rows(connection, _OF_OWNERS, owner=list(owners), limit=limit)]


@contextmanager
def claim(
    ledger: Ledger,
    channel: Channel,
    limit: int,
    *,
    removals: bool = False,
    owners: Sequence[str] | None = None,
) -> Iterator[list[Item]]:
    """Hand out the oldest items, or only those of removals or of some owners, and delete them if the block succeeds.

    While it runs, nobody else projects the same records. Read their state inside the block: then a slow
    projection can never land on top of a later one.
    """
    if ledger.file:
        with _turn(ledger.file, channel):
            # SQLite has one writer, so hold no transaction while the slow work is done.
            with ledger.reading() as connection:
                items = _oldest(connection, channel, limit, removals, owners)
            yield items
            if items:
                with ledger.writing() as connection:
                    _finish(connection, channel, items)
    else:
        with ledger.writing() as connection:
            take_locks(connection, [], [f"outbox {channel}"])
            items = _oldest(connection, channel, limit, removals, owners, lock=True)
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
    earlier = select(outbox.c.id).where(outbox.c.channel == channel, outbox.c.event == REFILL)
    connection.execute(delete(outbox).where(outbox.c.id.in_(earlier.with_for_update(skip_locked=True))))
    rows = select(literal(channel), memories.c.id, memories.c.owner, literal(REFILL))
    active = rows.where(memories.c.status == "active")
    connection.execute(insert(outbox).from_select(["channel", "record_id", "owner", "event"], active))


def queue_again(connection: Connection, ids: Collection[str], *, refused: bool) -> None:
    """Queue the active ones of these memories for the index again. Refused ones are passed over for a while."""
    retry_at = literal(time.time() + _RETRY_SECONDS if refused else None, outbox.c.retry_at.type)
    rows = select(literal("index"), memories.c.id, memories.c.owner, retry_at)
    active = rows.where(among(memories.c.id, ids), memories.c.status == "active")
    connection.execute(insert(outbox).from_select(["channel", "record_id", "owner", "retry_at"], active))


def refused_count(connection: Connection) -> int:
    return connection.scalar(select(func.count()).where(outbox.c.retry_at.is_not(None))) or 0


def forget_removed(connection: Connection) -> None:
    """Take from waiting rows what a removal may have reached. Whoever drains them embeds their texts again."""
    connection.execute(update(outbox).where(outbox.c.vector.is_not(None)).values(vector=None))
    is_active = exists().where(memories.c.id == outbox.c.record_id, memories.c.status == "active")
    connection.execute(update(outbox).where(outbox.c.owner.is_not(None), ~is_active).values(owner=None))


def end_rebuild(connection: Connection) -> None:
    connection.execute(delete(outbox).where(outbox.c.channel == "rebuild"))


def _oldest(
    connection: Connection,
    channel: Channel,
    limit: int,
    removals: bool,
    owners: Sequence[str] | None,
    lock: bool = False,
) -> list[Item]:
    # Finding the removals' rows scans the channel, so first ask whether there can be any.
    if removals and connection.scalar(_UNCONFIRMED) is None:
        return []
    query = _OLDEST_REMOVALS if removals else _OLDEST if owners is None else _DUE_OF_OWNERS
    query = query.with_for_update(skip_locked=True) if lock else query
    values = {"channel": channel, "limit": limit, "now": time.time(), "owner": list(owners or ())}
    return [Item(*row) for row in connection.execute(query, values)]


def _finish(connection: Connection, channel: Channel, items: list[Item]) -> None:
    """Take finished rows off their channel. A spare index still needs what the live one was given."""
    done = among(outbox.c.id, [item.id for item in items])
    if channel == "index" and index_state.has_spare(connection):
        connection.execute(update(outbox).where(done).values(channel="rebuild", vector=None, retry_at=None))
    else:
        connection.execute(delete(outbox).where(done))


@contextmanager
def _turn(ledger_file: Path, channel: Channel) -> Iterator[None]:
    path = ledger_file.with_name(f"{channel}-outbox.lock")
    # A file lock is polled, so alone it would starve a thread until another had drained everything.
    with _thread_locks.setdefault(path, threading.Lock()), FileLock(path):
        yield


@contextmanager
def _session(ledger: Ledger) -> Iterator[Connection]:
    """Open a PostgreSQL transaction that only holds a lock, for however long."""
    with ledger.writing(keep=False) as connection:
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield connection
