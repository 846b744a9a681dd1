"""What the services need of a vector index. `tests/sinks` holds its contract."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from memvet.schemas.audience import Audience, Facets

MEANING = "meaning"
WORDS = "words"


class Point(NamedTuple):
    id: str
    meaning: list[float]
    words: dict[int, float]
    facets: Facets
    expires_at: float


class Neighbour(NamedTuple):
    id: str
    meaning: list[float]


class Index(Protocol):
    """Holds the active memories and nothing else. A failure raises `Unavailable`."""

    def apply(self, points: Sequence[Point], deleted_ids: Sequence[str]) -> None:
        """Upsert and delete. When it returns, both are durable."""

    def nearest(self, meaning: list[float], audience: Audience, limit: int) -> list[Neighbour]:
        """Best first."""

    def matching(self, words: dict[int, float], audience: Audience, limit: int) -> dict[str, float]:
        """BM25 scores by id. Word rarity is counted within the audience, so no tenant sways another's."""

    def meanings(self, ids: Sequence[str]) -> list[Neighbour]:
        """The stored vectors of those ids that it has."""

    def ids(self) -> Iterator[str]: ...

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
