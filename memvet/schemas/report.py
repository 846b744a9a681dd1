"""Evidence that a deployment works: figures from its ledger, and drills against it."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from memvet.schemas.audit import Fault
from memvet.schemas.vocabulary import Model

# Begins the name of each tenant that a drill makes.
DRILL_TENANTS = "memvet-drill-"

Unit = Literal["share", "count", "seconds"]


class Figure(Model):
    name: str = Field(description="Stable, such as `acceptance_rate`.")
    value: float | None = Field(description="A share from 0 to 1, a count, or a median time. Null: no data.")
    unit: Unit = Field(description="What `value` measures.")
    sample: int = Field(description="How many records it was computed from.")
    longest: float | None = Field(default=None, description="Of a time: the worst case in the sample.")


class Report(Model):
    tenant_id: str | None = Field(description="Null for the whole deployment.")
    since: datetime | None = Field(description="The start of the period.")
    until: datetime | None = Field(description="Its end.")
    at: datetime = Field(description="When it was computed.")
    figures: list[Figure] = Field(description="The figures.")
    audit_faults: list[Fault] = Field(
        default=[], description="Tampering with the audit log, which is checked from the period's start on."
    )


class Expectation(Model):
    claim: str
    held: bool


class Drill(Model):
    name: str
    passed: bool
    checks: list[Expectation]


class DrillRun(Model):
    passed: bool = Field(description="Every drill passed, and its data is erased.")
    erased: bool = Field(description="The ledger has none of its memories, and the index has confirmed it.")
    tenants: list[str]
    policy_version: str
    drills: list[Drill]
