"""Keep the ledger and the journal level, so that nothing that was taken away returns with an older ledger."""

from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter, ValidationError

from memvet.errors import InvalidInput
from memvet.ledger.queries.records import record_state_change
from memvet.ledger.transaction import Transaction
from memvet.records import HoldRecord, RemovalRecord, StateChange
from memvet.schemas.writer import SYSTEM
from memvet.services.lifecycle import journalled_states
from memvet.services.lifecycle.hold_changes import put_in_force, take_out_of_force
from memvet.services.removal.cascade import RemovalOrder, execute_removal, register_removal
from memvet.services.removal.undo import put_back
from memvet.services.runtime.deployment import Deployment

_ENTRIES = TypeAdapter(list[StateChange | RemovalOrder])


def apply_journal(deployment: Deployment, *, from_start: bool = False) -> int:
    """Apply what the journal has and the ledger lacks, after a restore or a crash. Gives how many removals."""
    position = f"journal {deployment.journal.identity}"
    lines, end = deployment.journal.read(
        0 if from_start else int(deployment.ledger.stored_meta(position) or 0)
    )
    if not lines:
        return 0
    try:
        entries = _ENTRIES.validate_python(lines)
    except ValidationError:
        raise InvalidInput(
            f"{deployment.settings.journal_file} is damaged. Restore it from your copy."
        ) from None
    ids = [entry.id for entry in entries]
    with deployment.read() as tx:
        applied = {*tx.load(RemovalRecord, ids), *tx.load(StateChange, ids)}
    # A mended journal has old entries after newer ones.
    missing = sorted((entry for entry in entries if entry.id not in applied), key=lambda entry: entry.at)
    latest = {(entry.kind, entry.record_id): entry for entry in missing if isinstance(entry, StateChange)}
    for entry in missing:
        with deployment.write() as tx:
            tx.lock([(entry.tenant, None)])
            tx.follows_journal = True
            # Its author may have been about to commit, so look again.
            if isinstance(entry, StateChange):
                if record_state_change(tx, entry) and entry is latest[entry.kind, entry.record_id]:
                    _reapply(tx, entry)
            elif tx.get(RemovalRecord, entry.id) is None:
                register_removal(tx, entry, execute_removal(tx, entry, SYSTEM), SYSTEM, None)
                tx.audit(entry.tenant, "removal_reapplied", SYSTEM, removal_id=entry.id, kind=entry.kind)
    with deployment.write() as tx:
        tx.set_meta(position, str(end))
    if missing:
        deployment.ledger.scrub()
    return sum(isinstance(entry, RemovalOrder) for entry in missing)


def _reapply(tx: Transaction, change: StateChange) -> None:
    match change.kind:
        case "hold" if not tx.get(HoldRecord, change.record_id):
            put_in_force(tx, HoldRecord(**change.state))
        case "lift" if (hold := tx.get(HoldRecord, change.record_id)) and hold.stage == "standing":
            take_out_of_force(tx, hold, change.at, "draining")  # The sweep lets in what waited.
        case "undo" if rollback := tx.get(RemovalRecord, change.record_id):
            put_back(tx, rollback, change.state["handles"], SYSTEM)
        case "hold" | "lift" | "undo":
            return
        case _:
            journalled_states.reapply(tx, change)
            return
    tx.audit(change.tenant, "state_reapplied", SYSTEM, kind=change.kind, record_id=change.record_id)


def unjournalled(deployment: Deployment) -> list[dict[str, Any]]:
    """The entries that only the ledger has, and that a restore could therefore undo. Oldest first."""
    with deployment.read() as tx:
        entries = [*(record.entry for record in tx.find(RemovalRecord)), *map(asdict, tx.find(StateChange))]
    journalled = {entry["id"] for entry in deployment.journal.read()[0]}
    return sorted(
        (entry for entry in entries if entry["id"] not in journalled), key=lambda entry: entry["at"]
    )
