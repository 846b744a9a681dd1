"""What screening adds for a record from another product's export: its unkept fields, and its reader's refusal."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from memvet.ledger.marks import Marks
from memvet.schemas.finding import Finding
from memvet.schemas.reasons import Objection, objection
from memvet.services.value_lines import value_lines

if TYPE_CHECKING:
    from memvet.classifiers.detectors import Detectors
    from memvet.services.screening import Screened

_CODES = {"secret": "secret.credential", "identifier": "identifier.number"}


def scan_unkept(fields: dict[str, Any], detectors: "Detectors") -> tuple[list[Finding], list[Objection]]:
    """Find the secrets and numbers in fields that are not imported. They still sit in the other store."""
    findings = detectors.scan_values(value_lines(fields, None)) if fields else []
    if findings is None:
        return [], [objection("gate.scan_failed")]
    objections = [
        Objection(
            code, f"A field that is not imported holds: {', '.join(labels)}. Remove it there.", "rejected"
        )
        for kind, code in _CODES.items()
        if (labels := sorted({finding.label for finding in findings if finding.kind == kind}))
    ]
    by_label = {finding.label: finding.model_copy(update={"field": "not imported"}) for finding in findings}
    return list(by_label.values()), objections


def with_import_faults(screened: "Screened", detectors: "Detectors", marks: Marks) -> "Screened":
    """Reject a record for its unkept fields or by its reader's refusal, with all that was found in it.

    Nothing of it is kept. It is named apart from its candidate, which is judged afresh once it is mended.
    """
    record, found = screened.arrival.record, screened.inspection
    findings, objections = scan_unkept(record.unkept, detectors)
    if record.refusal:
        objections.append(Objection(*record.refusal, "rejected"))
    if not objections:
        return screened
    digest = marks.digest([screened.digest, *(fault.message for fault in objections)])
    handle = marks.handle(screened.tenant, screened.arrival.writer.name, digest)
    inspection = type(found)(
        provenance={"candidate_id": digest},
        objections=[*found.objections, *objections],
        findings=[*found.findings, *findings],
        detectors=found.detectors,
    )
    return replace(
        screened, id=marks.record_id(handle, digest), handle=handle, digest=digest, inspection=inspection
    )
