"""`memvet audit`."""

import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memvet.cli.account import Account
from memvet.cli.options import Json, Since, Stores, Until, command, label_option, operator
from memvet.cli.output import counted, emit, notice, say

if TYPE_CHECKING:
    from memvet.schemas.audit import AuditEntry, Fault

app = typer.Typer()
audit = typer.Typer(no_args_is_help=True, help="Read and verify the audit log.")
app.add_typer(audit, name="audit")

OneTenant = Annotated[str | None, typer.Option(help="One tenant's chain. Default: all.")]
Chain = Annotated[str, typer.Option(help="Default: the deployment's own chain.", show_default=False)]

_PAUSE_SECONDS = 1


@command(audit)
def verify(
    stores: Stores,
    tenant: OneTenant = None,
    checkpoint: Annotated[
        Path | None, typer.Option(help="An earlier checkpoint, to find a cut-off tail.")
    ] = None,
    json: Json = False,
) -> None:
    """Find an edited, removed or reordered entry. Fails when there is one."""
    from memvet.formats.yaml_files import read_yaml
    from memvet.schemas.audit import Checkpoint
    from memvet.services.reports import audit as audit_log

    expected = read_yaml(checkpoint, Checkpoint) if checkpoint else None
    with stores.open() as deployment:
        result = audit_log.verify(deployment, operator(), tenant, expected)
    if result.intact and not result.entries:
        notice("There are no entries to verify. Check --tenant and --data.")
    if json:
        emit(result)
    elif result.intact:
        say(f"The audit log is intact: {counted(result.entries, 'entry', 'entries')}.")
    else:
        show_faults(result.faults)
    raise typer.Exit(0 if result.intact else 1)


@command(audit, "checkpoint")
def take_checkpoint(stores: Stores, tenant: OneTenant = None, json: Json = False) -> None:
    """Print the head of each chain, as JSON. Keep it where the database's administrators cannot write."""
    from memvet.services.reports import audit as audit_log

    with stores.open() as deployment:
        emit(audit_log.take_checkpoint(deployment, operator(), tenant))


@command(audit)
def log(
    stores: Stores,
    account: Account,
    tenant: Chain = "",
    event: Annotated[str | None, typer.Option(help="Only this event, such as `recalled`.")] = None,
    record_id: Annotated[
        str | None, label_option("Only entries that name this memory, decision, receipt or removal.", "--id")
    ] = None,
    by: Annotated[str | None, label_option("Only the entries of this person, token or writer.")] = None,
    since: Since = None,
    until: Until = None,
    json: Json = False,
) -> None:
    """Print a chain's entries, newest first."""
    from memvet.schemas.listing import every_item
    from memvet.services.reports.audit import EVENTS, list_entries

    if event not in (None, *EVENTS):
        raise typer.BadParameter(f"choose one of {', '.join(EVENTS)}", param_hint="--event")
    if since and until and since > until:
        raise typer.BadParameter("the range ends before it begins")
    count = 0
    with account.open(stores) as call:
        page_at = partial(
            call,
            list_entries,
            tenant,
            event=event,
            actor=by,
            record_id=record_id,
            since=since,
            until=until,
        )
        for entry in every_item(page_at):
            count += 1
            (emit if json else _show)(entry)
    if not count and not json:
        notice("No entry matches." + ("" if tenant else " A tenant's entries need --tenant."))


@command(audit)
def follow(
    stores: Stores,
    account: Account,
    tenant: Chain = "",
    after: Annotated[
        str,
        typer.Option(
            help="The last entry that you have: NUMBER, or NUMBER:HASH. With the hash, a log that a "
            "restore has rewritten gives the error `log_rewound`, and skips nothing."
        ),
    ] = "0",
    once: Annotated[bool, typer.Option("--once", help="Stop at the end of the log.")] = False,
    json: Json = False,
) -> None:
    """Print a chain's entries from one onwards. It gives the oldest first, and can wait for more."""
    from memvet.services.reports import audit as audit_log

    with account.open(stores) as call:
        while (found := call(audit_log.follow, tenant, after)).items or not once:
            for entry in found.items:
                (emit if json else _show)(entry)
            after = found.after
            if not found.items:
                time.sleep(_PAUSE_SECONDS)


def show_faults(faults: "list[Fault]") -> None:
    for fault in faults:
        entry = f", entry {fault.number}" if fault.number else ""
        say(f"{fault.tenant_id or 'The deployment'}{entry}: {fault.problem}")


def _show(entry: "AuditEntry") -> None:
    details = " ".join(f"{name}={value}" for name, value in entry.details.items() if value)
    at = f"{entry.at:%Y-%m-%d %H:%M:%S}" if entry.at else "(no date)"
    target = f" ({entry.target})" if entry.target else ""
    reason = f" “{entry.reason}”" if entry.reason else ""
    say(f"{entry.number} {at} {entry.event}{target} by {entry.actor}{reason} {details}")
    show_faults(entry.faults)
