"""A deployment's keys: the naming key, from which pseudonyms derive, and the master keys."""

import base64
import hashlib

from cryptography.fernet import Fernet

from memvet.ledger.master_keys import MasterKeys


class Keyring:
    """The naming key never changes, so pseudonyms and the removal journal outlive a rotation."""

    def __init__(self, naming_key: bytes, masters: MasterKeys) -> None:
        self._naming_key, self.masters = naming_key, masters
        self.identity = self.pseudonym("identity")

    def pseudonym(self, *parts: str) -> str:
        """Make a keyed pseudonym. The first part names what kind of thing it stands for."""
        message = "\x1f".join(parts).encode(errors="surrogatepass")
        return hashlib.blake2b(message, key=self._naming_key, digest_size=16).hexdigest()

    def derived_key(self, *parts: str) -> bytes:
        return hashlib.blake2b("\x1f".join(parts).encode(), key=self._naming_key, digest_size=32).digest()

    def cipher(self, *use: str) -> Fernet:
        """Derive a cipher for what must stay readable through every rotation and erasure."""
        return Fernet(base64.urlsafe_b64encode(self.derived_key(*use)))
