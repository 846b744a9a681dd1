"""The keys that candidates are sealed to.

Each master key yields one, so a rotation replaces it and no restore of the ledger can lose it. The ledger keeps
the earlier ones, for records that were sealed to them.
"""

import hmac

from memvet.errors import Denied
from memvet.formats.sealing import Opener
from memvet.ledger.keyring import Keyring
from memvet.ledger.transaction import Transaction
from memvet.schemas.token import WRITERS
from memvet.schemas.vocabulary import ANY, NO_TENANT
from memvet.schemas.writer import SealingKey
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

_EARLIER = "earlier_sealing_keys"  # In the ledger's `meta` table.


def opener_of(keyring: Keyring, tx: Transaction | None = None) -> Opener:
    """Give the keys of the key file's master keys and, with a transaction, those of the retired ones."""
    retired = _earlier_keys(tx) if tx else []
    # From the naming key, so that a subject keeps its partition through a rotation.
    return Opener([*_private_keys(keyring), *retired], keyring.derived_key("partitions"))


def remember_sealing_keys(keyring: Keyring, tx: Transaction) -> None:
    """Keep the earlier master keys' sealing keys, which must outlast them."""
    known = _earlier_keys(tx)
    if new := [key for key in _private_keys(keyring)[1:] if key not in known]:
        tx.set_meta(_EARLIER, tx.vault.seal(NO_TENANT, None, [key.hex() for key in (*new, *known)]).hex())


def get_sealing_key(deployment: Deployment, principal: Principal, tenant: str | None = None) -> SealingKey:
    """Give what a writer needs to seal, in one tenant or in all. It lets a reader of the topic test a guess."""
    principal.require(WRITERS, tenant or ANY)
    if principal.subject_id:
        raise Denied("A token for one subject writes over HTTP, not through Kafka.", code="subject")
    return opener_of(deployment.keyring).sealing_key(tenant)


def _private_keys(keyring: Keyring) -> list[bytes]:
    return [hmac.digest(seed, b"memvet sealing", "sha256") for seed in keyring.masters.operator_seeds()]


def _earlier_keys(tx: Transaction) -> list[bytes]:
    stored = tx.meta.get(_EARLIER)
    return list(map(bytes.fromhex, tx.vault.unseal(bytes.fromhex(stored)))) if stored else []
