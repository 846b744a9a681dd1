"""`memvet backup` and `restore`."""

from pathlib import Path
from typing import Annotated

import typer

from memvet.cli.options import INDEX_WAIT_SECONDS, Actor, Json, Stores, command, require_new
from memvet.cli.output import counted, day, emit, say

app = typer.Typer()


@command(app)
def backup(
    file: Annotated[Path, typer.Argument(help="A new file.")],
    stores: Stores,
    actor: Actor = "operator",
    json: Json = False,
) -> None:
    """Copy the SQLite ledger, even while it is in use.

    The key file and the journal are not in the copy, and its content stays sealed.
    """
    from memvet.services.custody.backup import back_up

    require_new(file)
    with stores.open() as deployment:
        result = back_up(deployment, file, actor)
    if json:
        emit(result)
    else:
        say(f"Wrote {file}. Erasure receipts promise that it is deleted by {day(result.delete_by)}.")
        say(f"A restore also needs {deployment.settings.key_file} and the latest journal.")


@command(app)
def restore(
    file: Annotated[Path, typer.Argument(help="What `memvet backup` wrote.")],
    stores: Stores,
    replace: Annotated[
        bool, typer.Option("--replace", help="Discard the ledger that is there, and all written since.")
    ] = False,
    journal_lost: Annotated[
        bool, typer.Option("--journal-lost", help="Go on without it. What was removed since comes back.")
    ] = False,
    leave_old_index: Annotated[
        bool, typer.Option("--leave-old-index", help="Go on though the index's server is gone for good.")
    ] = False,
    actor: Actor = "operator",
    json: Json = False,
) -> None:
    """Put a backup of the SQLite ledger in place.

    It checks a copy of the backup, applies the removal journal to it and sweeps it. Only then does it
    replace the ledger, and rebuild the index. If the ledger in place can still be read, what only that
    ledger knows is first added to the journal.

    The journal takes things away, and holds no content. So a memory that was archived or contested since the
    backup leaves recall again, but the contest's note is lost. What a replay or a rescan had masked is
    rejected, until a replay admits it masked. A rollback cannot undo a delete that the restored ledger has no
    record of, so roll back before you restore.
    """
    from memvet.services.custody.backup import restore_backup

    result = restore_backup(
        stores.settings(),
        file,
        actor,
        replace=replace,
        journal_lost=journal_lost,
        leave_old_index=leave_old_index,
        wait=INDEX_WAIT_SECONDS,
    )
    if json:
        emit(result)
    else:
        say(
            f"Restored the ledger of {result.taken_at:%Y-%m-%d %H:%M:%S} UTC, and applied "
            f"{counted(result.removals_applied, 'later removal')}. "
            f"The index holds {counted(result.memories, 'memory', 'memories')}."
        )
