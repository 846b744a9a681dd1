"""The doctor's checks of the key file, the keys and the journal."""

import stat
from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import make_url

from memvet.ledger import key_purge
from memvet.ledger.key_file import KeyFile
from memvet.ledger.master_keys import MASTER
from memvet.ledger.queries import audit_log, custody
from memvet.schemas.custody import Diagnosis
from memvet.schemas.settings import Settings
from memvet.schemas.vocabulary import DAY, NO_TENANT
from memvet.services.removal.journal import apply_journal
from memvet.services.runtime.deployment import Deployment


def check_key_file(settings: Settings) -> Iterator[Diagnosis]:
    path = settings.key_file
    transit, mode = KeyFile(path).transit, stat.S_IMODE(path.stat().st_mode)
    if transit and not mode & 0o022:
        yield Diagnosis.ok(
            "key file", f"{path} opens only with Vault at {transit.key.address}, which answers."
        )
    elif mode & 0o077:
        # A group is how an orchestrator shares a mounted secret with the one account that needs it.
        verdict = Diagnosis.fail if mode & 0o027 else Diagnosis.warn
        yield verdict("key file", f"{path} has mode {mode:04o}.", "Set it to 0600, and `memvet keys rotate`.")
    elif _is_within(path, settings.data):
        yield Diagnosis.warn(
            "key file",
            f"{path} is in the data folder, so a copy of that folder opens.",
            "Move it out, and name it with --master-key.",
        )
    else:
        yield Diagnosis.ok("key file", f"{path} is private, and outside the data folder.")


def check_master_keys(deployment: Deployment) -> Iterator[Diagnosis]:
    with deployment.read() as tx:
        in_use = custody.keys_by_master(tx.connection)
        for master_id in (tx.meta.get(MASTER), *in_use):
            deployment.keyring.masters.require(master_id)
    current, *earlier = deployment.keyring.masters.ids()
    if behind := sum(in_use.get(master_id, 0) for master_id in earlier):
        detail = f"A rotation is unfinished: an earlier master key still wraps {behind:,} of the data keys."
        yield Diagnosis.warn("master key", detail, "Run `memvet keys rotate` again.")
    elif earlier:
        remedy = "Once no backup needs them, run `memvet keys retire`."
        yield Diagnosis.warn("master key", "Earlier master keys are not retired.", remedy)
    else:
        yield Diagnosis.ok("master key", f"{current} wraps every data key.")


def check_destroyed_keys(deployment: Deployment) -> Iterator[Diagnosis]:
    with deployment.read() as tx:
        in_tables, in_log = key_purge.overdue(tx.connection, tx.policy.retention.backups_days * DAY)
    if in_tables:
        yield Diagnosis.fail(
            "destroyed keys",
            f"Still in the tables' files after a day: {in_tables:,}.",
            "End any transaction that has been open so long, and run `memvet sweep` as the database's owner.",
        )
    if in_log:
        yield Diagnosis.fail(
            "destroyed keys",
            f"Still in the log after their receipts' date: {in_log:,}.",
            "Keep a worker or server running, drop idle replication slots, and mend a failing archive command.",
        )
    if not (in_tables or in_log):
        yield Diagnosis.ok("destroyed keys", "None is late in leaving PostgreSQL's files.")


def check_journal_file(settings: Settings) -> Iterator[Diagnosis]:
    """Opening the stores would begin an empty one."""
    if not (settings.journal_url or settings.journal_file.exists()):
        yield Diagnosis.fail(
            "journal",
            f"{settings.journal_file} is missing.",
            "Put it back, or name it with --journal. If it is gone, run `memvet migrate`.",
        )


def check_journal(deployment: Deployment) -> Iterator[Diagnosis]:
    apply_journal(deployment)
    settings, place = deployment.settings, deployment.journal.store.place
    with deployment.read() as tx:
        mended = audit_log.latest(tx, NO_TENANT, event="journal_mended", since=tx.now - DAY, limit=1)
    if mended:
        yield Diagnosis.warn(
            "journal",
            f"{place} is whole, but a journal had to be written from the ledger within the last day.",
            "Unless you moved it, see that every process has the same --journal, on storage that lasts.",
        )
    elif (
        settings.journal_url and settings.ledger and _server(settings.journal_url) == _server(settings.ledger)
    ):
        yield Diagnosis.warn(
            "journal",
            f"{place} is on the ledger's server, so a restore of that whole server would take both back.",
            "Name an empty database on another server with --journal.",
        )
    elif not settings.journal_url and _is_within(settings.journal_file, settings.data):
        yield Diagnosis.warn(
            "journal",
            f"{place} is in the data folder, so it would be lost or rolled back with that folder.",
            "Move it to another disk or a database, and name that with --journal.",
        )
    else:
        yield Diagnosis.ok("journal", f"{place} holds every removal.")


def _server(location: str) -> tuple[str | None, int]:
    url = make_url(location)
    return url.host, url.port or 5432


def _is_within(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())
