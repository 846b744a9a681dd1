"""Candidates from a file: JSON Lines, a JSON array, pretty-printed objects or CSV."""

import io
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import PurePath
from typing import BinaryIO

from memvet.errors import InvalidInput
from memvet.formats.csv_rows import read_rows
from memvet.formats.json_items import read_items, read_lines
from memvet.formats.records import Piece, parse_record
from memvet.schemas.raw import MAX_RECORD_BYTES, RawRecord

__all__ = ["parse_record", "read_records"]

_PIECE_CHARACTERS = 2 * MAX_RECORD_BYTES
_CSV_SUFFIXES = {".csv", ".tsv"}
_LINES_SUFFIXES = {".jsonl", ".ndjson"}
_ARRAY_OF_OBJECTS = re.compile(r"\[\s*(\{|\]|$)")


def read_records(stream: BinaryIO, name: str) -> Iterator[RawRecord]:
    """Yield a file's records in order, in constant memory, and leave `stream` open.

    `name` is the file's name, or "-" for standard input. A bad record comes with its problem, and the
    rest follow. A file that cannot be read at all raises `InvalidInput` before the first record.
    """
    # Bytes that are not UTF-8 pass through as surrogates, so that they spoil only their own record.
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape")
    try:
        yield from _read(_pieces(text), "Standard input" if name == "-" else name)
    finally:
        if not text.closed:
            text.detach()


def _pieces(text: io.TextIOWrapper) -> Iterator[Piece]:
    line = 1
    while piece := text.readline(_PIECE_CHARACTERS):
        yield Piece(line, piece)
        line += piece.endswith("\n")


def _read(pieces: Iterator[Piece], name: str) -> Iterator[RawRecord]:
    """Pick the reader from the name and the first two lines. One broken line must not mislead it."""
    head: list[Piece] = []

    def peek() -> str:
        for piece in pieces:
            # Blank lines matter only inside a CSV cell, which cannot open before the header ends.
            if piece.text.strip():
                head.append(piece)
                return piece.text.strip()
        return ""

    suffix = PurePath(name).suffix.lower()
    first = peek()
    if not first:
        return iter(())
    if suffix not in _CSV_SUFFIXES and first.startswith('{"') and first.endswith("}"):
        return read_lines(chain(head, pieces))  # At once, for a pipe whose second line is yet to come.
    second = peek()
    everything = chain(head, pieces)

    if "\0" in first and not second.startswith('{"'):
        raise InvalidInput(
            f"{name} is not UTF-8 text: it may be UTF-16, a workbook or an archive. "
            "Save it as JSON Lines or CSV, in UTF-8."
        )
    if suffix in _CSV_SUFFIXES:
        return read_rows(everything, name)
    if _ARRAY_OF_OBJECTS.match(first) or (first.startswith("[") and suffix not in _LINES_SUFFIXES):
        return read_items(everything)
    if first.startswith("{") and head[0].text.endswith("\n") and second.startswith(('"', "}")):
        return read_items(everything)
    if suffix not in _LINES_SUFFIXES and second == "[":  # Under a comment or a code fence.
        return read_items(everything)
    if suffix in {".json", *_LINES_SUFFIXES} or first.startswith("{") or second.startswith('{"'):
        return read_lines(everything)
    return read_rows(everything, name)
