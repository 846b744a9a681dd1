"""Find secrets and identity or payment numbers: rules settle what they can, and the head judges the rest."""

import re
from collections.abc import Iterable, Iterator, Sequence

from memvet.classifiers.context import Context, Reading
from memvet.classifiers.cues import IDENTIFIER_LABELS, SECRET_LABELS
from memvet.classifiers.fields import Field
from memvet.classifiers.handles import is_a_handle
from memvet.classifiers.labels import NAMES_A_VALUE, TIMESTAMP, UUID, settled
from memvet.classifiers.passages import Passage
from memvet.classifiers.proposals import Proposal, proposals
from memvet.classifiers.stated import stated_values
from memvet.classifiers.value_features import features
from memvet.classifiers.value_head import ValueHead
from memvet.schemas.finding import Finding, FindingKind

# The head must be surer where no cue names a secret or an identity, and least sure where one names the value.
_NAMED, _NEAR, _UNNAMED, _UNNAMED_WORDS = 0.25, 0.45, 0.6, 0.8

_NAMES_ANY_VALUE = NAMES_A_VALUE | {*IDENTIFIER_LABELS, "any_card"}
_NAMES_A_ROWS_KEY = re.compile(
    r"(?i)(?<![a-z])(?:dedup[a-z]*|idem[a-z]*|request|message|thread|event|job|row|record|item|lookup|group"
    r"|routing|shard|s3|blob|file|storage)[ _.-]?key$"
)
_ROWS_KEY = re.compile(rf"(?:[a-z]{{1,12}}[:/_-]){{0,3}}{UUID}|{TIMESTAMP}")
_KINDS: tuple[FindingKind, ...] = ("secret", "identifier")
_LABELS = {
    "secret": {label: label for label in SECRET_LABELS} | {"question": "security_answer"},
    "identifier": {label: label for label in IDENTIFIER_LABELS},
}
_IMPLIED = {
    "any_card": "card",
    "account": "bank_account",
    "bank": "bank_account",
    "pay": "bank_account",
    "company": "tax_number",
}


class ValueFinder:
    def __init__(self, head: ValueHead, rules_version: int) -> None:
        self._head = head
        self.name = f"values/{rules_version}-{head.digest()}"

    def find(self, fields: Sequence[Field]) -> list[list[Finding]]:
        return [
            [passage.view.placed(found) for passage in field.passages for found in self._find(passage, field)]
            for field in fields
        ]

    def _find(self, passage: Passage, field: Field) -> list[Finding]:
        reading = Reading(passage.text, passage.path)
        is_id = field.is_label and " " not in passage.text
        # In metadata, a bare id is a secret or a number only by its form, or by a key that says so.
        is_bare = field.is_annotation and " " not in passage.text.replace(", ", "")
        by_rule = settled(reading, is_id)
        # A rule knows the edges of what it settles, except that a key or a number may be part of a password.
        exact = {
            index for found in by_rule if found.label != "key" for index in range(found.start, found.end)
        }
        if exact:
            masked = "".join("0" if index in exact else sign for index, sign in enumerate(passage.text))
            reading = Reading(masked, passage.path)
        has_secret = any(found.kind == "secret" for found in by_rule)
        namings = NAMES_A_VALUE if is_id else _NAMES_ANY_VALUE if is_bare else None
        if is_bare and _is_a_rows_key(passage):
            namings = _NAMES_ANY_VALUE - {"token"}
        judged = [
            found
            for found in _joined(self._judged(reading, namings), reading.text)
            if exact.isdisjoint(range(found.start, found.end))
            or (found.label == "password" and not has_secret)
        ]
        passwords = {(found.start, found.end) for found in judged if found.label == "password"}
        findings = [*(found for found in by_rule if (found.start, found.end) not in passwords), *judged]
        return findings if is_id else _with_stated(findings, reading, passage.form == "cell")

    def _judged(self, reading: Reading, namings: frozenset[str] | None) -> Iterator[Finding]:
        """With `namings`, only a value that one of them names is judged."""
        for proposal in proposals(reading):
            start, end, _ = proposal
            context = reading.around(start, end)
            if (namings and context.naming not in namings) or is_a_handle(reading, start, end):
                continue
            scores = self._head.scores(features(reading, proposal))
            score, kind = max(zip(scores, _KINDS, strict=True))
            if sum(scores) >= _threshold(proposal, context):
                label = _label(kind, context)
                yield Finding(
                    kind=kind, label=label, detector="values", start=start, end=end, score=round(score, 3)
                )


def _is_a_rows_key(passage: Passage) -> bool:
    """Whether the word "key" in its name means what finds a record. `api_key` is a cue of its own."""
    name = passage.path[-1] if passage.path else ""
    is_an_id = name.lower().endswith("key") and _ROWS_KEY.fullmatch(passage.text)
    return bool(is_an_id or _NAMES_A_ROWS_KEY.search(name))


def _with_stated(findings: list[Finding], reading: Reading, is_cell: bool) -> list[Finding]:
    """Add each stated value whose start no finding has. It takes the place of those that it contains."""
    stated = list(stated_values(reading, is_cell=is_cell))
    if not stated:
        return findings
    covered = {index for found in findings for index in range(found.start, found.end)}
    stated = [
        found
        for found in stated
        if found.start not in covered or ", " in reading.text[found.start : found.end]
    ]
    inside = {index for found in stated for index in range(found.start, found.end)}
    return [*(found for found in findings if not inside.issuperset(range(found.start, found.end))), *stated]


def _threshold(proposal: Proposal, context: Context) -> float:
    near = {word.concept for side in context for word in side}
    if proposal.shape in ("word", "phrase"):
        return _UNNAMED_WORDS if near.isdisjoint((*SECRET_LABELS, "question")) else _NEAR
    if context.is_stated_secret or context.naming in IDENTIFIER_LABELS:
        return _NAMED
    return _UNNAMED if near.isdisjoint((*SECRET_LABELS, *IDENTIFIER_LABELS, "lock", "login")) else _NEAR


def _joined(findings: Iterable[Finding], text: str) -> list[Finding]:
    """Make one finding of neighbouring words of a passphrase."""
    kept: list[Finding] = []
    for finding in findings:
        if kept and kept[-1].label == finding.label and text[kept[-1].end : finding.start] == " ":
            kept[-1] = kept[-1].model_copy(update={"end": finding.end})
        else:
            kept.append(finding)
    return kept


def _label(kind: FindingKind, context: Context) -> str:
    """Label a value by the nearest cue that names one of its kind."""
    concepts = [word.concept for word in (*context.before, *context.after)]
    choices = (_LABELS[kind], _IMPLIED if kind == "identifier" else {})
    named = (labels[concept] for labels in choices for concept in concepts if concept in labels)
    return next(named, "credential" if kind == "secret" else "national_id")
