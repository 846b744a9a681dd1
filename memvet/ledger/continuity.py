"""Tell a ledger that has run on from one that may have been restored. Only the first may mend a journal.

The ledger keeps a stamp of something outside itself that no restore brings back: on PostgreSQL the server's
start and the tables' files, and on SQLite a file beside it that changes with every entry of the journal.
"""

import secrets
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection, select, text, update

from memvet.ledger.sql import insert_missing
from memvet.ledger.tables import meta

_STAMP = "stamp"
_SERVER_STAMP = text(
    "SELECT concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), oid, pg_relation_filenode('removals'))"
    " FROM pg_database WHERE datname = current_database()"
)


def is_unbroken(connection: Connection, ledger_file: Path | None) -> bool:
    stored = connection.scalar(select(meta.c.value).where(meta.c.name == _STAMP))
    return stored is not None and stored == _present_stamp(connection, ledger_file)


def renew(connection: Connection, ledger_file: Path | None) -> None:
    """Record that the ledger, as it now is, has every entry of the journal."""
    if ledger_file:
        _stamp_file(ledger_file).unlink(
            missing_ok=True
        )  # It may be the file of another account, such as root.
        _stamp_file(ledger_file).write_text(secrets.token_hex(8))
    stamp = _present_stamp(connection, ledger_file)
    if not insert_missing(connection, meta, [{"name": _STAMP, "value": stamp}]):
        connection.execute(update(meta).where(meta.c.name == _STAMP).values(value=stamp))


def outdate_copies(connection: Connection, ledger_file: Path | None) -> None:
    """Call it when the journal grows, so that no earlier copy of an SQLite ledger passes for this one."""
    if ledger_file and is_unbroken(connection, ledger_file):
        renew(connection, ledger_file)
    elif ledger_file:
        _stamp_file(ledger_file).unlink(missing_ok=True)


def _present_stamp(connection: Connection, ledger_file: Path | None) -> str | None:
    if ledger_file is None:
        return str(connection.scalar(_SERVER_STAMP))
    path = _stamp_file(ledger_file)
    with suppress(FileNotFoundError):  # A copy can have the file's text, but not the time of its last change.
        return f"{path.read_bytes().hex()} {path.stat().st_ctime_ns}"
    return None


def _stamp_file(ledger_file: Path) -> Path:
    return ledger_file.with_suffix(".stamp")
