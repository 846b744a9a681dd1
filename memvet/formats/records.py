"""One record's bytes into fields, or into the reason why not.

No message here quotes its record: the record has not been screened, and may hold a secret.
"""

import json
import math
import re
from collections.abc import Mapping
from hashlib import sha256
from typing import Any, NamedTuple

from memvet.schemas.raw import MAX_DEPTH, MAX_RECORD_BYTES, RawRecord

TOO_LARGE = f"The record is over {MAX_RECORD_BYTES // 1024} KiB. Split it, or keep a summary and a reference."
NOT_UTF8 = "The record is not UTF-8. Save or send it as UTF-8."
HOLDS_NUL = "The record holds a NUL character. Remove it, and check that the text is UTF-8, not UTF-16."
_TOO_DEEP = f"The JSON is nested more than {MAX_DEPTH} levels deep. Flatten it."
_BAD_NUMBER = "A number is NaN, infinite or too large. Use a finite number, or a string."

_NUL_OR_SURROGATE_ESCAPE = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")
_SURROGATE = re.compile("[\ud800-\udfff]")
_TYPE_NAMES = {list: "an array", str: "a string", bool: "a boolean", type(None): "null"}


class Piece(NamedTuple):
    """A line of a file with its newline, or part of a line that is far over the size limit."""

    line: int
    text: str


class Unreadable(Exception):
    """A record cannot be read. The readers turn this into a `RawRecord` with a problem."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message

    def record(self, position: str, data: bytes) -> RawRecord:
        return RawRecord(position, None, (self.code, self.message), sha256(data).digest())


def parse_record(data: bytes | None, position: str) -> RawRecord:
    """Read one JSON object, such as a Kafka message. Bad input gives a problem; it never raises."""
    try:
        return RawRecord(position, _parse_object(data or b""))
    except Unreadable as problem:
        return problem.record(position, data or b"")


def candidate_json(fields: Mapping[str, Any]) -> bytes:
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode()


def parse_json(text: str, levels: int = MAX_DEPTH) -> Any:
    """Strict JSON that every store can hold and every parser reads alike, or `Unreadable`."""
    try:
        value = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        if "\0" in text:
            raise Unreadable("invalid.encoding", HOLDS_NUL) from None
        fault = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
        raise Unreadable("invalid.json", f"The JSON is broken: {fault}. Correct it there.") from None
    except RecursionError:
        raise Unreadable("invalid.too_deep", _TOO_DEEP) from None
    except ValueError:  # An integer with more digits than Python converts.
        raise Unreadable("invalid.json", _BAD_NUMBER) from None
    # Most records have too few brackets and escapes to need the walk.
    if text.count("{") + text.count("[") > levels or _NUL_OR_SURROGATE_ESCAPE.search(text):
        _check_tree(value, levels)
    return value


def original_bytes(text: str) -> bytes:
    """The bytes of text from a file, including any that were not UTF-8."""
    return text.encode(errors="surrogateescape")


class RecordBuffer:
    """Collects a record piece by piece. Past the size limit it keeps only the running hash."""

    def __init__(self, most_bytes: int = MAX_RECORD_BYTES) -> None:
        self.line = 0  # Where it starts.
        self.data = bytearray()
        self._most_bytes = most_bytes
        self._hash = sha256()

    def __bool__(self) -> bool:
        return bool(self.data)

    def add(self, line: int, text: str) -> None:
        self.line = self.line if self else line
        data = original_bytes(text)
        self._hash.update(data)
        if len(self.data) <= self._most_bytes:
            self.data += data

    def parse(self, position: str) -> RawRecord:
        if len(self.data) > MAX_RECORD_BYTES:
            return self.too_large(position)
        return parse_record(bytes(self.data), position)

    def too_large(self, position: str, message: str = TOO_LARGE) -> RawRecord:
        return RawRecord(position, None, ("invalid.too_large", message), self._hash.digest())


def _parse_object(data: bytes) -> dict[str, Any]:
    if len(data) > MAX_RECORD_BYTES:
        raise Unreadable("invalid.too_large", TOO_LARGE)
    try:
        text = data.decode().removeprefix("\ufeff")
    except UnicodeDecodeError:
        raise Unreadable("invalid.encoding", NOT_UTF8) from None
    if not text or text.isspace():
        raise Unreadable("invalid.empty", "The record is empty. Send one candidate as a JSON object.")
    value = parse_json(text)
    if not isinstance(value, dict):
        found = _TYPE_NAMES.get(type(value), "a number")
        raise Unreadable("invalid.type", f"The record is {found}. Send one candidate as a JSON object.")
    return value


def _check_tree(value: Any, levels: int) -> None:
    if isinstance(value, str):
        if "\0" in value:
            raise Unreadable("invalid.encoding", HOLDS_NUL)
        if _SURROGATE.search(value):
            raise Unreadable(
                "invalid.encoding", "A string holds half of a surrogate pair. Send whole characters."
            )
    elif isinstance(value, dict | list):
        if levels == 0:
            raise Unreadable("invalid.too_deep", _TOO_DEEP)
        for child in (*value, *value.values()) if isinstance(value, dict) else value:
            _check_tree(child, levels - 1)


def _unique_fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise Unreadable("invalid.duplicate_field", "An object has the same field twice. Keep one of them.")
    return fields


def _finite_number(spelling: str) -> float:
    number = float(spelling)
    if not math.isfinite(number):
        raise Unreadable("invalid.json", _BAD_NUMBER)
    return number


_DECODER = json.JSONDecoder(
    object_pairs_hook=_unique_fields, parse_float=_finite_number, parse_constant=_finite_number
)
