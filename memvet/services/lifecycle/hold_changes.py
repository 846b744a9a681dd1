"""Put a hold in force, or lift it: for a person, for the journal and for an import alike."""

import json
from typing import Any

from memvet.ledger.queries import custody
from memvet.ledger.queries.holds import kept_marks, supported_ids
from memvet.ledger.transaction import Transaction
from memvet.records import HoldRecord, HoldStage, KeptRecord, MemoryRecord
from memvet.schemas.listing import batches
from memvet.schemas.vocabulary import HoldTarget
from memvet.services.lifecycle.derivation import derive_again
from memvet.services.lifecycle.holds import destroy_unused_keys, finish_removals, release_kept
from memvet.services.lifecycle.lookup import pseudonym_in_use


def seal_note(tx: Transaction, name: str | None, reason: str) -> str:
    """Seal a hold's name and reason, so that they open on a ledger that is older than any data key."""
    return tx.keyring.cipher("holds").encrypt(json.dumps({"name": name, "reason": reason}).encode()).decode()


def note_of(tx: Transaction, hold: HoldRecord) -> dict[str, Any]:
    return dict(json.loads(tx.keyring.cipher("holds").decrypt(hold.note)))


def marks_of_target(tx: Transaction, tenant: str, target: HoldTarget, name: str) -> list[str]:
    names = tx.pseudonyms
    match target:
        case "subject":
            return names.subjects(tenant, name)  # An older ledger may have two spellings.
        case "source":
            return [pseudonym_in_use(tx, tenant, "source", name)]
        case "purpose":
            return [names.purpose(tenant, name, None)]
        case "writer":
            return [names.writer(tenant, name)]
        case "tenant":
            return [names.tenant(name)]


def put_in_force(tx: Transaction, hold: HoldRecord) -> None:
    tx.add(hold)
    tx.holds.changed()
    derive_named(tx, hold)


def take_out_of_force(tx: Transaction, hold: HoldRecord, at: float, stage: HoldStage) -> int:
    """Lift a hold, and say how many kept records go. A pause is left in `stage`, for its records to enter."""
    hold.lifted_at, hold.stage = at, "lifted" if hold.kind == "legal" else stage
    tx.holds.changed()
    derive_named(tx, hold)
    if hold.kind != "legal":
        return 0
    dropped = 0
    for ids in batches(kept_under(tx, hold), custody.PAGE):
        with custody.step(tx, writes=True) as part:
            dropped += release_kept(part, list(part.load(KeptRecord, ids).values()))
    if hold.target == "subject":
        destroy_unused_keys(tx, {(hold.tenant, hold.mark)})
    finish_removals(tx, hold.tenant)
    return dropped


def kept_under(tx: Transaction, hold: HoldRecord) -> list[str]:
    return [kept_id for kept_id, marks in kept_marks(tx, hold.tenant).items() if hold.mark in marks]


def derive_named(tx: Transaction, hold: HoldRecord) -> None:
    """Freeze or return the memories that a hold hides."""
    if hold.hides:
        for ids in batches(supported_ids(tx, hold, note_of(tx, hold)["name"]), custody.PAGE):
            with custody.step(tx, writes=True) as part:
                derive_again(part, part.load(MemoryRecord, ids).values())
