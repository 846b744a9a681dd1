"""The master keys, which wrap every data key."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

NONCE_BYTES = 12
# In the ledger's `meta` table: the id of the master key of its last rotation.
MASTER = "master"


class WrappedKey(NamedTuple):
    master_id: str
    wrapped: bytes


class MasterKeys(Protocol):
    def ids(self) -> list[str]:
        """List the master keys, the current one first."""

    def wrap(self, keys: Sequence[bytes]) -> list[WrappedKey]:
        """Encrypt data keys under the current master key, in order."""

    def unwrap(self, keys: Iterable[WrappedKey]) -> list[bytes]:
        """Decrypt data keys, in order. Raises InvalidInput if the master key of any is retired or unknown."""

    def require(self, master_id: str | None) -> None:
        """Raise InvalidInput if this master key is unknown. Every transaction calls it, so it must be cheap."""

    def operator_seeds(self) -> list[bytes]:
        """Derive the seeds of the operator's signing keys, one for each master key, the current one first."""
