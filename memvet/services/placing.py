"""Put each finding in its field of the candidate. A secret found once is a secret wherever else it stands."""

from collections.abc import Sequence
from typing import NamedTuple

from memvet.classifiers.copies import copies_in, values_in
from memvet.schemas.finding import VALUE_KINDS, Finding

# The text behind its key, which may be all that says what it is. It is no field of its own.
KEYED = "keyed"

# Three digits turn up in other fields by chance.
_SHORTEST_COPY = 4


class Part(NamedTuple):
    field: str
    text: str
    found: list[Finding]


def place(parts: Sequence[Part]) -> list[Finding]:
    values = {
        value: finding
        for part in parts
        for value, finding in values_in(part.text, part.found).items()
        if len(value) >= _SHORTEST_COPY
    }
    findings: list[Finding] = []
    for field, text, found in parts:
        if field == KEYED:
            findings += _explained_by_key(found, len(text), next(one for one in parts if one.field == "text"))
            continue
        known = {one.end for one in found if one.kind in VALUE_KINDS}
        own = [*found, *(copy for copy in copies_in(text, values) if copy.end not in known)]
        findings += own if field == "text" else [one.model_copy(update={"field": field}) for one in own]
    return findings


def _explained_by_key(found: list[Finding], keyed_length: int, text: Part) -> list[Finding]:
    """A text that is a secret only by its key is a secret as a whole."""
    offset = keyed_length - len(text.text)
    known = {one.end + offset for one in text.found if one.kind in VALUE_KINDS}
    new = (one for one in found if one.kind in VALUE_KINDS and one.end > offset and one.end not in known)
    return [one.model_copy(update={"start": 0, "end": len(text.text)}) for one in new][:1]
