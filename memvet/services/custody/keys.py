"""Rotate the master key. At every step the key file opens all that the ledger holds, so a crash loses nothing."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from filelock import FileLock

from memvet.errors import Refused
from memvet.formats.private_files import private_file
from memvet.ledger.key_file import KeyFile
from memvet.ledger.master_keys import MASTER
from memvet.ledger.queries import custody
from memvet.ledger.snapshots import sync_folder
from memvet.schemas.custody import Keys, TransitKey
from memvet.schemas.vocabulary import NO_TENANT
from memvet.services.access.sealing import remember_sealing_keys
from memvet.services.access.writers import remember_operator_keys
from memvet.services.runtime.deployment import Deployment

# In the ledger's `meta` table: the master keys that the last `memvet backup` needs, between spaces.
BACKUP_MASTERS = "backup_masters"
_TRANSIT_KEY = "transit_key"  # There too: the key in Vault that a move last set out to make.

_ROUND = 5000


def rotate_master_key(deployment: Deployment, actor: str) -> Keys:
    """Make a new master key, in the key file or in Vault, and move every data key under it.

    Running processes notice by themselves. The earlier master keys stay.
    """
    with _turn(deployment) as (path, key_file):
        if key_file.transit:
            key_file.transit.rotate()
        else:
            _rewrite(path, key_file.rotated_document())
        return _finish_rotation(deployment, actor)


def move_to_vault(deployment: Deployment, key: TransitKey, actor: str, *, existing: bool = False) -> Keys:
    """Rotate to a master key in Vault. The key file then names Vault, and holds nothing that opens without it.

    A key that Vault already has is taken only with `existing`, or if an earlier try of this move made it.
    """
    from memvet.ledger.transit import TransitKeys

    with _turn(deployment) as (path, key_file):
        if key_file.transit:
            raise Refused(
                f"{path} already names Vault at {key_file.transit.key.address}. "
                "To finish a move that was cut short, run `memvet keys rotate`."
            )
        transit = TransitKeys(key)
        is_taken = transit.exists() and not existing
        with deployment.write() as tx:
            if is_taken and tx.meta.get(_TRANSIT_KEY) != key.model_dump_json():
                raise Refused(
                    f"Vault already has the key {key.mount}/{key.name}. If two deployments share a key, "
                    "`keys retire` in one destroys the other's data. Choose another --transit-key or, "
                    "if it was made for this deployment alone, add --existing-key."
                )
            tx.set_meta(_TRANSIT_KEY, key.model_dump_json())
        transit.create()
        # Each request that a process will make, while the file can still stay as it is.
        transit.unwrap(transit.wrap([secrets.token_bytes(32)]))
        transit.unseal_file(transit.seal_file("{}"))
        transit.operator_seeds()
        _rewrite(path, key_file.moved_document(transit))
        return _finish_rotation(deployment, actor)


def retire_master_keys(deployment: Deployment, actor: str, *, strand_backups: bool = False) -> Keys:
    """Delete every master key but the current one, after finishing what a rotation has left.

    Raises Refused, with the code `strands_backups`, unless a backup is known to open without them.
    """
    with _turn(deployment) as (path, key_file):
        rewrap_all(deployment)
        current, *earlier = key_file.ids()
        if earlier:
            with deployment.write() as tx:
                if not (strand_backups or tx.meta.get(BACKUP_MASTERS) == current):
                    raise Refused(_stranding(deployment), code="strands_backups")
                custody.freeze_keys(tx.connection)
                if not custody.keys_by_master(tx.connection).keys().isdisjoint(earlier):
                    raise Refused("A write from before the rotation has only just ended. Run this again.")
                if key_file.transit:
                    key_file.transit.retire_before(current)
                if key_file.has_masters:
                    _rewrite(path, key_file.pruned_document())
                tx.audit(NO_TENANT, "keys_retired", actor, master_ids=earlier)
        return _state(deployment, retired=earlier)


def _stranding(deployment: Deployment) -> str:
    known = (
        "`memvet backup` has made none since"
        if deployment.ledger.file
        else "memvet cannot see whether PostgreSQL has been backed up since"
    )
    return f"No backup from before the rotation would open any more, and {known}."


def _finish_rotation(deployment: Deployment, actor: str) -> Keys:
    with deployment.write() as tx:
        tx.audit(NO_TENANT, "key_rotated", actor, master_id=deployment.keyring.masters.ids()[0])
    rewrap_all(deployment)
    return _state(deployment, retired=[])


def rewrap_all(deployment: Deployment) -> None:
    """Move every data key under the current master key, in short transactions."""
    with deployment.write() as tx:
        tx.set_meta(MASTER, deployment.keyring.masters.ids()[0])
        remember_operator_keys(deployment, tx)
    moved = _ROUND
    while moved:
        with deployment.write() as tx:
            moved = tx.vault.rewrap(_ROUND)
    with deployment.write() as tx:
        remember_sealing_keys(deployment.keyring, tx)
    deployment.ledger.scrub()


def _require_every_master(deployment: Deployment) -> None:
    """Refuse a stale key file: rotating it would leave two files, each with keys that the other lacks."""
    with deployment.read() as tx:
        for master_id in (tx.meta.get(MASTER), *custody.keys_by_master(tx.connection)):
            deployment.keyring.masters.require(master_id)


@contextmanager
def _turn(deployment: Deployment) -> Iterator[tuple[Path, KeyFile]]:
    path = deployment.settings.key_file.resolve()
    key_file = KeyFile(path)
    # A file with no master key in it never changes again, and so may be mounted read-only.
    with FileLock(path.with_name(f"{path.name}.lock")) if key_file.has_masters else nullcontext():
        _require_every_master(deployment)
        yield path, key_file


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
