"""A memory's metadata and tags. They are part of what its writer said, so no other writer adds to them."""

import json
from collections.abc import Mapping
from typing import Any

from memvet.gate.plan import Facts, Plan
from memvet.gate.targets import sharing_a_purpose
from memvet.schemas.vocabulary import SENSITIVITIES

_FIELDS = ("metadata", "tags")


def annotate(facts: Facts, plan: Plan) -> None:
    """Put the candidate's metadata and tags into the plan. An update that leaves either out keeps the old."""
    candidate, stamp = plan.candidate, plan.stamp
    given = {name: getattr(candidate, name) for name in _FIELDS}
    if candidate.op == "update":
        for old in (plan.changed or sharing_a_purpose(facts.lookups.in_slot(plan.slot), stamp.purposes))[:1]:
            stored = facts.lookups.content(old)
            kept = {name: stored[name] for name in _FIELDS if given[name] is None and stored.get(name)}
            # An outsider's words must not pass for those of whoever corrects them.
            if kept and (stamp.outsider or not old.outsider):
                given |= kept
                stamp.sensitivity = max(stamp.sensitivity, old.sensitivity, key=SENSITIVITIES.index)
    plan.annotations = _present(given)


def has_same_annotations(plan: Plan, stored: Mapping[str, Any]) -> bool:
    # As JSON, where true is not 1.
    return json.dumps(plan.annotations, sort_keys=True) == json.dumps(_present(stored), sort_keys=True)


def _present(content: Mapping[str, Any]) -> dict[str, Any]:
    return {name: content[name] for name in _FIELDS if content.get(name)}
