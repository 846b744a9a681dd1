"""The `memvet` command. Exit status: 0 done, 1 failed, 2 wrong usage."""

import os
import sys
from typing import Annotated

import typer

from memvet.cli import (
    admit,
    audit,
    detection,
    policy,
    recall,
    removal,
    replay,
    review,
    stream,
    upkeep,
    writers,
)
from memvet.cli.output import notice
from memvet.errors import MemvetError

# Typer's own tracebacks would print local variables, and so memories.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

for commands in (admit, recall, review, removal, stream, replay, writers, policy, audit, detection, upkeep):
    app.add_typer(commands.app)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"memvet {version('memvet')}")
        raise typer.Exit


@app.callback()
def _memvet(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """The gate between AI agents and their long-term memory."""


def main() -> None:
    # Our matrices are small: more threads would only spin. Read when numpy and tokenizers load.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        app(prog_name="memvet")
    except MemvetError as error:
        notice(f"memvet: {error}")
        sys.exit(1)
    except OSError as error:
        notice(f"memvet: {error.strerror or error}{f': {error.filename}' if error.filename else ''}")
        sys.exit(1)
    except ValueError as error:
        from pydantic import ValidationError

        from memvet.formats.yaml_files import describe_faults

        if not isinstance(error, ValidationError):
            raise
        notice(f"memvet: {describe_faults(error)}")
        sys.exit(2)
