"""What the readers of other products' exports share."""

import json
from dataclasses import dataclass
from typing import Any, BinaryIO, NamedTuple

from memvet.errors import InvalidInput
from memvet.formats.records import NOT_UTF8, Unreadable, parse_record
from memvet.schemas.raw import RawRecord


class Exported(NamedTuple):
    """`name` finds the record in its own store. It is unscreened content: never store it."""

    record: RawRecord
    name: str = ""


@dataclass(frozen=True)
class Destination:
    """Where the records go. `subject_id` is for those that name nobody."""

    tenant_id: str
    purposes: tuple[str, ...]
    subject_id: str | None = None

    def record(self, position: str, ref: str, **fields: Any) -> RawRecord:
        """An export cannot prove who said what, so every record is a document's claim."""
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
        try:
            return parse_record(json.dumps(candidate, ensure_ascii=False).encode(), position)
        except UnicodeEncodeError:
            return unreadable(position, candidate, Unreadable("invalid.encoding", NOT_UTF8))


def unreadable(position: str, item: Any, problem: Unreadable) -> RawRecord:
    return problem.record(position, json.dumps(item).encode())


def text_of(stream: BinaryIO) -> str:
    """The whole export, with any line ends as `\\n`. One that failed must not pass as a clean store."""
    # Bytes that are not UTF-8 pass through as surrogates, so that they spoil only their own record.
    text = stream.read().decode("utf-8-sig", errors="surrogateescape")
    if not text.strip():
        raise InvalidInput(
            "The export is empty, so there is nothing to vet. Check that it is the right file."
        )
    if "\0" in text[:4]:
        raise InvalidInput("The export is not UTF-8 text: it may be UTF-16. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
