"""What the ledger's `meta` table records about the index: where it is, and which model fills it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from memvet.ledger.database import Ledger
from memvet.ledger.sql import take_locks
from memvet.ledger.tables import meta

_SPARE = "index_spare"
_NAMES = ("index", "index_url", "index_generation", "model", "model_digest", _SPARE, "index_vectors")
_ROTATED = "rotated 1"
_READ = select(meta.c.name, meta.c.value).where(meta.c.name.in_(_NAMES))


class Location(NamedTuple):
    place: str
    url: str | None
    generation: str  # Tells apart the indexes in one place. Empty for a ledger's first.

    def __str__(self) -> str:
        return f"{self.place} ({self.url})" if self.url else self.place


class IndexState(NamedTuple):
    live: Location | None
    model: str | None
    digest: str | None  # Of the model's files.
    spare: Location | None  # An index that is being built, or that waits to be deleted.
    is_rotated: bool  # False for a live index from before rotations.

    def is_like(self, other: "IndexState") -> bool:
        """Say whether both name the same live index, with the same kind of vectors."""
        return self._replace(spare=other.spare) == other


def read(ledger: Ledger) -> IndexState:
    with ledger.reading() as connection:
        return _read(connection)


@contextmanager
def changing(ledger: Ledger) -> Iterator[tuple[Connection, IndexState]]:
    """Open a write transaction, with the state as it stays until `write` changes it."""
    with ledger.writing() as connection:
        yield connection, locked(connection)


def locked(connection: Connection) -> IndexState:
    take_locks(connection, ["meta"])
    return _read(connection)


def write(connection: Connection, state: IndexState) -> None:
    spare = state.spare and json.dumps(state.spare)
    values = (
        *(state.live or (None, None, None)),
        state.model,
        state.digest,
        spare,
        state.is_rotated and _ROTATED,
    )
    connection.execute(delete(meta).where(meta.c.name.in_(_NAMES)))
    if rows := [{"name": name, "value": value} for name, value in zip(_NAMES, values, strict=True) if value]:
        connection.execute(insert(meta), rows)


def has_spare(connection: Connection) -> bool:
    return _read(connection).spare is not None


def from_meta(stored: Mapping[str, str]) -> IndexState:
    place, url, generation, model, digest, spare, vectors = map(stored.get, _NAMES)
    live = Location(place, url, generation or "") if place else None
    return IndexState(
        live, model, digest, Location(*json.loads(spare)) if spare else None, vectors == _ROTATED
    )


def _read(connection: Connection) -> IndexState:
    return from_meta({row.name: row.value for row in connection.execute(_READ)})
