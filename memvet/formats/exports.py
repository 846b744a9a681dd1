"""What the readers of other products' exports share."""

import io
import json
from base64 import b32encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any, BinaryIO, NamedTuple

from memvet.errors import InvalidInput
from memvet.formats.csv_cells import column_name
from memvet.formats.files import MIB, text_pieces
from memvet.formats.json_items import UnclosedArray, split_items, split_lines
from memvet.formats.records import NOT_UTF8, Piece, Unreadable, parse_record
from memvet.schemas.raw import MAX_RECORD_BYTES, RawRecord

_MOST_FILE_BYTES = 1024 * MIB
_MOST_ITEM_BYTES = 8 * MIB
_NO_SUBJECT = (
    "invalid.missing_field",
    "The record names no user. Say whose it is with --subject, or give --shared to let others recall it.",
)


class Exported(NamedTuple):
    """`name` finds the record in its own store. It is unscreened content: never store it."""

    record: RawRecord
    name: str = ""


class Export(NamedTuple):
    """A file's records, the source ref of those that have no id, and what its user should know."""

    records: Iterator[Exported]
    source_ref: str = ""
    wrappers: Sequence[dict[str, Any]] = ()  # What stood around the records. It is unscreened.
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Destination:
    """Where the records go. One that names no user is `subject_id`'s, or `shared`, or else refused."""

    tenant_id: str
    purposes: tuple[str, ...]
    subject_id: str | None = None
    shared: bool = False

    def record(self, position: str, ref: str, unkept: dict[str, Any], **fields: Any) -> RawRecord:
        """Make a record that is a document's claim, since an export cannot prove who said what."""
        fields["subject_id"] = fields.get("subject_id") or self.subject_id
        if fields["subject_id"] is None:
            fields["scope"] = (
                "run" if fields.get("run_id") else "agent" if fields.get("agent_id") else "tenant"
            )
        candidate = {name: part for name, part in fields.items() if part is not None} | {
            "tenant_id": self.tenant_id,
            "purposes": self.purposes,
            "source": {"type": "document", "ref": ref},
        }
        unkept = {name: part for name, part in unkept.items() if _may_hold_text(part)}
        try:
            record = parse_record(json.dumps(candidate, ensure_ascii=False).encode(), position)
            unkept_bytes = len(json.dumps(unkept, ensure_ascii=False).encode())
        except UnicodeEncodeError:
            return unreadable(position, candidate, Unreadable("invalid.encoding", NOT_UTF8))
        if unkept_bytes > MAX_RECORD_BYTES:
            message = (
                f"The fields that are not imported are over {MAX_RECORD_BYTES // 1024} KiB. Remove them."
            )
            return unreadable(position, candidate, Unreadable("invalid.too_large", message))
        return replace(
            record, unkept=unkept, refusal=None if fields["subject_id"] or self.shared else _NO_SUBJECT
        )


def unreadable(position: str, item: Any, problem: Unreadable) -> RawRecord:
    return problem.record(position, json.dumps(item).encode())


def export_items(stream: BinaryIO, under: tuple[str, ...], *, lines_too: bool = False) -> Iterator[Piece]:
    """Yield each JSON item's text, from the start of a seekable stream.

    `under` is as for `split_items`. With `lines_too`, a file that opens with a bare record is read by lines.
    """
    if stream.seek(0, io.SEEK_END) > _MOST_FILE_BYTES:
        raise InvalidInput(f"The export is over {_MOST_FILE_BYTES // MIB:,} MiB. Import it in parts.")
    stream.seek(0)
    pending = 0

    def within_limit(pieces: Iterator[Piece]) -> Iterator[Piece]:
        nonlocal pending
        for piece in pieces:
            if pending > _MOST_ITEM_BYTES:  # At once, and not where it ends.
                raise _too_large(piece.line)
            pending += len(piece.text)
            yield piece

    with text_pieces(stream, "The export") as (first, pieces):
        if not first:  # One that failed must not pass as a clean store.
            raise InvalidInput(
                "The export is empty, so there is nothing to vet. Check that it is the right file."
            )
        is_document = first == "{" or first.startswith("[") or any(f'"{key}"' in first[:32] for key in under)
        try:
            for item in (
                split_lines(within_limit(pieces), _MOST_ITEM_BYTES)
                if lines_too and not is_document
                else split_items(within_limit(pieces), _MOST_ITEM_BYTES, under)
            ):
                if len(item.data) > _MOST_ITEM_BYTES:
                    raise _too_large(item.line)
                pending = 0
                yield Piece(item.line, item.data.decode(errors="surrogateescape").strip())
        except UnclosedArray:
            raise InvalidInput("The export ends inside a list. Check whether it was cut short.") from None


class SourceRef:
    """Names a file by the hash of its records, so that a renamed or reformatted copy is the same source."""

    def __init__(self, product: str) -> None:
        self._product, self._hash = product, sha256()

    def add(self, item: Any) -> None:
        self._hash.update(json.dumps(item, sort_keys=True).encode())

    def __str__(self) -> str:
        # Base 32, since a run of hexadecimal digits can pass for an identity number.
        return f"{self._product}:export:{b32encode(self._hash.digest()).decode().lower()[:12]}"


def snake_cased(item: dict[str, Any]) -> dict[str, Any]:
    """Spell `userId` as `user_id`, and leave out nulls."""
    fields: dict[str, Any] = {}
    for name, part in item.items():
        if part not in (None, "") and fields.setdefault(column_name(name), part) != part:
            raise Unreadable(
                "invalid.duplicate_field", "Two spellings of one field differ. Keep one of them."
            )
    return fields


def take_id(fields: dict[str, Any], name: str) -> str | None:
    given = fields.pop(name, None)
    if given is not None and type(given) not in (str, int):
        raise Unreadable("invalid.field", f"{name}: it should be a string.")
    return None if given is None else str(given)


def _may_hold_text(part: Any) -> bool:
    """Say whether a value is worth scanning. An embedding is long, and holds nothing to find."""
    return not (isinstance(part, list) and all(isinstance(entry, float) for entry in part))


def _too_large(line: int) -> InvalidInput:
    return InvalidInput(
        f"The export has a record of over {_MOST_ITEM_BYTES // MIB} MiB, at line {line}. "
        "Remove it, or close its quote or bracket."
    )
