"""What screening adds for records from another product: their unkept fields, and their reader's refusals."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from memvet.classifiers.fields import value_text
from memvet.ledger.pseudonyms import Pseudonyms
from memvet.schemas.finding import Finding
from memvet.schemas.reasons import Objection, objection
from memvet.services.admission.entries import Entry

if TYPE_CHECKING:
    from memvet.classifiers.detectors import Detectors

_CODES = {"secret": "secret.credential", "identifier": "identifier.number"}

Faults = tuple[list[Finding], list[Objection]]


def scan_unkept(unkept: Sequence[dict[str, Any]], detectors: "Detectors") -> list[Faults]:
    """Find the secrets and numbers in fields that are not imported. They still sit in the other store."""
    texts = [value_text(fields) if fields else "" for fields in unkept]
    distinct = list(set(texts) - {""})
    scans = dict(zip(distinct, detectors.scan(distinct), strict=True)) if distinct else {}
    return [_faults(scans.get(text, [])) for text in texts]


def reject_import_faults(entries: Sequence[Entry], detectors: "Detectors", pseudonyms: Pseudonyms) -> None:
    """Reject the records that have a refusal or a fault in an unkept field, with all that was found in them."""
    scans = scan_unkept([entry.arrival.record.unkept for entry in entries], detectors)
    for entry, (findings, objections) in zip(entries, scans, strict=True):
        if refusal := entry.arrival.record.refusal:
            objections.append(Objection(*refusal, "rejected"))
        if objections:
            # Keep nothing of it, and name it apart from its candidate, which is judged afresh once it is mended.
            entry.digest = pseudonyms.digest([entry.digest, *(fault.message for fault in objections)])
            entry.handle = pseudonyms.handle(entry.tenant, entry.arrival.writer.name, entry.digest)
            entry.id = pseudonyms.record_id(entry.handle, entry.digest)
            entry.candidate, entry.provenance, entry.scanned = None, {"candidate_id": entry.digest}, {}
            entry.objections += objections
            entry.findings += findings


def _faults(scan: list[Finding] | None) -> Faults:
    if scan is None:
        return [], [objection("gate.scan_failed")]
    findings = {finding.label: finding for finding in scan if finding.kind in _CODES}.values()
    objections = [
        Objection(code, f"A field that is not imported holds: {labels}. Remove it there.", "rejected")
        for kind, code in _CODES.items()
        if (labels := ", ".join(finding.label for finding in findings if finding.kind == kind))
    ]
    return [finding.model_copy(update={"field": "not imported"}) for finding in findings], objections
