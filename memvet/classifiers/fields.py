"""A candidate's strings as the detectors read them, and their findings put together again."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from memvet.classifiers.copies import copies_in, values_in
from memvet.classifiers.normalisation import View
from memvet.classifiers.passages import Passage, as_lines, split
from memvet.schemas.candidate import Candidate
from memvet.schemas.finding import VALUE_KINDS, Finding
from memvet.schemas.vocabulary import SourceType

# Three digits turn up in other fields by chance.
_SHORTEST_COPY = 4


@dataclass(frozen=True)
class Field:
    """One string of a candidate. A finding's span is in `text`."""

    text: str
    name: str = "text"
    key: str | None = None  # The candidate's key, which may be all that says what the text is.
    source: SourceType | None = None
    is_label: bool = False  # An id, a reference or a URL.

    @property
    def is_annotation(self) -> bool:
        """Whether it is metadata or tags: JSON that is mostly ids and labels, but may hold prose."""
        return self.name in ("metadata", "tags")

    @cached_property
    def passages(self) -> list[Passage]:
        if (
            self.is_annotation
        ):  # Tags are a set, and a label such as password-reset does not name the next one.
            return split(self.text, joins=lambda item: self.name == "metadata" and item.isalnum())
        return split(self.text, self.key)

    @cached_property
    def lines(self) -> list[View]:
        """All passages as one normalised text, then whatever was hidden in them."""
        return as_lines(self.passages)


def content_fields(candidate: Candidate) -> list[Field]:
    strings = {
        "text": candidate.text,
        "value": None if candidate.value is None else value_text(candidate.value),
    }
    annotations = {"metadata": candidate.metadata, "tags": candidate.tags}
    source = candidate.source.type
    return [
        *(Field(text, name, candidate.key, source) for name, text in strings.items() if text),
        *(Field(value_text(part), name, None, source) for name, part in annotations.items() if part),
    ]


def value_text(value: Any) -> str:
    """A JSON value as the text that its findings point into."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def across_fields(scanned: Sequence[tuple[Field, list[Finding]]]) -> list[Finding]:
    """Name each finding's field. A secret found in one field is a secret in every other too."""
    values = {
        value: finding
        for field, found in scanned
        if found
        for value, finding in values_in(field.text, found).items()
        if len(value) >= _SHORTEST_COPY
    }
    findings = []
    for field, found in scanned:
        covered = {index for own in found if own.kind in VALUE_KINDS for index in range(own.start, own.end)}
        copies = (
            copy
            for copy in copies_in(field.text, values)
            if not covered.issuperset(range(copy.start, copy.end))
        )
        findings += [finding.model_copy(update={"field": field.name}) for finding in (*found, *copies)]
    return findings
