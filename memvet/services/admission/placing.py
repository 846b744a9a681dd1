"""Put each finding in its field of the candidate. A secret found once is a secret wherever else it stands."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memvet.classifiers.copies import copies_in, values_in
from memvet.schemas.finding import VALUE_KINDS, Finding

# The text behind its key, which may be all that says what it is. It is no field of its own.
KEYED = "keyed"

# Three digits turn up in other fields by chance.
_SHORTEST_COPY = 4
_FEWEST_SPACES_IN_A_SENTENCE = 4


class Part(NamedTuple):
    field: str
    text: str
    found: list[Finding]


def place(parts: Sequence[Part]) -> list[Finding]:
    if not any(part.found for part in parts):
        return []
    text = next((part for part in parts if part.field == "text"), None)
    parts = [_explained_by_key(part, text) if text and part.field == KEYED else part for part in parts]
    values = {
        value: finding
        for part in parts
        for value, finding in values_in(part.text, part.found).items()
        if len(value) >= _SHORTEST_COPY
    }
    findings: list[Finding] = []
    for part in parts:
        if text and part.field == KEYED:  # A text that is a secret only by its key is one as a whole.
            whole = {
                one.kind: one.model_copy(update={"start": 0, "end": len(text.text)}) for one in part.found
            }
            findings += whole.values()
            continue
        own = [*part.found, *_uncovered(copies_in(part.text, values), part.found)]
        findings += own if part is text else [one.model_copy(update={"field": part.field}) for one in own]
    return findings


def _uncovered(copies: Iterable[Finding], found: list[Finding]) -> list[Finding]:
    covered = {at for one in found if one.kind in VALUE_KINDS for at in range(one.start, one.end)}
    return [copy for copy in copies if not covered.issuperset(range(copy.start, copy.end))]


def _explained_by_key(keyed: Part, text: Part) -> Part:
    """Keep the secrets and numbers in the text that it does not give away by itself."""
    offset = len(keyed.text) - len(text.text)
    known = {(one.kind, one.start + offset, one.end + offset) for one in text.found}
    # In a sentence, the key is about how it opens: "residence" says nothing of a postcode at its end.
    latest = len(keyed.text) if text.text.count(" ") < _FEWEST_SPACES_IN_A_SENTENCE else offset + 1
    placed = (
        one for one in keyed.found if one.kind in VALUE_KINDS and one.start <= latest and one.end > offset
    )
    return keyed._replace(found=[one for one in placed if (one.kind, one.start, one.end) not in known])
