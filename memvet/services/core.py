"""The parts of one deployment, and the one function that wires them."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from sqlalchemy import Connection

from memvet.classifiers.redaction import without_values
from memvet.errors import InvalidInput
from memvet.formats.private_files import private_file
from memvet.formats.yaml_files import read_yaml
from memvet.ledger import queries
from memvet.ledger.database import Ledger
from memvet.ledger.journal import Journal
from memvet.ledger.keyring import MASTER, Keyring
from memvet.ledger.marks import Marks
from memvet.ledger.transaction import Transaction, knows_subject
from memvet.schemas.detection import DetectionSettings
from memvet.schemas.policy import Policy
from memvet.schemas.settings import Settings
from memvet.schemas.vocabulary import NO_TENANT
from memvet.services.index_wiring import wire_index

if TYPE_CHECKING:
    from memvet.classifiers.detectors import Detectors
    from memvet.classifiers.embedding import Embedder
    from memvet.sinks.index import Index

Clock = Callable[[], float]

# Names in the ledger's `meta` table.
ACTIVE_POLICY = "policy"
LAST_POLICY = "last policy"  # The file under which something was last decided.
_KEY = "key"


class Core:
    """Safe to share between threads. The detectors, the model and the index load on first use."""

    def __init__(
        self, settings: Settings, clock: Clock, follow_active_policy: bool, create: bool = True
    ) -> None:
        self.settings = settings
        self._clock = clock
        self._ticking = threading.Lock()
        self._last_time = 0.0
        self._follow_active_policy = follow_active_policy
        self._file_policy = read_yaml(settings.policy, Policy) if settings.policy else None
        self._fallback_policy = self._file_policy or Policy()
        self._policies: dict[str, Policy] = {}
        self._loading = threading.RLock()
        self._detectors: tuple[DetectionSettings, Detectors] | None = None
        if not (create or settings.ledger or settings.ledger_file.exists()):
            raise InvalidInput(f"{settings.data} holds no ledger. Name the right folder with --data.")
        _make_folder(settings.data)
        self.ledger = Ledger(settings.ledger or settings.ledger_file, create=create)
        try:
            self.keyring = self._open_keyring()
            self.marks = Marks(self.keyring, self._knows_subject)
            self.index_handle = wire_index(settings, self.ledger, self.keyring.identity)
            self.journal = self._open_journal()
            self._record_identity()
        except BaseException:
            self.ledger.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.release_index()
        self.ledger.close()

    def now(self) -> float:
        """Never the same time twice, so that what this process does in order is dated in order."""
        with self._ticking:
            # As fine as a datetime, so that both compare alike.
            self._last_time = round(max(self._clock(), self._last_time + 1e-6), 6)
            return self._last_time

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with self.ledger.reading() as connection:
            yield self._transaction(connection)

    @contextmanager
    def write(self, *, keep: bool = True) -> Iterator[Transaction]:
        """With `keep` false, everything is rolled back at the end: a dry run."""
        with self.ledger.writing(keep=keep) as connection:
            tx = self._transaction(connection)
            yield tx
            if keep:
                tx.finish()
                # Before the commit: after a crash, the journal finishes the job.
                self.journal.append(tx.journal_lines)

    def policy(self) -> Policy:
        with self.read() as tx:
            return tx.policy

    def overrides_policy_file(self) -> bool:
        """Whether an activated policy is in force in place of the file that was named."""
        return self._file_policy is not None and self.policy().version != self._file_policy.version

    def remember_policy(self, tx: Transaction) -> None:
        """Keep this process's policy file in force for those that name none."""
        if tx.policy is self._file_policy and tx.meta.get(LAST_POLICY) != tx.policy.version:
            put_in_force(tx, LAST_POLICY, tx.policy)

    def stored_policy(self, tx: Transaction, version: str) -> Policy | None:
        if version not in self._policies:
            document = queries.policy_document(tx.connection, version)
            if document is None:
                return None
            self._policies[version] = Policy.model_validate(document)
        return self._policies[version]

    def detectors(self, policy: Policy) -> "Detectors":
        with self._loading:
            if self._detectors is None or self._detectors[0] != policy.detection:
                from memvet.classifiers.detectors import build_detectors

                self._detectors = (policy.detection, build_detectors(policy.detection))
            return self._detectors[1]

    def embedder(self) -> "Embedder":
        return self.index_handle.embedder()

    def index(self, *, wait: float = 0) -> "Index":
        return self.index_handle.index(wait=wait)

    def release_index(self) -> None:
        self.index_handle.release()

    def _transaction(self, connection: Connection) -> Transaction:
        tx = Transaction(connection, self.keyring, self.now)
        self.keyring.require(tx.meta.get(MASTER))
        active = tx.meta.get(ACTIVE_POLICY) if self._follow_active_policy or not self._file_policy else None
        version = active or (None if self._file_policy else tx.meta.get(LAST_POLICY))
        tx.policy = (self.stored_policy(tx, version) if version else None) or self._fallback_policy
        tx.clean_actor = without_values
        return tx

    def _knows_subject(self, subject: str) -> bool:
        with self.ledger.reading() as connection:
            return knows_subject(connection, subject)

    def _open_keyring(self) -> Keyring:
        path, known_key = self.settings.key_file, self.ledger.stored_meta(_KEY)
        if known_key and not path.exists():
            raise InvalidInput(f"{path} is missing, and this ledger needs it. Name it with --master-key.")
        keyring = open_keyring(self.settings)
        self._require_own_key(keyring, known_key)
        return keyring

    def _require_own_key(self, keyring: Keyring, known_key: str | None) -> None:
        if known_key not in (None, keyring.identity):
            raise InvalidInput(
                f"{self.settings.key_file} is not this ledger's key file. Name it with --master-key."
            )

    def _open_journal(self) -> Journal:
        path = self.settings.journal_file
        if self.ledger.stored_meta(_KEY) and not path.exists():
            raise InvalidInput(
                f"{path} is missing, so a restored ledger could bring back what was erased. Name it with "
                "--journal. If it is gone for good, put an empty file in its place and take a new backup."
            )
        return Journal(path, self.keyring)

    def _record_identity(self) -> None:
        """Tie the ledger to its key file, and keep the policy that decisions are about to name."""
        with self.read() as tx:
            known_key = tx.meta.get(_KEY)
            knows_policy = queries.policy_document(tx.connection, self._fallback_policy.version) is not None
        if not (known_key and knows_policy):
            with self.write() as tx:
                known_key = tx.claim_meta(_KEY, self.keyring.identity)
                queries.store_policy(tx.connection, self._fallback_policy, tx.now)
        self._require_own_key(self.keyring, known_key)  # Another process may have claimed a new ledger first.


def put_in_force(tx: Transaction, name: str, policy: Policy) -> None:
    """Set the activated or the last used policy, for good: a restore does not put an earlier one back."""
    queries.store_policy(tx.connection, policy, tx.now)
    tx.set_meta(name, policy.version)
    tx.journal_state(NO_TENANT, "policy", name, policy.document)


def open_core(
    settings: Settings, *, clock: Clock = time.time, create: bool = True, follow_active_policy: bool = False
) -> Core:
    """Open the stores, and apply any removal that the ledger has not seen, as after a restore.

    A policy file normally wins over the activated policy. A long-running process passes
    `follow_active_policy`, so that one activation switches the whole fleet.
    """
    from memvet.services.journal import apply_journal
    from memvet.services.upgrade import upgrade

    core = Core(settings, clock, follow_active_policy, create)
    try:
        apply_journal(core)
        upgrade(core)
    except BaseException:
        core.close()
        raise
    return core


def open_keyring(settings: Settings) -> Keyring:
    """The key file, made if there is none."""
    path = settings.key_file
    if not path.exists():
        _make_folder(path.parent)
        with suppress(FileExistsError), private_file(path, replace=False) as stream:
            stream.write(Keyring.fresh_document())
    return Keyring(path)


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInput(f"Cannot use the folder {folder}: {error.strerror}.") from None
