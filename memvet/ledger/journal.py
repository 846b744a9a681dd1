"""The removal journal: free of content, and kept apart from the ledger so that a restore cannot undo it."""

import hashlib
import json
import secrets
from collections.abc import Iterable
from typing import Any, NamedTuple

from cryptography.fernet import InvalidToken

from memvet.errors import InvalidInput, Unavailable
from memvet.ledger.journal_stores import JournalStore
from memvet.ledger.keyring import Keyring

FORMAT = 2


class Bookmark(NamedTuple):
    """How far a journal has been read. It also holds in a copy that is the same up to there."""

    identity: str
    position: int  # Of the last line.
    digest: str  # Of that line.
    entries: int  # Up to there.


class Journal:
    """JSON Lines: a header, then one removal or change of state a line. It is only ever appended to.

    A change of state can give access too, so its line is sealed: nobody without the key file can add one.
    """

    def __init__(self, store: JournalStore, keyring: Keyring) -> None:
        self.store, self._key = store, keyring.identity
        self._cipher = keyring.cipher("journal")

    def identity(self) -> str | None:
        """Give the name in the header, or None if the journal is missing or empty."""
        if not (first := self.store.lines(0, limit=1)):
            return None
        header = self._parse(*first[0])
        if header.get("key") != self._key:
            raise InvalidInput(
                f"{self.store.place} was written under another key file. Use the two that belong together."
            )
        return str(header["journal"])

    def append(self, entries: Iterable[dict[str, Any]]) -> None:
        if lines := [self._line(entry) for entry in entries]:
            with self.store.appending() as write:
                if self.identity() is None:
                    raise Unavailable(f"The journal {self.store.place} is gone. The next sweep mends it.")
                write(lines)

    def complete(self, entries: Iterable[dict[str, Any]], identity: str | None = None) -> None:
        """Append those entries that it lacks. A missing or empty one is begun, under `identity` or a new one."""
        with self.store.appending() as write:
            present, end = self.read()
            ids = {entry.get("id") for entry in present}
            header = {"format": FORMAT, "journal": identity or secrets.token_hex(8), "key": self._key}
            lacking = [*([] if end else [header]), *(entry for entry in entries if entry["id"] not in ids)]
            if lacking:
                write([self._line(entry) for entry in lacking])

    def read(self, after: Bookmark | None = None) -> tuple[list[dict[str, Any]], Bookmark | None]:
        """Give the entries after a bookmark, or all of them if it does not hold here, and the next bookmark."""
        if (identity := self.identity()) is None:
            return [], None
        lines = self.store.lines(after.position) if after and after.identity == identity else []
        earlier = after.entries if after and lines and _digest(lines[0][1]) == after.digest else None
        if earlier is None and not (lines := self.store.lines(0)):
            return [], None
        parsed = (self._parse(*line) for line in lines[1:])
        entries = list({str(entry.get("id")): entry for entry in parsed}.values())
        position, last = lines[-1]
        return entries, Bookmark(identity, position, _digest(last), (earlier or 0) + len(entries))

    def _line(self, entry: dict[str, Any]) -> bytes:
        line = json.dumps(entry, separators=(",", ":")).encode()
        return b'{"sealed":"%s"}' % self._cipher.encrypt(line) if "state" in entry else line

    def _parse(self, position: int, line: bytes) -> dict[str, Any]:
        try:
            entry = dict(json.loads(line))
            if "sealed" in entry or "state" in entry:
                entry = json.loads(self._cipher.decrypt(entry["sealed"]))
            return entry
        except (ValueError, TypeError, KeyError, InvalidToken):
            raise self.damaged(f" at position {position}") from None

    def damaged(self, where: str = "") -> InvalidInput:
        return InvalidInput(
            f"{self.store.place} is damaged{where}. Restore it from your copy, or set it aside to have it "
            "written anew from the ledger."
        )


def _digest(line: bytes) -> str:
    return hashlib.blake2b(line, digest_size=16).hexdigest()
