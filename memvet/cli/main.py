"""The `memvet` command. Exit status: 0 done, 1 failed, 2 wrong usage."""

import gc
import logging
import os
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated

import typer

from memvet.cli.jobs import CommandsByJob
from memvet.cli.output import notice
from memvet.errors import MemvetError

# Typer's own tracebacks would print local variables, and so memories. Its rich help doubles the start-up time.
app = typer.Typer(
    cls=CommandsByJob,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    epilog="`memvet COMMAND --help` explains one command. To see it all at work, run `memvet demo`.",
    context_settings={"max_content_width": 120},
)

# The modules of this package that hold commands. `JOBS` gives each command its place in `--help`.
_COMMANDS = (
    "admit",
    "recall",
    "review",
    "removal",
    "holds",
    "proof",
    "stream",
    "replay",
    "serve",
    "mcp",
    "writers",
    "tokens",
    "policy",
    "approvals",
    "audit",
    "exports",
    "backups",
    "keys",
    "assurance",
    "detection",
    "migrate",
    "upkeep",
    "doctor",
    "demo",
)
for _module in _COMMANDS:
    app.add_typer(import_module(f"memvet.cli.{_module}").app)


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


def tune_process() -> None:
    # Our matrices are small: more threads would only spin. Read when numpy and tokenizers load.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # A batch is tens of thousands of objects without cycles. By default the collector walks them again and again.
    gc.set_threshold(100_000)


def main() -> None:
    tune_process()
    logging.getLogger("aiokafka").addHandler(logging.NullHandler())  # It retries, or we report the failure.
    if isinstance(sys.stdout, TextIOWrapper):  # A terminal that lacks a letter shows its escape.
        sys.stdout.reconfigure(errors="backslashreplace")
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

        from memvet.formats.faults import describe_faults

        if not isinstance(error, ValidationError):
            raise
        notice(f"memvet: {describe_faults(error)}")
        sys.exit(2)
