"""Candidates from a file: JSON Lines, a JSON array, pretty-printed objects or CSV."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import PurePath
from typing import BinaryIO, Literal

from memvet.errors import InvalidInput
from memvet.formats.csv_rows import read_rows
from memvet.formats.json_items import UnclosedArray, split_items, split_lines
from memvet.formats.records import Piece, Unreadable
from memvet.schemas.raw import MAX_RECORD_BYTES, RawRecord

Format = Literal["jsonl", "json", "csv"]

MIB = 1024 * 1024
MOST_PIPED_BYTES = 256 * MIB
_PIECE_CHARACTERS = 2 * MAX_RECORD_BYTES
_OPENS_ITEMS = re.compile(r"\[\s*(\{|\]|$)|\{$")


def read_records(stream: BinaryIO, name: str, file_format: Format | None = None) -> Iterator[RawRecord]:
    """Yield a file's records in order, in constant memory, and leave `stream` open.

    `name` is the file's name, or "-" for standard input. A bad record comes with its problem, and the
    rest follow. A file that cannot be read at all raises `InvalidInput` before the first record.
    """
    name = "Standard input" if name == "-" else name
    with text_pieces(stream, name) as (first, pieces):
        # A pipe's second line may be yet to come, so it is awaited only where the first says too little.
        head = [] if first.startswith("{") else list(islice(pieces, 2))
        second, pieces = head[-1].text if head else "", chain(head, pieces)
        match first and (file_format or _format_of(PurePath(name).suffix.lower(), first, second)):
            case "csv":
                yield from read_rows(pieces, name)
            case "jsonl":
                yield from (line.parse(f"line {line.line}") for line in split_lines(pieces))
            case "json":
                yield from _read_items(pieces)


@contextmanager
def text_pieces(stream: BinaryIO, name: str) -> Iterator[tuple[str, Iterator[Piece]]]:
    """Give a file's first line that is not blank, and its text from there on. `stream` stays open."""
    # Bytes that are not UTF-8 pass through as surrogates, so that they spoil only their own record.
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape")
    try:
        pieces = _pieces(text)
        first = next((piece for piece in pieces if not piece.text.isspace()), Piece(1, ""))
        if "\0" in first.text and '{"' not in first.text[:8]:
            raise InvalidInput(
                f"{name} is not UTF-8 text: it may be UTF-16, a workbook or an archive. Save it as UTF-8."
            )
        yield first.text.strip(), chain([first], pieces)
    finally:
        if not text.closed:
            text.detach()


def rereadable(stream: BinaryIO) -> BinaryIO:
    """Make a stream that can be read twice. A pipe is held in memory, so that no copy reaches the disk."""
    if stream.seekable() and stream.tell() == 0:
        return stream
    held = io.BytesIO()
    while chunk := stream.read(MIB):
        held.write(chunk)
        if held.tell() > MOST_PIPED_BYTES:
            raise InvalidInput(
                f"A pipe may bring {MOST_PIPED_BYTES // MIB} MiB at most. Name a file instead."
            )
    held.seek(0)
    return held


def _pieces(text: io.TextIOWrapper) -> Iterator[Piece]:
    line = 1
    while piece := text.readline(_PIECE_CHARACTERS):
        yield Piece(line, piece)
        line += piece.endswith("\n")


def _format_of(suffix: str, first: str, second: str) -> Format:
    """Choose by the name and the first two lines, of which one may be broken."""
    if suffix in (".csv", ".tsv"):
        return "csv"
    if _OPENS_ITEMS.match(first) or (suffix == ".json" and not (first[0] == "{" and first[-1] == "}")):
        return "json"
    if suffix in (".jsonl", ".ndjson") or first.startswith("{") or second.startswith('{"'):
        return "jsonl"
    return "json" if first.startswith("[") else "csv"


def _read_items(pieces: Iterator[Piece]) -> Iterator[RawRecord]:
    number = 0
    try:
        for number, item in enumerate(split_items(pieces), 1):
            yield item.parse(f"item {number}")
    except UnclosedArray:
        message = "The array has no closing bracket. Check whether the file was cut short."
        yield Unreadable("invalid.json", message).record(f"item {number + 1}", b"")
