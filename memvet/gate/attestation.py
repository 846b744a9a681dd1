"""When a system's record is evidence for another memory."""

import json
from typing import Any

from memvet.gate.repeats import folded_text
from memvet.records import MemoryRecord
from memvet.schemas.vocabulary import SCOPES


def states_the_same(claim: dict[str, Any], evidence: dict[str, Any]) -> bool:
    """A value means nothing without its key.

    Two memories of one scope cannot share a key and a purpose, so a claim with no key may name it in its value.
    """
    key, value = evidence["key"], evidence["value"]
    if not key:
        return False
    if claim["key"]:
        return (claim["key"].casefold(), _spelt(claim["value"])) == (key.casefold(), _spelt(value))
    return _spelt(claim["value"]) == _spelt({key: value})


def adds_prose(claim: dict[str, Any], evidence: dict[str, Any]) -> bool:
    """A record vouches for its own words. Others beside its value would become fact unread."""
    return bool(claim["text"]) and folded_text(claim["text"]) != folded_text(evidence["text"])


def reaches(evidence: MemoryRecord, claim: MemoryRecord) -> bool:
    """Whether the evidence holds wherever the claim can be recalled."""
    is_wider = evidence.scope != "agent" and SCOPES.index(evidence.scope) > SCOPES.index(claim.scope)
    places = set(claim.jurisdictions)
    return (
        (evidence.owner == claim.owner or is_wider)
        and set(claim.purposes) <= set(evidence.purposes)
        and set(evidence.categories) <= set(claim.categories)
        and (not evidence.jurisdictions or (bool(places) and places <= set(evidence.jurisdictions)))
    )


def _spelt(value: object) -> str:
    return json.dumps(value, sort_keys=True)
