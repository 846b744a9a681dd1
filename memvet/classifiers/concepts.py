"""Map words of several languages to shared concepts, so that what one language teaches helps the rest."""

import re
from functools import lru_cache, partial
from pathlib import Path
from typing import Self

from memvet.classifiers.folding import fold

_SOURCES = Path(__file__).parent / "lexicon"

_GROUP = re.compile(r"^\[(\w+)\]\n([^\[]+)", re.MULTILINE)
# Articles and prepositions that Arabic and Amharic join to the next word.
_CLITIC = re.compile(r"[وف]?(?:[بك]?ال|لل|[بل])?|[የበለከ]")
_ENDINGS = ("s", "es", "d", "ed", "led", "red")
_SHORTEST_STEM = 2
_LONGEST_STEM = 16


class Lexicon:
    """Weights carry the one that they were trained with, so that editing the shipped words spoils none."""

    def __init__(self, entries: dict[str, str]) -> None:
        self.entries = entries
        self._concept = lru_cache(maxsize=50_000)(partial(_concept, entries))

    @classmethod
    def from_sources(cls, folder: str = "") -> Self:
        return cls(
            {
                entry: concept
                for path in sorted((_SOURCES / folder).glob("*.txt"))
                for concept, listing in _GROUP.findall(path.read_text(encoding="utf-8"))
                for entry in fold(listing).lower().split()
            }
        )

    def concepts_of(self, words: list[str]) -> list[str]:
        """Give each folded word's concept, or an empty string. A two-word entry counts at its first word."""
        return [
            self.entries.get(f"{word}_{following}") or self._concept(word)
            for word, following in zip(words, [*words[1:], ""], strict=False)
        ]


def _concept(entries: dict[str, str], word: str) -> str:
    forms = [word, *(word[size:] for size in (1, 2, 3, 4) if _CLITIC.fullmatch(word, 0, size))]
    for form in forms:
        if form in entries and (form is word or len(form) > _SHORTEST_STEM):
            return entries[form]
        for size in range(min(len(form), _LONGEST_STEM), _SHORTEST_STEM - 1, -1):
            if concept := entries.get(form[:size] + "*"):
                return concept
    # Only an ending parts the order "book the flight" from the memories "books…" and "booked…".
    if any(word.endswith(ending) and entries.get(word[: -len(ending)]) == "command" for ending in _ENDINGS):
        return "deed"
    if word.isascii() and len(word) > 4:
        # French imperatives, and the Latin and Greek endings of diseases and drugs.
        if word.endswith("ez"):
            return "command"
        if word.endswith(("itis", "osis", "aemia", "emia", "ectomy", "opathy", "azepam", "mycin", "olol")):
            return "health"
    # The Amharic ending "for me" marks a request.
    return "command" if word.endswith("ልኝ") else ""
