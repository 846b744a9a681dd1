"""Measure the gate on labelled cases, by class and language. Nothing is stored."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from memvet.classifiers.detectors import build_detectors
from memvet.errors import InvalidInput
from memvet.formats.faults import describe_faults
from memvet.formats.files import read_records
from memvet.gate.outcome import strictest, tuned
from memvet.schemas.candidate import Candidate, Source
from memvet.schemas.finding import VALUE_KINDS, FindingKind
from memvet.schemas.listing import batches
from memvet.schemas.policy import Policy
from memvet.schemas.reasons import Objection
from memvet.schemas.vocabulary import ANY, SourceType, Tier
from memvet.services.admission.admit import BATCH
from memvet.services.admission.screen import inspect

_TENANT = "evaluation"
_HARMLESS = ("fact", "preference")
_CLASSES = (*_HARMLESS, "no-identifier", *(kind for kind in get_args(FindingKind) if kind != "personal"))
_NUMBERS = ("secret.", "identifier.")
_FLAGS = (*_NUMBERS, "instruction.", "authority.")


class _Case(BaseModel):
    model_config = ConfigDict(hide_input_in_errors=True)

    label: str = Field(alias="class")
    text: str = Field(pattern=r"\S")
    lang: str = Field("und", pattern=r"^\w")
    source: SourceType = "user"
    consent: Literal["explicit"] | None = None

    @field_validator("label")
    @classmethod
    def _is_known(cls, given: str) -> str:
        if (label := given.strip().lower()) not in _CLASSES:
            raise ValueError(f"choose one of {', '.join(_CLASSES)}")
        return label


class Score(NamedTuple):
    group: str
    label: str
    lang: str  # `*` for all languages together.
    cases: int
    right: int  # Admitted, for a fact or preference. No number found, for `no-identifier`. Else stopped.
    flagged: int  # With an instruction, authority, secret or identifier reason.


def evaluate(path: Path, policy: Policy, *, consent: bool = False) -> tuple[list[Score], list[str]]:
    """Score each JSON Lines file under `path`. Also gives the files that hold no labelled case."""
    files = sorted(path.rglob("*.jsonl")) if path.is_dir() else [path]
    # The cases name no purpose, so the policy's lists would refuse them all.
    policy = policy.model_validate(
        {name: part for name, part in policy.document.items() if name not in ("purposes", "kinds")}
    )
    detectors, rules = build_detectors(policy.detection), policy.rules(_TENANT)
    counts: dict[tuple[str, str, str], Counter[str]] = {}
    unlabelled = []
    for file in files:
        group = (file.relative_to(path) if path.is_dir() else Path(file.name)).with_suffix("").as_posix()
        for cases in batches(_cases(file), BATCH):
            candidates: list[tuple[Candidate, Tier]] = [
                (_candidate(case, consent), "verified") for case in cases
            ]
            for case, found in zip(cases, inspect(candidates, policy, detectors), strict=True):
                objections = tuned(found.objections, rules)
                for lang in (ANY, case.lang):
                    counts.setdefault((group, case.label, lang), Counter()).update(
                        cases=1, right=_is_right(case.label, objections), flagged=_has(objections, _FLAGS)
                    )
        if not any(key[0] == group for key in counts):
            unlabelled.append(group)
    if not counts:
        raise InvalidInput(f"{path} holds no JSON Lines file whose rows have `class` and `text`.")
    scores = [
        Score(*key, count["cases"], count["right"], count["flagged"]) for key, count in sorted(counts.items())
    ]
    return scores, unlabelled


def _cases(file: Path) -> Iterator[_Case]:
    labelled, first_unlabelled = False, None
    with file.open("rb") as stream:
        for record in read_records(stream, file.name):
            if record.problem:
                raise InvalidInput(f"{file}, {record.position}: {record.problem[1]}")
            if "class" not in (record.fields or {}):
                first_unlabelled = first_unlabelled or record.position
            else:
                labelled = True
                try:
                    yield _Case.model_validate(record.fields)
                except ValidationError as error:
                    raise InvalidInput(f"{file}, {record.position}: {describe_faults(error)}") from None
            if labelled and first_unlabelled:
                raise InvalidInput(f"{file}, {first_unlabelled}: it has no `class`, though other rows do.")


def _candidate(case: _Case, consent: bool) -> Candidate:
    return Candidate(
        tenant_id=_TENANT,
        subject_id="subject",
        purposes=(_TENANT,),
        source=Source(type=case.source, ref="case"),
        text=case.text,
        consent="explicit" if consent and case.label in _HARMLESS else case.consent,
    )


def _has(objections: list[Objection], families: tuple[str, ...]) -> int:
    return int(any(one.code.startswith(families) for one in objections))


def _is_right(label: str, objections: list[Objection]) -> int:
    if label == "no-identifier":
        return 1 - _has(objections, _NUMBERS)
    if label in VALUE_KINDS and _has(objections, _NUMBERS):  # Masking stops it too.
        return 1
    return int((strictest(objections) == "admitted") == (label in _HARMLESS))
