"""Sealing, with one key for each subject and one for each tenant."""

import os
import secrets
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic_core import from_json, to_json

from memvet.ledger.data_keys import DataKeys
from memvet.ledger.keyring import Keyring
from memvet.ledger.master_keys import NONCE_BYTES, WrappedKey

# A sealed value is: this byte, the key's 16-byte id, a nonce, then AES-256-GCM.
_FORMAT = b"\x01"
_HEADER_BYTES = 17


class _Key(NamedTuple):
    header: bytes
    secret: bytes
    cipher: AESGCM


class Vault:
    """Lives for one transaction, so that no process keeps a key that another has destroyed."""

    def __init__(self, rows: DataKeys, keyring: Keyring) -> None:
        self._rows = rows
        self._keyring = keyring
        self._by_holder: dict[str, _Key | None] = {}
        self._by_id: dict[str, _Key | None] = {}
        self._spare: list[
            tuple[bytes, WrappedKey]
        ] = []  # Wrapped together, for holders that have no key yet.
        self._made: dict[WrappedKey, bytes] = {}
        self._living_masters: set[str] = set()
        self.skips_damaged = False  # Set while removing: a value that does not open must not stop that.

    def seal(self, tenant: str, subject: str | None, value: Any) -> bytes:
        """Seal JSON under the subject's key, or else the tenant's. A missing key is made."""
        return self.seal_bytes(tenant, subject, to_json(value))

    def seal_bytes(self, tenant: str, subject: str | None, data: bytes) -> bytes:
        holder = _holder(tenant, subject)
        key = self._key_of(holder) or self._create(holder)
        nonce = os.urandom(NONCE_BYTES)
        return key.header + nonce + key.cipher.encrypt(nonce, data, key.header)

    def unseal(self, sealed: bytes | None) -> Any:
        """Open sealed JSON. Gives None when there is nothing, or when its key has been destroyed."""
        data = self.unseal_bytes(sealed)
        return None if data is None else from_json(data)

    def unseal_bytes(self, sealed: bytes | None) -> bytes | None:
        if sealed is None:
            return None
        if (key_id := _key_id(sealed)) not in self._by_id:
            self.expect_sealed([sealed])
        key = self._by_id[key_id]
        if key is None:
            return None
        nonce, body = sealed[_HEADER_BYTES:][:NONCE_BYTES], sealed[_HEADER_BYTES + NONCE_BYTES :]
        try:
            return key.cipher.decrypt(nonce, body, sealed[:_HEADER_BYTES])
        except (InvalidTag, ValueError):
            if self.skips_damaged:
                return None
            raise

    def expect_sealed(self, values: Iterable[bytes | None]) -> None:
        """Fetch in one query the keys that `unseal` is about to need."""
        self._fetch("id", {_key_id(sealed) for sealed in values if sealed}, self._by_id)

    def expect_holders(self, holders: Iterable[tuple[str, str | None]]) -> None:
        self._fetch("holder", {_holder(*holder) for holder in holders}, self._by_holder)

    def has_key(self, subject: str) -> bool:
        return self._key_of(subject) is not None

    def word_key(self, partition: str, subject: str | None) -> bytes | None:
        """Derive the key of the index's word hashes. A subject's goes with their data key."""
        if subject is None:
            return self._keyring.derived_key("words", partition)
        key = self._key_of(subject)
        return self._keyring.derived_key("words", key.secret.hex()) if key else None

    def destroy(self, subject: str) -> None:
        self._rows.destroy(subject)
        self._by_holder.clear()
        self._by_id.clear()

    def rewrap(self, limit: int) -> int:
        """Move up to `limit` keys under the current master key, and say how many moved."""
        masters = self._keyring.masters
        if rows := self._rows.under_other_masters(masters.ids()[0], limit):
            wrapped = masters.wrap(self._unwrap(rows))
            self._rows.replace({row.id: key for row, key in zip(rows, wrapped, strict=True)})
        return len(rows)

    def _key_of(self, holder: str) -> _Key | None:
        if holder not in self._by_holder:
            self._fetch("holder", {holder}, self._by_holder)
        return self._by_holder[holder]

    def _create(self, holder: str) -> _Key:
        if not self._spare:
            fresh = [secrets.token_bytes(32) for key in self._by_holder.values() if key is None]
            self._spare = list(zip(fresh, self._keyring.masters.wrap(fresh), strict=True))
        secret, wrapped = self._spare.pop()
        self._rows.add(secrets.token_hex(16), holder, wrapped)
        # From the first new row on, `keys retire` waits for this transaction. So one proof is enough.
        if wrapped.master_id not in self._living_masters:
            self._keyring.masters.unwrap([wrapped])
            self._living_masters.add(wrapped.master_id)
        self._made[wrapped] = secret
        # Another worker may make the same tenant's key at this moment: read back whichever won.
        del self._by_holder[holder]
        return self._key_of(holder) or self._create(holder)

    def _fetch(self, column: str, wanted: set[str], cache: dict[str, _Key | None]) -> None:
        if names := [name for name in wanted if name not in cache]:
            rows = self._rows.find(column, names)
            unwrapped = self._unwrap(rows)
            cache.update(
                dict.fromkeys(names)
            )  # Only now, or a key that could not be had would pass for destroyed.
            for row, secret in zip(rows, unwrapped, strict=True):
                key = _Key(_FORMAT + bytes.fromhex(row.id), secret, AESGCM(secret))
                self._by_id[row.id] = self._by_holder[row.holder] = key

    def _unwrap(self, rows: Sequence[Any]) -> list[bytes]:
        keys = [WrappedKey(row.master_id, row.wrapped) for row in rows]
        if all(key in self._made for key in keys):
            return [self._made[key] for key in keys]
        return self._keyring.masters.unwrap(keys)


def _holder(tenant: str, subject: str | None) -> str:
    return subject or f"tenant:{tenant}"


def _key_id(sealed: bytes) -> str:
    return sealed[1:_HEADER_BYTES].hex()
