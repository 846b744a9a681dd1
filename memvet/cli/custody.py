"""`memvet export`, `import`, `backup`, `restore` and `keys`."""

import os
import stat
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from memvet.cli.options import Actor, Json, Stores, Subject, Tenant, command
from memvet.cli.output import counted, emit, say
from memvet.errors import InvalidInput

app = typer.Typer()

_PLURALS = {"policy": "policies", "memory": "memories"}


@command(app)
def export(
    tenant: Tenant,
    stores: Stores,
    subject: Subject = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new file. Default: standard output.")
    ] = None,
    actor: Actor = "operator",
    json: Json = False,
) -> None:
    """Write out a tenant's or a subject's records. They are JSON Lines, and not encrypted."""
    from pydantic_core import to_json

    from memvet.formats.private_files import private_file
    from memvet.services.export import export_lines

    if output:
        _require_new(output)
    with stores.open_existing() as core:
        lines = export_lines(core, tenant, subject, actor=actor)
        if output is None:
            _keep_standard_output_private()
            for line in lines:
                emit(line)
            return
        with private_file(output, replace=False) as stream:
            for line in lines:
                stream.write(to_json(line).decode() + "\n")
    if json:
        emit({"file": output, "counts": line["counts"], "sha256": line["sha256"]})
    else:
        say(f"Wrote {_listed(line['counts'])} to {output}. Its checksum is {line['sha256']}.")


def _require_new(path: Path) -> None:
    if path.exists():
        raise InvalidInput(f"{path} exists. Name a new file.")
    if not path.parent.is_dir():
        raise InvalidInput(f"The folder {path.parent} does not exist.")


def _keep_standard_output_private() -> None:
    """The shell makes the file of `> export.jsonl` readable to all."""
    with suppress(OSError):
        status = os.fstat(sys.stdout.fileno())
        if stat.S_ISREG(status.st_mode) and not status.st_size:
            os.fchmod(sys.stdout.fileno(), 0o600)


def _listed(counts: Mapping[str, int]) -> str:
    parts = [counted(count, kind, _PLURALS.get(kind)) for kind, count in counts.items() if count]
    return ", ".join(parts) or "nothing"
