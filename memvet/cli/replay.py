"""`memvet replay` and `memvet rescan`."""

from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memvet.cli.options import (
    DryRun,
    FileFormat,
    Json,
    Kafka,
    Signing,
    Since,
    Stores,
    Until,
    command,
    input_stream,
    label_option,
)
from memvet.cli.output import counted, emit, notice, say
from memvet.cli.stream import AllowUnsigned, unsigned_in

if TYPE_CHECKING:
    from memvet.formats.files import Format
    from memvet.schemas.decision import Change
    from memvet.schemas.review import Signoff
    from memvet.services.runtime.deployment import Deployment

app = typer.Typer()


@command(app)
def replay(
    kafka: Kafka,
    signing: Signing,
    stores: Stores,
    file: Annotated[str | None, typer.Option(help="A file that was admitted, in place of the topic.")] = None,
    file_format: FileFormat = None,
    since: Since = None,
    until: Until = None,
    partition: Annotated[int | None, typer.Option(min=0, help="Only this partition.")] = None,
    from_offset: Annotated[int | None, typer.Option(min=0, help="From this offset on.")] = None,
    to_offset: Annotated[int | None, typer.Option(min=0, help="Up to this offset.")] = None,
    policy_version: Annotated[str | None, label_option("Only what was decided under this version.")] = None,
    tenant: Annotated[str | None, label_option("Only this tenant's records.")] = None,
    writer: Annotated[str | None, label_option("Only this writer's records.")] = None,
    gaps_only: Annotated[bool, typer.Option("--gaps-only", help="Only what has no decision yet.")] = False,
    allow_unsigned: AllowUnsigned = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Decide a range of the candidates topic, or a file, again.

    A change is a new revision of the same decision. Taking a memory back also takes its derivatives out of
    recall, and restores what it replaced. The workers' offsets do not move.

    A record that is admitted late still counts its life from its first receipt. A revision costs no budget,
    and a budget's rejection stands unless that budget has changed.

    Records that no registered key has signed, or that do not open, are counted and passed over. If one of
    those has no decision either, the exit status is 1.
    """
    import asyncio

    from memvet.services.access.policies import find_policy
    from memvet.services.admission.replay import require_known
    from memvet.streams import replay as replaying

    if file and any(bound is not None for bound in (since, until, partition, from_offset, to_offset)):
        raise typer.BadParameter("a file has no times or offsets", param_hint="--file")
    if (since and until and since > until) or (to_offset is not None and (from_offset or 0) > to_offset):
        raise typer.BadParameter("the range ends before it begins")
    signoff, report = signing.signoff(default_reason="replay"), _Report(json, dry_run)
    with stores.open(create=True) as deployment:
        version = policy_version and find_policy(deployment, policy_version).version
        options: dict[str, Any] = {"gaps_only": gaps_only, "dry_run": dry_run}
        if file:
            result = replaying.Replayed(
                _replay_file(
                    deployment,
                    file,
                    file_format,
                    signoff,
                    report,
                    tenant=tenant,
                    writer=writer,
                    only_version=version,
                    **options,
                )
            )
        else:
            wanted = replaying.Range(since, until, partition, from_offset, to_offset, version, tenant, writer)
            options["unsigned"] = unsigned_in(allow_unsigned)
            result = asyncio.run(
                replaying.replay(deployment, kafka.broker(), wanted, signoff, report.add, **options)
            )
        if not (report.moves or result.undecided):
            require_known(deployment, tenant, writer)
    for number, offset in result.aged_out.items():
        notice(
            f"Partition {number}: offsets below {offset} have aged out. `memvet rescan` covers what was kept."
        )
    if result.unauthenticated:
        notice(f"Passed over {counted(result.unauthenticated, 'record')} that no registered key has signed.")
    if result.unopened:
        notice(
            f"Passed over {counted(result.unopened, 'record')} that this ledger's sealing key does not open."
        )
    report.finish(asdict(result))
    if result.undecided:
        notice(
            f"{counted(result.undecided, 'record')} still without a decision. If a restore lost keys, put the "
            "latest journal back or register them again, and replay before the topic forgets."
        )
        raise typer.Exit(1)


def _replay_file(
    deployment: "Deployment",
    file: str,
    file_format: "Format | None",
    signoff: "Signoff",
    report: "_Report",
    **options: Any,
) -> int:
    from memvet.formats.files import read_records
    from memvet.services.admission.admit import arrivals_of
    from memvet.services.admission.replay import replay_batch

    records = 0
    with input_stream(file) as stream:
        for arrivals in arrivals_of(
            deployment, read_records(stream, file, file_format), dry_run=options["dry_run"]
        ):
            records += len(arrivals)
            for change in replay_batch(deployment, arrivals, signoff, **options):
                report.add(change)
    return records


@command(app)
def rescan(
    signing: Signing,
    stores: Stores,
    tenant: Annotated[str | None, label_option("One tenant. Default: all.")] = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Screen stored and held content again.

    It also drops a rejection's excerpt if that holds a secret or a number. What it takes back loses its
    content, so try --dry-run first.
    """
    from memvet.services.admission.rescan import rescan as rescan_stored

    signoff, report, records = signing.signoff(default_reason="rescan"), _Report(json, dry_run), 0
    with stores.open() as deployment:
        for size, changes in rescan_stored(deployment, tenant, signoff, dry_run=dry_run):
            records += size
            for change in changes:
                report.add(change)
    report.finish({"records": records})


class _Report:
    """With --json, one document: the totals and every change."""

    def __init__(self, json: bool, dry_run: bool) -> None:
        self._json, self._dry_run = json, dry_run
        self._changes: list[Change] = []
        self.moves: Counter[str] = Counter()

    def add(self, change: "Change") -> None:
        move = (
            "left to its reviewer"
            if change.left_to_reviewer
            else f"{change.before or 'undecided'} → {change.after}"
        )
        self.moves[move] += 1
        if self._json:
            self._changes.append(change)
        else:
            codes = " ".join(reason.code for reason in change.reasons)
            say(
                f"{change.tenant_id or '-'} {change.candidate_id} ({change.position}): {move} {codes}".rstrip()
            )

    def finish(self, totals: dict[str, int]) -> None:
        if self._json:
            emit(totals | {"dry_run": self._dry_run, "changes": self._changes})
            return
        moves = ", ".join(f"{count:,} {move}" for move, count in self.moves.most_common()) or "no change"
        say(
            f"{counted(totals['records'], 'record')}: {moves}.{' Dry run: nothing was stored.' if self._dry_run else ''}"
        )
