"""A unit of work over the record classes: load rows, change them, and `flush` writes the difference."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple, Protocol, TypeVar

from sqlalchemy import JSON, Connection, Select, bindparam, delete, select, update

from memvet.ledger.sql import among, insert_rows, select_rows
from memvet.ledger.tables import TABLE_OF


class Row(Protocol):
    id: str


R = TypeVar("R", bound=Row)

_COLUMNS = {kind: tuple(column.name for column in table.columns) for kind, table in TABLE_OF.items()}
_VALUES = {kind: attrgetter(*names) for kind, names in _COLUMNS.items()}
_JSON_COLUMNS = {
    kind: [position for position, column in enumerate(table.columns) if isinstance(column.type, JSON)]
    for kind, table in TABLE_OF.items()
}


class RowChange(NamedTuple):
    row: Any
    before: dict[str, Any] | None  # None for a new row.


class UnitOfWork:
    """One object for each row, so that every step of a use case sees the others' changes.

    `find` and `query` flush first, which looks at every loaded row: call them once for a set of rows,
    not once a row.
    """

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._known: dict[type[Any], dict[str, Any]] = defaultdict(dict)
        self._stored: dict[Any, tuple[Any, ...] | None] = {}
        self._deleted: list[Any] = []
        self.tracks_changes = True  # A mere reader turns it off, to spare the copy of each row that it loads.

    def get(self, kind: type[R], row_id: str) -> R | None:
        known: dict[str, R | None] = self._known[kind]
        return known[row_id] if row_id in known else self.load(kind, [row_id]).get(row_id)

    def load(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        """The rows that exist, by id. Asking again for the same ids costs no query."""
        known, wanted = self._known[kind], list(ids)
        if missing := {row_id: None for row_id in wanted if row_id not in known}:
            known.update(missing)
            self._adopt(kind, select_rows(self.connection, _matching(kind, ("id",)), id=list(missing)))
        return {row_id: known[row_id] for row_id in wanted if known[row_id] is not None}

    def find(self, kind: type[R], /, **wanted: str | Iterable[str]) -> list[R]:
        """Find the rows whose columns equal a value, or one of several."""
        self.flush()
        lists = {name: [value] if isinstance(value, str) else list(value) for name, value in wanted.items()}
        if not all(lists.values()):
            return []
        return self._adopt(kind, select_rows(self.connection, _matching(kind, tuple(lists)), **lists))

    def query(self, kind: type[R], statement: Select[Any]) -> list[R]:
        """Run one of the ledger's own queries, which selects every column of `kind`."""
        self.flush()
        return self._adopt(kind, self.connection.execute(statement).all())

    def unflushed(self, kind: type[R]) -> list[R]:
        """Give the rows that were added since the last flush."""
        return [row for row in self._known[kind].values() if row and self._stored[row] is None]

    def add(self, row: R) -> R:
        self._known[type(row)][row.id] = row
        self._stored[row] = None
        return row

    def delete(self, row: Row) -> None:
        if row in self._stored:
            self._known[type(row)][row.id] = None
            if self._stored.pop(row) is not None:
                self._deleted.append(row)

    def flush(self) -> None:
        changes = [
            RowChange(row, dict(zip(_COLUMNS[type(row)], stored, strict=True)) if stored else None)
            for row, stored in self._stored.items()
            if _VALUES[type(row)](row) != stored
        ]
        if changes or self._deleted:
            self._observe(changes)
            self._write(changes)

    def _observe(self, changes: list[RowChange]) -> None:
        """See the changes before they are written. An override may still alter the rows that it is given."""

    def _write(self, changes: list[RowChange]) -> None:
        gone: dict[type[Any], list[str]] = defaultdict(list)
        for row in self._deleted:
            gone[type(row)].append(row.id)
        self._deleted.clear()
        for kind, ids in gone.items():
            self.connection.execute(delete(TABLE_OF[kind]).where(among(TABLE_OF[kind].c.id, ids)))

        inserts: dict[type[Any], list[tuple[Any, ...]]] = defaultdict(list)
        updates: dict[tuple[type[Any], tuple[str, ...]], list[dict[str, Any]]] = defaultdict(list)
        for row, before in changes:
            kind = type(row)
            self._stored[row] = values = _snapshot(row)
            if before is None:
                inserts[kind].append(values)
            else:
                after = zip(_COLUMNS[kind], values, strict=True)
                changed = {name: value for name, value in after if value != before[name]}
                updates[kind, tuple(changed)].append(changed | {"row_id": row.id})
        for kind, new in inserts.items():
            insert_rows(self.connection, list(TABLE_OF[kind].columns), new)
        for (kind, _), rows in updates.items():
            table = TABLE_OF[kind]
            self.connection.execute(update(table).where(table.c.id == bindparam("row_id")), rows)

    def _adopt(self, kind: type[Any], results: Sequence[Sequence[Any]]) -> list[Any]:
        known, rows = self._known[kind], []
        for values in results:
            row = known.get(values[0])
            if row is None:
                row = known[values[0]] = kind(*values)
                if self.tracks_changes:
                    self._stored[row] = _snapshot(row)
            rows.append(row)
        return rows


def _snapshot(row: Any) -> tuple[Any, ...]:
    """Copy a row's values, lists and dicts too, so that a change in place shows as a difference."""
    values = list(_VALUES[type(row)](row))
    for position in _JSON_COLUMNS[type(row)]:
        values[position] = _copy(values[position])
    return tuple(values)


def _copy(value: Any) -> Any:
    # Several times as fast as `copy.deepcopy`.
    if isinstance(value, list):
        return [_copy(item) for item in value] if value else []
    return {key: _copy(item) for key, item in value.items()} if isinstance(value, dict) else value


@cache
def _matching(kind: type[Any], columns: tuple[str, ...]) -> Select[Any]:
    table = TABLE_OF[kind]
    return select(table).where(*(among(table.c[name]) for name in columns))
