"""The wiring: the one place that chooses the detectors, the embedder, the index and the master keys."""

import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from memvet.errors import InvalidInput
from memvet.formats.private_files import private_file
from memvet.formats.yaml_files import read_yaml
from memvet.ledger.database import Ledger
from memvet.ledger.journal import Journal
from memvet.ledger.journal_stores import JournalDatabase, JournalFile, JournalStore
from memvet.ledger.key_file import KeyFile
from memvet.ledger.keyring import Keyring
from memvet.ledger.queries.policies import policy_document, store_policy
from memvet.schemas.detection import DetectionSettings
from memvet.schemas.policy import Policy
from memvet.schemas.settings import Settings
from memvet.services.projection.after_commit import follow_commit
from memvet.services.removal.journal import apply_journal
from memvet.services.removal.signed import ensure_receipt_key
from memvet.services.removal.spooled_receipts import unspool_receipts
from memvet.services.runtime.deployment import Clock, Deployment
from memvet.services.runtime.index_handle import IndexHandle
from memvet.services.runtime.policies import Policies
from memvet.services.upgrade import upgrade
from memvet.sinks.edge_store import EdgeStore
from memvet.sinks.index import IndexStore
from memvet.sinks.server_store import ServerStore

if TYPE_CHECKING:
    from memvet.classifiers.detectors import Detectors
    from memvet.classifiers.embedding import Embedder
    from memvet.classifiers.reranking import Reranker

_KEY = "key"  # In the ledger's `meta` table: the identity of its key file.


def _load_detectors(settings: DetectionSettings) -> "Detectors":
    from memvet.classifiers.detectors import build_detectors

    return build_detectors(settings)


def _load_embedder(model: str) -> "Embedder":
    from memvet.classifiers.embedding import OnnxEmbedder

    return OnnxEmbedder(model)


def _load_reranker(model: str) -> "Reranker":
    from memvet.classifiers.reranking import Reranker

    return Reranker(model)


@dataclass(frozen=True)
class Adapters:
    """What stands behind the models' protocols. Tests hand in others."""

    load_detectors: Callable[[DetectionSettings], "Detectors"] = _load_detectors
    load_embedder: Callable[[str], "Embedder"] = _load_embedder
    load_reranker: Callable[[str], "Reranker"] = _load_reranker


SHIPPED = Adapters()


def open_deployment(
    settings: Settings,
    *,
    clock: Callable[[], float] = time.time,
    create: bool = True,
    follow_active_policy: bool = False,
    adapters: Adapters = SHIPPED,
    journal_lost: bool = False,
) -> Deployment:
    """Open the stores, and bring the ledger and the journal level, as after a restore or a loss."""
    with ExitStack() as on_failure:
        deployment = wire(
            settings, clock=clock, create=create, follow_active_policy=follow_active_policy, adapters=adapters
        )
        on_failure.enter_context(deployment)
        apply_journal(deployment, accept_loss=journal_lost)
        upgrade(deployment)
        ensure_receipt_key(deployment)
        on_failure.pop_all()
    deployment.before_write = unspool_receipts if deployment.ledger.file else None
    deployment.after_commit = follow_commit
    return deployment


def wire(
    settings: Settings,
    *,
    clock: Callable[[], float] = time.time,
    create: bool = True,
    follow_active_policy: bool = False,
    adapters: Adapters = SHIPPED,
) -> Deployment:
    """Put a deployment together from its settings. Models and the index load when they are first used."""
    policy_file = read_yaml(settings.policy, Policy) if settings.policy else None
    if not (create or settings.ledger or settings.ledger_file.exists()):
        raise InvalidInput(f"{settings.data} holds no ledger. Name the right folder with --data.")
    _make_folder(settings.data)
    with ExitStack() as on_failure:
        ledger = Ledger(settings.ledger or settings.ledger_file, create=create)
        on_failure.callback(ledger.close)
        keyring = _own_keyring(settings, ledger.stored_meta(_KEY))
        journal = Journal(journal_store(settings), keyring)
        on_failure.callback(journal.store.close)
        if not ledger.stored_meta(_KEY):
            journal.complete([])
        policies = Policies(policy_file, follow_active=follow_active_policy)
        index = _index_handle(settings, ledger, keyring.identity, adapters)
        deployment = Deployment(
            settings,
            Clock(clock),
            ledger,
            keyring,
            journal,
            policies,
            index,
            adapters.load_detectors,
            adapters.load_reranker,
        )
        _record_identity(deployment)
        on_failure.pop_all()
    return deployment


def _index_handle(settings: Settings, ledger: Ledger, key_identity: str, adapters: Adapters) -> IndexHandle:
    # Several machines may share a PostgreSQL ledger, and only one has the embedded index.
    place = f"embedded in {socket.gethostname()}:{settings.data.resolve()}" if settings.ledger else "embedded"
    local = EdgeStore(settings.index_folder, place)
    api_key = settings.qdrant_api_key.get_secret_value() if settings.qdrant_api_key else None
    store = server_store(settings.qdrant, api_key, key_identity) if settings.qdrant else local
    return IndexHandle(ledger, store, local, adapters.load_embedder, settings.model)


def server_store(url: str, api_key: str | None, key_identity: str) -> IndexStore:
    return ServerStore(url, api_key, f"memvet-{key_identity[:12]}")


def open_keyring(settings: Settings) -> Keyring:
    """Read the key file, after making it if there is none."""
    path = settings.key_file
    if not path.exists():
        _make_folder(path.parent)
        with suppress(FileExistsError), private_file(path, replace=False) as stream:
            stream.write(KeyFile.fresh_document())
    return read_keyring(path)


def read_keyring(path: Path) -> Keyring:
    key_file = KeyFile(path)
    return Keyring(key_file.naming_key, key_file)


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInput(f"Cannot use the folder {folder}: {error.strerror}.") from None


def _own_keyring(settings: Settings, known_key: str | None) -> Keyring:
    if known_key and not settings.key_file.exists():
        raise InvalidInput(
            f"{settings.key_file} is missing, and this ledger needs it. Name it with --master-key."
        )
    keyring = open_keyring(settings)
    if known_key not in (None, keyring.identity):
        raise InvalidInput(f"{settings.key_file} is not this ledger's key file. Name it with --master-key.")
    return keyring


def journal_store(settings: Settings) -> JournalStore:
    return JournalDatabase(url) if (url := settings.journal_url) else JournalFile(settings.journal_file)


def _record_identity(deployment: Deployment) -> None:
    """Tie the ledger to its key file, and keep the policy that decisions are about to name."""
    policy = deployment.policies.fallback
    with deployment.read() as tx:
        known_key, knows_policy = (
            tx.meta.get(_KEY),
            policy_document(tx.connection, policy.version) is not None,
        )
    if not (known_key and knows_policy):
        with deployment.write() as tx:
            known_key = tx.claim_meta(_KEY, deployment.keyring.identity)
            store_policy(tx.connection, policy, tx.now)
    _own_keyring(deployment.settings, known_key)  # Another process may have claimed a new ledger first.
