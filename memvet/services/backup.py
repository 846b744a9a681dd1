"""Back up and restore the embedded ledger. The key file and the removal journal are kept apart from it."""

import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy.exc import DatabaseError

from memvet.errors import InvalidInput, Refused
from memvet.formats.private_files import private_file
from memvet.ledger import custody, snapshots
from memvet.ledger.journal import Journal
from memvet.ledger.keyring import Keyring
from memvet.schemas.custody import Backup, Restored
from memvet.schemas.settings import Settings
from memvet.schemas.vocabulary import DAY, NO_TENANT, moment
from memvet.services.core import Core, open_core
from memvet.services.journal import apply_journal, unjournalled
from memvet.services.keys import rewrap_all
from memvet.services.projection import confirm_removals
from memvet.services.reindex import reindex
from memvet.services.sweep import sweep
from memvet.services.upgrade import upgrade

STAGING = "restoring"


def back_up(core: Core, target: Path, actor: str) -> Backup:
    if core.ledger.file is None:
        raise InvalidInput("This ledger is on PostgreSQL. Back it up with pg_dump.")
    core.journal.append(unjournalled(core))  # The journal was lost, and this one was begun since.
    with core.write() as tx:
        tx.audit(NO_TENANT, "backed_up", actor)
    label = snapshots.Label(tx.now, core.keyring.identity, core.journal.identity, core.journal.read()[1])
    drafts = tempfile.TemporaryDirectory(dir=core.settings.data, prefix=snapshots.DRAFT)
    with drafts as folder, FileLock(Path(folder) / "lock"):
        snapshots.write_snapshot(core.ledger.file, draft := Path(folder) / "ledger", label)
        with draft.open("rb") as source, private_file(target, replace=False) as stream:
            shutil.copyfileobj(source, stream.buffer)
    snapshots.sync_folder(target.parent)
    delete_by = tx.now + tx.policy.retention.backups_days * DAY
    return Backup(file=target, taken_at=moment(tx.now), delete_by=moment(delete_by))


def restore_backup(
    settings: Settings,
    source: Path,
    actor: str,
    *,
    replace: bool = False,
    journal_lost: bool = False,
    wait: float = 0,
) -> Restored:
    """The copy is checked and brought up to date aside. Until that is done, the ledger in place is untouched."""
    if settings.ledger:
        raise InvalidInput("This ledger is on PostgreSQL. Use pg_restore, and then `memvet reindex`.")
    if not source.is_file():
        raise InvalidInput(f"There is no file {source}.")
    if not settings.key_file.exists():
        raise InvalidInput(f"{settings.key_file} is missing. Put it back, or name it with --master-key.")
    if settings.ledger_file.exists() and not replace:
        raise Refused(f"{settings.data} holds a ledger. To discard it for the backup, add --replace.")
    settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    index_lock = FileLock(settings.index_folder.with_suffix(".lock"))
    try:
        with index_lock.acquire(timeout=wait):
            label, applied = _swap(settings, source, actor, journal_lost)
    except Timeout:
        raise Refused("Another process is using this data folder. Stop it, and restore again.") from None
    with open_core(settings) as core:
        size = reindex(core, actor, leave_old=True, wait=wait)
        confirm_removals(core)
    return Restored(taken_at=moment(label.taken_at), removals_applied=applied, memories=size)


def _swap(settings: Settings, source: Path, actor: str, journal_lost: bool) -> tuple[snapshots.Label, int]:
    elsewhere = {"master_key": settings.key_file, "journal": settings.journal_file}
    staged = settings.model_copy(update={"data": settings.data / STAGING, **elsewhere})
    snapshots.require_unused(settings.ledger_file)
    shutil.rmtree(staged.data, ignore_errors=True)
    staged.data.mkdir(mode=0o700)
    try:
        shutil.copyfile(source, staged.ledger_file)
        label = snapshots.take_label(staged.ledger_file, source)
        if (keyring := Keyring(settings.key_file)).identity != label.key:
            raise InvalidInput(
                f"{settings.key_file} is not this backup's key file. Name it with --master-key."
            )
        if journal_lost:
            settings.journal_file.touch()
        else:
            _require_journal(settings.journal_file, keyring, label)
        _journal_what_the_ledger_knows(settings)
        applied = _bring_up_to_date(staged, label, actor)
        snapshots.require_unused(staged.ledger_file)  # Which also folds its log into the one file.
        snapshots.require_unused(settings.ledger_file)
        # First, so that after a crash no index stands beside a ledger that it does not match.
        shutil.rmtree(settings.index_folder, ignore_errors=True)
        snapshots.put_in_place(staged.ledger_file, settings.ledger_file)
    finally:
        shutil.rmtree(staged.data)
    return label, applied


def _journal_what_the_ledger_knows(settings: Settings) -> None:
    """The journal may be a copy as old as the backup. While the ledger can be read, take its word too."""
    if settings.ledger_file.exists():
        with suppress(InvalidInput, DatabaseError), Core(settings, time.time, False) as core:
            core.journal.append(unjournalled(core))
            upgrade(core)


def _require_journal(path: Path, keyring: Keyring, label: snapshots.Label) -> None:
    journal = Journal(path, keyring) if path.exists() else None
    if journal is None or journal.identity != label.journal or journal.read()[1] < label.journal_end:
        raise Refused(
            f"{path} is {'missing' if journal is None else 'not the latest journal of this backup'}, so what "
            "was erased or revoked since would come back. Put the journal back, or name it with --journal. "
            "If it is gone for good, add --journal-lost."
        )


def _bring_up_to_date(staged: Settings, label: snapshots.Label, actor: str) -> int:
    """Gives the number of removals that the backup had not seen."""
    with Core(staged, time.time, follow_active_policy=False) as core:
        with core.read() as tx:
            for master_id in custody.keys_by_master(tx.connection):
                core.keyring.require(master_id)
        applied = apply_journal(core, from_start=True)
        upgrade(core)
        rewrap_all(core)
        sweep(core)
        with core.write() as tx:
            same_journal = core.journal.identity == label.journal
            tx.audit(
                NO_TENANT,
                "restored",
                actor,
                taken_at=moment(label.taken_at),
                removals=applied,
                journal_lost=not same_journal,
            )
    return applied
