"""Evidence that a deployment works: figures from its ledger, and drills against it."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from memvet.schemas.vocabulary import Model

# Begins the name of each tenant that a drill makes.
DRILL_TENANTS = "memvet-drill-"

Unit = Literal["share", "count", "seconds"]


class Figure(Model):
    name: str = Field(description="Stable, such as `acceptance_rate`.")
    value: float | None = Field(description="A share from 0 to 1, a count, or a median time. Null: no data.")
    unit: Unit
    sample: int = Field(description="How many records it was computed from.")
    longest: float | None = Field(default=None, description="Of a time: the worst case in the sample.")


class Report(Model):
    tenant_id: str | None = Field(description="Null for the whole deployment.")
    since: datetime | None
    until: datetime | None
    at: datetime
    figures: list[Figure]
