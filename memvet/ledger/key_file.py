"""The key file: the naming key and the master keys, or else where in Vault to find them."""

import hashlib
import json
import os
import secrets
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from memvet.errors import InvalidInput
from memvet.ledger.master_keys import NONCE_BYTES, WrappedKey
from memvet.schemas.custody import TransitKey

if TYPE_CHECKING:
    from memvet.ledger.transit import TransitKeys


class _Contents(NamedTuple):
    stamp: tuple[int, ...]
    naming_key: bytes
    masters: dict[str, bytes]  # With `transit`, only those from before the move, until they are retired.
    transit: "TransitKeys | None"


class KeyFile:
    """`MasterKeys` by a JSON file. Follows a rotation, or a move to Vault, by another process."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._contents = self._read()
        self.naming_key = self._contents.naming_key

    @property
    def transit(self) -> "TransitKeys | None":
        return self._current().transit

    @property
    def has_masters(self) -> bool:
        return bool(self._current().masters)

    @staticmethod
    def fresh_document() -> str:
        return _document(secrets.token_bytes(32), [secrets.token_bytes(32)])

    def rotated_document(self) -> str:
        """Give the file with a new master key in front. The earlier ones stay, for backups made under them."""
        return _document(self.naming_key, [secrets.token_bytes(32), *self._current().masters.values()])

    def moved_document(self, transit: "TransitKeys") -> str:
        """Give the file with Vault's key in front, and all that it had sealed by Vault."""
        return _document(self.naming_key, list(self._current().masters.values()), transit)

    def pruned_document(self) -> str:
        _, _, masters, transit = self._current()
        return _document(self.naming_key, [] if transit else list(masters.values())[:1], transit)

    def ids(self) -> list[str]:
        _, _, masters, transit = self._current()
        return [*(transit.ids() if transit else ()), *masters]

    def wrap(self, keys: Sequence[bytes]) -> list[WrappedKey]:
        _, _, masters, transit = self._current()
        if transit:
            return transit.wrap(keys)
        master_id, master = next(iter(masters.items()))
        cipher, nonces = AESGCM(master), [os.urandom(NONCE_BYTES) for _ in keys]
        return [
            WrappedKey(master_id, nonce + cipher.encrypt(nonce, key, None))
            for nonce, key in zip(nonces, keys, strict=True)
        ]

    def unwrap(self, keys: Iterable[WrappedKey]) -> list[bytes]:
        # Never a remembered key: reading back a new data key then proves that its master is not retired.
        contents, keys = self._current(), list(keys)
        ciphers = {master_id: AESGCM(master) for master_id, master in contents.masters.items()}
        elsewhere = [key for key in keys if key.master_id not in ciphers]
        for key in elsewhere:
            self._require(contents, key.master_id)
        from_vault = iter(contents.transit.unwrap(elsewhere) if contents.transit else ())
        return [
            ciphers[master_id].decrypt(wrapped[:NONCE_BYTES], wrapped[NONCE_BYTES:], None)
            if master_id in ciphers
            else next(from_vault)
            for master_id, wrapped in keys
        ]

    def require(self, master_id: str | None) -> None:
        if master_id and master_id not in self._contents.masters:
            self._require(self._current(), master_id)

    def operator_seeds(self) -> list[bytes]:
        _, _, masters, transit = self._current()
        seeds = [hashlib.blake2b(b"operator", key=key, digest_size=32).digest() for key in masters.values()]
        return [*(transit.operator_seeds() if transit else ()), *seeds]

    def _require(self, contents: _Contents, master_id: str) -> None:
        if contents.transit and master_id.startswith("vault:"):
            contents.transit.require(master_id)
        elif master_id not in contents.masters:
            raise InvalidInput(
                f"{self._path} lacks master key {master_id}. Name the key file that has it with --master-key."
            )

    def _current(self) -> _Contents:
        if self._contents.stamp != self._file_stamp():  # Another process has rotated it.
            self._contents = self._read()
        return self._contents

    def _file_stamp(self) -> tuple[int, ...]:
        status = self._path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size

    def _read(self) -> _Contents:
        stamp, transit = self._file_stamp(), None
        try:
            document = json.loads(self._path.read_bytes())
            if "vault" in document:
                from memvet.ledger.transit import TransitKeys

                transit = TransitKeys(TransitKey.model_validate(document["vault"]))
                document = json.loads(transit.unseal_file(document["sealed"]))
            naming, *masters = (bytes.fromhex(key) for key in [document["naming"], *document["masters"]])
            if not (masters or transit) or any(len(key) != 32 for key in [naming, *masters]):
                raise ValueError
        except (ValueError, KeyError, TypeError):
            raise InvalidInput(f"{self._path} is not a memvet key file. Restore it from your copy.") from None
        by_id = {hashlib.blake2b(key, digest_size=6).hexdigest(): key for key in masters}
        return _Contents(stamp, naming, by_id, transit)


def _document(naming: bytes, masters: list[bytes], transit: "TransitKeys | None" = None) -> str:
    keys = json.dumps(
        {"format": 1, "naming": naming.hex(), "masters": [key.hex() for key in masters]}, indent=2
    )
    if transit is None:
        return keys
    return json.dumps(
        {"format": 2, "vault": transit.key.model_dump(), "sealed": transit.seal_file(keys)}, indent=2
    )
