"""The outbox. A row names a record; draining it projects that record's current state."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from filelock import FileLock
from sqlalchemy import Connection, bindparam, delete, func, insert, literal, select, update

from memvet.ledger.database import Ledger
from memvet.ledger.sql import among, take_locks
from memvet.ledger.tables import memories, outbox
from memvet.schemas.records import Channel

_OLDEST = (
    select(outbox.c.id, outbox.c.record_id, outbox.c.event, outbox.c.removal_id, outbox.c.vector)
    .where(outbox.c.channel == bindparam("channel"))
    .order_by(outbox.c.id)
    .limit(bindparam("limit"))
)


class Item(NamedTuple):
    id: int
    record_id: str
    event: str | None
    removal_id: str | None
    vector: bytes | None


def has_work(ledger: Ledger, channel: Channel) -> bool:
    with ledger.reading() as connection:
        return connection.execute(_OLDEST, {"channel": channel, "limit": 1}).first() is not None


@contextmanager
def claim(ledger: Ledger, channel: Channel, limit: int) -> Iterator[list[Item]]:
    """Hand out the oldest items, and delete them if the block succeeds.

    While it runs, nobody else projects the same records. Read their state inside the block: then a slow
    projection can never land on top of a later one.
    """
    turn = FileLock(ledger.file.with_name(f"{channel}-outbox.lock")) if ledger.file else nullcontext()
    wanted = {"channel": channel, "limit": limit}
    with turn:
        if ledger.file:
            # SQLite has one writer, so hold no transaction while the slow work is done.
            with ledger.reading() as connection:
                items = [Item(*row) for row in connection.execute(_OLDEST, wanted)]
            yield items
            if items:
                with ledger.writing() as connection:
                    _delete(connection, items)
        else:
            with ledger.writing() as connection:
                rows = connection.execute(_OLDEST.with_for_update(skip_locked=True), wanted)
                items = [Item(*row) for row in rows]
                take_locks(connection, [f"{channel} {item.record_id}" for item in items])
                yield items
                _delete(connection, items)


def depth(connection: Connection) -> dict[str, int]:
    counts = connection.execute(select(outbox.c.channel, func.count()).group_by(outbox.c.channel))
    return {"index": 0, "topics": 0} | dict(counts.all())


def waiting_removals(connection: Connection) -> set[str]:
    return set(connection.scalars(select(outbox.c.removal_id).where(outbox.c.removal_id.is_not(None))))


def queue_every_memory(connection: Connection) -> None:
    """For a new index. Vectors that were waiting may be another model's, so they go."""
    connection.execute(update(outbox).values(vector=None))
    active = select(literal("index"), memories.c.id).where(memories.c.status == "active")
    connection.execute(insert(outbox).from_select(["channel", "record_id"], active))


def _delete(connection: Connection, items: list[Item]) -> None:
    connection.execute(delete(outbox).where(among(outbox.c.id, [item.id for item in items])))
