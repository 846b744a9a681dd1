"""How far a candidate is believed, and for how long."""

from memvet.gate.bounds import listings
from memvet.schemas.candidate import Candidate
from memvet.schemas.policy import Rules
from memvet.schemas.vocabulary import DAY, HOUR, TIERS, Basis, Scope, SourceType, Tier

OUTSIDERS: frozenset[SourceType] = frozenset({"tool", "document", "web", "email"})

DEFAULT_BASIS: dict[SourceType, Basis] = {
    "user": "statement",
    "system": "observation",
    "agent": "statement",
    "inference": "inference",
    "tool": "observation",
    "document": "document_claim",
    "web": "document_claim",
    "email": "document_claim",
}


def lowest(*tiers: Tier) -> Tier:
    return min(tiers, key=TIERS.index)


def outranks(tier: Tier, other: Tier) -> bool:
    return TIERS.index(tier) > TIERS.index(other)


def is_inference(candidate: Candidate) -> bool:
    return candidate.source.type == "inference" or candidate.basis in ("inference", "hypothesis")


def is_outsiders(candidate: Candidate) -> bool:
    """Say whether a candidate is an outsider's by its own source, whatever its parents are."""
    return candidate.source.type in OUTSIDERS or candidate.basis == "document_claim"


def scope_of(candidate: Candidate) -> Scope:
    """Give the scope that a candidate is kept in.

    Working memory lives in its run, whatever scope it names.
    """
    return "run" if candidate.kind == "working" else candidate.scope


def source_tier(candidate: Candidate) -> Tier:
    if is_inference(candidate) or candidate.basis == "document_claim":
        return "claim"
    if candidate.source.type == "system":
        return "verified"
    return "stated" if candidate.source.type == "user" else "claim"


def earned_tier(candidate: Candidate, ceiling: Tier) -> Tier:
    return lowest(source_tier(candidate), ceiling)


def expiry(candidate: Candidate, tier: Tier, received_at: float, rules: Rules) -> float:
    """Give the earliest end that the tier's life, the register's retentions or the writer's own wish sets."""
    lives = [getattr(rules.lifetimes, f"{tier}_days") * DAY]
    if candidate.kind == "working":
        lives.append(rules.lifetimes.working_hours * HOUR)
    lives += [
        entry.retention_days * DAY
        for _, entry in listings(candidate, rules)
        if entry and entry.retention_days
    ]
    end: float = received_at + min(lives)
    return min(end, candidate.expires_at.timestamp()) if candidate.expires_at else end


def observed_at(candidate: Candidate, received_at: float) -> float:
    """Give when a candidate was observed, which is never later than its receipt.

    A writer cannot win an argument by dating its words in the future.
    """
    return min(candidate.observed_at.timestamp(), received_at) if candidate.observed_at else received_at
