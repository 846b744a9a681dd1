"""A candidate's strings as the detectors read them."""

from dataclasses import dataclass
from functools import cached_property

from memvet.classifiers.normalisation import View
from memvet.classifiers.passages import Passage, as_lines, split
from memvet.schemas.vocabulary import SourceType


@dataclass(frozen=True)
class Field:
    """One string of a candidate. A finding's span is in `text`."""

    text: str
    name: str = "text"
    key: str | None = None  # The candidate's key, which may be all that says what the text is.
    source: SourceType | None = None

    @cached_property
    def passages(self) -> list[Passage]:
        return split(self.text, self.key)

    @cached_property
    def lines(self) -> list[View]:
        """All passages as one normalised text, then whatever was hidden in them."""
        return as_lines(self.passages)
