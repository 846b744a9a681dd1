"""Tells the words that programs write for an empty cell, such as R's NA, from the same words as data."""

from memvet.formats.records import Unreadable

_WORDS = frozenset({"NA", "N/A", "n/a", "None", "NaN", "nan"})
MARKERS = _WORDS | {"NULL", "null", r"\N", "#N/A", "<NA>"}
# Where a marker can also be meant. NA is Namibia, and nan is Min Nan.
_MEANINGFUL = {"text": _WORDS, "value": _WORDS, "jurisdiction": {"NA"}, "language": {"nan"}}


def without_markers(columns: list[str], cells: list[str], row: str) -> list[str]:
    """Empty the cells that only mark an empty one. `row` is their text in the file, with its quotes.

    Raises `Unreadable` where nothing in the row shows whether a marker is meant.
    """
    named = dict(zip(columns, map(str.strip, cells), strict=False))
    quoted = dict(zip(columns, _quoting(cells, row), strict=False))
    doubtful = {column: cell for column, cell in named.items() if cell in _MEANINGFUL.get(column, ())}
    certain = {cell for column, cell in named.items() if column and column not in doubtful}
    meant = set()
    for column, cell in doubtful.items():
        if quoted[column] and not all(quoted.values()):
            meant.add(column)
        elif not quoted[column] and quoted.get("tenant_id"):
            continue  # Its writer quotes every text, as R does.
        elif cell in certain and column != "jurisdiction":  # To drop a place would widen who may read.
            continue
        elif "" in certain and cell not in certain:
            meant.add(column)
        else:
            raise Unreadable(
                "invalid.row",
                f"Column {column}: {cell} is ambiguous, as it may stand for an empty cell. "
                "Empty the cell or, if it is meant, send the row as JSON.",
            )
    kept = {columns.index(column) for column in meant}
    return ["" if cell.strip() in MARKERS and at not in kept else cell for at, cell in enumerate(cells)]


def _quoting(cells: list[str], row: str) -> list[bool]:
    """Find which cells stood in quotes, which the csv module does not tell."""
    quoted, at = [], 0
    for cell in cells:
        while row.startswith(" ", at):
            at += 1
        quoted.append(row.startswith('"', at))
        at += len(cell) + 1 + (cell.count('"') + 2 if quoted[-1] else 0)
    return quoted
