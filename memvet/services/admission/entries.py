"""A candidate on its way through the pipeline."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memvet.schemas.candidate import Candidate
from memvet.schemas.finding import Finding
from memvet.schemas.raw import RawRecord
from memvet.schemas.reasons import Objection
from memvet.schemas.vocabulary import Sensitivity
from memvet.schemas.writer import Writer
from memvet.services.admission.excerpts import Excerpt


class Arrival(NamedTuple):
    """A record at any entrance. `refusal` is set when authentication failed."""

    record: RawRecord
    writer: Writer
    received_at: float
    refusal: Objection | None = None


@dataclass(slots=True)
class Inspection:
    """What may be kept of a candidate, and what its content alone says against it."""

    candidate: Candidate | None = None  # Masked where the policy says so. None: not fit to judge further.
    provenance: dict[str, Any] = field(default_factory=dict)
    objections: list[Objection] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    sensitivity: Sensitivity = "none"
    excerpt: Callable[[], Excerpt] | None = None
    detectors: str = ""


@dataclass(slots=True)
class Screened:
    arrival: Arrival
    id: str
    handle: str
    digest: str
    tenant: str
    inspection: Inspection
    vector: bytes | None = None
