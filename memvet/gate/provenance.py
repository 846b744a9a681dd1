"""What a candidate stands for, once its source, its writer and its parents are weighed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memvet.gate import trust
from memvet.records import MemoryRecord
from memvet.schemas.candidate import Candidate
from memvet.schemas.policy import Rules
from memvet.schemas.reasons import Objection, objection
from memvet.schemas.vocabulary import SENSITIVITIES, Sensitivity, Tier


class Parent(NamedTuple):
    record: MemoryRecord
    restrictions: Sequence[str]
    # Whether everyone who could recall the child could already recall this.
    reaches_child: bool


@dataclass(slots=True)
class Stamp:
    tier: Tier
    outsider: bool
    sensitivity: Sensitivity
    purposes: list[str]
    categories: list[str]
    jurisdictions: list[str]
    restrictions: list[str]
    observed_at: float
    expires_at: float


def parent_objections(parent: MemoryRecord | None, subject: str | None, now: float) -> list[Objection]:
    """`parent` is None when the tenant has no such memory."""
    if parent is None:
        return [objection("provenance.parent_unknown")]
    if parent.subject not in (None, subject):
        return [objection("provenance.parent_subject")]
    if parent.status == "active" and parent.expires_at > now:
        return []
    removal = {"revoked": "revoked.parent", "erased": "erased.memory"}.get(parent.status)
    return [objection("provenance.parent_inactive"), *([objection(removal)] if removal else [])]


def stamp(
    candidate: Candidate,
    parents: Sequence[Parent],
    *,
    ceiling: Tier,
    sensitivity: Sensitivity,
    received_at: float,
    rules: Rules,
) -> tuple[Stamp, list[Objection]]:
    found = []
    if trust.outranks(trust.source_tier(candidate), ceiling):
        found.append(objection("provenance.ceiling", tier=ceiling))
    tier = trust.lowest(trust.earned_tier(candidate, ceiling), *(parent.record.tier for parent in parents))
    stamped = Stamp(
        tier=tier,
        outsider=candidate.source.type in trust.OUTSIDERS or candidate.basis == "document_claim",
        sensitivity=sensitivity,
        purposes=sorted(set(candidate.purposes)),
        categories=[candidate.category] if candidate.category else [],
        jurisdictions=sorted({place.upper() for place in candidate.jurisdiction}),
        restrictions=sorted(set(candidate.restrictions)),
        observed_at=trust.observed_at(candidate, received_at),
        expires_at=trust.expiry(candidate, tier, received_at, rules),
    )
    for parent in parents:
        found += _inherit(stamped, parent)
    if stamped.purposes and len(stamped.purposes) < len(set(candidate.purposes)):
        found.append(objection("provenance.purposes_narrowed"))
    return stamped, found


def _inherit(stamped: Stamp, parent: Parent) -> list[Objection]:
    record = parent.record
    stamped.outsider |= record.outsider
    stamped.sensitivity = max(stamped.sensitivity, record.sensitivity, key=SENSITIVITIES.index)
    stamped.expires_at = min(stamped.expires_at, record.expires_at)
    stamped.restrictions = sorted({*stamped.restrictions, *parent.restrictions})
    stamped.categories = sorted({*stamped.categories, *record.categories})
    stamped.purposes = [purpose for purpose in stamped.purposes if purpose in record.purposes]
    if record.jurisdictions:
        asked = stamped.jurisdictions or record.jurisdictions
        stamped.jurisdictions = [place for place in asked if place in record.jurisdictions]
    wider = {
        "scope": not parent.reaches_child,
        "purposes": not stamped.purposes,
        "jurisdiction": bool(record.jurisdictions) and not stamped.jurisdictions,
    }
    return [
        objection("provenance.wider_than_parent", field=field)
        for field, is_wider in wider.items()
        if is_wider
    ]
