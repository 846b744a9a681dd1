"""The rows of the data keys.

SQLite overwrites what it deletes, so a key's bytes are in its row. PostgreSQL does not: there they are in one
of two tables of their own, which `key_purge` empties in turn.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, delete, func, insert, select, text, update

from memvet.ledger.master_keys import WrappedKey
from memvet.ledger.sql import among, insert_missing, is_sqlite, select_rows, take_locks
from memvet.ledger.tables import data_keys, destroyed_keys, wrapped_keys

# In the ledger's `meta` table: which of the two tables takes new keys.
CURRENT_TABLE = "wrapped_keys"
# Exclusive while keys move between the two.
MOVING = "moving keys"

_ADD = [
    text(
        "WITH made AS (INSERT INTO data_keys VALUES (:id, :holder, :master_id, '') ON CONFLICT DO NOTHING "
        f"RETURNING id) INSERT INTO {table.name} SELECT id, :wrapped FROM made"
    )
    for table in wrapped_keys
]


def current_table(meta: Mapping[str, str]) -> int:
    return int(meta.get(CURRENT_TABLE, 0))


class KeyRow(NamedTuple):
    id: str
    holder: str
    master_id: str
    wrapped: bytes


class DataKeys:
    def __init__(self, connection: Connection, meta: Callable[[], Mapping[str, str]]) -> None:
        self._connection, self._meta = connection, meta
        self._is_inline = is_sqlite(connection)

    def find(self, column: str, values: list[str]) -> list[KeyRow]:
        """Give the keys with these ids or holders."""
        tables = () if self._is_inline else (current_table(self._meta()),)
        rows = select_rows(self._connection, _matching(column, tables), **{column: values})
        # The other table is asked only at need, since a vacuum can cut it down only while nobody uses it.
        if not all(wrapped for *_, wrapped in rows):
            rows = select_rows(self._connection, _matching(column, (0, 1)), **{column: values})
        return [KeyRow(*row) for row in rows]

    def under_other_masters(self, master_id: str, limit: int) -> list[KeyRow]:
        behind = select(data_keys.c.id).where(data_keys.c.master_id != master_id).limit(limit)
        return self.find("id", list(self._connection.scalars(behind)))

    def add(self, key_id: str, holder: str, key: WrappedKey) -> None:
        """Store a key, unless its holder has one."""
        row = {"id": key_id, "holder": holder, **key._asdict()}
        if self._is_inline:
            insert_missing(self._connection, data_keys, [row])
        else:
            self._connection.execute(_ADD[current_table(self._meta())], row)

    def replace(self, keys: dict[str, WrappedKey]) -> None:
        """Store keys, by id, as another master key has wrapped them."""
        take_locks(self._connection, [], [MOVING])
        masters = [{"key_id": key_id, "master_id": key.master_id} for key_id, key in keys.items()]
        self._connection.execute(update(data_keys).where(data_keys.c.id == bindparam("key_id")), masters)
        wrapped = [{"key_id": key_id, "wrapped": key.wrapped} for key_id, key in keys.items()]
        for table in [data_keys] if self._is_inline else wrapped_keys:
            self._connection.execute(update(table).where(table.c.id == bindparam("key_id")), wrapped)

    def destroy(self, holder: str) -> None:
        take_locks(self._connection, [], [MOVING])
        gone = delete(data_keys).where(data_keys.c.holder == holder).returning(data_keys.c.id)
        if (key_id := self._connection.scalar(gone)) and not self._is_inline:
            for table in wrapped_keys:
                self._connection.execute(delete(table).where(table.c.id == key_id))
            at = func.extract("epoch", func.now())
            self._connection.execute(insert(destroyed_keys).values(id=key_id, at=at, stage="waiting"))


@cache
def _matching(column: str, numbers: tuple[int, ...]) -> Select[Any]:
    elsewhere = [
        select(wrapped_keys[number].c.wrapped)
        .where(wrapped_keys[number].c.id == data_keys.c.id)
        .scalar_subquery()
        for number in numbers
    ]
    wrapped = func.coalesce(*elsewhere, data_keys.c.wrapped) if elsewhere else data_keys.c.wrapped
    return select(*data_keys.c["id", "holder", "master_id"], wrapped.label("wrapped")).where(
        among(data_keys.c[column])
    )
