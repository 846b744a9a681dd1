"""The words on either side of a span. A passage's keys count as words before it."""

from bisect import bisect_left, bisect_right
from itertools import takewhile
from typing import NamedTuple

from memvet.classifiers.cues import SECRET_LABELS, VALUE, Word, words_of
from memvet.classifiers.folding import fold

# These say that a number is no identity: an order's, a model's, a price.
OTHER_SUBJECTS = frozenset({"reference", "thing", "address", "phone", "amount", "company", "public", "name"})
FILLERS = frozenset({"link", "common", "of", "own", "number"})

_WORDS_BEFORE = 24
_WORDS_AFTER = 14
_NAMING_REACH = 6
_CLAUSE_REACH = 9
_SECRETS = frozenset({*SECRET_LABELS, "token"})


class Context(NamedTuple):
    before: list[Word]  # Nearest first.
    after: list[Word]

    @property
    def naming(self) -> str:
        """The concept that names the span directly, as in "the order number is …", or nothing."""
        found = ""
        for word in self.before[:_NAMING_REACH]:
            if word.concept == "id":
                found = "id"
            elif (
                word.concept not in FILLERS
                and word.text != "value"
                and (word.concept or word.text[0].isalpha())
            ):
                return word.concept if word.concept in OTHER_SUBJECTS else found or word.concept
        return found

    @property
    def is_stated_secret(self) -> bool:
        """Whether it follows a cue for a secret, directly or as in "the token for the bot is …"."""
        if self.naming in _SECRETS:
            return True
        clause = takewhile(lambda word: word.text not in ".,;\n", self.before[:_CLAUSE_REACH])
        return any(word.concept in _SECRETS for word in clause) and self.before[0].concept == "link"

    @property
    def is_named_otherwise(self) -> bool:
        return self.naming == "id" or self.naming in OTHER_SUBJECTS


class Reading:
    """A passage's normalised text, with its words."""

    def __init__(self, text: str, path: tuple[str, ...] = ()) -> None:
        self.text, self.path = text, path
        self.words = words_of(text)
        self.keys = [word for name in path for word in _key_words(name)]

    def inside(self, start: int, end: int) -> list[Word]:
        return self.words[slice(*self._bounds(start, end))]

    def around(self, start: int, end: int) -> Context:
        first, last = self._bounds(start, end)
        before = self.words[max(0, first - _WORDS_BEFORE) : first]
        # Each item of a list is as near to its key as the first.
        is_item = self.keys and all(word.text in (VALUE, ",") for word in before)
        before = self.keys if is_item else [*self.keys, *before]
        return Context(before[: -_WORDS_BEFORE - 1 : -1], self.words[last : last + _WORDS_AFTER])

    def _bounds(self, start: int, end: int) -> tuple[int, int]:
        first = bisect_right(self.words, start, key=lambda word: word.end)
        return first, bisect_left(self.words, end, key=lambda word: word.start)


def _key_words(name: str) -> list[Word]:
    # A key that is all one short word may be an acronym: "sin", "tin".
    return words_of(fold(name.upper() if len(name) <= 3 else name) + ":")
