"""Cuts a JSON file into records before parsing any, so that a broken one spoils only itself."""

import re
from collections.abc import Iterable, Iterator

from memvet.formats.records import Piece, RecordBuffer, Unreadable
from memvet.schemas.raw import MAX_DEPTH, RawRecord

_TOKEN = re.compile(r'\\.?|["{}\[\],:\n]')
_OPENER = {"}": "{", "]": "["}


def read_lines(pieces: Iterable[Piece]) -> Iterator[RawRecord]:
    """One record a line. Blank lines are skipped."""
    buffer, blank, line = RecordBuffer(), True, 0
    for line, text in pieces:
        buffer.add(text.removesuffix("\n"))
        blank = blank and text.isspace()
        if text.endswith("\n"):
            if not blank:
                yield buffer.parse(f"line {line}")
            buffer, blank = RecordBuffer(), True
    if not blank:
        yield buffer.parse(f"line {line}")


def read_items(pieces: Iterable[Piece]) -> Iterator[RawRecord]:
    """The items of an array, or objects that follow one another, however they are laid out."""
    splitter = _Splitter()
    for piece in pieces:
        yield from splitter.feed(piece.text)
    yield from splitter.finish()


class _Splitter:
    """Follows strings and brackets just far enough to see where each item ends."""

    def __init__(self) -> None:
        self._item = RecordBuffer()
        self._count = 0
        self._open: list[str] = []  # The brackets open inside the current item.
        self._in_array = False
        self._in_string = False
        self._escaped = False  # The last piece ended on a backslash.
        self._previous = ""

    def feed(self, text: str) -> Iterator[RawRecord]:
        taken = 0
        indent = len(text) - len(text.lstrip())
        resume = int(self._escaped and not text.startswith("\n"))
        self._escaped = False
        for match in _TOKEN.finditer(text, resume):
            token, at = match[0], match.start()
            if self._in_string or token in '"\n':
                # No JSON string spans lines, so a missing quote is forgotten at the line's end.
                if token in '"\n':
                    self._in_string = token == '"' and not self._in_string
                self._escaped = token == "\\" and match.end() == len(text)
                self._previous = '"' if token == '"' else self._previous
                continue

            if token == "{" and self._starts_next_item(first_on_line=at == indent):
                yield from self._end_item(text[taken:at])
                taken = at
            self._previous = token
            if not self._open and (token in ",]" or (token == "[" and not self._in_array)):
                yield from self._end_item(text[taken:at])
                taken = match.end()
                self._in_array = self._in_array if token == "," else token == "["
            elif token in "{[":
                self._open.append(token)
            elif token in _OPENER and _OPENER[token] in self._open[-MAX_DEPTH:]:
                while self._open.pop() != _OPENER[token]:
                    pass
                if not self._open:
                    yield from self._end_item(text[taken : match.end()])
                    taken = match.end()
        self._take(text[taken:])

    def finish(self) -> Iterator[RawRecord]:
        cut_between_items = self._in_array and not self._open and not self._item
        yield from self._end_item("")
        if cut_between_items:
            message = "The array has no closing bracket. Check whether the file was cut short."
            yield Unreadable("invalid.json", message).record(f"item {self._count + 1}", b"")

    def _starts_next_item(self, *, first_on_line: bool) -> bool:
        """An object where a field's name should be means that the item before it was left open."""
        in_object = bool(self._open) and self._open[-1] == "{"
        return in_object and (self._previous == "," or (first_on_line and self._previous != ":"))

    def _take(self, text: str) -> None:
        self._item.add(text if self._item else text.lstrip())

    def _end_item(self, rest: str) -> Iterator[RawRecord]:
        self._take(rest)
        item, self._item = self._item, RecordBuffer()
        self._open.clear()
        if item:
            self._count += 1
            yield item.parse(f"item {self._count}")
