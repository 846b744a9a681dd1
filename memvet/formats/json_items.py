"""Cuts JSON into records before parsing any, so that a broken one spoils only itself."""

import re
from collections.abc import Collection, Iterable, Iterator

from memvet.formats.records import Piece, RecordBuffer
from memvet.schemas.raw import MAX_DEPTH, MAX_RECORD_BYTES

_TOKEN = re.compile(r'\\.?|["{}\[\],:\n]')
_OPENER = {"}": "{", "]": "["}
_LAST_KEY = re.compile(rb'"(\w+)"\s*:\s*\Z')
_LAST_KEY_WITHIN = 256


class UnclosedArray(Exception):
    """The input ends between two items of an array."""


def split_lines(pieces: Iterable[Piece], most_bytes: int = MAX_RECORD_BYTES) -> Iterator[RecordBuffer]:
    """Yield one record a line. Blank lines are skipped."""
    buffer, blank = RecordBuffer(most_bytes), True
    for line, text in pieces:
        buffer.add(line, text.removesuffix("\n"))
        blank = blank and text.isspace()
        if text.endswith("\n"):
            if not blank:
                yield buffer
            buffer, blank = RecordBuffer(most_bytes), True
    if not blank:
        yield buffer


def split_items(
    pieces: Iterable[Piece], most_bytes: int = MAX_RECORD_BYTES, under: Collection[str] = ()
) -> Iterator[RecordBuffer]:
    """Yield the items of an array, or objects that follow one another, however they are laid out.

    An outermost object may wrap an array of items `under` one of these keys. The items then come first,
    and the wrapper follows with that array emptied.
    """
    splitter = _Splitter(most_bytes, under)
    for piece in pieces:
        yield from splitter.feed(piece)
    yield from splitter.finish()


class _Splitter:
    """Follows strings and brackets just far enough to see where each item ends."""

    def __init__(self, most_bytes: int, under: Collection[str]) -> None:
        self._most_bytes, self._under = most_bytes, under
        self._item = RecordBuffer(most_bytes)
        self._open: list[str] = []  # The brackets open inside the current item.
        self._wrapper: tuple[RecordBuffer, list[str]] | None = None  # Set aside, with its open brackets.
        self._wrapping = 1  # How many of the open brackets may be a wrapper's.
        self._line = 0
        self._in_array = False
        self._in_string = False
        self._escaped = False  # The last piece ended on a backslash.
        self._previous = ""

    def feed(self, piece: Piece) -> Iterator[RecordBuffer]:
        self._line, text = piece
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
            if token in "{[" and self._under and not self._in_array and len(self._open) == self._wrapping:
                self._take(text[taken:at])
                taken = at
                self._enter_wrapped(token)
            if not self._open and (token in ",]" or (token == "[" and not self._in_array)):
                yield from self._end_item(text[taken:at])
                taken = match.end()
                self._in_array = self._in_array if token == "," else token == "["
                if token == "]" and self._wrapper:
                    (self._item, self._open), self._wrapper = self._wrapper, None
            elif token in "{[":
                self._open.append(token)
            elif token in _OPENER and _OPENER[token] in self._open[-MAX_DEPTH:]:
                while self._open.pop() != _OPENER[token]:
                    pass
                if not self._in_array:
                    self._wrapping = max(1, min(self._wrapping, len(self._open)))
                if not self._open:
                    yield from self._end_item(text[taken : match.end()])
                    taken = match.end()
        self._take(text[taken:])

    def finish(self) -> Iterator[RecordBuffer]:
        cut_between_items = self._in_array and not self._open and not self._item
        yield from self._end_item("")
        if cut_between_items:
            raise UnclosedArray

    def _enter_wrapped(self, bracket: str) -> None:
        """Go into a bracket that follows one of the wrapper's keys."""
        key = _LAST_KEY.search(self._item.data[-_LAST_KEY_WITHIN:])
        if not key or key[1].decode() not in self._under:
            return
        if bracket == "{":
            self._wrapping += 1
        else:
            self._take("[]")
            self._wrapper = self._item, self._open
            self._item, self._open = RecordBuffer(self._most_bytes), []

    def _starts_next_item(self, *, first_on_line: bool) -> bool:
        """Say whether an object stands where a field's name should, because the item before it was left open."""
        in_object = bool(self._open) and self._open[-1] == "{"
        return in_object and (self._previous == "," or (first_on_line and self._previous != ":"))

    def _take(self, text: str) -> None:
        self._item.add(self._line, text if self._item else text.lstrip())

    def _end_item(self, rest: str) -> Iterator[RecordBuffer]:
        self._take(rest)
        item, self._item = self._item, RecordBuffer(self._most_bytes)
        self._open.clear()
        if item:
            yield item
