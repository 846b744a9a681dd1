"""The sensitivity and instruction stages, which need no store. One scan by every detector serves both."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from memvet.classifiers.fields import Field, across_fields, content_fields
from memvet.classifiers.redaction import redact
from memvet.gate import bounds, content
from memvet.schemas.candidate import CONTENT_FIELDS, Candidate
from memvet.schemas.finding import Finding
from memvet.schemas.policy import Policy
from memvet.schemas.raw import RawRecord
from memvet.schemas.reasons import objection
from memvet.schemas.vocabulary import NO_TENANT, Tier
from memvet.schemas.writer import OPERATOR
from memvet.services.admission.entries import Arrival, Entry

if TYPE_CHECKING:
    from memvet.classifiers.detectors import Detectors

_SENSITIVE = ("secret", "identifier", "special", "personal", "coordinates")

_UNSCREENED = frozenset(
    {"subject_id", "scope", "kind", "op", "basis", "consent", "observed_at", "expires_at"}
)


def screen_sensitivity(entries: Sequence[Entry], policy: Policy, detectors: "Detectors") -> None:
    """Scan each candidate. Object to its secrets, numbers and special categories, or mask them."""
    _scan(entries, detectors)
    for entry in entries:
        if candidate := entry.candidate:
            rules = policy.rules(entry.tenant, candidate.category)
            found = [finding for finding in entry.findings if finding.kind in _SENSITIVE]
            entry.objections += content.content_objections(
                candidate, found, entry.arrival.writer.ceiling, rules
            )
            entry.objections += bounds.unlisted(candidate, rules)
            if masked := [finding for finding in found if content.maskable(finding, rules)]:
                entry.candidate = candidate.model_copy(update={"text": redact(entry.scanned["text"], masked)})
            if any(finding.field == "tenant_id" for finding in found):
                entry.tenant, entry.candidate = NO_TENANT, None


def screen_instructions(entries: Sequence[Entry], policy: Policy) -> None:
    """Object to directives, claims of authority, wider disclosure and tool errors, by who is speaking."""
    for entry in entries:
        found = [finding for finding in entry.findings if finding.kind not in _SENSITIVE]
        if found and (candidate := entry.candidate):
            rules = policy.rules(entry.tenant, candidate.category)
            objections = content.content_objections(candidate, found, entry.arrival.writer.ceiling, rules)
            entry.objections += [reason for reason in objections if reason not in entry.objections]


def inspect(
    candidates: Sequence[tuple[Candidate, Tier]], policy: Policy, detectors: "Detectors"
) -> list[Entry]:
    """Run both stages outside the pipeline, to measure them. Each candidate comes with its writer's ceiling."""
    entries = [
        Entry(
            Arrival(RawRecord(""), OPERATOR.model_copy(update={"ceiling": ceiling}), 0),
            "",
            "",
            "",
            candidate.tenant_id,
            candidate,
        )
        for candidate, ceiling in candidates
    ]
    screen_sensitivity(entries, policy, detectors)
    screen_instructions(entries, policy)
    return entries


def _scan(entries: Sequence[Entry], detectors: "Detectors") -> None:
    """Give each entry its findings, and the provenance that is safe to keep. A failed scan rejects it."""
    scan_label = cache(detectors.scan_label)  # Tenants, purposes and agents repeat within a batch.
    waiting = [
        (entry, entry.candidate, content_fields(entry.candidate)) for entry in entries if entry.candidate
    ]
    scans = iter(detectors.scan([field for _, _, fields in waiting for field in fields]))
    names = " ".join(detectors.names)
    for entry, candidate, fields in waiting:
        provenance = candidate.model_dump(mode="json", exclude_defaults=True, exclude=set(CONTENT_FIELDS))
        parts = [(field, next(scans)) for field in fields]
        parts += [(Field(label, name), scan_label(label)) for name, label in labels_in(provenance)]
        entry.detectors = names
        if any(found is None for _, found in parts):
            is_clean = candidate.candidate_id and scan_label(candidate.candidate_id) == []
            entry.provenance = {"candidate_id": candidate.candidate_id if is_clean else entry.digest}
            entry.candidate, entry.objections = None, [objection("gate.scan_failed")]
            entry.tenant = entry.tenant if scan_label(candidate.tenant_id) == [] else NO_TENANT
            continue
        entry.findings = across_fields([(field, found or []) for field, found in parts])
        entry.scanned = {field.name: field.text for field in fields}
        entry.provenance = {"candidate_id": entry.digest} | without_found(provenance, entry.findings)


def without_found(provenance: dict[str, Any], findings: Sequence[Finding]) -> dict[str, Any]:
    """Give the provenance without the fields in which something was found."""
    found = {finding.field for finding in findings}
    source = {"source": provenance["source"] | {"ref": "[redacted]"}} if "source" in found else {}
    return {name: part for name, part in provenance.items() if name not in found} | source


def labels_in(provenance: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, given in provenance.items():
        if name == "source":
            yield name, given["ref"]
        elif isinstance(given, list):
            yield from ((name, item) for item in given)
        elif isinstance(given, str) and name not in _UNSCREENED:
            yield name, given
