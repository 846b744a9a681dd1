"""Keep the ledger and the journal level, so that nothing that was taken away returns with an older ledger."""

import json
import logging
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter, ValidationError

from memvet.errors import InvalidInput, Refused
from memvet.ledger import continuity
from memvet.ledger.journal import Bookmark
from memvet.ledger.queries.custody import journalled_count
from memvet.ledger.queries.records import record_state_change
from memvet.ledger.transaction import Transaction
from memvet.records import HoldRecord, RemovalRecord, StateChange
from memvet.schemas.vocabulary import NO_TENANT
from memvet.schemas.writer import SYSTEM
from memvet.services.lifecycle import journalled_states
from memvet.services.lifecycle.hold_changes import put_in_force, take_out_of_force
from memvet.services.removal.cascade import execute_removal
from memvet.services.removal.commit import register_removal
from memvet.services.removal.order import RemovalOrder
from memvet.services.removal.undo import put_back
from memvet.services.runtime.deployment import Deployment

logger = logging.getLogger(__name__)

# In the ledger's `meta` table: how far the journal has been applied, and where it was.
_BOOKMARK, _PLACE = "journal", "journal_place"
_ENTRIES = TypeAdapter(list[StateChange | RemovalOrder])


def apply_journal(deployment: Deployment, *, accept_loss: bool = False) -> int:
    """Give the ledger and the journal each what the other has. Gives how many removals the ledger lacked.

    Raises Refused if the journal lacks something and the ledger may have been restored, unless `accept_loss`.
    """
    with deployment.read() as tx:
        bookmark, count, identities = _bookmark(tx), journalled_count(tx.connection), _identities(tx)
        missing, end = _unapplied(deployment, tx, bookmark)  # Later, so it has all that the count has.
        is_recorded = tx.meta.get(_PLACE) and continuity.is_unbroken(tx.connection, deployment.ledger.file)
    if (
        end is None
        or end.entries != count + len(missing)
        or end.identity not in (identities or [end.identity])
    ):
        _mend(deployment, accept_loss)
        with deployment.read() as tx:
            missing, end = _unapplied(deployment, tx, None)
    removals = _apply(deployment, missing)
    if end and (end != bookmark or not is_recorded):
        with deployment.write() as tx:
            tx.set_meta(_BOOKMARK, json.dumps(end))
            tx.set_meta(_PLACE, deployment.journal.store.place)
            continuity.renew(tx.connection, deployment.ledger.file)
    return removals


def _bookmark(tx: Transaction) -> Bookmark | None:
    return Bookmark(*json.loads(tx.meta[_BOOKMARK])) if _BOOKMARK in tx.meta else None


def _identities(tx: Transaction) -> list[str]:
    """Name the journals that this ledger has followed. Format `0002` kept a position for each."""
    if bookmark := _bookmark(tx):
        return [bookmark.identity]
    return [name.removeprefix("journal ") for name in tx.meta if name.startswith("journal ")]


def _unapplied(
    deployment: Deployment, tx: Transaction, after: Bookmark | None
) -> tuple[list[StateChange | RemovalOrder], Bookmark | None]:
    lines, end = deployment.journal.read(after)
    try:
        entries = _ENTRIES.validate_python(lines)
    except ValidationError:
        raise deployment.journal.damaged() from None
    ids = [entry.id for entry in entries]
    applied = {*tx.load(RemovalRecord, ids), *tx.load(StateChange, ids)}
    return [entry for entry in entries if entry.id not in applied], end


def _mend(deployment: Deployment, accept_loss: bool) -> None:
    """Write what only the ledger has into the journal, and say so in the log and the audit log."""
    journal, lacking = deployment.journal, unjournalled(deployment)
    identity, place = journal.identity(), journal.store.place
    with deployment.write(keep=False) as tx:  # On SQLite, no other process then changes the stamp.
        is_unbroken = continuity.is_unbroken(tx.connection, deployment.ledger.file)
        identities, known_place = _identities(tx), tx.meta.get(_PLACE, place)
    if identity and not lacking and (is_unbroken or identity in (identities or [identity])):
        return
    if not (accept_loss or journal.store.exists() or place == known_place):
        raise InvalidInput(
            f"There is no journal at {place}, and this ledger's was last at {known_place}. Name it with "
            "--journal. To move it here, put an empty file in this place."
        )
    if not (accept_loss or is_unbroken):
        raise Refused(
            f"{place} is {'not the latest journal of this ledger' if identity else 'missing or empty'}, and the "
            "ledger may have been restored, so what was erased or revoked since would come back. Put the journal "
            "back, or name it with --journal. If it is gone for good, add --journal-lost to `memvet migrate` or "
            "`memvet restore`."
        )
    # Written from a ledger that has lost nothing, it is the same journal, and still serves the older backups.
    journal.complete(lacking, identities[0] if is_unbroken and identities else None)
    with deployment.write() as tx:
        tx.audit(
            NO_TENANT,
            "journal_mended",
            SYSTEM,
            entries=len(lacking),
            begun=identity is None,
            loss_accepted=not is_unbroken,
        )
    logger.warning("The journal %s was mended from the ledger. Entries added: %d.", place, len(lacking))


def _apply(deployment: Deployment, entries: list[StateChange | RemovalOrder]) -> int:
    # A mended journal has old entries after newer ones.
    missing = sorted(entries, key=lambda entry: entry.at)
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
    journalled = {entry.get("id") for entry in deployment.journal.read()[0]}
    return sorted(
        (entry for entry in entries if entry["id"] not in journalled), key=lambda entry: entry["at"]
    )
