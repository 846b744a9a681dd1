"""Within one input, a later row is a later statement, even when it equals an earlier one."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace

from memvet.schemas.raw import RawRecord


def numbered(records: Iterable[RawRecord], first: int = 1) -> Iterator[RawRecord]:
    """Give an `occurrence` to each row that returns to an earlier state of its key or target.

    The numbers follow from the input alone, so the same input sent again is still a redelivery.
    """
    latest: dict[bytes, bytes] = {}
    counts: dict[bytes, int] = {}
    for record in records:
        fields = {name: part for name, part in (record.fields or {}).items() if part is not None}
        count = 1
        if (about := fields.get("key") or fields.get("target")) and "occurrence" not in fields:
            slot = _hash([fields.get("tenant_id"), fields.get("subject_id"), str(about).strip().casefold()])
            row = _hash(fields)
            if latest.get(slot) != row:
                latest[slot], counts[row] = row, counts.get(row, 0) + 1
            count = counts[row]
        if fields and first + count > 2 and not fields.keys() & {"candidate_id", "occurrence"}:
            record = replace(record, fields=fields | {"occurrence": first + count - 1})
        yield record


def _hash(value: object) -> bytes:
    return hashlib.blake2b(json.dumps(value, sort_keys=True, default=str).encode(), digest_size=12).digest()
