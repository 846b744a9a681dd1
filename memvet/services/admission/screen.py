"""The first half of the pipeline, which needs no store: validate, detect, and apply the content rules."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from memvet.classifiers.redaction import redact
from memvet.gate import bounds, content
from memvet.gate.validation import over_limits, validate
from memvet.ledger.pseudonyms import Pseudonyms
from memvet.schemas.candidate import Candidate
from memvet.schemas.finding import Finding
from memvet.schemas.policy import Policy
from memvet.schemas.reasons import Objection, objection
from memvet.schemas.vocabulary import ANY, NO_TENANT, Tier
from memvet.schemas.writer import UNKNOWN
from memvet.services.admission.entries import Arrival, Inspection, Screened
from memvet.services.admission.excerpts import excerpt_of
from memvet.services.admission.imported import with_import_faults
from memvet.services.admission.placing import KEYED, Part, place
from memvet.services.admission.value_lines import is_mistaken_field, value_lines

if TYPE_CHECKING:
    from memvet.classifiers.detectors import Detectors

LabelScan = Callable[[str], list[Finding] | None]

_MOST_FINDINGS = 32
_UNSCREENED = frozenset(
    {"subject_id", "scope", "kind", "op", "basis", "consent", "observed_at", "expires_at"}
)
_PLAIN_LABEL = re.compile(r"[^\x00-\x1f\x7f]{1,256}")


def screen(
    arrivals: Sequence[Arrival], policy: Policy, detectors: "Detectors", marks: Pseudonyms
) -> list[Screened]:
    scan_label = cache(detectors.scan_label)  # Tenants, purposes and agents repeat within a batch.
    results: list[Screened] = []
    waiting: list[tuple[Screened, Candidate]] = []
    for arrival in arrivals:
        candidate = _validated(arrival, policy, scan_label)
        if isinstance(candidate, Candidate):
            digest = candidate_digest(candidate, marks)
            results.append(_named(arrival, marks, candidate.tenant_id, candidate.candidate_id, digest))
            waiting.append((results[-1], candidate))
        else:
            results.append(_refused(arrival, candidate, marks, scan_label))
    inspections = inspect(
        [(candidate, one.arrival.writer.ceiling) for one, candidate in waiting], policy, detectors, scan_label
    )
    for (one, candidate), inspection in zip(waiting, inspections, strict=True):
        one.inspection = inspection
        inspection.provenance.setdefault("candidate_id", one.digest)
        if scan_label(candidate.tenant_id) != []:
            one.tenant, inspection.candidate = NO_TENANT, None
    return with_import_faults(results, detectors, marks)


def candidate_digest(candidate: Candidate, marks: Pseudonyms) -> str:
    """A retry may bring another reservation, and is still the same candidate."""
    return marks.digest(candidate.model_dump(mode="json", exclude_defaults=True, exclude={"reservation_id"}))


def inspect(
    candidates: Sequence[tuple[Candidate, Tier]],
    policy: Policy,
    detectors: "Detectors",
    scan_label: LabelScan | None = None,
) -> list[Inspection]:
    """Run the detectors over candidates, each given with its writer's ceiling."""
    strings = [_content_strings(candidate) for candidate, _ in candidates]
    scans = iter(detectors.scan([text for own in strings for text in own.values()]))
    names = " ".join(detectors.names)
    inspections = []
    for (candidate, ceiling), own in zip(candidates, strings, strict=True):
        found = {name: next(scans) for name in own}
        inspections.append(
            _inspected(candidate, ceiling, own, found, policy, scan_label or detectors.scan_label)
        )
        inspections[-1].detectors = names
    return inspections


def _validated(arrival: Arrival, policy: Policy, scan_label: LabelScan) -> Candidate | list[Objection]:
    record = arrival.record
    refusals = [arrival.refusal] if arrival.refusal else []
    if record.problem:
        return [*refusals, Objection(*record.problem, "rejected")]
    if refusals or record.fields is None:
        return refusals
    candidate = validate(record.fields, lambda name: scan_label(name) == [])
    if not isinstance(candidate, Candidate):
        return candidate
    limits = policy.rules(candidate.tenant_id).limits
    return [
        *bounds.out_of_bounds(candidate, arrival.writer),
        *over_limits(record.fields, candidate, limits),
    ] or candidate


def _named(
    arrival: Arrival, marks: Pseudonyms, tenant: str, candidate_id: str | None, digest: str
) -> Screened:
    handle = marks.handle(tenant, arrival.writer.name, candidate_id or digest)
    return Screened(arrival, marks.record_id(handle, digest), handle, digest, tenant, Inspection())


def _refused(
    arrival: Arrival, objections: list[Objection], marks: Pseudonyms, scan_label: LabelScan
) -> Screened:
    """Of a record that was not scanned, keep only its tenant and id, and only if they are harmless."""
    record, writer = arrival.record, arrival.writer

    def harmless(name: str) -> str | None:
        given = (record.fields or {}).get(name)
        label = given.strip() if isinstance(given, str) else ""
        return label if _PLAIN_LABEL.fullmatch(label) and scan_label(label) == [] else None

    tenant, candidate_id = harmless("tenant_id") or NO_TENANT, harmless("candidate_id")
    valid = validate(record.fields, bool) if record.fields is not None else None
    if isinstance(valid, Candidate):
        # Named as if it had passed, so that a redelivery after its writer's revocation finds its decision.
        digest = candidate_digest(valid, marks)
        screened = _named(arrival, marks, valid.tenant_id, valid.candidate_id, digest)
        screened.tenant = tenant
    else:
        digest = marks.digest(
            [record.position, record.digest.hex()] if record.fields is None else record.fields
        )
        screened = _named(arrival, marks, tenant, candidate_id, digest)
    # A stranger must not be able to fill a tenant's lists, or to invent tenants.
    if writer is UNKNOWN or tenant == ANY or not bounds.covers(writer.tenants, tenant):
        screened.tenant = NO_TENANT
    fallback = record.position if record.fields is None else digest
    screened.inspection = Inspection(
        provenance={"candidate_id": candidate_id or fallback}, objections=objections
    )
    return screened


def _content_strings(candidate: Candidate) -> dict[str, str]:
    strings = {}
    if candidate.text:
        strings["text"] = candidate.text
        if candidate.key:
            strings[KEYED] = f"{candidate.key}: {candidate.text}"
    if candidate.value is not None:
        strings["value"] = value_lines(candidate.value, candidate.key)
    return strings


def _labels(provenance: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, given in provenance.items():
        if name == "source":
            yield name, given["ref"]
        elif isinstance(given, list):
            yield from ((name, item) for item in given)
        elif isinstance(given, str) and name not in _UNSCREENED:
            yield name, given


def _inspected(
    candidate: Candidate,
    ceiling: Tier,
    strings: dict[str, str],
    scans: dict[str, list[Finding] | None],
    policy: Policy,
    scan_label: LabelScan,
) -> Inspection:
    provenance = candidate.model_dump(mode="json", exclude_defaults=True, exclude={"text", "value"})
    parts = [(name, strings[name], found) for name, found in scans.items()]
    parts += [(name, label, scan_label(label)) for name, label in _labels(provenance)]
    if any(found is None for _, _, found in parts):
        clean_id = candidate.candidate_id and scan_label(candidate.candidate_id) == []
        kept = {"candidate_id": candidate.candidate_id} if clean_id else {}
        return Inspection(provenance=kept, objections=[objection("gate.scan_failed")])

    findings = place([Part(name, text, found or []) for name, text, found in parts])
    findings = [
        one for one in findings if one.field != "value" or not is_mistaken_field(one, strings["value"])
    ]
    for name in {finding.field for finding in findings} & set(provenance):
        if name == "source":
            provenance[name] = {"type": candidate.source.type, "ref": "[redacted]"}
        else:
            del provenance[name]
    rules = policy.rules(candidate.tenant_id, candidate.category)
    objections = [
        *content.content_objections(candidate, findings, ceiling, rules),
        *bounds.unlisted(candidate, rules),
    ]
    inspection = Inspection(candidate, provenance, objections, findings[:_MOST_FINDINGS])
    inspection.sensitivity = content.sensitivity_of(findings)
    inspection.excerpt = lambda: excerpt_of(strings, findings)
    if masked := [finding for finding in findings if content.maskable(finding, rules)]:
        inspection.candidate = candidate.model_copy(update={"text": redact(strings["text"], masked)})
    return inspection
