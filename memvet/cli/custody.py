"""`memvet export`, `import`, `backup`, `restore` and `keys`."""

import os
import stat
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memvet.cli.account import Account, Bearer
from memvet.cli.options import (
    INDEX_WAIT_SECONDS,
    Actor,
    DryRun,
    Json,
    Stores,
    Subject,
    Tenant,
    command,
    input_stream,
)
from memvet.cli.output import counted, day, emit, notice, say
from memvet.errors import InvalidInput, Refused

if TYPE_CHECKING:
    from memvet.schemas.custody import Keys

app = typer.Typer()
keys = typer.Typer(no_args_is_help=True, help="Rotate the master key, or move it to Vault.")
app.add_typer(keys, name="keys")

_PLURALS = {"policy": "policies", "memory": "memories"}


@command(app)
def export(
    tenant: Tenant,
    stores: Stores,
    account: Account,
    subject: Subject = None,
    readable: Annotated[
        bool, typer.Option("--readable", help="With --subject, an HTML page for them.")
    ] = False,
    language: Annotated[
        str | None, typer.Option(help="Of that page: en or fr. Default: their memories'.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new file. Default: standard output.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="With --subject, include what the policy keeps for a role.")
    ] = False,
    actor: Actor = "operator",
    json: Json = False,
) -> None:
    """Write out a tenant's or a subject's records.

    The file is JSON Lines. It is not encrypted, and no later erasure reaches it. It shows one moment of the
    ledger, without content whose time is up, and the audit log records it as `exported`.

    A subject's export can be handed to that subject. It omits the shared memories that theirs derive from,
    and the policy's `detection`, `budgets`, `checks` and `limit_keys`.
    """
    from pydantic_core import to_json

    from memvet.formats.private_files import private_file
    from memvet.services.custody.export import export_lines

    if output:
        _require_new(output)
    if readable or language:
        if not (readable and subject and output):
            raise typer.BadParameter("give all three", param_hint="--readable, --subject and --output")
        from memvet.schemas.proof import ReadableRequest
        from memvet.web.console.readable import export_readable

        request = ReadableRequest(subject_id=subject, language=language, all=everything)
        with account.open(stores, actor) as call:
            page = call(export_readable, tenant, request)
        _tell_left_out(page.left_out)
        with private_file(output, replace=False) as stream:
            stream.write(page.html)
        if json:
            emit({"file": output, **page.model_dump(exclude={"html"})})
        else:
            say(f"Wrote {_listed(page.counts)} to {output}.")
        return
    with account.open(stores, actor) as call:
        lines = call(export_lines, tenant, subject, everything=everything)
        _tell_left_out(lines.left_out)
        if output is None:
            _keep_standard_output_private()
            for line in lines:
                emit(line)
            return
        with private_file(output, replace=False) as stream:
            for line in lines:
                stream.write(to_json(line).decode() + "\n")
    if json:
        emit({"file": output, "counts": line["counts"], "sha256": line["sha256"], "left_out": lines.left_out})
    else:
        say(f"Wrote {_listed(line['counts'])} to {output}. Its checksum is {line['sha256']}.")


@command(app, "import")
def import_(
    file: Annotated[str, typer.Argument(help="What `memvet export` wrote; `-` for standard input.")],
    stores: Stores,
    bearer: Bearer,
    actor: Actor = "operator",
    lose_blocks: Annotated[
        bool,
        typer.Option(
            "--lose-blocks", help="Go on, though an old export's blocked subjects are not recognised."
        ),
    ] = False,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Add an export's records to this deployment.

    Ids and dates stay as they were. What was revoked or erased, here or in the export, stays gone. A record
    that is already here is replaced only if the export has a later state of it and it has not changed here.
    Of two active memories with one `key`, the imported one is superseded. Repeats and contradictions without
    a key are not looked for.

    A file that is cut off or damaged is refused, and nothing changes. To be sure that nobody has edited it,
    compare `sha256` in the --json output of the export and of the import.

    The export's policies are stored and never activated, but what the newest keeps for a role stays kept: if
    the activated policy would open that, the import is refused. A `global` memory in the export is open to
    every tenant here.

    An import is one transaction, for which the tenant's writes wait; on SQLite, all writes do. A line may
    have 64 MiB, and a pipe may bring 256 MiB in all.
    """
    from memvet.formats.files import rereadable
    from memvet.services.custody.importing.run import import_export

    with input_stream(file) as stream, stores.open(create=True) as deployment:
        seekable = rereadable(stream)
        name = "The input" if file == "-" else file
        result = import_export(
            deployment,
            seekable,
            name,
            actor=bearer.principal(deployment, actor),
            dry_run=dry_run,
            lose_blocks=lose_blocks,
        )
    if json:
        emit(result)
    else:
        say(f"{'Would add' if dry_run else 'Added'} {_listed(result.added)}, in {result.tenant_id}.")
        for label, counts in (("Brought up to date", result.updated), ("Left as it is", result.unchanged)):
            if counts:
                say(f"{label}: {_listed(counts)}.")
        if result.removed:
            say(f"Revoked or erased, and so gone: {counted(result.removed, 'memory', 'memories')}.")
    if result.bars_lost:
        notice(
            f"The export is from another key file, so {counted(result.bars_lost, 'removal')} cannot recognise "
            "all that was removed. Replay no old input here, or import under the original key file."
        )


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

    _require_new(file)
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


@command(keys)
def rotate(stores: Stores, actor: Actor = "operator", json: Json = False) -> None:
    """Move every data key under a new master key.

    It rewrites the key file, so it must be able to write to that file's folder. In Vault, it adds a version of
    the transit key instead. Processes that read the same key file may keep running. After a crash everything
    still opens: run it again.

    The sealing key changes too. The Python client fetches the new one within a minute.
    """
    from memvet.services.custody.keys import rotate_master_key

    with stores.open() as deployment:
        result = rotate_master_key(deployment, actor)
    if json:
        emit(result)
    else:
        _show_rotation(result, f"Copy {deployment.settings.key_file} to safety if it has changed")


@command(keys)
def move(
    stores: Stores,
    vault: Annotated[str, typer.Option(help="Its address. The token is VAULT_TOKEN.", metavar="URL")],
    transit_key: Annotated[
        str, typer.Option(help="The key's name. Give each deployment its own.")
    ] = "memvet",
    transit_mount: Annotated[str, typer.Option(help="The path of the transit engine.")] = "transit",
    vault_namespace: Annotated[str | None, typer.Option(help="The namespace, if it has them.")] = None,
    existing_key: Annotated[
        bool, typer.Option("--existing-key", help="Take a key that was made for this deployment alone.")
    ] = False,
    actor: Actor = "operator",
    json: Json = False,
) -> None:
    """Move the master key to HashiCorp Vault.

    It makes two transit keys, NAME and NAME-file, and then rotates to the first. Never delete either: without
    them no ledger opens. The key file is still needed, but opens nothing without Vault. For a new deployment,
    run `memvet migrate` first.

    The token is VAULT_TOKEN, or else the file ~/.vault-token, which is read at each request. memvet renews
    no token, so let Vault Agent keep that file. VAULT_CACERT, VAULT_CLIENT_CERT and VAULT_CLIENT_KEY apply.
    """
    from memvet.schemas.custody import TransitKey
    from memvet.services.custody.keys import move_to_vault

    key = TransitKey(address=vault, name=transit_key, mount=transit_mount, namespace=vault_namespace)
    with stores.open() as deployment:
        result = move_to_vault(deployment, key, actor, existing=existing_key)
    if json:
        emit(result)
    else:
        _show_rotation(result, f"Replace every copy of {deployment.settings.key_file}")


@command(keys)
def retire(
    stores: Stores,
    yes: Annotated[bool, typer.Option("--yes", help="Go on though no backup is known to be newer.")] = False,
    actor: Actor = "operator",
    json: Json = False,
) -> None:
    """Delete the earlier master keys.

    Backups from before the rotation then open only with an old copy of the key file or, in Vault, not at
    all. So it asks first, unless `memvet backup` has run since the rotation. On PostgreSQL it always asks.

    Writers' keys are not affected. What Kafka has already received can still be opened and replayed.
    """
    from memvet.services.custody.keys import retire_master_keys

    with stores.open() as deployment:
        try:
            result = retire_master_keys(deployment, actor, strand_backups=yes)
        except Refused as error:
            if error.code != "strands_backups":
                raise
            if not (sys.stdin.isatty() and typer.confirm(f"{error} Retire them?", err=True)):
                raise Refused(f"Nothing was retired. {error} Take one first, or add --yes.") from None
            result = retire_master_keys(deployment, actor, strand_backups=True)
    if json:
        emit(result)
    else:
        say(f"Retired {counted(len(result.retired), 'master key')}. Only {result.master_id} is left.")


def _show_rotation(result: "Keys", first_step: str) -> None:
    say(f"Master key {result.master_id} now wraps {counted(result.data_keys, 'data key')}.")
    say(f"{first_step}, take a backup, and then run `memvet keys retire`.")


def _tell_left_out(counts: Mapping[str, int]) -> None:
    if counts:
        notice(f"Left out, as the policy keeps them for a role: {_listed(counts)}. --all includes them.")


def _require_new(path: Path) -> None:
    if path.exists():
        raise InvalidInput(f"{path} exists. Name a new file.")
    if not path.parent.is_dir():
        raise InvalidInput(f"The folder {path.parent} does not exist.")


def _keep_standard_output_private() -> None:
    """Make a redirected standard output private.

    The shell makes the file of `> export.jsonl` readable to all.
    """
    with suppress(OSError):
        status = os.fstat(sys.stdout.fileno())
        if stat.S_ISREG(status.st_mode) and not status.st_size:
            os.fchmod(sys.stdout.fileno(), 0o600)


def _listed(counts: Mapping[str, int]) -> str:
    parts = [counted(count, kind, _PLURALS.get(kind)) for kind, count in counts.items() if count]
    return ", ".join(parts) or "nothing"
