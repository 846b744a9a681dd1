"""Tombstones that an export carries to a deployment with another key file, where our own mean nothing."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from memvet.gate.removals import refs_of
from memvet.gate.repeats import folded_content
from memvet.ledger.pseudonyms import Pseudonyms, portable_pseudonym
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, Submission


class PortableMarks(NamedTuple):
    subject: str
    used_ref: str  # The subject's use of a source ref.
    statement: str  # The same words from the same source.


def portable_marks(key: bytes, provenance: Mapping[str, Any], content: Mapping[str, Any]) -> PortableMarks:
    subject, source = provenance.get("subject_id") or "", provenance["source"]
    ref, words = refs_of(source["ref"])[-1], folded_content(content.get("text"), content.get("value"))
    # A system's ref lives on, so its statement is also known by its date.
    dated = (
        [provenance.get("key") or "", provenance.get("observed_at") or ""]
        if source["type"] == "system"
        else []
    )
    return PortableMarks(
        portable_pseudonym(key, "subject", subject),
        portable_pseudonym(key, "source", subject, ref),
        portable_pseudonym(key, "statement", subject, ref, words, *dated),
    )


def marks_of(tx: Transaction, submission: Submission) -> PortableMarks | None:
    """Give a write's marks under this deployment's own key, while its provenance and content are known."""
    provenance = tx.vault.unseal(submission.provenance) or {}
    memory = tx.get(MemoryRecord, submission.memory_id or "") if submission.writes_content else None
    content = tx.vault.unseal(submission.content or (memory.content if memory else None)) or {}
    key = tx.pseudonyms.portable_key(submission.tenant)
    return portable_marks(key, provenance, content) if "source" in provenance else None


def note_statement(tx: Transaction, submission: Submission) -> None:
    """Keep what recognises a deleted or rejected write under another key file, once its content has gone."""
    if not submission.portable and (marks := marks_of(tx, submission)):
        submission.portable = [seal_key(tx, tx.pseudonyms.portable_key(submission.tenant)), marks.statement]


def imported_keys(tx: Transaction, tenant: str) -> list[bytes]:
    """The keys of the portable tombstones that imports have brought to this tenant."""
    return [open_key(tx, sealed) for sealed in json.loads(tx.meta.get(_name(tenant), "[]"))]


def keep_imported_key(tx: Transaction, tenant: str, sealed: str) -> None:
    if open_key(tx, sealed) not in imported_keys(tx, tenant):
        tx.set_meta(_name(tenant), json.dumps([*json.loads(tx.meta.get(_name(tenant), "[]")), sealed]))


def seal_key(tx: Transaction, key: bytes) -> str:
    return tx.keyring.cipher("portable").encrypt(key).decode()


def open_key(tx: Transaction, sealed: str) -> bytes:
    return tx.keyring.cipher("portable").decrypt(sealed)


def _name(tenant: str) -> str:
    return f"portable keys {tenant}"


def recall_marks(marks: Pseudonyms, tenant: str, run: str | None, receipt_id: str | None) -> tuple[str, ...]:
    """What ties a write to a recall: the mark of its run, and one for its receipt."""
    return tuple(filter(None, [run, receipt_id and marks.record_id("receipt", tenant, receipt_id)]))
