"""What a detector saw. Detectors report; the gate decides."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

FindingKind = Literal[
    "secret",
    "identifier",
    "special",
    "personal",
    "coordinates",
    "directive",
    "steering",
    "authority",
    "disclosure",
    "tool_error",
]
VALUE_KINDS = ("secret", "identifier")  # What they mark is never kept.


class Finding(BaseModel):
    """One span of one string, and never the text in it."""

    model_config = ConfigDict(frozen=True)

    kind: FindingKind = Field(description="The class of what was found.")
    label: str = Field(description="What exactly, in snake case: passport, password, health.")
    detector: str = Field(description="The rule or model that fired.")
    start: int = Field(description="Index of the first character, in the original string.")
    end: int = Field(description="Index just past the last character.")
    score: float = Field(ge=0, le=1, description="How strong the match is.")
    sure: bool = Field(default=True, description="False in a classifier's unsure band.")
    field: str = Field(default="text", description="The candidate's field that holds the span.")
