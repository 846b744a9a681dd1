"""`memvet admit`."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO

import typer

from memvet.cli.options import DryRun, InputFile, Json, Stores, command, input_stream
from memvet.cli.output import counted, emit, notice, say

if TYPE_CHECKING:
    from memvet.schemas.decision import Decision

app = typer.Typer()

_MOST_LISTED = 20


@command(app)
def admit(file: InputFile, stores: Stores, dry_run: DryRun = False, json: Json = False) -> None:
    """Run a file of candidates through the gate."""
    from memvet.formats.files import read_records
    from memvet.services.admit import admit_records
    from memvet.services.projection import try_drain_index
    from memvet.services.sweep import sweep

    summary = _Summary()
    with input_stream(file) as stream, stores.open() as core, _progress(stream) as advance:
        indexed = True
        for decisions in admit_records(core, read_records(stream, file), dry_run=dry_run):
            for decision in decisions:
                (emit if json else summary.add)(decision)
            indexed = dry_run or try_drain_index(core)
            advance(len(decisions))
        if not dry_run:
            sweep(core, most_rounds=1)  # An embedded store may have no worker to do it.
            try_drain_index(core)
    if not json:
        summary.show(dry_run)
    if not indexed:
        notice("The decisions are stored. The process that holds the index will add the memories to it.")


class _Summary:
    def __init__(self) -> None:
        self._outcomes: Counter[str] = Counter()
        self._tiers: Counter[str] = Counter()
        self._codes: Counter[str] = Counter()
        self._listed: list[Decision] = []

    def add(self, decision: "Decision") -> None:
        self._outcomes[decision.outcome] += 1
        if decision.outcome == "admitted":
            self._tiers[str(decision.tier)] += 1
        else:
            self._codes.update({reason.code for reason in decision.reasons})
            if len(self._listed) < _MOST_LISTED:
                self._listed.append(decision)

    def show(self, dry_run: bool) -> None:
        for decision in self._listed:
            say(f"{decision.position}: {decision.outcome}")
            for reason in decision.reasons:
                say(f"  {reason.code}: {reason.message}")
        if unlisted := self._outcomes.total() - self._outcomes["admitted"] - len(self._listed):
            say(f"… and {unlisted:,} more, which --json shows. By reason, in all:")
            for code, count in self._codes.most_common():
                say(f"  {count:>7,}  {code}")
        tiers = ", ".join(f"{count:,} {tier}" for tier, count in self._tiers.most_common())
        if self._listed:
            say()
        say(
            f"{counted(self._outcomes.total(), 'candidate')}: {self._outcomes['admitted']:,} admitted"
            f"{f' ({tiers})' if tiers else ''}, {self._outcomes['quarantined']:,} quarantined, "
            f"{self._outcomes['rejected']:,} rejected.{' Dry run: nothing was stored.' if dry_run else ''}"
        )


@contextmanager
def _progress(stream: BinaryIO) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal's standard error, by bytes read where the size is known."""
    from rich.console import Console
    from rich.progress import Progress

    size = os.fstat(stream.fileno()).st_size if stream.seekable() else None
    console = Console(stderr=True)
    with Progress(
        console=console, transient=True, redirect_stdout=False, disable=not sys.stderr.isatty()
    ) as bar:
        task, decided = bar.add_task("Starting", total=size), 0

        def advance(count: int) -> None:
            nonlocal decided
            decided += count
            bar.update(task, description=f"{decided:,} decided", completed=stream.tell() if size else None)

        yield advance
