"""Copies of an SQLite ledger as a file."""

import json
import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from memvet.errors import InvalidInput, Refused, Unavailable

DRAFT = "backing-up-"
_LABEL = "backup"


class BackupLabel(NamedTuple):
    """What a backup says of itself."""

    taken_at: float
    key: str  # The identities of the key file and the journal that belong with it.
    journal: str | None


def write_snapshot(ledger_file: Path, target: Path, label: BackupLabel) -> None:
    """Copy the ledger into an empty `target`, without the free pages that could hold deleted bytes."""
    try:
        with closing(sqlite3.connect(ledger_file, timeout=60)) as ledger:
            ledger.execute("VACUUM INTO ?", [str(target)])
        with closing(sqlite3.connect(target)) as copy, copy:
            copy.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", [_LABEL, json.dumps(label._asdict())])
    except sqlite3.Error as error:
        raise Unavailable(f"The backup failed: {error}.") from error


def take_label(copy_file: Path, name: Path) -> BackupLabel:
    """Check a copy of the backup `name` from end to end, and take its label off."""
    try:
        with closing(sqlite3.connect(copy_file)) as copy, copy:
            if copy.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise ValueError
            (text,) = copy.execute("SELECT value FROM meta WHERE name = ?", [_LABEL]).fetchone()
            copy.execute("DELETE FROM meta WHERE name = ?", [_LABEL])
            label = json.loads(text)
            return BackupLabel(*(label[name] for name in BackupLabel._fields))
    except (sqlite3.Error, ValueError, TypeError, KeyError):
        raise InvalidInput(f"{name} is damaged, or was not written by `memvet backup`.") from None


def drop_abandoned_drafts(folder: Path) -> bool:
    """Delete the copies that stopped backups have left, since they hold keys that an erasure destroys.

    False while a running backup has one.
    """
    drafts = list(folder.glob(f"{DRAFT}*/ledger*"))
    for draft in drafts:
        with suppress(Timeout, FileNotFoundError), FileLock(draft.with_name("lock"), timeout=0):
            shutil.rmtree(draft.parent)
    return not any(draft.exists() for draft in drafts)


def put_in_place(copy_file: Path, ledger_file: Path) -> None:
    for suffix in ("-wal", "-shm"):  # The old ledger's log would be played into the new one.
        ledger_file.with_name(ledger_file.name + suffix).unlink(missing_ok=True)
    copy_file.replace(ledger_file)
    sync_folder(ledger_file.parent)


def require_unused(ledger_file: Path) -> None:
    """Refuse a ledger that another process has open.

    SQLite leaves WAL mode only for its sole user. A ledger too damaged to say is taken as unused.
    """
    if not ledger_file.exists():
        return
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(ledger_file, timeout=0)) as ledger:
        try:
            ledger.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise Refused("Another process is using this ledger. Stop it, and restore again.") from None


def sync_folder(folder: Path) -> None:
    """Make a new or renamed file in it outlast a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
