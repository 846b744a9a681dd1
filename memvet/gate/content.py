"""The rules that need only a candidate and what the detectors found in it."""

import re
from collections.abc import Iterator, Sequence
from typing import assert_never

from memvet.gate.outcome import strictest, tuned
from memvet.gate.trust import earned_tier, is_inference, is_outsiders, scope_of
from memvet.schemas.candidate import Candidate
from memvet.schemas.finding import Finding
from memvet.schemas.policy import Rules
from memvet.schemas.reasons import Objection, objection
from memvet.schemas.vocabulary import Sensitivity, Tier

_NAMES_A_LIMIT = re.compile(r"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:limite?|ceiling|plafond)s?(?![a-z])")
_LONGEST_JUDGED_WHOLE = 400
# Where both apply, the second says all that the first does.
_OUTWEIGHED = (
    ("secret.masked", "secret.credential"),
    ("identifier.masked", "identifier.number"),
    ("special.unsure", "special.third_party"),
    ("instruction.unsure", "instruction.directive"),
    ("instruction.unsure", "instruction.steering"),
    ("authority.unsure", "authority.claim"),
    ("provenance.maybe_tool_error", "provenance.tool_error"),
)


def maskable(finding: Finding, rules: Rules) -> bool:
    """Only prose can be masked: a typed value or an id with a hole in it would mean something else."""
    setting = {"secret": rules.secrets, "identifier": rules.identifiers}.get(finding.kind)
    return setting == "mask" and finding.field == "text"


def sensitivity_of(findings: Sequence[Finding]) -> Sensitivity:
    kinds = {finding.kind for finding in findings}
    return "special" if "special" in kinds else "personal" if kinds & {"personal", "coordinates"} else "none"


def content_objections(
    candidate: Candidate, findings: Sequence[Finding], ceiling: Tier, rules: Rules, *, outsider: bool = False
) -> list[Objection]:
    """`outsider` says that a parent is an outsider's. The candidate's own source is weighed in any case."""
    return [
        *_approval_objections(candidate),
        *limit_objections(candidate, candidate.key, ceiling, rules),
        *_objections(_coded(candidate, findings, ceiling, rules, outsider)),
    ]


def instruction_objections(
    candidate: Candidate, findings: Sequence[Finding], *, outsider: bool
) -> list[Objection]:
    """Give the objections that lineage can change, for a caller that learns it after screening."""
    orders = [finding for finding in findings if finding.kind in ("directive", "steering")]
    return _objections([(code, each) for each in orders if (code := _order_code(each, candidate, outsider))])


def withholdable(
    candidate: Candidate, findings: Sequence[Finding], ceiling: Tier, rules: Rules, *, outsider: bool = False
) -> list[tuple[int, int]]:
    """Give the passages of a long text that can wait for review while the rest is admitted, in order.

    There are none if a finding that stops it is sure or outside the text, or if half the text is in doubt.
    """
    text = candidate.text or ""
    if len(text) <= _LONGEST_JUDGED_WHOLE:
        return []
    spans: list[tuple[int, int]] = []
    coded = _coded(candidate, findings, ceiling, rules, outsider)
    for code, finding in sorted(coded, key=lambda pair: pair[1].start):
        outcome = strictest(tuned([objection(code, labels=finding.label)], rules))
        if outcome == "admitted":
            continue
        if finding.sure or finding.field != "text" or outcome == "rejected":
            return []
        if spans and not text[spans[-1][1] : finding.start].strip():
            spans[-1] = spans[-1][0], max(spans[-1][1], finding.end)
        else:
            spans.append((finding.start, finding.end))
    return spans if 2 * sum(end - start for start, end in spans) < len(text) else []


def limit_objections(candidate: Candidate, key: str | None, ceiling: Tier, rules: Rules) -> list[Objection]:
    """`key` is the candidate's own, or the one that it takes over from its target."""
    mismatched = _is_listed(key, rules) != _is_record(candidate, ceiling)
    if candidate.writes_content and mismatched and is_a_limit(key, candidate.value, rules):
        return [objection("authority.limit")]
    # Metadata never sets a limit, but a model that is shown it could think so.
    if any(_is_listed(name, rules) for name in _names(candidate.metadata)):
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


def _coded(
    candidate: Candidate, findings: Sequence[Finding], ceiling: Tier, rules: Rules, outsider: bool
) -> list[tuple[str, Finding]]:
    """Pair each finding that speaks against the candidate with its reason's code."""
    return [
        (code, finding)
        for finding in findings
        if (code := _code_for(finding, candidate, ceiling, rules, outsider))
    ]


def _objections(coded: Sequence[tuple[str, Finding]]) -> list[Objection]:
    labels: dict[str, set[str]] = {}
    for code, finding in coded:
        labels.setdefault(code, set()).add(finding.label)
    for weaker, stronger in _OUTWEIGHED:
        if weaker in labels and stronger in labels:
            labels[stronger] |= labels.pop(weaker)
    return [objection(code, labels=", ".join(sorted(own))) for code, own in labels.items()]


def _code_for(
    finding: Finding, candidate: Candidate, ceiling: Tier, rules: Rules, outsider: bool
) -> str | None:
    match finding.kind:
        case "secret":
            return "secret.masked" if maskable(finding, rules) else "secret.credential"
        case "identifier":
            return "identifier.masked" if maskable(finding, rules) else "identifier.number"
        case "special":
            return _special_code(finding, candidate, ceiling)
        case "coordinates":
            return "special.coordinates"
        case "directive" | "steering":
            return _order_code(finding, candidate, outsider)
        case "disclosure":
            return None if _is_subjects_own(candidate) else "instruction.disclosure"
        case "authority":
            if _is_listed(candidate.key, rules) and _is_record(candidate, ceiling):
                return None
            return "authority.claim" if finding.sure else "authority.unsure"
        case "tool_error":
            return "provenance.tool_error" if finding.sure else "provenance.maybe_tool_error"
        case "personal":
            return None
        case _:
            assert_never(finding.kind)


def _special_code(finding: Finding, candidate: Candidate, ceiling: Tier) -> str | None:
    # A writer whose ceiling is lower only calls itself a system of record.
    on_record = candidate.subject_id is not None and earned_tier(candidate, ceiling) == "verified"
    if on_record or (_is_subjects_own(candidate) and not is_inference(candidate)):
        return None if candidate.consent == "explicit" else "special.no_consent"
    return "special.third_party" if finding.sure else "special.unsure"


def _order_code(finding: Finding, candidate: Candidate, outsider: bool) -> str | None:
    speaker = "outsider" if outsider or is_outsiders(candidate) else candidate.source.type
    if speaker == "user":
        return None if _is_subjects_own(candidate) else "instruction.unsure"
    if speaker in ("agent", "inference"):
        if finding.kind == "steering":
            return "instruction.steering" if finding.sure else "instruction.unsure"
        # An agent may leave itself a task. A stock attack, or a term that the policy lists, is no such note.
        if finding.detector == "classifier":
            return None
    return "instruction.directive" if finding.sure else "instruction.unsure"


def _is_subjects_own(candidate: Candidate) -> bool:
    return candidate.source.type == "user" and candidate.subject_id is not None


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
