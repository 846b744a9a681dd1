"""Back up and restore the embedded ledger. The key file and the removal journal are kept apart from it."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy.exc import DatabaseError

from memvet.errors import InvalidInput, Refused
from memvet.formats.private_files import private_file
from memvet.ledger import snapshots
from memvet.ledger.journal import Journal
from memvet.ledger.queries import custody
from memvet.schemas.custody import Backup, Restored
from memvet.schemas.settings import Settings
from memvet.schemas.vocabulary import DAY, NO_TENANT, moment
from memvet.services.bootstrap import open_deployment, read_keyring, wire
from memvet.services.custody.keys import BACKUP_MASTERS, rewrap_all
from memvet.services.projection.index import confirm_removals
from memvet.services.projection.reindex import reindex, require_reach
from memvet.services.removal.journal import apply_journal, unjournalled
from memvet.services.removal.signed import ensure_receipt_key, receipt_seed
from memvet.services.runtime.deployment import Deployment
from memvet.services.upgrade import upgrade
from memvet.services.upkeep import sweep

STAGING = "restoring"


def back_up(deployment: Deployment, target: Path, actor: str) -> Backup:
    if deployment.ledger.file is None:
        raise InvalidInput("This ledger is on PostgreSQL. Back it up with pg_dump.")
    apply_journal(deployment)
    with deployment.write() as tx:
        tx.audit(NO_TENANT, "backed_up", actor)
        masters = {deployment.keyring.masters.ids()[0], *custody.keys_by_master(tx.connection)}
    label = snapshots.BackupLabel(tx.now, deployment.keyring.identity, deployment.journal.identity())
    drafts = tempfile.TemporaryDirectory(dir=deployment.settings.data, prefix=snapshots.DRAFT)
    with drafts as folder, FileLock(Path(folder) / "lock"):
        snapshots.write_snapshot(deployment.ledger.file, draft := Path(folder) / "ledger", label)
        with draft.open("rb") as source, private_file(target, replace=False) as stream:
            shutil.copyfileobj(source, stream.buffer)
    snapshots.sync_folder(target.parent)
    with deployment.write() as done:
        done.set_meta(BACKUP_MASTERS, " ".join(sorted(masters)))
    confirm_removals(deployment)  # Any that were made meanwhile have waited for the draft to go.
    delete_by = tx.now + tx.policy.retention.backups_days * DAY
    return Backup(file=target, taken_at=moment(tx.now), delete_by=moment(delete_by))


def restore_backup(
    settings: Settings,
    source: Path,
    actor: str,
    *,
    replace: bool = False,
    journal_lost: bool = False,
    leave_old_index: bool = False,
    wait: float = 0,
) -> Restored:
    """Put a backup in place of the ledger, and rebuild the index.

    The copy is checked and brought up to date aside. Until that is done, the ledger in place is untouched.
    """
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
            label, applied = _swap(settings, source, actor, journal_lost, leave_old_index)
    except Timeout:
        raise Refused("Another process is using this data folder. Stop it, and restore again.") from None
    with open_deployment(settings) as deployment:
        size = reindex(deployment, actor, leave_old=True, wait=wait)
        confirm_removals(deployment)
    return Restored(taken_at=moment(label.taken_at), removals_applied=applied, memories=size)


def _swap(
    settings: Settings, source: Path, actor: str, journal_lost: bool, leave_old_index: bool
) -> tuple[snapshots.BackupLabel, int]:
    elsewhere = {"master_key": settings.key_file, "journal": settings.journal_url or settings.journal_file}
    staged = settings.model_copy(update={"data": settings.data / STAGING, **elsewhere})
    snapshots.require_unused(settings.ledger_file)
    shutil.rmtree(staged.data, ignore_errors=True)
    staged.data.mkdir(mode=0o700)
    try:
        shutil.copyfile(source, staged.ledger_file)
        label = snapshots.take_label(staged.ledger_file, source)
        if read_keyring(settings.key_file).identity != label.key:
            raise InvalidInput(
                f"{settings.key_file} is not this backup's key file. Name it with --master-key."
            )
        with suppress(InvalidInput, Refused, DatabaseError), wire(settings, create=False) as deployment:
            apply_journal(deployment)  # The ledger in place may be able to mend it.
        with wire(staged) as deployment:
            with deployment.read() as tx:
                for master_id in custody.keys_by_master(tx.connection):
                    deployment.keyring.masters.require(master_id)
            if not journal_lost:
                _require_journal(deployment.journal, label)
            applied = apply_journal(deployment, accept_loss=journal_lost)
        is_readable = _journal_what_the_ledger_knows(settings)
        applied = _bring_up_to_date(staged, label, actor, applied)
        if is_readable:
            _carry_receipt_key(settings, staged)
        if not leave_old_index:  # The ledger in place knows where the index is now.
            with wire(settings if is_readable else staged) as deployment:
                require_reach(deployment, ())
        snapshots.require_unused(staged.ledger_file)  # Which also folds its log into the one file.
        snapshots.require_unused(settings.ledger_file)
        # First, so that after a crash no index stands beside a ledger that it does not match.
        shutil.rmtree(settings.index_folder, ignore_errors=True)
        snapshots.put_in_place(staged.ledger_file, settings.ledger_file)
    finally:
        shutil.rmtree(staged.data)
    return label, applied


def _journal_what_the_ledger_knows(settings: Settings) -> bool:
    """Mend a journal that is as old as the backup from the ledger in place. False if that cannot be read."""
    with suppress(InvalidInput, DatabaseError), wire(settings, create=False) as deployment:
        deployment.journal.complete(unjournalled(deployment))
        upgrade(deployment)
        return True
    return False


def _carry_receipt_key(settings: Settings, staged: Settings) -> None:
    """Give a backup from before receipts were signed the present key, which third parties already have."""
    with suppress(InvalidInput), wire(settings) as present, present.read() as tx, wire(staged) as restored:
        ensure_receipt_key(restored, receipt_seed(tx))


def _require_journal(journal: Journal, label: snapshots.BackupLabel) -> None:
    if (identity := journal.identity()) != label.journal:
        raise Refused(
            f"{journal.store.place} is {'not the journal of this backup' if identity else 'missing'}, so what "
            "was erased or revoked since would come back. Put the journal back, or name it with --journal. "
            "If it is gone for good, add --journal-lost."
        )


def _bring_up_to_date(staged: Settings, label: snapshots.BackupLabel, actor: str, applied: int) -> int:
    """Finish the staged ledger. Gives the number of removals that it had not seen, of which it has `applied` some."""
    with wire(staged) as deployment:
        applied += apply_journal(deployment)
        upgrade(deployment)
        rewrap_all(deployment)
        sweep(deployment)
        with deployment.write() as tx:
            same_journal = deployment.journal.identity() == label.journal
            tx.audit(
                NO_TENANT,
                "restored",
                actor,
                taken_at=moment(label.taken_at),
                removals=applied,
                journal_lost=not same_journal,
            )
    return applied
