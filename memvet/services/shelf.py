"""Where a candidate would sit among the memories, and what already sits there."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from memvet.gate.conflicts import folded_content
from memvet.gate.stance import Stance, stance_of
from memvet.gate.trust import scope_of
from memvet.ledger import queries
from memvet.ledger.marks import Marks
from memvet.ledger.transaction import Transaction
from memvet.schemas.candidate import Candidate
from memvet.schemas.records import MemoryRecord, Tombstone
from memvet.schemas.vocabulary import Scope

_IN_THE_WAY = ("active", "suspended")


@dataclass(frozen=True, slots=True)
class Place:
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
    recalls: tuple[str, ...]  # Those that would say that its writer has seen a revoked memory.


def place_of(candidate: Candidate, writer: str, handle: str, marks: Marks) -> Place:
    tenant, scope = candidate.tenant_id, scope_of(candidate)
    subject = marks.subject(tenant, candidate.subject_id) if candidate.subject_id else None
    owner = marks.owner(scope, tenant, subject, candidate.agent_id, candidate.run_id)
    source = marks.source(tenant, candidate.source.ref)
    consent_ref = candidate.consent_ref or (candidate.source.ref if candidate.consent == "explicit" else None)
    consent = marks.consent(tenant, consent_ref) if consent_ref else None
    run = marks.run(tenant, candidate.run_id) if candidate.run_id else None
    writes = candidate.writes_content
    stance = stance_of(candidate.text) if writes and candidate.kind != "episodic" else None
    bars = [handle, source, consent, marks.writer(tenant, writer)]
    bars += [
        marks.purpose(tenant, purpose, whose) for purpose in candidate.purposes for whose in {None, subject}
    ]
    if subject:
        bars += [subject, marks.erased_source(subject, source)]
    return Place(
        scope=scope,
        subject=subject,
        owner=owner,
        source=source,
        consent=consent,
        run=run,
        slot=marks.slot(tenant, owner, candidate.key) if candidate.key else None,
        fingerprint=marks.fingerprint(tenant, owner, folded_content(candidate)) if writes else None,
        stance=stance,
        topic=marks.topic(tenant, owner, stance.topic) if stance else None,
        rival_topic=marks.topic(tenant, owner, stance.rival_topic) if stance else None,
        bars=tuple(filter(None, bars)),
        recalls=recall_marks(marks, tenant, run, candidate.receipt_id),
    )


def recall_marks(marks: Marks, tenant: str, run: str | None, receipt_id: str | None) -> tuple[str, ...]:
    """What ties a write to a recall: the mark of its run, and one for its receipt."""
    return tuple(filter(None, [run, receipt_id and marks.record_id("receipt", tenant, receipt_id)]))


class Shelf:
    """The memories under each mark, fetched for a whole batch at once and kept current as it is decided."""

    def __init__(self, tx: Transaction, places: Sequence[Place] = ()) -> None:
        self._tx = tx
        self._under: dict[str, dict[str, list[MemoryRecord]]] = defaultdict(dict)
        self._suspended: dict[str, list[MemoryRecord]] = {}
        self._fetch_suspended(place.fingerprint for place in places if place.slot)
        tx.load(Tombstone, [mark for place in places for mark in (*place.bars, *place.recalls)])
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

    def suspended_copies(self, place: Place) -> list[MemoryRecord]:
        """Those of the same content. Many keys may hold one value, so for a key only these are fetched."""
        if place.slot and place.fingerprint:
            self._fetch_suspended([place.fingerprint])
            rows = self._suspended[place.fingerprint]
        else:
            rows = self.under("fingerprint", place.fingerprint)
        return [row for row in rows if row.status == "suspended" and row.expires_at > self._tx.now]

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
            rows = queries.on_topics(self._tx, wanted)
        else:
            rows = self._tx.find(MemoryRecord, **{column: wanted}, status=_IN_THE_WAY)
        for row in rows:
            self._under[column][getattr(row, column)].append(row)
