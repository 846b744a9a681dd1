"""`memvet demo`."""

import logging
import tempfile
import threading
import webbrowser
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from memvet.cli.options import Json, Stores, command
from memvet.cli.output import notice
from memvet.cli.serve import Listening, run_server

app = typer.Typer()


@command(app)
def demo(
    data: Annotated[
        Path | None, typer.Option(help="Keep it in this new folder, not in a temporary one.")
    ] = None,
    policy: Annotated[Path | None, typer.Option(help="A policy file, in YAML.")] = None,
    model: Annotated[str | None, typer.Option(help="An ONNX embedding model.", envvar="MEMVET_MODEL")] = None,
    port: Annotated[int, typer.Option(help="0 picks a free one.", min=0, max=65535)] = 0,
    browser: Annotated[bool, typer.Option(help="Open the console in a browser.")] = True,
    json: Json = False,
) -> None:
    """Open the console on two weeks of example memories.

    It ignores the stores that `MEMVET_*` variables name, and logs only warnings and errors.
    """
    from memvet.tools import demo as example

    def invite(link: str) -> None:
        notice(
            f"Work through the review queue, look up the subject {example.SUBJECT_ID}, "
            f"and investigate the source {example.POISONED_SOURCE}. Ctrl-C ends the demo."
        )
        if browser:  # In a thread, as a text browser holds its caller until it is closed.
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

    with ExitStack() as stack:
        folder = data or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="memvet-demo-")))
        # Never the stores that the environment names: those may be real.
        stores = Stores(data=folder, policy=policy, model=model)
        notice("Playing two weeks at a travel agency through the gate…")
        example.fill(stores.settings())
        run_server(stores, Listening(port=port), on_ready=invite, json=json, log_level=logging.WARNING)
