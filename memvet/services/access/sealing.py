"""The key that candidates are sealed to.

It is kept in the ledger under a data key of its own, so that it goes through a rotation and into a backup.
"""

import secrets

from memvet.errors import Denied, Unavailable
from memvet.formats.sealing import Opener
from memvet.ledger.transaction import Transaction
from memvet.schemas.token import WRITERS
from memvet.schemas.vocabulary import ANY, NO_TENANT
from memvet.schemas.writer import SealingKey
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

_SEED = "sealing_key"  # In the ledger's `meta` table.
_HOLDER = "candidates"


def ensure_sealing_key(deployment: Deployment, seed: bytes | None = None) -> None:
    """Make the key, or take this one, unless the ledger has one. Done at each open, so that no backup lacks it."""
    if deployment.ledger.stored_meta(_SEED) is None:
        with deployment.write() as tx:
            tx.claim_meta(
                _SEED, tx.vault.seal_bytes(NO_TENANT, _HOLDER, seed or secrets.token_bytes(64)).hex()
            )


def sealing_seed(tx: Transaction) -> bytes | None:
    return tx.vault.unseal_bytes(bytes.fromhex(tx.meta[_SEED])) if _SEED in tx.meta else None


def opener_of(tx: Transaction) -> Opener:
    seed = sealing_seed(tx)
    if seed is None:
        raise Unavailable(
            "The ledger has no sealing key. It was replaced under this process: start it again."
        )
    return Opener(seed)


def get_sealing_key(deployment: Deployment, principal: Principal, tenant: str | None = None) -> SealingKey:
    """Give what a writer needs to seal, in one tenant or in all. It lets a reader of the topic test a guess."""
    principal.require(WRITERS, tenant or ANY)
    if principal.subject_id:
        raise Denied("A token for one subject writes over HTTP, not through Kafka.", code="subject")
    with deployment.read() as tx:
        return opener_of(tx).sealing_key(tenant)
