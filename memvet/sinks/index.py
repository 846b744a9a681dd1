"""What the services need of a vector index. `tests/sinks` holds its contract."""

import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from operator import attrgetter
from typing import Any, NamedTuple, Protocol

from memvet.errors import Unavailable
from memvet.schemas.audience import EXPIRES, Audience, Facets

MEANING = "meaning"
WORDS = "words"
# A memory's first passage has the memory's id. Only the later ones have these two in their payload.
MEMORY = "memory"
NUMBER = "passage"
PLACE = [MEMORY, NUMBER]


class IndexLost(Unavailable):
    """The server answers, but no longer has the collection."""


class PointsRefused(Unavailable):
    """The index will not take these points, though it may take others, or fewer at a time."""


class PassageId(NamedTuple):
    memory_id: str
    number: int = 0

    @classmethod
    def of(cls, record: Any) -> "PassageId":
        """Of a point as Qdrant gives it."""
        payload = record.payload
        return cls(payload[MEMORY], payload[NUMBER]) if payload and MEMORY in payload else cls(str(record.id))

    @property
    def point_id(self) -> str:
        return str(uuid.uuid5(uuid.UUID(self.memory_id), str(self.number))) if self.number else self.memory_id


class Point(NamedTuple):
    id: PassageId
    meaning: list[float]
    words: dict[int, float]
    facets: Facets
    expires_at: float

    @property
    def payload(self) -> Mapping[str, Any]:
        place = dict(zip(PLACE, self.id, strict=True)) if self.id.number else {}
        return {**self.facets, **place, EXPIRES: self.expires_at}


class Neighbour(NamedTuple):
    id: PassageId
    meaning: list[float]


class Hit(NamedTuple):
    id: PassageId
    owner: str
    score: float


def best_hits(
    owners: Iterable[str], answers: Iterable[Iterable[tuple[PassageId, float]]], limit: int
) -> list[Hit]:
    """Merge Qdrant's answers to one query for each owner."""
    pairs = zip(owners, answers, strict=True)
    hits = [Hit(name, owner, score) for owner, scored in pairs for name, score in scored]
    return sorted(hits, key=attrgetter("score"), reverse=True)[:limit]


class Index(Protocol):
    """Holds the passages of the active memories and nothing else. A failure raises `Unavailable`."""

    def apply(self, points: Sequence[Point], deleted_ids: Sequence[str]) -> None:
        """Replace all the passages of the points' memories, and delete other memories. Durable on return."""

    def nearest(self, meanings: Mapping[str, list[float]], audience: Audience, limit: int) -> list[Hit]:
        """Search each owner by itself, with the query as rotated for that owner. Best first."""

    def vectors(self, ids: Sequence[PassageId]) -> dict[PassageId, list[float]]:
        """The stored vectors of those of these passages that it has."""

    def matching(self, words: dict[int, float], audience: Audience, limit: int) -> dict[PassageId, float]:
        """BM25 scores. Word rarity is counted within the audience's facets, so no tenant sways another's."""

    def meanings(self, ids: Sequence[str]) -> list[Neighbour]:
        """The stored vectors of these memories, in the order of ids and passages."""

    def ids(self) -> Iterator[str]:
        """The memory of each passage, so a long one comes several times."""

    def probe(self) -> None:
        """Raise `Unavailable` within seconds unless it could answer a search. It costs the same at any size."""

    def close(self) -> None:
        """May be called twice."""


class IndexStore(Protocol):
    """A place for one ledger's indexes, told apart by generation: the live one, and a spare during a rebuild."""

    is_shared: bool
    """Whether several processes may use an index here at once."""

    place: str
    url: str | None

    def held(self, wait: float) -> AbstractContextManager[None]:
        """The right to use the live index. Raises `IndexBusy` if another process keeps it for `wait` seconds."""

    def has(self, generation: str) -> bool: ...

    def open(self, generation: str) -> Index | None:
        """None if it does not exist."""

    def create(self, generation: str, size: int) -> Index: ...

    def others(self, generations: Collection[str]) -> list[str]:
        """The names of the indexes here that are of none of these generations."""

    def drop(self, name: str) -> None:
        """Delete one of `others`. Raises `IndexBusy` while a process has its files open."""

    def close(self) -> None:
        """A later call connects again."""
