"""Where things go in the overview's chart and in a lineage. The templates draw them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from memvet.schemas.trace import Derivation
from memvet.schemas.vocabulary import Outcome

_BAR_SHARE = 0.62
_NODE_WIDTH, _NODE_HEIGHT = 196, 92
_COLUMN_GAP, _ROW_GAP = 44, 14


class Bar(NamedTuple):
    day: date
    outcome: Outcome
    x: float
    y: float
    height: float


class Chart(NamedTuple):
    """Measures are percentages of the picture."""

    top: int
    bar_width: float
    bars: list[Bar]


class Lineage(NamedTuple):
    """Measures are pixels."""

    places: dict[str, tuple[int, int]]
    arrows: list[str]
    width: int
    height: int
    node_width: int = _NODE_WIDTH
    node_height: int = _NODE_HEIGHT


def chart(days: dict[date, dict[Outcome, int]]) -> Chart:
    """Lay out stacked bars, under a top whose half is a round number too."""
    most = max(1, *(sum(counts.values()) for counts in days.values()))
    step = max(2, 10 ** int(math.log10(most)))
    top, slot = math.ceil(most / step) * step, 100 / len(days)
    bars = []
    for column, (day, counts) in enumerate(days.items()):
        y = 100.0
        for outcome, count in counts.items():
            if height := 100 * count / top:
                y -= height
                bars.append(Bar(day, outcome, (column + (1 - _BAR_SHARE) / 2) * slot, y, height))
    return Chart(top, slot * _BAR_SHARE, bars)


def lineage(edges: Sequence[Derivation]) -> Lineage:
    """Lay out columns from left to right, each memory just before its earliest child."""
    columns: dict[int, list[str]] = defaultdict(list)
    for node, depth in _depths(edges).items():
        columns[depth].append(node)
    pitch = _NODE_HEIGHT + _ROW_GAP
    rows = max(map(len, columns.values()), default=0)
    places = {
        node: (column * (_NODE_WIDTH + _COLUMN_GAP), (2 * row + rows - len(nodes)) * pitch // 2)
        for column, (_, nodes) in enumerate(sorted(columns.items()))
        for row, node in enumerate(nodes)
    }
    arrows = [_curve(places[edge.parent], places[edge.child]) for edge in edges]
    return Lineage(
        places, arrows, len(columns) * (_NODE_WIDTH + _COLUMN_GAP) - _COLUMN_GAP, rows * pitch - _ROW_GAP
    )


def _depths(edges: Sequence[Derivation]) -> dict[str, int]:
    depths = {node: 0 for edge in edges for node in (edge.parent, edge.child)}
    for _ in depths:  # No path is longer than this.
        for edge in edges:
            depths[edge.parent] = min(depths[edge.parent], depths[edge.child] - 1)
    return depths


def _curve(parent: tuple[int, int], child: tuple[int, int]) -> str:
    left, right = parent[0] + _NODE_WIDTH, child[0] - 2
    start, end = parent[1] + _NODE_HEIGHT // 2, child[1] + _NODE_HEIGHT // 2
    middle = (left + right) // 2
    return f"M{left} {start}C{middle} {start} {middle - 6} {end} {right - 6} {end}H{right}"
