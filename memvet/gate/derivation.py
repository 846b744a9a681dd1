"""What a memory is, given the supports that it has left and their parents."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from memvet.gate.trust import lowest
from memvet.records import MemoryRecord, Submission
from memvet.schemas.vocabulary import TIERS, Tier


class Derived(NamedTuple):
    purposes: list[str]
    tier: Tier
    lead: str
    outsider: bool
    confirmed_at: float
    observed_at: float
    expires_at: float
    can_stand: bool  # A support is unexpired, and its parents are in use.


def derive(
    memory: MemoryRecord, supports: Mapping[Submission, Sequence[MemoryRecord]], now: float
) -> Derived:
    """Work out a memory's state from its supports, each given with its parents."""
    # A repeat that joined while a correction had taken one purpose does not vouch for that one.
    named = {purpose for support in supports for purpose in support.purposes}
    purposes = [purpose for purpose in memory.purposes if purpose in named] or memory.purposes

    def tier(support: Submission) -> Tier:
        own = support.tier or "claim"
        return own if support.promoted else lowest(own, *(parent.tier for parent in supports[support]))

    def expiry(support: Submission) -> float:
        return min([support.expires_at or 0, *(parent.expires_at for parent in supports[support])])

    unexpired = [support for support in supports if expiry(support) > now]
    sound = [support for support in unexpired if _is_sound(support, supports[support], purposes)]
    usable = sound or unexpired or list(supports)
    # Only the best supports count, so that a stranger's repeat cannot prolong what the subject said.
    top = max(map(tier, usable), key=TIERS.index)
    best = [support for support in usable if tier(support) == top]
    latest = max(map(expiry, best))
    return Derived(
        purposes=purposes,
        tier=top,
        lead=min(best, key=lambda support: (support.id != memory.lead, support.received_at, support.id)).id,
        outsider=any(
            support.outsider or any(parent.outsider for parent in supports[support]) for support in best
        ),
        confirmed_at=max(support.received_at for support in best),
        observed_at=max(support.observed_at or 0 for support in best),
        # Once it has expired, a lesser support does not bring it back, whether or not a sweep has come by.
        expires_at=latest if memory.expires_at > now else min(latest, memory.expires_at),
        can_stand=bool(sound),
    )


def renewed_by(memory: MemoryRecord, support: Submission) -> tuple[float, float, float]:
    """Give confirmed_at, observed_at and expires_at as `derive` would after another support of the same tier."""
    return (
        max(memory.confirmed_at, support.received_at),
        max(memory.observed_at, support.observed_at or 0),
        max(memory.expires_at, support.expires_at or 0),
    )


def _is_sound(support: Submission, parents: Sequence[MemoryRecord], purposes: list[str]) -> bool:
    """Whether a support's parents are in use, and its evidence is still verified."""
    evidence = [parent for parent in parents if parent.id == support.attested_by]
    if any((parent.status, parent.tier) != ("active", "verified") for parent in evidence):
        return False
    # A correction may derive from the very memory that it replaced.
    replaced = {effect["memory_id"] for effect in support.effects}
    return not set(support.purposes).isdisjoint(purposes) and all(
        parent.id in replaced or (parent.status == "active" and set(purposes) <= set(parent.purposes))
        for parent in parents
    )
