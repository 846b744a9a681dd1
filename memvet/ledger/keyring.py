"""The key file: one naming key for pseudonyms, and the master keys that wrap everything else."""

import base64
import hashlib
import json
import os
import secrets
from pathlib import Path

from cryptography.fernet import Fernet
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from memvet.errors import InvalidInput

NONCE_BYTES = 12
# In the ledger's `meta` table: the id of the master key of its last rotation.
MASTER = "master"


class Keyring:
    """The naming key never changes, so pseudonyms and the removal journal outlive a rotation."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._read()
        self.identity = self.mark("identity")

    @staticmethod
    def fresh_document() -> str:
        return _document(secrets.token_bytes(32), [secrets.token_bytes(32)])

    def rotated_document(self) -> str:
        """A new master key in front. The earlier ones stay, for backups made under them."""
        return _document(self._naming, [secrets.token_bytes(32), *self._current_masters().values()])

    def pruned_document(self) -> str:
        return _document(self._naming, list(self._current_masters().values())[:1])

    @property
    def master_ids(self) -> list[str]:
        """The current one first."""
        return list(self._current_masters())

    def mark(self, *parts: str) -> str:
        """A keyed pseudonym. The first part names what kind of thing it stands for."""
        message = "\x1f".join(parts).encode(errors="surrogatepass")
        return hashlib.blake2b(message, key=self._naming, digest_size=16).hexdigest()

    def derived_key(self, *parts: str) -> bytes:
        return hashlib.blake2b("\x1f".join(parts).encode(), key=self._naming, digest_size=32).digest()

    def cipher(self, *use: str) -> Fernet:
        """For what must stay readable through every rotation and erasure."""
        return Fernet(base64.urlsafe_b64encode(self.derived_key(*use)))

    def operator_seeds(self) -> list[bytes]:
        """The operator's signing keys, the current one first. They rotate with the master key."""
        masters = self._current_masters().values()
        return [hashlib.blake2b(b"operator", key=master, digest_size=32).digest() for master in masters]

    def wrap(self, key: bytes) -> tuple[str, bytes]:
        master_id, master = next(iter(self._current_masters().items()))
        nonce = os.urandom(NONCE_BYTES)
        return master_id, nonce + AESGCM(master).encrypt(nonce, key, None)

    def unwrap(self, master_id: str, wrapped: bytes) -> bytes:
        # Never a remembered key: reading back a new data key then proves that its master is not retired.
        master = self._current_masters().get(master_id)
        if master is None:
            raise self._lacking(master_id)
        return AESGCM(master).decrypt(wrapped[:NONCE_BYTES], wrapped[NONCE_BYTES:], None)

    def require(self, master_id: str | None) -> None:
        """Refuse a copy of the key file from before the ledger's last rotation."""
        if master_id and master_id not in self._masters and master_id not in self._current_masters():
            raise self._lacking(master_id)

    def _lacking(self, master_id: str) -> InvalidInput:
        return InvalidInput(
            f"{self._path} lacks master key {master_id}. Name the key file that has it with --master-key."
        )

    def _current_masters(self) -> dict[str, bytes]:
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
        self._naming = naming
        self._masters = {hashlib.blake2b(key, digest_size=6).hexdigest(): key for key in masters}
        self._stamp = stamp  # Last, or another thread could take the old keys for the new.


def _document(naming: bytes, masters: list[bytes]) -> str:
    return json.dumps(
        {"format": 1, "naming": naming.hex(), "masters": [key.hex() for key in masters]}, indent=2
    )
