"""A memory's last contest. Settling its item deletes that, so the journal keeps what its subject is told."""

from collections.abc import Iterable
from typing import NamedTuple

from memvet.ledger.transaction import Transaction
from memvet.records import StateChange


class Contest(NamedTuple):
    at: float  # When the subject asked.
    kept: bool  # A reviewer has put the memory back.


def note_contest(tx: Transaction, tenant: str, memory_id: str, contest: Contest) -> None:
    tx.journal_state(tenant, "contest", memory_id, contest._asdict())


def last_contests(tx: Transaction, memory_ids: Iterable[str]) -> dict[str, Contest]:
    changes = tx.find(StateChange, record_id=list(memory_ids), kind="contest")
    return dict(sorted((change.record_id, Contest(**change.state)) for change in changes))
