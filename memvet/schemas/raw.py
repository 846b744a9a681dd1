"""A record as it was read, before any field is validated."""

from dataclasses import dataclass, field
from typing import Any

MAX_RECORD_BYTES = 32 * 1024
MAX_DEPTH = 16


@dataclass(frozen=True, slots=True)
class RawRecord:
    """One record of the input. Exactly one of `fields` and `problem` is set.

    `position` locates it ("line 7", "item 3"). `problem` is a reason code and a message that quotes
    nothing from the record. `digest` is the SHA-256 of a record with a problem, and otherwise empty;
    a short secret can be guessed from it, so key it before storing it.

    A record from another product may also have `unkept` fields, which are scanned and never stored, and
    a `refusal`, which is like a problem but lets the fields be scanned.
    """

    position: str
    fields: dict[str, Any] | None = field(default=None, repr=False)
    problem: tuple[str, str] | None = None
    digest: bytes = field(default=b"", repr=False)
    unkept: dict[str, Any] = field(default_factory=dict, repr=False)
    refusal: tuple[str, str] | None = None
