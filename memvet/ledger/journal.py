"""The removal journal: a content-free file, kept apart from the ledger so that a restore cannot undo it."""

import json
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cryptography.fernet import InvalidToken
from filelock import FileLock

from memvet.errors import InvalidInput, Unavailable
from memvet.ledger.keyring import Keyring

FORMAT = 2


class Journal:
    """JSON Lines: a header, then one removal or change of state a line. It is only ever appended to.

    A change of state can give access too, so its line is sealed: nobody without the key file can add one.
    """

    def __init__(self, path: Path, keyring: Keyring) -> None:
        self._path = path
        self._cipher = keyring.cipher("journal")
        self._lock = FileLock(path.with_name(f"{path.name}.lock"))
        with self._lock:
            if not path.exists() or not path.stat().st_size:
                self.append([{"format": FORMAT, "journal": secrets.token_hex(8), "key": keyring.identity}])
            with path.open("rb") as stream:
                header = self._parse(stream.readline(), 0)
                self._start = stream.tell()
        if header.get("key") != keyring.identity:
            raise InvalidInput(
                f"{path} was written under another key file. Use the two that belong together."
            )
        self.identity: str = header["journal"]

    def append(self, entries: Iterable[dict[str, Any]]) -> None:
        if lines := b"".join(self._line(entry) for entry in entries):
            with self._reported(), self._lock, self._path.open("a+b") as stream:
                _drop_unfinished_line(stream)
                stream.write(lines)
                stream.flush()
                os.fsync(stream.fileno())

    def read(self, offset: int = 0) -> tuple[list[dict[str, Any]], int]:
        """Give the entries from a byte offset on, and the offset that follows them."""
        offset, entries = max(offset, self._start), []
        with self._reported(), self._path.open("rb") as stream:
            if offset > os.fstat(stream.fileno()).st_size:
                raise InvalidInput(f"{self._path} is older than the ledger. Put the latest journal back.")
            stream.seek(offset)
            for line in stream:
                if line.endswith(b"\n"):
                    entries.append(self._parse(line, offset))
                    offset += len(line)
        return entries, offset

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Unavailable(f"The journal {self._path} is unavailable: {error.strerror}.") from error

    def _line(self, entry: dict[str, Any]) -> bytes:
        line = json.dumps(entry, separators=(",", ":")).encode()
        return b'{"sealed":"%s"}\n' % self._cipher.encrypt(line) if "state" in entry else line + b"\n"

    def _parse(self, line: bytes, offset: int) -> dict[str, Any]:
        try:
            entry = dict(json.loads(line))
            if "sealed" in entry or "state" in entry:
                entry = json.loads(self._cipher.decrypt(entry["sealed"]))
            return entry
        except (ValueError, TypeError, KeyError, InvalidToken):
            raise InvalidInput(
                f"{self._path} is damaged at byte {offset}. Restore it from your copy."
            ) from None


def _drop_unfinished_line(stream: Any) -> None:
    """Cut off half a line that a crash left. Its removal was never committed or reported."""
    if stream.seek(0, os.SEEK_END):
        stream.seek(-1, os.SEEK_END)
        if stream.read(1) != b"\n":
            stream.seek(0)
            stream.truncate(stream.read().rfind(b"\n") + 1)
