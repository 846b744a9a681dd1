"""Tombstones that an export carries to a deployment with another key file, where our own mean nothing."""

import json
from typing import Any, NamedTuple

from memvet.gate.removals import refs_of
from memvet.gate.repeats import folded_content
from memvet.ledger.pseudonyms import Pseudonyms, portable_pseudonym
from memvet.ledger.transaction import Transaction


class PortableMarks(NamedTuple):
    subject: str
    used_ref: str  # The subject's use of a source ref.
    statement: str  # The same words from the same source.


def portable_marks(
    key: bytes, subject_id: str | None, ref: str, text: str | None, value: Any
) -> PortableMarks:
    subject, ref = subject_id or "", refs_of(ref)[-1]
    return PortableMarks(
        portable_pseudonym(key, "subject", subject),
        portable_pseudonym(key, "source", subject, ref),
        portable_pseudonym(key, "statement", subject, ref, folded_content(text, value)),
    )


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
