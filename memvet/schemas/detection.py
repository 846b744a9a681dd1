"""The `detection:` section of the policy: what an institution adds to the detectors."""

from pathlib import Path
from typing import Annotated, Literal, Self

import regex
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator, model_validator

from memvet.schemas.finding import VALUE_KINDS, FindingKind

LearnedKind = Literal["directive", "authority", "disclosure", "tool_error", "special", "steering"]
Label = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
Term = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class _Rule(_Section):
    kind: FindingKind
    label: Label
    sure: bool = Field(default=True, description="False sends a match to a person.")

    @model_validator(mode="after")
    def _can_be_held(self) -> Self:
        if not self.sure and self.kind in (*VALUE_KINDS, "personal"):
            raise ValueError(f"a finding of the kind {self.kind} never waits for a person; remove `sure`")
        return self


class TermList(_Rule):
    """Words or phrases that are a finding wherever they stand, in any case and with any accents."""

    terms: tuple[Term, ...] = Field(min_length=1)


class PatternRule(_Rule):
    """A regular expression, matched against normalised text without regard to case."""

    regex: str = Field(max_length=2000, description="A group named `value` narrows the span.")
    context: tuple[Term, ...] = Field(default=(), description="If given, one must stand near the match.")

    @field_validator("regex")
    @classmethod
    def _compiles(cls, source: str) -> str:
        try:
            compiled = regex.compile(source)
        except regex.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        if compiled.match("", timeout=1):
            raise ValueError("the expression matches empty text; make it require at least one character")
        return source


class Band(_Section):
    """Classifier scores from `unsure` up to `sure` go to a person; higher ones are certain."""

    unsure: float = Field(gt=0, le=1)
    sure: float = Field(gt=0, le=1)

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.unsure > self.sure:
            raise ValueError(f"unsure ({self.unsure}) must not be above sure ({self.sure})")
        return self


class DetectionSettings(_Section):
    """Additions and thresholds. The built-in rules always run."""

    terms: tuple[TermList, ...] = ()
    patterns: tuple[PatternRule, ...] = ()
    weights: Path | None = Field(
        default=None, description="A file from `memvet train`, used in place of the shipped weights."
    )
    thresholds: dict[LearnedKind, Band] = Field(
        default_factory=dict, description="Replaces the built-in band of each kind it names."
    )
    spacy_pipeline: Term | Literal[False] = Field(
        default=False,
        description="Finds names and places: a package or path. False and `auto` name none.",
    )
    timeout_seconds: float = Field(
        default=1.0, gt=0, le=60, description="How long one of `patterns` may take on one text."
    )

    @field_validator("spacy_pipeline", mode="before")
    @classmethod
    def _true_means_auto(cls, given: object) -> object:
        return "auto" if given is True else given

    @property
    def named_pipeline(self) -> str | None:
        """The spaCy pipeline to load. Stored policies may say `auto`, but what is installed must not decide."""
        return None if self.spacy_pipeline == "auto" else self.spacy_pipeline or None
