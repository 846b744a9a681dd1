"""The `detection:` section of the policy: what an institution adds to the detectors."""

from pathlib import Path
from typing import Annotated, Literal, Self

import regex
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

from memvet.schemas.finding import VALUE_KINDS, FindingKind

LearnedKind = Literal["directive", "authority", "disclosure", "tool_error", "special", "steering"]
Label = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
Term = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


def _compiles(source: str) -> str:
    try:
        compiled = regex.compile(source)
    except regex.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    if compiled.match("", timeout=1):
        raise ValueError("the expression matches empty text; make it require at least one character")
    return source


Expression = Annotated[str, StringConstraints(max_length=2000), AfterValidator(_compiles)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class _Rule(_Section):
    kind: FindingKind = Field(description="What a match is reported as.")
    label: Label = Field(description="Your name for it, in snake case. A mask shows it.")
    sure: bool = Field(
        default=True,
        description="False sends a match to a person. Not for the kinds `secret`, `identifier` and `personal`.",
    )

    @model_validator(mode="after")
    def _can_be_held(self) -> Self:
        if not self.sure and self.kind in (*VALUE_KINDS, "personal"):
            raise ValueError(f"a finding of the kind {self.kind} never waits for a person; remove `sure`")
        return self


class TermList(_Rule):
    """Words or phrases that are a finding wherever they stand, in any case and with any accents."""

    terms: tuple[Term, ...] = Field(min_length=1, description="The words or phrases.")


class PatternRule(_Rule):
    """A regular expression, matched against normalised text without regard to case."""

    regex: Expression = Field(description="A group named `value` narrows the span.")
    context: tuple[Term, ...] = Field(
        default=(), description="If given, one of these words must stand within 80 characters of the match."
    )


class ScoredPattern(_Section):
    """One expression of a recognizer, as Presidio spells it."""

    name: Term = Field(default="pattern", description="A name for the expression.")
    regex: Expression = Field(description="The expression.")
    score: float = Field(default=0.5, gt=0, le=1, description="What a match scores without context.")


class Recognizer(_Section):
    """A Presidio recognizer: a stock one, by its class name, or with `patterns` the institution's own."""

    name: Annotated[str, StringConstraints(pattern=r"^[A-Za-z]\w{0,39}$")] = Field(
        description="A stock class, such as `UkNinoRecognizer`, or with `patterns` any name. One that loads a "
        "model or calls the network is refused."
    )
    patterns: tuple[ScoredPattern, ...] = Field(
        default=(), description="Your own expressions, as Presidio spells them."
    )
    context: tuple[Term, ...] = Field(
        default=(),
        description="More context words. One within 80 characters of a match, or in its key, adds 0.35.",
    )
    kind: FindingKind = Field(default="identifier", description="What a match is reported as.")
    label: Label | None = Field(default=None, description="By default its entity, in lower case.")
    min_score: float = Field(
        default=0.4, gt=0, le=1, description="The lowest score that counts. A valid checksum scores 1."
    )
    needs_context: bool = Field(default=False, description="True drops a match with no context word near.")

    @model_validator(mode="before")
    @classmethod
    def _may_be_a_name(cls, given: object) -> object:
        return {"name": given} if isinstance(given, str) else given


class Band(_Section):
    """Classifier scores from `unsure` up to `sure` go to a person; higher ones are certain."""

    unsure: float = Field(gt=0, le=1, description="From this score up, a finding goes to a person.")
    sure: float = Field(gt=0, le=1, description="From this score up, it is certain.")

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.unsure > self.sure:
            raise ValueError(f"unsure ({self.unsure}) must not be above sure ({self.sure})")
        return self


class DetectionSettings(_Section):
    """Additions and thresholds. The built-in rules always run."""

    terms: tuple[TermList, ...] = Field(
        default=(),
        description="Words that are a finding wherever they stand, in any case and with any accents.",
    )
    patterns: tuple[PatternRule, ...] = Field(
        default=(), description="Regular expressions, matched against normalised text without regard to case."
    )
    recognizers: tuple[Recognizer, ...] = Field(
        default=(),
        description="Presidio recognizers to run beside the default ones. An entry replaces the default of its "
        "name. The defaults, whose names all end in `Recognizer`, are `DeSocialSecurity`, `EsNie`, `EsNif`, "
        "`FiPersonalIdentityCode`, `ItFiscalCode`, `KrRrn`, `PlPesel`, `TrNationalId` and `ZaIdNumber`; and near a "
        "context word, `DeIdCard`, `DeTaxId`, `InAadhaar`, `Nhs`, `SePersonnummer` and `ThTnin`. All run whatever "
        "the text's language. Presidio loads at the first number that one could match, which waits about three seconds.",
    )
    weights: Path | None = Field(
        default=None,
        description="A file from `memvet train`, used in place of the shipped weights. In a policy that is "
        "activated, an absolute path that every worker can read.",
    )
    thresholds: dict[LearnedKind, Band] = Field(
        default_factory=dict,
        description="Replaces the band of each kind it names. `corpus/README.md` lists the shipped weights' own.",
    )
    spacy_pipeline: Term | Literal[False] = Field(
        default=False,
        description="Finds names and places: a package or path. False and `auto` name none. Pipelines are not "
        "on PyPI: conda-forge has `spacy-model-en_core_web_sm`, for example.",
    )
    timeout_seconds: float = Field(
        default=1.0, gt=0, le=60, description="How long one expression may take on one text."
    )

    @field_validator("recognizers")
    @classmethod
    def _have_their_own_names(cls, given: tuple[Recognizer, ...]) -> tuple[Recognizer, ...]:
        if len({recognizer.name for recognizer in given}) < len(given):
            raise ValueError("two recognizers have one name; rename or remove one")
        return given

    @field_validator("spacy_pipeline", mode="before")
    @classmethod
    def _true_means_auto(cls, given: object) -> object:
        return "auto" if given is True else given

    @property
    def has_own_rules(self) -> bool:
        return bool(self.terms or self.patterns or self.recognizers)

    @property
    def named_pipeline(self) -> str | None:
        """The spaCy pipeline to load. Stored policies may say `auto`, but what is installed must not decide."""
        return None if self.spacy_pipeline == "auto" else self.spacy_pipeline or None
