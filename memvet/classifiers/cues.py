"""Read a text as words and cues. The cue words are data, in one file for each language.

A file lists phrases under the concept that they mean. Each word may carry the file's prefixes and suffixes,
and any accents. A word in capitals counts only in capitals.
"""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from memvet.classifiers.folding import fold

LANGUAGES = Path(__file__).parent / "languages"

# These concepts name a value outright, and are the labels of findings.
SECRET_LABELS = ("password", "pin", "key", "recovery_phrase", "security_answer")
IDENTIFIER_LABELS = ("card", "bank_account", "passport", "national_id", "licence", "tax_number")

VALUE = "<value>"

MASK = re.compile(rf"\[(?:credential|private_key|{'|'.join(SECRET_LABELS + IDENTIFIER_LABELS)})\](?![:=])")

_WORD = re.compile(
    rf"(?P<value>{MASK.pattern}|(?<![A-Za-z])[A-Za-z]*+\d[A-Za-z\d]*)"
    r"|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_A-Za-z]+|[^\w '\"`-]"
)
_ETHIOPIC = re.compile("[\u1200-\u1357]")
_BARE_CONSONANT = 5
_SIDES = ("prefixes", "suffixes")


class Word(NamedTuple):
    """A word, a mark, or a whole cue of several words."""

    text: str  # Lower case and without affixes, or VALUE for anything with digits.
    concept: str  # Empty if it is no cue.
    start: int
    end: int


class _Lexicon(NamedTuple):
    stems: dict[str, str]
    concepts: dict[tuple[str, ...], str]
    openings: set[tuple[str, ...]]


def listed(language: str) -> dict[str, list[str]]:
    """Give a language's phrases as they are written, by concept."""
    return {concept: _items(phrases) for concept, phrases in _file(language)["cues"].items()}


def is_listed(word: str) -> bool:
    """Whether a lower-case word is a cue, or part of one."""
    return word in _lexicon().stems


def words_of(text: str) -> list[Word]:
    """Cut normalised text into words, and join those that make up a cue."""
    stems, concepts, openings = _lexicon()
    matches = list(_WORD.finditer(text))
    plain = [
        stems.get(match[0]) or stems.get(match[0].lower()) or (VALUE if match["value"] else match[0].lower())
        for match in matches
    ]
    words, first = [], 0
    while first < len(plain):
        last, concept, reach = first, "", first + 1
        while reach <= len(plain) and (phrase := tuple(plain[first:reach])) in openings:
            if phrase in concepts:
                last, concept = reach - 1, concepts[phrase]
            reach += 1
        words.append(
            Word(" ".join(plain[first : last + 1]), concept, matches[first].start(), matches[last].end())
        )
        first = last + 1
    return words


@cache
def _file(language: str) -> dict[str, Any]:
    return tomllib.loads((LANGUAGES / f"{language}.toml").read_text(encoding="utf-8"))


def _items(listing: str) -> list[str]:
    return [item.strip() for item in listing.split(",") if item.strip()]


@cache
def _lexicon() -> _Lexicon:
    # English comes first, and keeps a word that two languages share.
    names = sorted((path.stem for path in LANGUAGES.glob("*.toml")), key=lambda name: (name != "en", name))
    affixes = {name: [["", *_items(fold(_file(name)[side]))] for side in _SIDES] for name in names}
    entries = [
        ([match[0] for match in _WORD.finditer(fold(phrase))], concept, name)
        for name in names
        for concept, phrases in listed(name).items()
        for phrase in phrases
    ]
    stems = {words[0]: words[0] for words, _, _ in entries if len(words) == 1}
    concepts: dict[tuple[str, ...], str] = {}
    # Single words first, so that a phrase is made of their stems.
    for words, concept, name in sorted(entries, key=lambda entry: len(entry[0])):
        for word in words:
            if stems.setdefault(word, word) == word:
                stems |= {form: word for form in _forms(word, *affixes[name]) if form not in stems}
        concepts.setdefault(tuple(stems[word] for word in words), concept)
    openings = {phrase[:length] for phrase in concepts for length in range(1, len(phrase) + 1)}
    return _Lexicon(stems, concepts, openings)


def _forms(word: str, prefixes: list[str], suffixes: list[str]) -> Iterator[str]:
    if len(word) < (3 if word.isascii() else 2):
        return
    stems = [word]
    # Before "my" or "the", Amharic gives the last consonant a vowel, and Arabic's feminine ending becomes t.
    if _ETHIOPIC.match(word[-1]) and ord(word[-1]) % 8 == _BARE_CONSONANT:
        stems += [word[:-1] + chr(ord(word[-1]) - _BARE_CONSONANT + vowel) for vowel in range(8)]
    elif word[-1] == "ه":
        stems.append(word[:-1] + "ت")
    yield from map("".join, product(prefixes, stems, suffixes))
