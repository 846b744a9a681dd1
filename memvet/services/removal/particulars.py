"""A receipt's particulars, sealed into the removal's journal entry so that a restore has them too."""

from memvet.ledger.transaction import Transaction
from memvet.records import KeptRecord
from memvet.schemas.holds import Retention
from memvet.schemas.proof import Particulars
from memvet.services.lifecycle.hold_changes import note_of

_CIPHER = "receipts"


def seal_particulars(tx: Transaction, tenant: str, subject: str | None, particulars: Particulars) -> str:
    """Seal them under the naming key. With a `subject`, the reason goes under that person's key as well."""
    if subject and particulars.reason is not None:
        reason = tx.vault.seal(tenant, subject, particulars.reason).hex()
        particulars = particulars.model_copy(update={"reason": reason})
    return tx.keyring.cipher(_CIPHER).encrypt(particulars.model_dump_json().encode()).decode()


def open_particulars(tx: Transaction, subject: str | None, sealed: str | None) -> Particulars | None:
    if sealed is None:
        return None
    particulars = Particulars.model_validate_json(tx.keyring.cipher(_CIPHER).decrypt(sealed))
    if subject and particulars.reason is not None:
        return particulars.model_copy(update={"reason": tx.vault.unseal(bytes.fromhex(particulars.reason))})
    return particulars


def retentions(tx: Transaction, kept_ids: list[str]) -> list[Retention]:
    """Say what each legal hold keeps of these records."""
    rows = tx.load(KeptRecord, kept_ids).values()
    found = []
    for hold in tx.holds.legal(mark for row in rows for mark in row.marks):
        named = {(row.kind, row.record_id) for row in rows if hold.mark in row.marks}
        found.append(
            Retention(
                hold_id=hold.id,
                target=hold.target,
                reason=note_of(tx, hold)["reason"],
                memories=sum(kind == "memory" for kind, _ in named),
                records=len(named),
            )
        )
    return found
