"""The first stage: validate each record, hold it to its writer's bounds, and name it."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from memvet.errors import Denied
from memvet.gate import bounds
from memvet.gate.removals import refs_of
from memvet.gate.validation import over_limits, validate
from memvet.ledger.pseudonyms import Pseudonyms, spellings
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, Submission
from memvet.schemas.candidate import Candidate
from memvet.schemas.policy import Policy
from memvet.schemas.raw import RawRecord
from memvet.schemas.reasons import FIRST_WRITE, Objection
from memvet.schemas.vocabulary import ANY, NO_TENANT
from memvet.schemas.writer import UNKNOWN, BoundWriter, Writer
from memvet.services.admission.entries import Arrival, Entry
from memvet.services.lifecycle.views import content_of, stored_candidate

if TYPE_CHECKING:
    from memvet.classifiers.detectors import Detectors

_PLAIN_LABEL = re.compile(r"[^\x00-\x1f\x7f]{1,256}")


def authenticate(
    arrivals: Sequence[Arrival], policy: Policy, detectors: "Detectors", pseudonyms: Pseudonyms
) -> list[Entry]:
    """Give an entry for each arrival. One that is refused here has no candidate, and is never scanned."""
    is_harmless = cache(lambda label: detectors.scan_label(label) == [])
    entries = []
    for arrival in map(_with_bound_subject, arrivals):
        fields = arrival.record.fields
        checked = [] if fields is None else validate(fields, is_harmless)
        candidate = checked if isinstance(checked, Candidate) else None
        if objections := _refusals(arrival, checked, policy):
            entries.append(_refused(arrival, candidate, objections, pseudonyms, is_harmless))
        elif candidate:
            digest = candidate_digest(candidate, pseudonyms)
            entries.append(_named(arrival, pseudonyms, candidate.tenant_id, candidate.candidate_id, digest))
            entries[-1].candidate = candidate
    return entries


def stored_entries(tx: Transaction, submissions: Iterable[Submission]) -> list[Entry]:
    """Give an entry for each held or supporting candidate whose content the ledger still has."""
    writes = list(submissions)
    memories = tx.load(
        MemoryRecord, [write.memory_id for write in writes if write.supports and write.memory_id]
    )
    entries = []
    for write in writes:
        memory = memories.get(write.memory_id or "") if write.supports else None
        is_waiting = write.is_held(tx.now) or write.withholds(tx.now)
        content = tx.vault.unseal(write.content) if is_waiting else memory and content_of(tx, memory)
        if content:
            asks = write.has_reason(FIRST_WRITE) or "ask_subject" in content
            writer = Writer(name=write.writer, tenants=(ANY,), ceiling=write.ceiling, ask_subject=asks)
            arrival = Arrival(RawRecord(write.position), writer, write.received_at)
            candidate = stored_candidate(tx, write, content)
            entries.append(
                Entry(arrival, write.id, write.handle, write.digest or "", write.tenant, candidate)
            )
    return entries


def candidate_digest(candidate: Candidate, pseudonyms: Pseudonyms) -> str:
    """Hash a candidate. A retry with another reservation, or from an imported file that has grown, is the same."""
    fields = candidate.model_dump(mode="json", exclude_defaults=True, exclude={"reservation_id"})
    fields["source"]["ref"] = refs_of(candidate.source.ref)[-1]
    return pseudonyms.digest(fields)


def _with_bound_subject(arrival: Arrival) -> Arrival:
    """Give a bound writer's record its subject.

    One that reaches further raises `Denied`: even a rejection would be looked up among another's decisions.
    """
    writer, fields = arrival.writer, arrival.record.fields
    if not isinstance(writer, BoundWriter) or fields is None:
        return arrival
    named = fields.get("subject_id")
    is_shared = str(fields.get("scope")).strip().lower() in ("agent", "tenant", "global")
    if is_shared or (named is not None and str(named).strip() not in spellings(writer.subject_id)):
        raise Denied("The token writes only about its own subject. Nothing was decided.", code="subject")
    return arrival._replace(record=replace(arrival.record, fields=fields | {"subject_id": writer.subject_id}))


def _refusals(arrival: Arrival, checked: Candidate | list[Objection], policy: Policy) -> list[Objection]:
    record, refusals = arrival.record, [arrival.refusal] if arrival.refusal else []
    if record.problem:
        return [*refusals, Objection(*record.problem, "rejected")]
    if refusals:
        return refusals
    if not isinstance(checked, Candidate):
        return checked
    limits = policy.rules(checked.tenant_id).limits
    return [
        *bounds.out_of_bounds(checked, arrival.writer),
        *over_limits(record.fields or {}, checked, limits),
    ]


def _named(
    arrival: Arrival, pseudonyms: Pseudonyms, tenant: str, candidate_id: str | None, digest: str
) -> Entry:
    handle = pseudonyms.handle(tenant, arrival.writer.name, candidate_id or digest)
    return Entry(arrival, pseudonyms.record_id(handle, digest), handle, digest, tenant)


def _refused(
    arrival: Arrival,
    valid: Candidate | None,
    objections: list[Objection],
    pseudonyms: Pseudonyms,
    is_harmless: Callable[[str], bool],
) -> Entry:
    """Name a record that will not be scanned. Only its tenant and id are kept, and only if they are harmless."""
    record, writer = arrival.record, arrival.writer

    def harmless(name: str) -> str | None:
        given = (record.fields or {}).get(name)
        label = given.strip() if isinstance(given, str) else ""
        return label if _PLAIN_LABEL.fullmatch(label) and is_harmless(label) else None

    tenant, candidate_id = harmless("tenant_id") or NO_TENANT, harmless("candidate_id")
    if (
        valid
    ):  # Named as if it had passed, so that a redelivery after its writer's revocation finds its decision.
        entry = _named(
            arrival, pseudonyms, valid.tenant_id, valid.candidate_id, candidate_digest(valid, pseudonyms)
        )
    else:
        whole = [record.position, record.digest.hex()] if record.fields is None else record.fields
        entry = _named(arrival, pseudonyms, tenant, candidate_id, pseudonyms.digest(whole))
    # A stranger must not be able to fill a tenant's lists, or to invent tenants.
    is_theirs = writer is not UNKNOWN and tenant != ANY and bounds.covers(writer.tenants, tenant)
    entry.tenant, entry.objections = tenant if is_theirs else NO_TENANT, objections
    entry.provenance["candidate_id"] = candidate_id or (
        record.position if record.fields is None else entry.digest
    )
    return entry
