"""The provenance stage: where a candidate comes from, what it inherits, and whether that has been taken back."""

from memvet.gate import removals, trust
from memvet.gate.content import sensitivity_of
from memvet.gate.plan import Facts, Plan, Stamp
from memvet.records import MemoryRecord
from memvet.schemas.reasons import Objection, objection
from memvet.schemas.vocabulary import SENSITIVITIES


def stamp_provenance(facts: Facts) -> Plan:
    """Begin a candidate's plan, with the stamp that its source, its writer's ceiling and its parents give it."""
    candidate, submission, keys = facts.candidate, facts.submission, facts.keys
    objections = [
        *removals.tombstone_objections(candidate, submission.received_at, facts.tombstones, keys.used_refs),
        *removals.rollback_objections(submission, keys.source, facts.rolled_back),
    ]
    parents = []
    for parent_id in dict.fromkeys(candidate.derived_from):
        parent = facts.parents.get(parent_id)
        faults = parent_objections(parent, keys.subject, facts.now)
        objections += faults
        parents += [parent] if parent and not faults else []
    if trust.outranks(trust.source_tier(candidate), submission.ceiling):
        objections.append(objection("provenance.ceiling", tier=submission.ceiling))
    tier = trust.lowest(
        trust.earned_tier(candidate, submission.ceiling), *(parent.tier for parent in parents)
    )
    stamp = Stamp(
        tier=tier,
        outsider=trust.is_outsiders(candidate),
        sensitivity=sensitivity_of(facts.findings),
        purposes=sorted(set(candidate.purposes)),
        categories=[candidate.category] if candidate.category else [],
        jurisdictions=sorted({place.upper() for place in candidate.jurisdiction}),
        restrictions=sorted(set(candidate.restrictions)),
        observed_at=trust.observed_at(candidate, submission.received_at),
        expires_at=trust.expiry(candidate, tier, submission.received_at, facts.rules),
    )
    for parent in parents:
        objections += _inherit(stamp, parent, facts)
    if stamp.purposes and len(stamp.purposes) < len(set(candidate.purposes)):
        objections.append(objection("provenance.purposes_narrowed"))
    if stamp.expires_at <= facts.now:
        objections.append(objection("invalid.expired"))
    # The subject's and a system's words did not come from the run.
    if facts.follows_revoked_recall and tier == "claim":
        objections.append(objection("gate.after_revoked_recall"))
    named = [parent.id for parent in facts.parents.values() if parent.subject in (None, keys.subject)]
    return Plan(candidate, keys, stamp, objections, named, candidate.key, keys.slot)


def parent_objections(parent: MemoryRecord | None, subject: str | None, now: float) -> list[Objection]:
    """`parent` is None when the tenant has no such memory."""
    if parent is None:
        return [objection("provenance.parent_unknown")]
    if parent.subject not in (None, subject):
        return [objection("provenance.parent_subject")]
    if parent.is_current(now):
        return []
    removal = {"revoked": "revoked.parent", "erased": "erased.memory"}.get(parent.status)
    return [objection("provenance.parent_inactive"), *([objection(removal)] if removal else [])]


def _inherit(stamp: Stamp, parent: MemoryRecord, facts: Facts) -> list[Objection]:
    """Narrow the stamp to a parent's limits, and object where nothing is left."""
    stamp.outsider |= parent.outsider
    stamp.sensitivity = max(stamp.sensitivity, parent.sensitivity, key=SENSITIVITIES.index)
    stamp.expires_at = min(stamp.expires_at, parent.expires_at)
    stamp.restrictions = sorted({*stamp.restrictions, *facts.lookups.content(parent)["restrictions"]})
    stamp.categories = sorted({*stamp.categories, *parent.categories})
    stamp.purposes = [purpose for purpose in stamp.purposes if purpose in parent.purposes]
    if parent.jurisdictions:
        asked = stamp.jurisdictions or parent.jurisdictions
        stamp.jurisdictions = [place for place in asked if place in parent.jurisdictions]
    wider = {
        "scope": parent.owner not in facts.wider_owners,
        "purposes": not stamp.purposes,
        "jurisdiction": bool(parent.jurisdictions) and not stamp.jurisdictions,
    }
    return [
        objection("provenance.wider_than_parent", field=name) for name, is_wider in wider.items() if is_wider
    ]
