"""Files that only their owner may read, and that appear whole or not at all."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

_OPEN_FILES = Path("/proc/self/fd")


@contextmanager
def private_file(path: Path, *, replace: bool) -> Iterator[TextIO]:
    """Write `path` atomically. Without `replace`, an existing file raises `FileExistsError`.

    The file has no name while it is written, so a process that is killed leaves no part of it behind.
    """
    descriptor = _open_linkable(path.parent)
    draft = path.with_name(f".memvet-{secrets.token_hex(8)}")
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8", dir=path.parent)
        if descriptor is None
        else os.fdopen(descriptor, "w", encoding="utf-8")
    ) as stream:
        yield stream
        stream.flush()
        try:
            if descriptor is None:
                _copy(stream, draft)
                (os.replace if replace else os.link)(draft, path)
            else:
                os.fsync(descriptor)
                # A folder's descriptor makes Python call linkat, which follows the link. It is not used.
                os.link(_OPEN_FILES / str(descriptor), draft if replace else path, src_dir_fd=descriptor)
                if replace:
                    draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _open_linkable(folder: Path) -> int | None:
    """Open an unnamed file that can be given a name later, as most file systems on Linux allow."""
    if hasattr(os, "O_TMPFILE") and _OPEN_FILES.is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o600)
    return None


def _copy(stream: TextIO, target: Path) -> None:
    """Copy a finished file, with the owner and mode that its writer gave it."""
    status = os.fstat(stream.fileno())
    stream.seek(0)
    target.touch(0o600, exist_ok=False)
    with target.open("wb") as copy:
        os.fchown(copy.fileno(), status.st_uid, status.st_gid)
        os.fchmod(copy.fileno(), status.st_mode)
        shutil.copyfileobj(stream.buffer, copy)
        copy.flush()
        os.fsync(copy.fileno())
