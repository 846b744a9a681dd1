"""When each writer's key last signed a record."""

from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, select, update

from memvet.ledger.sql import among, insert_missing, take_locks
from memvet.ledger.tables import key_uses

_ADVANCE = (
    update(key_uses)
    .where(key_uses.c.id == bindparam("key"), key_uses.c.at < bindparam("used_at"))
    .values(at=bindparam("used_at"))
)


def store_key_uses(connection: Connection, uses: dict[str, float]) -> None:
    """A later time stands: another worker may be further on."""
    take_locks(connection, ["key uses"])
    insert_missing(connection, key_uses, [{"id": key, "at": at} for key, at in uses.items()])
    connection.execute(_ADVANCE, [{"key": key, "used_at": at} for key, at in uses.items()])


def last_uses(connection: Connection, public_keys: Iterable[str]) -> dict[str, float]:
    return dict(connection.execute(select(key_uses).where(among(key_uses.c.id, public_keys))).all())
