"""`memvet report`."""

from typing import TYPE_CHECKING, Annotated

import typer

from memvet.cli.options import Json, Since, Stores, Until, command, label_option
from memvet.cli.output import emit, say, table

if TYPE_CHECKING:
    from memvet.schemas.report import Figure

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
    """Compute the assurance figures from the ledger."""
    from memvet.services.report import TITLES, build_report

    with stores.open_existing() as core:
        found = build_report(core, tenant, since, until)
    if json:
        emit(found)
        return
    start = f"from {since:%Y-%m-%d %H:%M %Z} " if since else ""
    say(
        f"{f'Tenant {tenant}' if tenant else 'All tenants'}, {start}until {until or found.at:%Y-%m-%d %H:%M %Z}"
    )
    table(
        ["Figure", "Value", "Sample"],
        [(TITLES[one.name], _shown(one), f"{one.sample:,}") for one in found.figures],
    )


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
