"""The master keys, which wrap every data key, and the key file that holds them."""

import hashlib
import json
import os
import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Protocol

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from memvet.errors import InvalidInput

NONCE_BYTES = 12
# In the ledger's `meta` table: the id of the master key of its last rotation.
MASTER = "master"


class WrappedKey(NamedTuple):
    master_id: str
    wrapped: bytes


class MasterKeys(Protocol):
    def ids(self) -> list[str]:
        """List the master keys, the current one first."""

    def wrap(self, key: bytes) -> WrappedKey:
        """Encrypt a data key under the current master key."""

    def unwrap(self, keys: Iterable[WrappedKey]) -> list[bytes]:
        """Decrypt data keys, in order. Raises InvalidInput if the master key of any is retired or unknown."""

    def require(self, master_id: str | None) -> None:
        """Raise InvalidInput if this master key is unknown. Every transaction calls it, so it must be cheap."""

    def operator_seeds(self) -> list[bytes]:
        """Derive the seeds of the operator's signing keys, one for each master key, the current one first."""


class KeyFile:
    """`MasterKeys` in a JSON file, which also holds the naming key. Follows a rotation by another process."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._read()

    @staticmethod
    def fresh_document() -> str:
        return _document(secrets.token_bytes(32), [secrets.token_bytes(32)])

    def rotated_document(self) -> str:
        """Give the file with a new master key in front. The earlier ones stay, for backups made under them."""
        return _document(self.naming_key, [secrets.token_bytes(32), *self._current().values()])

    def pruned_document(self) -> str:
        return _document(self.naming_key, list(self._current().values())[:1])

    def ids(self) -> list[str]:
        return list(self._current())

    def wrap(self, key: bytes) -> WrappedKey:
        master_id, master = next(iter(self._current().items()))
        nonce = os.urandom(NONCE_BYTES)
        return WrappedKey(master_id, nonce + AESGCM(master).encrypt(nonce, key, None))

    def unwrap(self, keys: Iterable[WrappedKey]) -> list[bytes]:
        # Never a remembered key: reading back a new data key then proves that its master is not retired.
        ciphers = {master_id: AESGCM(master) for master_id, master in self._current().items()}
        unwrapped = []
        for master_id, wrapped in keys:
            if master_id not in ciphers:
                raise self._lacking(master_id)
            unwrapped.append(ciphers[master_id].decrypt(wrapped[:NONCE_BYTES], wrapped[NONCE_BYTES:], None))
        return unwrapped

    def require(self, master_id: str | None) -> None:
        if master_id and master_id not in self._masters and master_id not in self._current():
            raise self._lacking(master_id)

    def operator_seeds(self) -> list[bytes]:
        return [
            hashlib.blake2b(b"operator", key=key, digest_size=32).digest() for key in self._current().values()
        ]

    def _lacking(self, master_id: str) -> InvalidInput:
        return InvalidInput(
            f"{self._path} lacks master key {master_id}. Name the key file that has it with --master-key."
        )

    def _current(self) -> dict[str, bytes]:
        if self._stamp != self._file_stamp():  # Another process has rotated it.
            self._read()
        return self._masters

    def _file_stamp(self) -> tuple[int, ...]:
        status = self._path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size

    def _read(self) -> None:
        stamp = self._file_stamp()
        try:
            document = json.loads(self._path.read_bytes())
            naming, *masters = (bytes.fromhex(key) for key in [document["naming"], *document["masters"]])
            if not masters or any(len(key) != 32 for key in [naming, *masters]):
                raise ValueError
        except (ValueError, KeyError, TypeError):
            raise InvalidInput(f"{self._path} is not a memvet key file. Restore it from your copy.") from None
        self.naming_key = naming
        self._masters = {hashlib.blake2b(key, digest_size=6).hexdigest(): key for key in masters}
        self._stamp = stamp  # Last, or another thread could take the old keys for the new.


def _document(naming: bytes, masters: list[bytes]) -> str:
    return json.dumps(
        {"format": 1, "naming": naming.hex(), "masters": [key.hex() for key in masters]}, indent=2
    )
