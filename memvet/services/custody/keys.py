"""Rotate the master key. At every step the key file opens all that the ledger holds, so a crash loses nothing."""

import os
from pathlib import Path

from filelock import FileLock

from memvet.errors import Refused
from memvet.formats.private_files import private_file
from memvet.ledger.master_keys import MASTER, KeyFile
from memvet.ledger.queries import custody
from memvet.ledger.snapshots import sync_folder
from memvet.schemas.custody import Keys
from memvet.schemas.vocabulary import NO_TENANT
from memvet.services.access.writers import remember_operator_keys
from memvet.services.runtime.deployment import Deployment

_ROUND = 5000


def rotate_master_key(deployment: Deployment, actor: str) -> Keys:
    """Put a new master key in the key file, and move every data key under it.

    Running processes notice the new file by themselves. The earlier master keys stay in it.
    """
    path = deployment.settings.key_file.resolve()
    with _turn(path):
        _require_every_master(deployment)
        _rewrite(path, KeyFile(path).rotated_document())
        with deployment.write() as tx:
            tx.audit(NO_TENANT, "key_rotated", actor, master_id=deployment.keyring.masters.ids()[0])
        rewrap_all(deployment)
        return _state(deployment, retired=[])


def retire_master_keys(deployment: Deployment, actor: str) -> Keys:
    """Delete every master key but the current one, after finishing what a rotation has left."""
    path = deployment.settings.key_file.resolve()
    with _turn(path):
        _require_every_master(deployment)
        rewrap_all(deployment)
        _, *earlier = deployment.keyring.masters.ids()
        if earlier:
            with deployment.write() as tx:
                custody.freeze_keys(tx.connection)
                if not custody.keys_by_master(tx.connection).keys().isdisjoint(earlier):
                    raise Refused("A write from before the rotation has only just ended. Run this again.")
                _rewrite(path, KeyFile(path).pruned_document())
                tx.audit(NO_TENANT, "keys_retired", actor, master_ids=earlier)
        return _state(deployment, retired=earlier)


def rewrap_all(deployment: Deployment) -> None:
    """Move every data key under the current master key, in short transactions."""
    with deployment.write() as tx:
        tx.set_meta(MASTER, deployment.keyring.masters.ids()[0])
        remember_operator_keys(deployment, tx)
    moved = _ROUND
    while moved:
        with deployment.write() as tx:
            moved = tx.vault.rewrap(_ROUND)
    deployment.ledger.scrub()


def _require_every_master(deployment: Deployment) -> None:
    """Refuse a stale key file: rotating it would leave two files, each with keys that the other lacks."""
    with deployment.read() as tx:
        for master_id in (tx.meta.get(MASTER), *custody.keys_by_master(tx.connection)):
            deployment.keyring.masters.require(master_id)


def _turn(path: Path) -> FileLock:
    return FileLock(path.with_name(f"{path.name}.lock"))


def _rewrite(path: Path, document: str) -> None:
    before = path.stat()
    with private_file(path, replace=True) as stream:
        # Run by root, this must not take the file away from the workers' account.
        os.fchown(stream.fileno(), before.st_uid, before.st_gid)
        os.fchmod(stream.fileno(), before.st_mode & 0o660)
        stream.write(document)
    sync_folder(path.parent)


def _state(deployment: Deployment, retired: list[str]) -> Keys:
    master_id = deployment.keyring.masters.ids()[0]
    with deployment.read() as tx:
        count = custody.keys_by_master(tx.connection).get(master_id, 0)
    return Keys(master_id=master_id, data_keys=count, retired=retired)
