"""`memvet export` and `import`."""

import os
import stat
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from memvet.cli.account import Account, Bearer
from memvet.cli.options import (
    Actor,
    DryRun,
    Json,
    Stores,
    Subject,
    Tenant,
    command,
    input_stream,
    require_new,
)
from memvet.cli.output import counted, emit, notice, say

app = typer.Typer()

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
        require_new(output)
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


def _tell_left_out(counts: Mapping[str, int]) -> None:
    if counts:
        notice(f"Left out, as the policy keeps them for a role: {_listed(counts)}. --all includes them.")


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
