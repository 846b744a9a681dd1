"""Reading a request's body, within its size limit."""

import json
import re
from typing import Any

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from memvet.errors import InvalidInput
from memvet.formats.records import Unreadable, original_bytes, parse_json, parse_record
from memvet.schemas.candidate import MOST_CANDIDATES
from memvet.schemas.raw import RawRecord

MIB = 1024 * 1024

_OPENING = re.compile(r'\ufeff?\s*\{\s*"candidates"\s*:\s*\[\s*', re.ASCII)
_COMMA = re.compile(r"\s*,\s*", re.ASCII)
_CLOSING = re.compile(r"\s*\]\s*\}\s*", re.ASCII)
# It only finds where an item ends. What is wrong inside one is for that candidate's rejection to say.
_LENIENT = json.JSONDecoder(parse_int=str, strict=False)
_BATCH_SHAPE = 'Send {"candidates": [...]}, as JSON, with no other field.'


class LimitedRequest(Request):
    """Its faults are `HTTPException`s, the one kind that FastAPI lets through while it reads a body."""

    def __init__(self, request: Request, most_bytes: int) -> None:
        super().__init__(request.scope, request.receive)
        self._most_bytes = most_bytes

    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            self._check_size(int(self.headers.get("content-length", 0)))
            received = bytearray()
            try:
                async for chunk in self.stream():
                    received += chunk
                    self._check_size(len(received))
            except ClientDisconnect:
                raise HTTPException(400, "The body was cut short.") from None
            self._body = bytes(received)
        return self._body

    async def json(self) -> Any:
        try:
            return parse_json((await self.body()).decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise HTTPException(400, "The body is not UTF-8.") from None
        except Unreadable as problem:
            raise HTTPException(400, problem.message) from None

    def _check_size(self, size: int) -> None:
        if size > self._most_bytes:
            raise HTTPException(413, f"The body is over {self._most_bytes // MIB} MiB.")


def batch_records(body: bytes) -> list[RawRecord]:
    """Split a batch into records, each from its own bytes, so that a bad one spares its neighbours."""
    text = body.decode(errors="surrogateescape")
    if not (opening := _OPENING.match(text)):
        raise InvalidInput(_BATCH_SHAPE)
    items: list[str] = []
    at = opening.end()
    while not _CLOSING.fullmatch(text, at):
        if items:
            if not (comma := _COMMA.match(text, at)):
                raise InvalidInput(_BATCH_SHAPE)
            at = comma.end()
        if len(items) == MOST_CANDIDATES:
            raise HTTPException(413, f"candidates: a batch holds at most {MOST_CANDIDATES}.")
        try:
            end = _LENIENT.raw_decode(text, at)[1]
        except (ValueError, RecursionError):
            raise InvalidInput(
                f"candidates: item {len(items) + 1} is broken JSON, so none was decided."
            ) from None
        items.append(text[at:end])
        at = end
    return [parse_record(original_bytes(item), f"item {number}") for number, item in enumerate(items, 1)]
