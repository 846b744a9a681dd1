"""Who may recall a memory. The index filters on these facets, and the ledger checks the same ones again."""

from collections.abc import Iterable, Mapping

from memvet.records import MemoryRecord
from memvet.schemas.audience import FACETS, Audience, Facets
from memvet.schemas.policy import Listed, Rules
from memvet.schemas.recall import Reader
from memvet.schemas.vocabulary import ANY, TIERS, primary_language

CHECKS = ("status", "expiry", "tenant", "scope", "purpose", "tier", "jurisdiction", "language", "role")


def partition_of(memory: MemoryRecord) -> str:
    return ANY if memory.scope == "global" else memory.tenant


def facets_of(memory: MemoryRecord) -> Facets:
    classes = [f"kind:{memory.kind}", *(f"category:{name}" for name in memory.categories)]
    values: tuple[list[str], ...] = (
        [partition_of(memory)],
        [memory.owner],
        memory.purposes,
        [memory.tier],
        memory.jurisdictions or [ANY],
        [memory.language or ANY],
        [*classes, "special"] if memory.sensitivity == "special" else classes,
    )
    return {name: list(value) for name, value in zip(FACETS, values, strict=True)}


def may_use_purpose(reader: Reader, rules: Rules) -> bool:
    if rules.purposes is None:
        return True
    return reader.purpose in rules.purposes and _has_role(reader, rules.purposes[reader.purpose].roles)


def restricts_readers(rules: Rules) -> bool:
    """Whether these rules keep anything for a role."""
    listed = [
        entry
        for entries in (rules.purposes, rules.categories, rules.kinds)
        if entries
        for entry in entries.values()
    ]
    return rules.special_roles is not None or any(entry.roles is not None for entry in listed)


def audience_of(reader: Reader, owners: list[str], rules: Rules, now: float) -> Audience:
    any_of: Facets = {
        "tenant": [reader.tenant_id, ANY] if rules.recall_global else [reader.tenant_id],
        "owner": owners,
        "purpose": [reader.purpose],
        # A memory that is tied to places stays hidden from a request that names none.
        "jurisdiction": [ANY, reader.jurisdiction.upper()] if reader.jurisdiction else [ANY],
    }
    if reader.min_tier != TIERS[0]:
        any_of["tier"] = list(TIERS[TIERS.index(reader.min_tier) :])
    if (language := primary_language(reader.language)) and not rules.recall_across_languages:
        any_of["language"] = [ANY, language]
    hidden = [
        *_closed_to(reader, "category", rules.categories or {}),
        *_closed_to(reader, "kind", {str(kind): entry for kind, entry in (rules.kinds or {}).items()}),
        *([] if _has_role(reader, rules.special_roles) else ["special"]),
    ]
    return Audience(any_of, {"class": hidden} if hidden else {}, now)


def is_visible(memory: MemoryRecord, audience: Audience) -> bool:
    if memory.status != "active" or memory.expires_at <= audience.expires_after:
        return False
    facets = facets_of(memory)
    return all(_meet(facets[name], allowed) for name, allowed in audience.any_of.items()) and not any(
        _meet(facets[name], barred) for name, barred in audience.none_of.items()
    )


def _meet(values: list[str], others: list[str]) -> bool:
    return not set(values).isdisjoint(others)


def _has_role(reader: Reader, roles: tuple[str, ...] | None) -> bool:
    return roles is None or reader.role in roles


def _closed_to(reader: Reader, prefix: str, listed: Mapping[str, Listed]) -> Iterable[str]:
    return (f"{prefix}:{name}" for name, entry in listed.items() if not _has_role(reader, entry.roles))
