"""Finds the header and the rows of a CSV file, as people and spreadsheets save it."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice

from memvet.errors import InvalidInput
from memvet.formats.csv_blanks import MARKERS, without_markers
from memvet.formats.csv_cells import CORE_COLUMNS, column_name, row_fields
from memvet.formats.records import (
    HOLDS_NUL,
    NOT_UTF8,
    TOO_LARGE,
    Piece,
    RecordBuffer,
    Unreadable,
    original_bytes,
)
from memvet.schemas.raw import MAX_RECORD_BYTES, RawRecord
from memvet.schemas.vocabulary import SOURCE_TYPES

_HEADER_WITHIN_LINES = 50
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\n])', re.IGNORECASE)
_UNDECODED = re.compile("[\udc80-\udcff]")
_BAD_QUOTES = "The row's quotes do not pair up. Put the cell in quotes, and double any quote inside it."


class _Oversized(Exception):
    """The row being read has passed the size limit."""


def read_rows(pieces: Iterator[Piece], name: str) -> Iterator[RawRecord]:
    """Read one record a row, known by the line on which it starts. Empty rows are skipped."""
    separator, columns = _find_header(pieces, name)
    yield from _rows(pieces, separator, columns)


def _find_header(pieces: Iterator[Piece], name: str) -> tuple[str, list[str]]:
    """Find the header: the first line with two of our columns, which also tells the separator."""
    separators = ",;\t|"
    for line, text in islice(pieces, _HEADER_WITHIN_LINES):
        if declared := _SEPARATOR_LINE.match(text):
            separators = declared[1]
        for separator in separators:
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
            columns = [column_name(cell) for cell in cells]
            if len(CORE_COLUMNS.intersection(columns)) >= 2:
                _check_header(text, columns, f"{name}, line {line}")
                return separator, columns
    raise InvalidInput(
        f"{name} has no CSV header in its first {_HEADER_WITHIN_LINES} lines. "
        "If it is JSON, give --format. Otherwise start it with two or more of memvet's column names, "
        "such as: tenant_id,subject_id,text,purposes,source.type,source.ref"
    )


def _check_header(text: str, columns: list[str], place: str) -> None:
    if _UNDECODED.search(text) or "\0" in text:
        raise InvalidInput(f"{place}: the header is not UTF-8 text. Save the file as CSV in UTF-8.")
    if len(text) > MAX_RECORD_BYTES:
        raise InvalidInput(f"{place}: the header is over {MAX_RECORD_BYTES // 1024} KiB. Remove columns.")
    numbers: dict[str, int] = {}
    for number, column in enumerate(columns, 1):
        if column and numbers.setdefault(column, number) != number:
            raise InvalidInput(f"{place}: columns {numbers[column]} and {number} have one name. Keep one.")


def _rows(pieces: Iterator[Piece], separator: str, columns: list[str]) -> Iterator[RawRecord]:
    first = next(pieces, None)
    while first is not None:
        position = f"line {first.line}"
        taken: list[Piece] = []
        lines = _within_limit(chain([first], pieces), taken)
        try:
            cells = next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
        except _Oversized:
            yield _skip_oversized(taken, pieces)
        except csv.Error:
            yield Unreadable("invalid.row", _BAD_QUOTES).record(position, _row_bytes([first]))
            if len(taken) > 1:
                # The stray quote swallowed the rows after it. The last may go on over more lines.
                for swallowed in taken[1:-1]:
                    yield from _rows(iter([swallowed]), separator, columns)
                first = taken[-1]
                continue
        else:
            if set(map(str.strip, cells)) - MARKERS - {""} and not _repeats_header(cells, columns):
                yield _record(cells, columns, separator, taken)
        first = next(pieces, None)


def _within_limit(pieces: Iterator[Piece], taken: list[Piece]) -> Iterator[str]:
    size = 0
    for piece in pieces:
        taken.append(piece)
        size += len(original_bytes(piece.text))
        if size - piece.text.endswith("\n") > MAX_RECORD_BYTES:
            raise _Oversized
        yield piece.text


def _skip_oversized(taken: list[Piece], pieces: Iterator[Piece]) -> RawRecord:
    """Pass the whole row: lines inside a quoted cell are someone's text, and must not become rows."""
    buffer, quotes, last = RecordBuffer(), 0, taken[-1].line
    for count, piece in enumerate(chain(taken, pieces), 1):
        buffer.add(*piece)
        quotes += piece.text.count('"')
        last = piece.line
        if count >= len(taken) and quotes % 2 == 0 and piece.text.endswith("\n"):
            break
    extent = f" It runs to line {last}; if it should not, close its quote." if last > taken[0].line else ""
    return buffer.too_large(f"line {taken[0].line}", TOO_LARGE + extent)


def _repeats_header(cells: list[str], columns: list[str]) -> bool:
    """Joining two exports leaves the second one's header among the rows."""
    return len(cells) == len(columns) and all(
        column_name(cell) == column for cell, column in zip(cells, columns, strict=True)
    )


def _record(cells: list[str], columns: list[str], separator: str, taken: list[Piece]) -> RawRecord:
    position = f"line {taken[0].line}"
    try:
        for piece in taken:
            if _UNDECODED.search(piece.text):
                raise Unreadable("invalid.encoding", NOT_UTF8)
            if "\0" in piece.text:
                raise Unreadable("invalid.encoding", HOLDS_NUL)
        if len(taken) > 1 and sum(_is_row(piece.text, separator, columns) for piece in taken) > 1:
            # Neither reading is safe: one mixes people's rows, the other lets a text forge rows.
            raise Unreadable(
                "invalid.row",
                f"A quote runs on to line {taken[-1].line}, over lines that look like rows of their own. "
                "None of them was read. Remove the stray quotes or, if it is one text, send it as JSON.",
            )
        if not MARKERS.isdisjoint(map(str.strip, cells)):
            cells = without_markers(columns, cells, "".join(piece.text for piece in taken))
        return RawRecord(position, row_fields(columns, cells, separator))
    except Unreadable as problem:
        return problem.record(position, _row_bytes(taken))


def _is_row(line: str, separator: str, columns: list[str]) -> bool:
    """Whether a line, without its quotes, has a source type in its place, counted from either end."""
    cells = line.replace('"', "").split(separator)
    if "source_type" not in columns:
        return False
    at = columns.index("source_type")
    places = [at, at - len(columns)] if len(cells) >= len(columns) else [at]
    return at < len(cells) and any(cells[place].strip().lower() in SOURCE_TYPES for place in places)


def _row_bytes(taken: list[Piece]) -> bytes:
    return original_bytes("".join(piece.text for piece in taken).removesuffix("\n"))
