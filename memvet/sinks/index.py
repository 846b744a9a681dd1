"""What the services need of a vector index. `tests/sinks` holds its contract."""

from collections.abc import Iterator, Sequence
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

    is_new: bool
    """True when opening it had to create it."""

    def apply(self, points: Sequence[Point], deleted_ids: Sequence[str]) -> None:
        """Upsert and delete. When it returns, both are durable."""

    def nearest(self, meaning: list[float], audience: Audience, limit: int) -> list[Neighbour]:
        """Best first."""

    def matching(self, words: dict[int, float], audience: Audience, limit: int) -> dict[str, float]:
        """BM25 scores by id. Word rarity is counted within the audience, so no tenant sways another's."""

    def ids(self) -> Iterator[str]: ...

    def close(self) -> None: ...
