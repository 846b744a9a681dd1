"""`memvet admit`."""

import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import tee
from typing import TYPE_CHECKING, Annotated, BinaryIO, Literal

import typer

from memvet.cli.options import (
    DryRun,
    FileFormat,
    InputFile,
    Json,
    Stores,
    command,
    input_stream,
    label_option,
)
from memvet.cli.output import counted, day, emit, notice, say

if TYPE_CHECKING:
    from memvet.formats.exports import Export
    from memvet.formats.files import Format
    from memvet.schemas.decision import Decision
    from memvet.schemas.raw import RawRecord
    from memvet.services.runtime.deployment import Deployment

app = typer.Typer()

_MOST_LISTED = 20
_LONGEST_NAME = 256
# An audit's sections, by the family of the reason code.
_HEADINGS = {
    "secret": "Secrets",
    "identifier": "Identity and payment numbers",
    "instruction": "Directives",
    "authority": "Claims of authority",
    "special": "Special categories",
}
_OTHER = "Other faults"


@dataclass(frozen=True)
class Origin:
    product: Annotated[
        Literal["mem0", "mcp"] | None,
        typer.Option("--from", help="Read mem0's `get_all` output, or the MCP memory server's memory.jsonl."),
    ] = None
    tenant: Annotated[str | None, label_option("With --from: the tenant that the records go to.")] = None
    purpose: Annotated[
        list[str] | None, typer.Option(help="With --from: what they may be recalled for. Repeat it for more.")
    ] = None
    subject: Annotated[str | None, label_option("With --from: whose the records are that name no user.")] = (
        None
    )

    shared: Annotated[
        bool,
        typer.Option(
            "--shared",
            help="With --from: those that name no user are their run's, agent's or tenant's, "
            "where erasing a person does not reach them.",
        ),
    ] = False

    def reader(self, file: str, file_format: "Format | None") -> Callable[[BinaryIO], "Export"]:
        from memvet.formats.exports import Destination, Export, Exported
        from memvet.formats.files import read_records, rereadable
        from memvet.formats.mcp_export import read_mcp
        from memvet.formats.mem0_export import read_mem0
        from memvet.schemas.recall import Reader

        if self.product is None:
            if self.tenant or self.purpose or self.subject or self.shared:
                raise typer.BadParameter(
                    "--tenant, --purpose, --subject and --shared need it; a candidate names its own",
                    param_hint="--from",
                )
            return lambda stream: Export(map(Exported, read_records(stream, file, file_format)))
        if not (self.tenant and self.purpose):
            raise typer.BadParameter("an export needs both", param_hint="--tenant and --purpose")
        if self.subject and self.shared:
            raise typer.BadParameter("give one of them", param_hint="--subject and --shared")
        if file_format:
            raise typer.BadParameter("--from names the format", param_hint="--format")
        for purpose in self.purpose:  # One usage error, in place of a rejection for every record.
            Reader(tenant_id=self.tenant, purpose=purpose, subject_id=self.subject)
        destination = Destination(self.tenant, tuple(self.purpose), self.subject, self.shared)
        read = read_mem0 if self.product == "mem0" else read_mcp
        return lambda stream: read(rereadable(stream), destination)


@command(app)
def admit(
    file: InputFile,
    origin: Origin,
    stores: Stores,
    file_format: FileFormat = None,
    occurrence: Annotated[
        int,
        typer.Option(min=1, help="Above 1: its rows without an id are said anew, even if they were deleted."),
    ] = 1,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Run a file of candidates through the gate.

    It prints a summary, or with --json one decision a line, in the file's order and 512 at a time. Admitting the same
    file again changes nothing, under any policy: `memvet replay --file` decides it again.

    A dry run keeps nothing, so it sees repeats and conflicts only with what is stored, and within each 5,000 records.

    With --from mem0, the file is the JSON of `get_all`: records under `results` or `data`, or a bare list, and
    several pages may follow one another. Each memory is a candidate, with its metadata as the value, and keeps
    its user_id, agent_id, run_id and dates. Its source ref is `mem0:` and its id, or with no id `mem0:export:`
    and the file's hash. Raise `top_k` when you export, since `get_all` stops at 20.

    With --from mcp, the file is memory.jsonl or the output of `read_graph`. Each observation, relation, or
    entity with no observation is a candidate. The source ref is `mcp:export:` and the file's hash, which a
    renamed or reformatted copy keeps.

    An export is UTF-8, of at most 1 GiB, or 256 MiB through a pipe, with no record over 8 MiB. An empty one is
    an error. Fields that are not imported are still scanned for secrets and numbers. With --json, each
    decision's `record` is mem0's id or the entity's name.
    """
    from memvet.formats.occurrences import numbered
    from memvet.services.admission.admit import admit_records
    from memvet.services.projection.index import is_index_behind
    from memvet.services.upkeep import Upkeep

    read = origin.reader(file, file_format)
    summary = _Audit() if origin.product else _Summary()
    with input_stream(file) as stream, stores.open(create=True) as deployment, _progress(stream) as advance:
        shared, earlier, version = 0, 0, deployment.policy().version
        export, by_file = read(stream), False
        warnings = [*export.warnings, *_secrets_around(deployment, export)]
        ahead, behind = tee(export.records)
        records = numbered((exported.record for exported in ahead), occurrence)
        for decisions in admit_records(deployment, records, dry_run=dry_run):
            for decision, (record, name) in zip(decisions, behind, strict=False):
                shown = _harmless(deployment, name) if name and (json or decision.reasons) else None
                if not json:
                    summary.add(decision, shown if origin.product else _own_id(record, decision))
                else:
                    emit(dict(decision, record=shown) if origin.product else decision)
                earlier += decision.policy_version != version
                if origin.product and decision.outcome == "admitted" and record.fields:
                    by_file |= record.fields["source"]["ref"] == export.source_ref
                    shared += record.fields.get("scope") == "tenant"
            advance(len(decisions))
        if not dry_run:
            Upkeep(deployment).sweep_if_due()  # An embedded store may have no worker to do it.
        indexed = dry_run or not is_index_behind(deployment)
    if not json:
        summary.show(dry_run)
        if by_file and not dry_run:
            say(f"The file's source is {export.source_ref}, for `memvet revoke --source`.")
    for warning in warnings:
        notice(warning)
    if shared:
        notice(
            f"{counted(shared, 'record')} named nobody, so the whole tenant {'could' if dry_run else 'can'} recall "
            f"{'it' if shared == 1 else 'them'}."
        )
    if earlier:
        remedy = (
            "`memvet rescan` screens what was kept"
            if origin.product
            else "`memvet replay --file` decides the file"
        )
        notice(
            f"{counted(earlier, 'decision')} came from another policy, and did not change. {remedy} again."
        )
    if not indexed:
        notice("The decisions are stored. The process that holds the index will add the memories to it.")


def _secrets_around(deployment: "Deployment", export: "Export") -> set[str]:
    from memvet.services.admission.imported import scan_unkept

    return {
        f"Outside the records, {fault.code}: {fault.message}"
        for _, faults in scan_unkept(export.wrappers, deployment.detectors(deployment.policy()))
        for fault in faults
    }


def _harmless(deployment: "Deployment", name: str) -> str:
    """Give a name that is safe to print.

    A record's name in its own store may be the very secret that was found.
    """
    if len(name) > _LONGEST_NAME or deployment.detectors(deployment.policy()).scan_label(name) != []:
        return "name withheld"
    return name.encode(errors="replace").decode()


def _own_id(record: "RawRecord", decision: "Decision") -> str | None:
    """Give the id that the file chose. The gate puts a hash in place of one that is missing or holds a secret."""
    return (
        decision.candidate_id if (record.fields or {}).get("candidate_id") == decision.candidate_id else None
    )


def _is_remembered(decision: "Decision") -> bool:
    """Say whether a decision left a memory.

    A redelivery is answered with its first decision, though that memory may have ended since.
    """
    has_ended = any(reason.code == "conflict.ended_since" for reason in decision.reasons)
    return decision.outcome == "admitted" and not has_ended


class _Summary:
    def __init__(self) -> None:
        self._outcomes: Counter[str] = Counter()
        self._tiers: Counter[str] = Counter()
        self._codes: Counter[str] = Counter()
        self._listed: list[tuple[Decision, str | None]] = []
        self._unlisted = self._superseded = 0
        self._expiries: dict[str, set[str]] = defaultdict(set)  # The days, by tier.

    def add(self, decision: "Decision", name: str | None) -> None:
        self._outcomes[decision.outcome] += 1
        if decision.outcome == "admitted":
            self._tiers[str(decision.tier)] += 1
        if _is_remembered(decision):
            self._superseded += len(decision.supersedes)
            if decision.expires_at:
                self._expiries[str(decision.tier)].add(day(decision.expires_at))
        else:
            self._note(decision, name)

    def show(self, dry_run: bool) -> None:
        self._show_noted()
        tiers = ", ".join(f"{count:,} {tier}" for tier, count in self._tiers.most_common())
        say(
            f"{counted(self._outcomes.total(), 'candidate')}: {self._outcomes['admitted']:,} admitted"
            f"{f' ({tiers})' if tiers else ''}, {self._outcomes['quarantined']:,} quarantined, "
            f"{self._outcomes['rejected']:,} rejected.{' Dry run: nothing was stored.' if dry_run else ''}"
        )
        would = "would " if dry_run else ""
        if self._superseded:
            replaced = counted(self._superseded, "earlier memory", "earlier memories")
            say(f"They {'would supersede' if dry_run else 'superseded'} {replaced}.")
        for tier, days in self._expiries.items():
            when = f"on {min(days)}" if len(days) == 1 else f"between {min(days)} and {max(days)}"
            if tier == "claim":
                say(f"The claims {would}expire {when}, unless a person promotes them.")
            else:
                say(f"The {tier} memories {would}expire {when}.")

    def _note(self, decision: "Decision", name: str | None) -> None:
        self._codes.update({reason.code for reason in decision.reasons})
        if len(self._listed) < _MOST_LISTED:
            self._listed.append((decision, name))
        else:
            self._unlisted += 1

    def _show_noted(self) -> None:
        for decision, name in self._listed:
            say(f"{decision.position}: {decision.outcome}{f' (candidate {name})' if name else ''}")
            for reason in decision.reasons:
                say(f"  {reason.code}: {reason.message}")
        if self._unlisted:
            say(f"… and {self._unlisted:,} more, which --json shows. By reason, in all:")
            for code, count in self._codes.most_common():
                say(f"  {count:>7,}  {code}")
        if self._listed:
            say()


class _Audit(_Summary):
    """Every record that the gate stops, by what is wrong with it, named as its own store names it."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: dict[str, list[str]] = {heading: [] for heading in [*_HEADINGS.values(), _OTHER]}
        self._unscanned = 0

    def add(self, decision: "Decision", name: str | None) -> None:
        super().add(decision, name)
        # A secret that the policy would mask still sits in the other store.
        families = {reason.code.partition(".")[0] for reason in decision.reasons}
        if _is_remembered(decision) and not families.isdisjoint(_HEADINGS):
            self._note(decision, name)

    def _note(self, decision: "Decision", name: str | None) -> None:
        self._unscanned += not decision.detectors
        faults = defaultdict(list)
        for reason in decision.reasons:
            family = reason.code.partition(".")[0]
            heading = _HEADINGS.get(family, _OTHER)
            labels = ", ".join(
                sorted({finding.label for finding in decision.findings if finding.kind == family})
            )
            detail = f": {reason.message}" if heading == _OTHER else f" ({labels})" if labels else ""
            faults[heading].append(reason.code + detail)
        where = f"{decision.position} [{name}]" if name else decision.position
        for heading, codes in faults.items():
            self._lines[heading].append(f"  {where}: {decision.outcome}, {'; '.join(codes)}")

    def _show_noted(self) -> None:
        for heading, lines in self._lines.items():
            if lines or heading != _OTHER:
                say(f"{heading}: {f'{len(lines):,}' if lines else 'none found'}")
            for line in lines:
                say(line)
        if self._unscanned:
            say(f"{counted(self._unscanned, 'record')} could not be scanned, and may hold any of the above.")
        say()


@contextmanager
def _progress(stream: BinaryIO) -> Iterator[Callable[[int], None]]:
    """Show a bar on a terminal's standard error, by bytes read where the size is known."""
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

        try:
            yield advance
        except KeyboardInterrupt:
            notice(f"Interrupted after {counted(decided, 'decision')}. It is safe to run it again.")
            raise
