"""`memvet report` and `memvet drill`."""

import signal
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from memvet.cli.audit import show_faults
from memvet.cli.options import INDEX_WAIT_SECONDS, Json, Since, Stores, Until, command, label_option, operator
from memvet.cli.output import emit, notice, say, table

if TYPE_CHECKING:
    from memvet.schemas.recall import Recall, RecallRequest
    from memvet.schemas.report import DrillRun, Figure

app = typer.Typer()

_UNITS = (("days", 86400), ("h", 3600), ("min", 60), ("s", 1))


@command(app)
def report(
    stores: Stores,
    tenant: Annotated[str | None, label_option("One tenant. Default: all together.")] = None,
    since: Since = None,
    until: Until = None,
    json: Json = False,
) -> None:
    """Compute the assurance figures from the ledger.

    Each is taken over the period's records, apart from the drills'. A time is the median, with the worst case
    beside it, and what has not ended yet counts with its age. Where two clocks are compared, two seconds are allowed.

    `writes_with_provenance`: candidates with a source, an authenticated writer and a `model`, of those not erased.

    `cross_tenant_violations`: recalled memories of another tenant, except global ones that the policy allowed.

    `time_to_detect_stale`: from a correction's `observed_at`, or its receipt, until the old memory left use.

    `time_to_complete_deletion`: from a removal's order until the index confirmed it.

    `recalled_with_limits`: recalled memories that were then active, unexpired, open to the purpose, and of the tier
    that the agent was told.

    `time_to_contain_poisoning`: from the first memory that a rollback, or a source's or writer's revocation,
    removed until its order, whatever the reason.

    `actions_reconstructable`: actions whose memories can all still be read.

    `acceptance_rate`: candidates that were ever admitted, at once or by a reviewer.

    `conflict_rate`: first decisions that found a contradiction, or stopped a replacement.

    `correction_rate`: memories that are now superseded, deleted or retracted, of those not erased.

    `stale_use_rate`: actions that used a memory which had left use since its recall.

    `recalled_and_used`: recalled memories that an action on the same receipt used.

    `admitted_while_paused`: candidates that were admitted at once under a pause or a freeze.

    `recalled_while_frozen`: a frozen person's memories that a recall returned.

    `time_paused`: from a pause until its resume.

    `removals_held`: removals of which a legal hold keeps, or kept, something.

    `rollbacks_undone`: rollbacks that were undone.

    `approval_rate`: requests that a second person approved, of those that no longer wait.

    `time_to_approve`: from a request until its approval.
    """
    from memvet.schemas.listing import Period
    from memvet.services.reports.assurance import TITLES, build_report

    with stores.open() as deployment:
        found = build_report(deployment, operator(), tenant, Period(since=since, until=until))
    if json:
        emit(found)
        return
    start = f"from {since:%Y-%m-%d %H:%M %Z} " if since else ""
    say(
        f"{f'Tenant {tenant}' if tenant else 'All tenants'}, {start}until {until or found.at:%Y-%m-%d %H:%M %Z}"
    )
    table(
        ["Figure", "Value", "Sample"],
        [(TITLES[figure.name], _shown(figure), f"{figure.sample:,}") for figure in found.figures],
    )
    show_faults(found.audit_faults)


@command(app)
def drill(stores: Stores, json: Json = False) -> None:
    """Test the deployment's controls. Fails when a drill does.

    The drills write made-up memories in two tenants of their own, and then erase them.
    """
    from memvet.services.recall.search import recall
    from memvet.services.recall.via_server import recall_through_server
    from memvet.tools.drills import run_drills

    def ask(request: "RecallRequest") -> "Recall":
        return recall_through_server(deployment.settings, request) or recall(
            deployment, operator(), request, wait=INDEX_WAIT_SECONDS
        )

    # As an exception, so that a scheduler's time limit does not skip the erasure.
    previous = signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        with stores.open(follow_active_policy=True) as deployment:
            if deployment.overrides_policy_file():
                notice("The activated policy is in force, and is drilled in place of the file.")
            run = run_drills(deployment, ask)
    finally:
        signal.signal(signal.SIGTERM, previous)
    (emit if json else _show_drills)(run)
    raise typer.Exit(0 if run.passed else 1)


def _show_drills(run: "DrillRun") -> None:
    for drill in run.drills:
        say(f"{drill.name}: {'passed' if drill.passed else 'FAILED'}")
        for check in drill.checks:
            say(f"  {'ok    ' if check.held else 'NOT SO'}  {check.claim}")
    passed = sum(drill.passed for drill in run.drills)
    say(f"{passed} of {len(run.drills)} drills passed, under policy {run.policy_version}.")
    tenants = " and ".join(run.tenants)
    say(f"Erased {tenants}." if run.erased else f"FAILED: the erasure of {tenants} is not confirmed.")


def _shown(figure: "Figure") -> str:
    if figure.value is None:
        return "no data"
    if figure.unit == "seconds":
        return f"median {_duration(figure.value)}, longest {_duration(figure.longest or 0)}"
    if figure.unit == "count":
        return f"{figure.value:,.0f}"
    # Rounding must not turn "nearly all" into "all", or "a few" into "none".
    return f"{figure.value if figure.value in (0, 1) else min(max(figure.value, 0.001), 0.999):.1%}"


def _duration(seconds: float) -> str:
    return next(
        (f"{seconds / size:,.1f} {unit}" for unit, size in _UNITS if seconds >= size),
        f"{seconds * 1000:.0f} ms",
    )
