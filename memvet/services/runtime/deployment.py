"""The stores and models of one deployment, its clock, and its transactions. `bootstrap` puts it together."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Self

from sqlalchemy import Connection

from memvet.classifiers.redaction import without_values
from memvet.ledger import continuity
from memvet.ledger.database import Ledger
from memvet.ledger.journal import Journal
from memvet.ledger.keyring import Keyring
from memvet.ledger.master_keys import MASTER
from memvet.ledger.pseudonyms import Pseudonyms
from memvet.ledger.transaction import Transaction, knows_subject
from memvet.schemas.detection import DetectionSettings
from memvet.schemas.policy import Policy
from memvet.schemas.settings import DEFAULT_RERANKER, Settings
from memvet.services.runtime.index_handle import IndexHandle
from memvet.services.runtime.policies import Policies

if TYPE_CHECKING:
    from memvet.classifiers.detectors import Detectors
    from memvet.classifiers.reranking import Reranker

_is_deferring = ContextVar("is_deferring", default=False)


class Clock:
    """Never gives the same time twice, so that what this process does in order is dated in order."""

    def __init__(self, source: Callable[[], float]) -> None:
        self._source, self._lock, self._last = source, threading.Lock(), 0.0

    def __call__(self) -> float:
        with self._lock:
            # As fine as a datetime, so that both compare alike.
            self._last = round(max(self._source(), self._last + 1e-6), 6)
            return self._last


@dataclass(eq=False)
class Deployment:
    """Safe to share between threads. Its ledger, keyring and journal are for the services alone."""

    settings: Settings
    now: Clock
    ledger: Ledger
    keyring: Keyring
    journal: Journal
    policies: Policies
    index_handle: IndexHandle
    load_detectors: Callable[[DetectionSettings], "Detectors"]
    load_reranker: Callable[[str], "Reranker"]
    before_write: Callable[["Deployment"], bool] | None = None  # True if it had work.
    unspooling: threading.Lock = field(default_factory=threading.Lock)  # Held by the thread that calls it.
    after_commit: Callable[["Deployment", Transaction], None] | None = None
    _detectors: tuple[DetectionSettings, "Detectors"] | None = None
    _loading: threading.Lock = field(default_factory=threading.Lock)
    _reranker: "Reranker | None" = None
    _loading_reranker: threading.Lock = field(
        default_factory=threading.Lock
    )  # A download must not stop writers.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.index_handle.close()
        self.journal.store.close()
        self.ledger.close()

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with self.ledger.reading() as connection:
            yield self._transaction(connection)

    @contextmanager
    def write(self, *, keep: bool = True, patience: float | None = None) -> Iterator[Transaction]:
        """Open a transaction that commits, and then calls `after_commit`. With `keep` false it is a dry run.

        With `patience` it skips `before_write`, and raises `LedgerBusy` if SQLite is not free in time.
        """
        if patience is None and self.before_write:
            self.before_write(self)
        with self.ledger.writing(keep=keep, patience=patience) as connection:
            tx = self._transaction(connection)
            yield tx
            if keep:
                tx.finish()
                self.journal.append(tx.journal_lines)  # First: after a crash, the journal finishes the job.
                if tx.journal_lines:
                    continuity.outdate_copies(connection, self.ledger.file)
        if keep and self.after_commit and not _is_deferring.get():
            with deferred_projection():
                self.after_commit(self, tx)

    @property
    def identity(self) -> str:
        """What names this deployment in stores that it shares with others."""
        return self.keyring.identity

    def policy(self) -> Policy:
        with self.read() as tx:
            return tx.policy

    def overrides_policy_file(self) -> bool:
        """Whether a stored policy is in force in place of the file that was named."""
        return self.policies.file is not None and self.policy().version != self.policies.file.version

    def reranker(self) -> "Reranker":
        """Load the reranker, or give the one already loaded. Never call it inside `write`."""
        with self._loading_reranker:
            self._reranker = self._reranker or self.load_reranker(self.settings.reranker or DEFAULT_RERANKER)
            return self._reranker

    def detectors(self, policy: Policy) -> "Detectors":
        """Load the policy's detectors, or give those already loaded. Never call it inside `write`."""
        with self._loading:
            if self._detectors is None or self._detectors[0] != policy.detection:
                self._detectors = (policy.detection, self.load_detectors(policy.detection))
            return self._detectors[1]

    @cached_property
    def pseudonyms(self) -> Pseudonyms:
        """Pseudonyms for use outside a transaction."""

        def is_known(subject: str) -> bool:
            with self.ledger.reading() as connection:
                return knows_subject(connection, subject)

        return Pseudonyms(self.keyring, is_known)

    def _transaction(self, connection: Connection) -> Transaction:
        tx = Transaction(connection, self.keyring, self.now)
        self.keyring.masters.require(tx.meta.get(MASTER))
        tx.policy, tx.clean_actor = self.policies.in_force(tx), without_values
        return tx


@contextmanager
def deferred_projection() -> Iterator[None]:
    """Turn `after_commit` off in this block, for a caller that drains the outbox itself."""
    token = _is_deferring.set(True)
    try:
        yield
    finally:
        _is_deferring.reset(token)
