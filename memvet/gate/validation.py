"""Turn a record's fields into a candidate, or into reasons that name each fault and quote no content."""

import difflib
import json
import re
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from memvet.schemas.candidate import FIELD_NAMES, MAX_PARENTS, Candidate
from memvet.schemas.policy import Limits
from memvet.schemas.reasons import Objection, objection

_MOST_FAULTS = 12
_DEFAULT_LIMITS = Limits()
_LOOKS_LIKE_A_NAME = re.compile(r"[^\W\d][\w .-]{0,39}")
_NEEDED_INSIDE = {"source": ("source.type", "source.ref")}


def validate(fields: dict[str, Any], is_harmless: Callable[[str], bool]) -> Candidate | list[Objection]:
    """Build a candidate from a record's fields, or give an objection for each fault.

    `is_harmless` says whether an unknown field's name may be repeated in a message.
    """
    try:
        return Candidate.model_validate(fields)
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False)[:_MOST_FAULTS]
        # A list with a bad item also counts as too short, which would only confuse.
        inside = {fault["loc"][:1] for fault in faults if len(fault["loc"]) > 1}
        faults = [fault for fault in faults if fault["loc"] not in inside]
        return [reason for fault in faults for reason in _explain(dict(fault), is_harmless)]


def over_limits(fields: dict[str, Any], candidate: Candidate, limits: Limits) -> list[Objection]:
    """Object to a record that is over the policy's limits on size, depth or parents.

    The readers have already applied the default limits.
    """
    if limits == _DEFAULT_LIMITS:
        return []
    found = []
    if len(json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode()) > limits.candidate_bytes:
        found.append(objection("invalid.too_large", limit=limits.candidate_bytes))
    if _depth(fields) > limits.json_depth:
        found.append(objection("invalid.too_deep", limit=limits.json_depth))
    if len(candidate.derived_from) > limits.parents:
        found.append(objection("invalid.too_many_parents", limit=limits.parents))
    return found


def _explain(fault: dict[str, Any], is_harmless: Callable[[str], bool]) -> list[Objection]:
    path = ".".join(str(part) for part in fault["loc"])
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "extra_forbidden":
        return [_unknown_field(path, is_harmless)]
    if fault["type"] == "missing" or (fault["type"] in ("too_short", "string_too_short") and path):
        return [objection("invalid.missing_field", field=name) for name in _NEEDED_INSIDE.get(path, (path,))]
    if (fault["type"], path) == ("too_long", "derived_from"):
        return [objection("invalid.too_many_parents", limit=MAX_PARENTS)]
    if fault["type"] == "tuple_type":
        message = "Input should be a list"
    elif fault["type"] == "model_type":
        message = "Input should be an object with type and ref"
    elif fault["type"] == "string_pattern_mismatch":
        message = "Input should be a BCP 47 tag" if path == "language" else "Input should be one plain line"
    # A path into these is made of the writer's own keys.
    shown = fault["loc"][0] if path.startswith(("value.", "metadata.")) else path or "The fields disagree"
    return [objection("invalid.field", field=shown, fault=message)]


def _unknown_field(path: str, is_harmless: Callable[[str], bool]) -> Objection:
    names = [*FIELD_NAMES, "source.type", "source.ref"]
    meant = difflib.get_close_matches(path.lower()[:40], names, n=1, cutoff=0.7)
    safe = _LOOKS_LIKE_A_NAME.fullmatch(path) and sum(map(str.isdigit, path)) < 3 and is_harmless(path)
    return objection(
        "invalid.unknown_field",
        field=f"`{path}`" if safe else "A name that cannot be shown",
        remedy=f"Did you mean `{meant[0]}`?" if meant else "Remove it, or put it inside `value`.",
    )


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)
