"""What the report counts of legal holds, freezes, pauses and undos. It shares no rule with the gate."""

import math
from collections import defaultdict
from collections.abc import Iterator

from memvet.ledger.queries import report
from memvet.ledger.queries.holds import count_arrivals
from memvet.ledger.queries.report import Window
from memvet.ledger.transaction import Transaction
from memvet.records import HoldRecord, ReceiptRecord
from memvet.schemas.report import DRILL_TENANTS, Figure
from memvet.services.lifecycle.hold_changes import note_of

# A hold and a recall or a decision may be dated by two machines.
_CLOCK_SKEW_SECONDS = 2


def stops_in(tx: Transaction, window: Window) -> list[HoldRecord]:
    """Find the pauses and freezes that were in force at some time of the period."""
    return [
        hold
        for hold in tx.find(HoldRecord, kind=("pause", "freeze"))
        if (
            hold.tenant in (window.tenant, "") if window.tenant else not hold.tenant.startswith(DRILL_TENANTS)
        )
        and hold.at <= (window.until or math.inf)
        and (hold.lifted_at or math.inf) >= (window.since or 0)
    ]


def breaches(tx: Transaction, window: Window, stops: list[HoldRecord]) -> Iterator[Figure]:
    admitted = arrived = 0
    frozen: dict[str | None, list[tuple[float, float]]] = defaultdict(list)
    for hold in stops:
        period = hold.at + _CLOCK_SKEW_SECONDS, (hold.lifted_at or math.inf) - _CLOCK_SKEW_SECONDS
        counts = count_arrivals(tx, hold, note_of(tx, hold)["name"], period, window)
        admitted, arrived = admitted + counts[0], arrived + counts[1]
        if hold.kind == "freeze":
            frozen[hold.mark].append(period)
    yield Figure(
        name="admitted_while_paused", value=admitted if arrived else None, unit="count", sample=arrived
    )

    recalled = asked = 0
    for page in report.pages_of(tx, ReceiptRecord, window) if frozen else ():
        during = [
            row for row in page if any(start <= row.at <= end for start, end in frozen.get(row.subject, ()))
        ]
        lines = [(row, line["memory_id"]) for row in during for line in row.memories if not line.get("past")]
        memories = report.memories_by_id(tx, (memory_id for _, memory_id in lines))
        asked += len(during)
        recalled += sum(memories[memory_id].subject == row.subject for row, memory_id in lines)
    yield Figure(name="recalled_while_frozen", value=recalled if asked else None, unit="count", sample=asked)
