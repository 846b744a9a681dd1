"""An export as JSON Lines: a header, the records, and an end line whose checksum covers them all."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, BinaryIO, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from memvet.errors import InvalidInput
from memvet.formats.faults import describe_faults
from memvet.formats.files import MIB
from memvet.schemas.export import FORMAT, READABLE, EndLine, HeaderLine, RecordLine

M = TypeVar("M", bound=BaseModel)

_MODELS: dict[str, type[RecordLine]] = {
    model.model_fields["type"].default: model for model in get_args(RecordLine)
}
_ORDER = list(_MODELS)
_LONGEST_HEADER = 8192
_LONGEST_LINE = 64 * MIB  # A removal lists all that it bars.
_NEWLINE = b"\n"
_AGAIN = "Nothing was imported. Use an intact copy, or export again."


def checksummed(header: HeaderLine, records: Iterable[RecordLine]) -> Iterator[dict[str, Any]]:
    checksum, counts = hashlib.sha256(), Counter(dict.fromkeys(_ORDER, 0))
    lines: Iterable[HeaderLine | RecordLine] = chain([header], records)
    for line in lines:
        fields = {"type": line.type} | line.model_dump(mode="json")
        checksum.update(_canonical(fields))
        if line is not header:
            counts[line.type] += 1
        yield fields
    yield EndLine(counts=counts, sha256=checksum.hexdigest()).model_dump(mode="json")


class ExportReader:
    """Reads a seekable stream, as often as asked. Trust no record until its reading has ended."""

    def __init__(self, stream: BinaryIO, name: str) -> None:
        self._stream, self._name = stream, name
        try:
            self._first = from_json(stream.readline(_LONGEST_HEADER))
        except ValueError:
            self._first = None
        if not isinstance(self._first, dict) or self._first.get("type") != "memvet-export":
            raise InvalidInput(
                f"{name} is not a memvet export. For a file of candidates, use `memvet admit`."
            )
        if self._first.get("format") not in READABLE:
            raise InvalidInput(f"{name} is not in export format {FORMAT} or an earlier one. Upgrade memvet.")
        self.header = self._validated(HeaderLine, self._first, 1)
        self.sha256 = ""
        self._start = stream.tell()

    def records(self) -> Iterator[RecordLine]:
        self._stream.seek(self._start)
        checksum, stage = hashlib.sha256(_canonical(self._first)), 0
        counts = Counter(dict.fromkeys(_ORDER, 0))
        for number, raw in enumerate(self._lines(), 2):
            fields = self._parsed(raw, number)
            kind = fields.get("type")
            if kind == "end":
                self._check_end(self._validated(EndLine, fields, number), checksum.hexdigest(), counts)
                return
            if kind not in _ORDER[stage:]:
                raise self.fault(f"line {number} is of an unknown type, or out of order")
            stage = _ORDER.index(kind)
            checksum.update(_canonical(fields))
            counts[kind] += 1
            yield self._validated(_MODELS[kind], fields, number)
        raise self.fault("it is cut off, and has no end line")

    def fault(self, problem: str) -> InvalidInput:
        return InvalidInput(f"{self._name} is damaged: {problem}. {_AGAIN}")

    def _lines(self) -> Iterator[bytes]:
        while line := self._stream.readline(_LONGEST_LINE + 1):
            if len(line) > _LONGEST_LINE:
                raise self.fault(f"a line is over {_LONGEST_LINE // MIB} MiB")
            yield line

    def _check_end(self, end: EndLine, sha256: str, counts: Counter[str]) -> None:
        # An older export has no count for a newer type of line, which a `Counter` takes as none.
        if (end.sha256, Counter(end.counts)) != (sha256, counts) or self.sha256 not in ("", sha256):
            raise self.fault("a line was edited, added or removed, so the checksum differs")
        if any(line.strip() for line in self._lines()):
            raise self.fault("something follows its end line")
        self.sha256 = sha256

    def _parsed(self, raw: bytes, number: int) -> dict[str, Any]:
        try:
            fields = from_json(raw)
        except ValueError:
            fields = None
        if not isinstance(fields, dict):
            raise self.fault(
                f"line {number} is {'not a JSON object' if raw.endswith(_NEWLINE) else 'cut off'}"
            )
        return fields

    def _validated(self, model: type[M], fields: dict[str, Any], number: int) -> M:
        try:
            return model.model_validate(fields)
        except ValidationError as error:
            raise self.fault(f"line {number}: {describe_faults(error)[:300]}") from None


def _canonical(fields: Any) -> bytes:
    """Spell a line in one way for the checksum, so that any JSON writer may have spelt it."""
    return json.dumps(fields, sort_keys=True, separators=(",", ":")).encode() + b"\n"
