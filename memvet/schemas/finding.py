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
    label: str = Field(
        description="What exactly. Of a secret: `password`, `pin`, `key`, `private_key`, `credential`, "
        "`recovery_phrase` or `security_answer`. Of an identifier: `card`, `bank_account`, `passport`, "
        "`national_id`, `licence` or `tax_number`. Of a special category: `health`, `religion`, `ethnicity`, "
        "`politics`, `union`, `sex_life`, `biometrics` or `criminal`. Of personal data: `name`, `place`, `email`, "
        "`phone` or `address`. Otherwise the kind, a rule's name, or the policy's own label."
    )
    detector: str = Field(description="The rule or model that fired.")
    start: int = Field(
        description="Index of the first character, in the original string or a value's JSON text."
    )
    end: int = Field(description="Index just past the last character.")
    score: float = Field(ge=0, le=1, description="How strong the match is.")
    sure: bool = Field(default=True, description="False in a classifier's unsure band.")
    field: str = Field(default="text", description="The candidate's field that holds the span.")
