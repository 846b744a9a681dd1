"""One transaction on the ledger. History, lineage and the outbox follow from the rows that change."""

import uuid
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import cached_property, partial
from typing import Any

from pydantic_core import to_json
from sqlalchemy import Connection, delete, insert, select

from memvet.ledger import audit, states, tables
from memvet.ledger.data_keys import DataKeys
from memvet.ledger.holds import Holds
from memvet.ledger.keyring import Keyring
from memvet.ledger.pseudonyms import Pseudonyms
from memvet.ledger.sql import insert_missing, insert_rows, select_rows, take_locks
from memvet.ledger.unit_of_work import Row, RowChange, UnitOfWork
from memvet.ledger.vault import Vault
from memvet.records import (
    MemoryRecord,
    ReceiptRecord,
    StateChange,
    StateKind,
    Submission,
    Tombstone,
)
from memvet.schemas.policy import Policy
from memvet.schemas.review import Signoff
from memvet.schemas.vocabulary import LIVING, NO_TENANT

# What `--as-of` can look back at.
_HISTORIC = ("status", "tier", "outsider", "purposes", "lead", "confirmed_at", "expires_at", "pinned")
_INDEXED = ("status", "tier", "purposes", "expires_at", "sensitivity", "content")
_ALL_META = select(tables.meta.c.name, tables.meta.c.value)
_QUEUED = list(tables.outbox.c["channel", "record_id", "event", "removal_id", "vector", "owner"])

STREAMING = "streaming"


def knows_subject(connection: Connection, subject: str) -> bool:
    """Whether a subject has a key, or has been erased."""
    has_key = select(tables.data_keys.c.id).where(tables.data_keys.c.holder == subject)
    is_erased = select(tables.tombstones.c.id).where(tables.tombstones.c.id == subject)
    return connection.execute(has_key.union_all(is_erased)).first() is not None


class Transaction(UnitOfWork):
    policy: Policy

    def __init__(self, connection: Connection, keyring: Keyring, clock: Callable[[], float]) -> None:
        super().__init__(connection)
        self._clock = clock
        self.now = clock()
        self.keyring = keyring
        self.pseudonyms = Pseudonyms(keyring, partial(knows_subject, connection))
        self.vault = Vault(DataKeys(connection, lambda: self.meta), keyring)
        self.holds = Holds(self, self.vault, self.pseudonyms)
        self.audit_key = keyring.derived_key("audit")
        self.removal_id: str | None = None  # Set while removing, so the index can confirm it.
        self.vectors: dict[str, bytes] = {}  # Sealed embeddings of new memories, by id.
        self._audit: list[audit.Entry] = []
        self.journal_lines: list[dict[str, Any]] = []  # Appended to the journal just before the commit.
        self.follows_journal = False  # Set while applying the journal, which must not grow by that.
        self.dropped_content = self.has_index_work = False
        self.clean_actor: Callable[[str], str] = str
        self._projected: dict[str, str | None] = {}  # Memory ids, each with the removal that waits for it.
        self._announced: dict[str, list[str]] = {}  # Events, by decision id.
        self._journalled: dict[Any, None] = {}
        self._narrowed: set[str] = set()  # Memory ids, as `journal_narrowed` has found them.
        self._repurposed: set[str] = set()  # The ids of all memories whose purposes have changed.

    @cached_property
    def meta(self) -> dict[str, str]:
        return {row[0]: row[1] for row in select_rows(self.connection, _ALL_META)}

    def set_meta(self, name: str, value: str) -> None:
        take_locks(self.connection, ["meta"])
        self.connection.execute(delete(tables.meta).where(tables.meta.c.name == name))
        self.connection.execute(insert(tables.meta).values(name=name, value=value))
        self.meta[name] = value

    def claim_meta(self, name: str, value: str) -> str:
        """Set it unless somebody has, and give the value that stands."""
        insert_missing(self.connection, tables.meta, [{"name": name, "value": value}])
        self.__dict__.pop("meta", None)
        return self.meta[name]

    def lock(
        self,
        holders: Iterable[tuple[str, str | None]],
        accounts: Iterable[str] = (),
        *,
        writers: Iterable[str] = (),
        reading: bool = False,
        admitting: bool = False,
    ) -> None:
        """Wait for other work on these (tenant, subject) pairs. No subject means the whole tenant.

        A receipt is written with `reading`, which waits for all other work but that which is `admitting`.
        Batches share their `writers`. A pause of a writer in every tenant has it alone.
        Call it once, before reading anything that will be changed.
        """
        pairs = set(holders)
        narrowest = {f"subject {subject}" if subject else f"tenant {tenant}" for tenant, subject in pairs}
        shared = {f"tenant {tenant}" for tenant, _ in pairs} | narrowest
        exclusive = {f"account {account}" for account in accounts}
        if reading:
            shared = {f"receipts of {name}" for name in shared}
        else:
            exclusive |= narrowest | {f"receipts of {name}" for name in narrowest if not admitting}
        (shared if admitting else exclusive).update(f"writer {name}" for name in writers)
        take_locks(self.connection, exclusive, shared)
        self.now = self._clock()  # Later than whatever it waited for.

    def audit(
        self, tenant: str, event: str, actor: str, *, note: bytes | None = None, **details: Any
    ) -> None:
        """Add to the audit log. Details are ids, codes and counts: never content."""
        self._audit.append(
            audit.Entry(
                tenant, 0, self.now, event, self.clean_actor(actor), to_json(details).decode(), note, ""
            )
        )

    def announce(self, submission_id: str, event: str) -> None:
        """Queue a decision for the outgoing topics, on a ledger that a worker has used."""
        if STREAMING in self.meta and event not in (events := self._announced.setdefault(submission_id, [])):
            events.append(event)

    def journal(self, row: Any) -> None:
        """Put the state that this row has at the commit into the journal."""
        self._journalled[row] = None

    def journal_narrowed(self, writes: Iterable[Submission]) -> None:
        """Journal the purposes that are left to the memories which these writes replaced only for some."""
        self._narrowed.update(
            effect["memory_id"]
            for write in writes
            for effect in write.effects
            if effect["did"] == "supersede"
        )

    def journal_state(
        self, tenant: str, kind: StateKind, record_id: str, state: dict[str, Any], *, at: float | None = None
    ) -> None:
        change = self.add(StateChange(str(uuid.uuid4()), tenant, kind, record_id, at or self.now, state))
        self.journal_lines.append(asdict(change))

    def audit_signed(
        self, tenant: str, subject: str | None, event: str, signoff: Signoff, **details: Any
    ) -> None:
        """Log a person's act. Their reason is free text, so it is sealed, and goes with the subject's key."""
        self.audit(
            tenant, event, signoff.actor, note=self.seal_note(tenant, subject, signoff.reason), **details
        )

    def seal_note(self, tenant: str, subject: str | None, note: Any) -> bytes:
        """Seal what staff wrote. They still act in an offboarded tenant, which must get no new key."""
        holder = (NO_TENANT, None) if self.is_offboarded(tenant) else (tenant, subject)
        return self.vault.seal(*holder, note)

    def is_offboarded(self, tenant: str) -> bool:
        return self.get(Tombstone, self.pseudonyms.tenant(tenant)) is not None

    def is_erased(self, subject: str) -> bool:
        """Say whether a subject was erased, and nothing has been written about them since."""
        return not self.vault.has_key(subject) and self.get(Tombstone, subject) is not None

    def project(self, memory_id: str) -> None:
        self._projected[memory_id], self.has_index_work = self.removal_id, True

    def delete(self, row: Row) -> None:
        self.holds.notice_deletion(row)
        super().delete(row)

    def finish(self) -> None:
        """Write everything that is pending. The ledger calls this just before it commits."""
        self.holds.keep_losses(self.now)
        self.flush()
        if self._journalled and not self.follows_journal:
            self._journal_states()
        if (self._narrowed or self._repurposed) and not self.follows_journal:
            self._journal_purposes()
        projected = self.load(MemoryRecord, self._projected).values()
        owners = {memory.id: memory.owner for memory in projected if memory.status == "active"}
        queued: list[tuple[Any, ...]] = [
            ("index", memory_id, None, removal_id, self.vectors.get(memory_id), owners.get(memory_id))
            for memory_id, removal_id in self._projected.items()
        ]
        for decision_id, events in self._announced.items():
            queued += [("topics", decision_id, event, None, None, None) for event in events]
        insert_rows(self.connection, _QUEUED, queued)
        audit.append(self.connection, self.audit_key, self._audit)

    def _journal_states(self) -> None:
        # No replay will repeat a withdrawn correction, so what it had replaced must stay replaced.
        wave = [row for row in self._journalled if isinstance(row, MemoryRecord) and row.status != "active"]
        while wave:
            replaced = self.find(MemoryRecord, successor=[row.id for row in wave], status="superseded")
            wave = [row for row in replaced if row not in self._journalled]
            self._journalled |= dict.fromkeys(wave)
        withdrawn = {
            row.id for row in self._journalled if isinstance(row, MemoryRecord) and row.status != "active"
        }
        # A memory's state names its writes, so that a replay cannot make it again on an older ledger.
        handles: dict[str | None, list[str]] = {
            row.id: [] for row in self._journalled if isinstance(row, MemoryRecord)
        }
        for write in self.find(Submission, memory_id=filter(None, handles), op=("add", "update")):
            handles[write.memory_id].append(write.handle)
            if write.memory_id in withdrawn:
                self.journal_narrowed([write])
        for row in self._journalled:
            writes = {"handles": handles[row.id]} if isinstance(row, MemoryRecord) else {}
            tenant = getattr(row, "tenant", NO_TENANT)
            self.journal_state(tenant, states.KIND_OF[type(row)], row.id, states.state_of(row) | writes)
        self.flush()

    def _journal_purposes(self) -> None:
        # Once the journal has a memory's purposes it follows them, so that what is given back stays so too.
        followed = self.find(StateChange, record_id=self._repurposed, kind="purposes")
        memories = self.load(MemoryRecord, {*self._narrowed, *(change.record_id for change in followed)})
        living = {name: memory for name, memory in memories.items() if memory.status in LIVING}
        wider: dict[str, list[str]] = {name: [] for name in living}  # The writes that would bring more back.
        for write in self.find(Submission, memory_id=list(living), op=("add", "update")):
            if write.memory_id and not set(write.purposes) <= set(living[write.memory_id].purposes):
                wider[write.memory_id].append(write.handle)
        for name, memory in living.items():
            self.journal_state(
                memory.tenant, "purposes", name, {"purposes": memory.purposes, "handles": wider[name]}
            )
        self.flush()

    def _observe(self, changes: list[RowChange]) -> None:
        # Every change and deletion of a row passes here or through `delete`, so none can forget a legal hold.
        self.holds.notice_changes(changes)
        past: list[dict[str, Any]] = []
        edges: list[dict[str, Any]] = []
        seen: list[tuple[str, str]] = []
        for row, before in changes:
            if before and before.get("content") and row.content != before["content"]:
                self.dropped_content = True
            # What a removal suspends, its own entry suspends again.
            if states.is_journalled(row, before) and not (self.removal_id and _is_suspended(row)):
                self.journal(row)
            if isinstance(row, MemoryRecord):
                past += self._observe_memory(row, before)
            elif isinstance(row, Submission) and row.parents != (before or {}).get("parents", []):
                edges += [{"parent_id": parent, "submission_id": row.id} for parent in row.parents]
            elif isinstance(row, ReceiptRecord) and before is None:
                seen += [(item["memory_id"], row.id) for item in row.memories]
        if past:
            self.connection.execute(insert(tables.history), past)
        insert_rows(self.connection, list(tables.influence.columns), seen)
        insert_missing(self.connection, tables.lineage, edges)

    def _observe_memory(self, memory: MemoryRecord, before: dict[str, Any] | None) -> list[dict[str, Any]]:
        if before is None:
            self.project(memory.id)
            return []
        if any(getattr(memory, name) != before[name] for name in _INDEXED):
            self.project(memory.id)
        if memory.purposes != before["purposes"]:
            self._repurposed.add(memory.id)
        if all(getattr(memory, name) == before[name] for name in _HISTORIC):
            return []
        if memory.status != before["status"]:
            self.announce(memory.lead, memory.status)
        elif memory.lead not in self._announced:
            self.announce(memory.lead, "changed")
        memory.since = self.now
        if memory.status == "erased" or before["since"] >= self.now:
            return []
        state = {name: before[name] for name in _HISTORIC}
        return [{"memory_id": memory.id, "since": before["since"], "until": self.now, "state": state}]


def _is_suspended(row: Any) -> bool:
    return isinstance(row, MemoryRecord) and row.status == "suspended"
