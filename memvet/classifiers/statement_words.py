"""Cut a statement into words, each with its stem and class, and name the features that the reader weighs."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from memvet.classifiers.folding import fold

_NOT = re.compile(r"(?:(?<=ca)|(?<=wo))?n['’]t\b|(?<=\bcan)not\b", re.IGNORECASE)
_ARABIC_MARKS = re.compile("[\u064b-\u0652\u0640]")
_TOKEN = re.compile(
    r"""[\w.+-]{1,64}@[\w.-]+\w                               # An email address.
    | (?<!\w)-?\d+(?:[.,:/h-]\d+)*(?:\ ?[ap]m\b|[^\W_]*)  # A number, a date or a time.
    | (?:[^\W_]|[\u0300-\u036f])+[+\#]*                    # A word, such as C++.
    | [^\w\s.'’"!«»-] | \.(?=\ \w)                        # A sign, or a full stop that is not the last.
    """,
    re.IGNORECASE | re.VERBOSE,
)
_CLOCK = re.compile(r"\d\d?(?::\d\d|h\d*|(?::\d\d)? ?[ap]m)")
_ARABIC_PREFIX = re.compile("^(?:[وفبك]?ال|لل)(?=..)")
_ARABIC_SUFFIX = re.compile("(?<=...)(?:تي|ات|يه|يا|ه|ي|ا)$")
_LATIN_SUFFIX = re.compile(r"(?<=...)(?:ing|ed|(?<!s)s)$")
_NOUNS = frozenset({"kin", "pet", "role", "trade", "meeting", "figure", "sport", "food", "meat", "pastime"})
_SMALL_WORDS = frozenset({"filler", "pronoun", "degree", "of"})
_SAYS_NOTHING = _SMALL_WORDS | {"and", "not", "hedge"}
# The classes of words that colour all that follows them in a clause.
_CUES = frozenset(
    {
        "not",
        "because",
        "but",
        "switch",
        "move",
        "delay",
        "stop",
        "cancel",
        "lose",
        "dislike",
        "instead",
        "wish",
        "once",
        "die",
    }
)


class Word(NamedTuple):
    written: str  # In lower case.
    form: str  # The word if the corpus has it, or else its shape.
    stem: str  # Shared by its forms and synonyms.
    group: str  # Its class, or else its form, which a quote sets apart from a class.
    shape: str

    @property
    def has_a_class(self) -> bool:
        return self.group[0] not in "'?"

    @property
    def carries_meaning(self) -> bool:
        return self.group not in _SAYS_NOTHING and (len(self.written) > 1 or self.written.isalnum())


class Vocabulary:
    """The words that the corpus knows. `classes` gives a word's class, and the first of its synonyms."""

    def __init__(self, classes: Mapping[str, Sequence[str]], known: Iterable[str]) -> None:
        self.classes, self.known = classes, frozenset(known)
        self._by_spelling = {fold(word): entry for word, entry in reversed(list(classes.items()))}
        self._by_stem = {
            _stem(word): entry
            for word, entry in self._by_spelling.items()
            if is_arabic(word) and (entry[0].startswith("sort.") or entry[0] in _NOUNS)
        }
        self._word = lru_cache(maxsize=20_000)(self._look_up)

    def words(self, text: str) -> list[Word]:
        return [self._word(token) for token in tokens(text)]

    def _look_up(self, token: str) -> Word:
        written = token.lower()
        plain = fold(written)
        if (
            plain[:1] == "و"
            and plain not in self.known
            and {plain[1:]} & (self.known | self._by_spelling.keys())
        ):
            plain = plain[1:]
        singular = plain.removesuffix("s") if len(plain) > 3 else plain
        entry = (
            self.classes.get(written)
            or self._by_spelling.get(plain)
            or self._by_spelling.get(singular)
            or self._by_stem.get(_stem(plain))
        )
        shape = _shape(token, plain)
        if shape[1:] in ("number", "clock", "email"):
            return Word(written, shape, plain.replace(" ", ""), f"sort.{shape[1:]}", shape)
        form = singular if singular in self.known else plain if plain in self.known else shape
        group, first = entry or (form if form == shape else f"'{form}", plain)
        return Word(written, form, _stem(fold(first)) or written, group, shape)


def with_names(words: Sequence[Word]) -> list[Word]:
    """A capital inside a sentence marks a name, even if the word is a common one: "Park Road"."""
    return [
        word._replace(group="?X")
        if place and word.shape == "?X" and not word.has_a_class and words[place - 1].written.isalnum()
        else word
        for place, word in enumerate(words)
    ]


def tokens(text: str) -> list[str]:
    if not text.isascii():
        text = _ARABIC_MARKS.sub("", unicodedata.normalize("NFC", text)).replace("،", ",")
    return _TOKEN.findall(_NOT.sub(" not", text))


def is_arabic(word: str) -> bool:
    return "\u0600" <= word[:1] <= "\u06ff"


def _stem(word: str) -> str:
    """Crude: it only has to make a word's forms meet."""
    if is_arabic(word):
        return _ARABIC_SUFFIX.sub("", _ARABIC_PREFIX.sub("", word))
    if not word.isalpha():
        return word
    word = _LATIN_SUFFIX.sub("", word)
    if len(word) > 3 and (word[-1] == "e" or word[-1] == word[-2]):
        return word[:-1]
    return word[:-1] + "i" if len(word) > 3 and word[-1] == "y" else word


def _shape(token: str, plain: str) -> str:
    if "@" in plain[1:]:
        return "?email"
    if plain.lstrip("-")[:1].isdigit():
        return "?clock" if _CLOCK.fullmatch(plain) else "?number"
    if is_arabic(plain):
        return "?al" if _ARABIC_PREFIX.match(plain) else "?my" if plain.endswith("ي") else "?arabic"
    if token != token.lower():
        return "?X"
    return "?ing" if plain.endswith("ing") else "?ed" if plain.endswith("ed") else "?x"


def statement_features(words: Sequence[Word]) -> list[str]:
    forms = ["^", *(word.form for word in words), "$"]
    groups = ["^", *(word.group for word in words), "$"]
    classes = sorted({word.group for word in words if word.has_a_class} - _SMALL_WORDS)
    content = [group for group in groups if group not in _SMALL_WORDS]
    found = [
        *forms,
        *(f"{first} {second}" for first, second in pairwise(forms)),
        *(f"g {group}" for group in groups),
        *(f"g {first} {second}" for first, second in pairwise(content)),
        *(f"m {form} {group}" for form, group in zip(forms, groups[1:], strict=False)),
        *(f"c {first} {second}" for place, first in enumerate(classes) for second in classes[:place]),
    ]
    return list(dict.fromkeys(found))


def word_features(words: Sequence[Word], attribute: str, tells: str) -> list[list[str]]:
    """For each word that carries meaning, equally many features, by which its role is told."""
    edge = Word("", "|", "", "|", "|")
    padded = [edge, edge, *words, edge, edge]
    rows, cue, last_known = [], "", ""
    cues = " ".join(sorted(_CUES.intersection(word.group for word in words)))
    for place, word in enumerate(words):
        far_left, left, _, right, far_right = padded[place : place + 5]
        if word.carries_meaning:
            rows.append(
                [
                    f"w {word.form}",
                    f"g {word.group}",
                    f"s {word.shape} {place == 0}",
                    f"l {left.form}",
                    f"r {right.form}",
                    f"lg {left.group} {word.shape}",
                    f"rg {right.group} {word.shape}",
                    f"ll {far_left.form} {left.form}",
                    f"llg {far_left.group} {left.group}",
                    f"rr {right.group} {far_right.group}",
                    f"lw {left.form} {word.group}",
                    f"wr {word.group} {right.form}",
                    f"ag {attribute} {word.group}",
                    f"as {attribute} {tells} {word.form[0] == '?'}",
                    f"al {attribute} {left.form}",
                    f"ar {attribute} {right.form}",
                    f"tg {tells} {word.group}",
                    f"ac {attribute} {cue} {last_known}",
                    f"c {cue} {word.group}",
                    f"ct {cue} {tells}",
                    f"all {cues} {tells} {word.form[0] == '?'}",
                    f"k {last_known} {word.shape}",
                ]
            )
        cue = word.group if word.group in _CUES else "" if word.form == "," else cue
        last_known = last_known if word.form[0] == "?" or word.group.startswith("sort.") else word.form
    return rows
