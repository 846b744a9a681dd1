"""A recall's filter, in a form that both Qdrant and the ledger's re-check can apply."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

Facets = dict[str, list[str]]

FACETS = ("tenant", "owner", "purpose", "tier", "jurisdiction", "language", "class")
EXPIRES = "expires"


@dataclass(frozen=True, slots=True)
class Audience:
    any_of: Facets
    none_of: Facets
    expires_after: float
    among: Sequence[str] | None = None
    """Narrows a search to these memories. The ledger chooses them, by what the index must not hold."""

    besides: Sequence[str] = ()
    """Memories that a search has found already."""

    def of_owners(self, *owners: str) -> "Audience":
        return replace(self, any_of=self.any_of | {"owner": list(owners)})
