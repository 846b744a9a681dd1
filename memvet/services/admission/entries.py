"""A candidate on its way through the pipeline."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memvet.schemas.candidate import Candidate
from memvet.schemas.finding import Finding
from memvet.schemas.raw import RawRecord
from memvet.schemas.reasons import Objection
from memvet.schemas.statement import Reading
from memvet.schemas.writer import Writer


class Arrival(NamedTuple):
    """A record at any entrance, with the writer that its signature or token proves. `refusal`: it proves none."""

    record: RawRecord
    writer: Writer
    received_at: float
    refusal: Objection | None = None
    traceparent: str | None = None


@dataclass(slots=True, eq=False)
class Entry:
    """One record of a batch. Each stage before the lock adds what it learns."""

    arrival: Arrival
    id: str
    handle: str
    digest: str
    tenant: str
    candidate: Candidate | None = None  # Masked where the policy says so. None: not fit to judge further.
    provenance: dict[str, Any] = field(default_factory=dict)  # What may be kept of all but its content.
    objections: list[Objection] = field(default_factory=list)
    scanned: dict[str, str] = field(default_factory=dict)  # The content that `findings` point into, by field.
    findings: list[Finding] = field(default_factory=list)
    detectors: str = ""
    reading: Reading | None = None
    vector: bytes | None = None
    may_withhold: bool = True  # False when a reviewer has read all of it.

    @property
    def candidate_id(self) -> str:
        return str(self.provenance.get("candidate_id", self.digest))
