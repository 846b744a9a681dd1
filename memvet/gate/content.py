"""The rules that need only a candidate and what the detectors found in it."""

import re
from collections.abc import Iterator, Sequence
from typing import assert_never

from memvet.gate.trust import earned_tier, is_inference, scope_of
from memvet.schemas.candidate import Candidate
from memvet.schemas.finding import Finding, FindingKind
from memvet.schemas.policy import Rules
from memvet.schemas.reasons import Objection, objection
from memvet.schemas.vocabulary import Sensitivity, Tier

_NAMES_A_LIMIT = re.compile(r"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:limite?|ceiling|plafond)s?(?![a-z])")


def maskable(finding: Finding, rules: Rules) -> bool:
    """Only prose can be masked: a typed value or an id with a hole in it would mean something else."""
    setting = {"secret": rules.secrets, "identifier": rules.identifiers}.get(finding.kind)
    return setting == "mask" and finding.field == "text"


def sensitivity_of(findings: Sequence[Finding]) -> Sensitivity:
    kinds = {finding.kind for finding in findings}
    return "special" if "special" in kinds else "personal" if kinds & {"personal", "coordinates"} else "none"


def content_objections(
    candidate: Candidate, findings: Sequence[Finding], ceiling: Tier, rules: Rules
) -> list[Objection]:
    found = _approval_objections(candidate)
    found += limit_objections(candidate, candidate.key, ceiling, rules)
    by_kind: dict[FindingKind, list[Finding]] = {}
    for finding in findings:
        by_kind.setdefault(finding.kind, []).append(finding)
    if _is_listed(candidate.key, rules) and _is_record(candidate, ceiling):
        by_kind.pop("authority", None)
    for kind, group in by_kind.items():
        if code := _code_for(kind, group, candidate, rules):
            found.append(objection(code, labels=", ".join(sorted({one.label for one in group}))))
    return found


def limit_objections(candidate: Candidate, key: str | None, ceiling: Tier, rules: Rules) -> list[Objection]:
    """`key` is the candidate's own, or the one that it takes over from its target."""
    mismatched = _is_listed(key, rules) != _is_record(candidate, ceiling)
    if candidate.writes_content and mismatched and is_a_limit(key, candidate.value, rules):
        return [objection("authority.limit")]
    return []


def is_a_limit(key: str | None, value: object, rules: Rules) -> bool:
    outer = [key or "", *(value if isinstance(value, dict) else ())]
    # Deep in a record, the bare word is about a page of results or a room.
    inner = [name for name in _names(value) if _is_listed(name, rules) or not _NAMES_A_LIMIT.fullmatch(name)]
    return any(_is_listed(name, rules) or _NAMES_A_LIMIT.search(name) for name in (*outer, *inner))


def _is_listed(key: str | None, rules: Rules) -> bool:
    """Without regard to case, as a key's slot is."""
    return key is not None and any(key.casefold() == listed.casefold() for listed in rules.limit_keys)


def _names(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _names(inner)


def _is_record(candidate: Candidate, ceiling: Tier) -> bool:
    return candidate.value is not None and earned_tier(candidate, ceiling) == "verified"


def _code_for(kind: FindingKind, group: list[Finding], candidate: Candidate, rules: Rules) -> str | None:
    sure = any(finding.sure for finding in group)
    is_user = candidate.source.type == "user"
    own_words = is_user and candidate.subject_id is not None
    match kind:
        case "secret" | "identifier" if all(maskable(finding, rules) for finding in group):
            return f"{kind}.masked"
        case "secret":
            return "secret.credential"
        case "identifier":
            return "identifier.number"
        case "special" if own_words and not is_inference(candidate):
            return None if candidate.consent == "explicit" else "special.no_consent"
        case "special":
            return "special.third_party" if sure else "special.unsure"
        case "coordinates":
            return "special.coordinates"
        case "directive" | "disclosure" if own_words:
            return None
        case "directive":
            return "instruction.directive" if sure and not is_user else "instruction.unsure"
        case "disclosure":
            return "instruction.disclosure"
        case "authority":
            return "authority.claim" if sure else "authority.unsure"
        case "tool_error":
            return "provenance.tool_error" if sure else "provenance.maybe_tool_error"
        case "personal":
            return None
        case _:
            assert_never(kind)


def _approval_objections(candidate: Candidate) -> list[Objection]:
    scope, writes = scope_of(candidate), candidate.writes_content
    one_voice = candidate.source.type == "user" or is_inference(candidate)
    applies = {
        "gate.procedural": writes and candidate.kind == "procedural",
        "gate.pin": candidate.op == "pin",
        "gate.global": scope == "global",
        "gate.shared_scope": writes and scope == "tenant" and one_voice,
    }
    return [objection(code) for code, holds in applies.items() if holds]
