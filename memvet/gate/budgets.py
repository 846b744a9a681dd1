"""What an operation costs, and whether the points are there."""

from collections.abc import Sequence
from typing import NamedTuple

from memvet.records import MemoryRecord
from memvet.schemas.policy import Allowance, Costs
from memvet.schemas.reasons import Objection, objection
from memvet.schemas.vocabulary import SCOPES, Op, Scope


class Left(NamedTuple):
    """Points that are neither spent nor reserved.

    `run` is None for a write that names no run.
    """

    run: int | None
    hourly: int

    @property
    def points(self) -> int:
        return max(0, self.hourly if self.run is None else min(self.run, self.hourly))


def cost(op: Op, scope: Scope, changed: Sequence[MemoryRecord], costs: Costs) -> int:
    """Price an operation at the highest cost that applies.

    `changed` are the memories that it replaces or acts on.
    """
    prices: list[int] = [getattr(costs, f"{scope}_{'add' if op == 'add' and not changed else 'update'}")]
    if op == "pin" or any(memory.pinned for memory in changed):
        prices.append(costs.pinned_update)
    if op == "delete" and any(memory.tier == "verified" for memory in changed):
        prices.append(costs.verified_delete)
    return max(prices)


def overspending(points: int, left: Left, allowance: Allowance) -> list[Objection]:
    over = {"budget.run": left.run is not None and points > left.run, "budget.hourly": points > left.hourly}
    found = [objection(code) for code, is_over in over.items() if is_over and points]
    return [objection("budget.observed")] if found and allowance.mode == "observe" else found


def affordable_scopes(points: int, costs: Costs) -> list[Scope]:
    return [scope for scope in SCOPES if cost("add", scope, (), costs) <= points]
