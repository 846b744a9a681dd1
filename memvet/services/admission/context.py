"""Where a candidate would sit among the memories, and what already sits there."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from memvet.gate.conflicts import folded_content
from memvet.gate.removals import RolledBack, refs_of
from memvet.gate.stance import Stance, stance_of
from memvet.gate.trust import scope_of
from memvet.ledger.queries.records import on_topics
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, RemovalRecord, Tombstone
from memvet.schemas.candidate import Candidate
from memvet.schemas.vocabulary import Scope
from memvet.services.lifecycle.portable import imported_keys, portable_marks, recall_marks

_IN_THE_WAY = ("active", "suspended")


@dataclass(frozen=True, slots=True)
class LookupKeys:
    """A candidate's marks."""

    scope: Scope
    subject: str | None
    owner: str
    source: str
    consent: str | None
    run: str | None
    slot: str | None
    fingerprint: str | None
    stance: Stance | None
    topic: str | None
    rival_topic: str | None
    bars: tuple[str, ...]  # The tombstones that would stop it.
    used_refs: tuple[str, ...]  # Those of them that a returning subject's system record may pass.
    rollbacks: str  # The tombstone that says until when its tenant has rolled anything back.
    recalls: tuple[str, ...]  # Those that would say that its writer has seen a revoked memory.


def lookup_keys(tx: Transaction, candidate: Candidate, writer: str, handle: str) -> LookupKeys:
    marks, tenant, scope = tx.pseudonyms, candidate.tenant_id, scope_of(candidate)
    subject = marks.subject(tenant, candidate.subject_id) if candidate.subject_id else None
    owner = marks.owner(scope, tenant, subject, candidate.agent_id, candidate.run_id)
    source, *family = (marks.source(tenant, ref) for ref in refs_of(candidate.source.ref))
    consent_ref = candidate.consent_ref or (candidate.source.ref if candidate.consent == "explicit" else None)
    consent = marks.consent(tenant, consent_ref) if consent_ref else None
    run = marks.run(tenant, candidate.run_id) if candidate.run_id else None
    writes = candidate.writes_content
    stance = stance_of(candidate.text) if writes and candidate.kind != "episodic" else None
    bars = [handle, source, *family, consent, marks.writer(tenant, writer)]
    bars += [
        marks.purpose(tenant, purpose, whose) for purpose in candidate.purposes for whose in {None, subject}
    ]
    used_refs = [marks.erased_source(subject, mark) for mark in (source, *family)] if subject else []
    for key in imported_keys(tx, tenant):
        foreign = portable_marks(
            key, candidate.subject_id, candidate.source.ref, candidate.text, candidate.value
        )
        bars += [foreign.subject, foreign.statement]
        used_refs.append(foreign.used_ref)
    return LookupKeys(
        scope=scope,
        subject=subject,
        owner=owner,
        source=source,
        consent=consent,
        run=run,
        slot=marks.slot(tenant, owner, candidate.key) if candidate.key else None,
        fingerprint=marks.fingerprint(tenant, owner, folded_content(candidate.text, candidate.value))
        if writes
        else None,
        stance=stance,
        topic=marks.topic(tenant, owner, stance.topic) if stance else None,
        rival_topic=marks.topic(tenant, owner, stance.rival_topic) if stance else None,
        bars=tuple(filter(None, [*bars, subject, *used_refs])),
        used_refs=tuple(used_refs),
        rollbacks=marks.rollbacks(tenant),
        recalls=recall_marks(marks, tenant, run, candidate.receipt_id),
    )


class Neighbours:
    """The memories under each mark, fetched for a whole batch at once and kept current as it is decided."""

    def __init__(self, tx: Transaction, places: Sequence[LookupKeys] = ()) -> None:
        self._tx = tx
        self._under: dict[str, dict[str, list[MemoryRecord]]] = defaultdict(dict)
        self._suspended: dict[str, list[MemoryRecord]] = {}
        self._periods: dict[str, list[RolledBack]] = {}
        self._fetch_suspended(place.fingerprint for place in places if place.slot)
        tx.load(
            Tombstone, [mark for place in places for mark in (*place.bars, *place.recalls, place.rollbacks)]
        )
        self._fetch("fingerprint", (place.fingerprint for place in places if not place.slot))
        self._fetch("slot", (place.slot for place in places))
        self._fetch("topic", (place.rival_topic for place in places))

    def under(self, column: str, mark: str | None) -> list[MemoryRecord]:
        """Those that are unexpired, and active or waiting for a reviewer."""
        if mark is None:
            return []
        if mark not in self._under[column]:
            self._fetch(column, [mark])
        rows = self._under[column][mark]
        return [row for row in rows if row.status in _IN_THE_WAY and row.expires_at > self._tx.now]

    def suspended_copies(self, place: LookupKeys) -> list[MemoryRecord]:
        """Those of the same content. Many keys may hold one value, so for a key only these are fetched."""
        if place.slot and place.fingerprint:
            self._fetch_suspended([place.fingerprint])
            rows = self._suspended[place.fingerprint]
        else:
            rows = self.under("fingerprint", place.fingerprint)
        return [row for row in rows if row.status == "suspended" and row.expires_at > self._tx.now]

    def rolled_back(self, tenant: str, place: LookupKeys, received_at: float) -> list[RolledBack]:
        """The tenant's rolled-back periods. A record that came after them all costs no query."""
        latest = self._tx.get(Tombstone, place.rollbacks)
        if latest is None or received_at > (latest.until or 0):
            return []
        if tenant not in self._periods:
            rollbacks = self._tx.find(RemovalRecord, tenant=tenant, kind="rollback")
            periods = (record.entry.get("period") for record in rollbacks)
            self._periods[tenant] = [RolledBack(*period) for period in periods if period]
        return self._periods[tenant]

    def put(self, memory: MemoryRecord) -> None:
        for column, by_mark in self._under.items():
            rows = by_mark.get(getattr(memory, column))
            if rows is not None and memory not in rows:
                rows.append(memory)

    def forget(self) -> None:
        """After a change that may have brought other memories back."""
        self._under.clear()

    def _fetch_suspended(self, marks: Iterable[str | None]) -> None:
        if wanted := {mark for mark in marks if mark and mark not in self._suspended}:
            self._suspended.update({mark: [] for mark in wanted})
            for row in self._tx.find(MemoryRecord, fingerprint=wanted, status="suspended"):
                self._suspended[row.fingerprint or ""].append(row)

    def _fetch(self, column: str, marks: Iterable[str | None]) -> None:
        wanted = set(filter(None, marks))
        if not wanted:
            return
        self._under[column].update({mark: [] for mark in wanted})
        if column == "topic":
            rows = on_topics(self._tx, wanted)
        else:
            rows = self._tx.find(MemoryRecord, **{column: wanted}, status=_IN_THE_WAY)
        for row in rows:
            self._under[column][getattr(row, column)].append(row)
