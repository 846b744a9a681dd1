"""A recall's filter, in a form that both Qdrant and the ledger's re-check can apply."""

from dataclasses import dataclass

Facets = dict[str, list[str]]

FACETS = ("tenant", "owner", "purpose", "tier", "jurisdiction", "language", "class")
EXPIRES = "expires"


@dataclass(frozen=True, slots=True)
class Audience:
    any_of: Facets
    none_of: Facets
    expires_after: float
