"""Rebuild the statement reader's weights from the templates in the corpus. Needs the `train` extra."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from memvet.classifiers.folding import fold
from memvet.classifiers.statement_words import (
    Vocabulary,
    Word,
    is_arabic,
    statement_features,
    tokens,
    with_names,
    word_features,
)
from memvet.classifiers.statements import STEP, Head, StatementReader

_ROLES = {"{": "whose", "<": "about", "[": "value", "(": "denied"}
_MARKED = re.compile(r"([{<\[(])([^}>\])]*)[}>\])]|([^{<\[(]+)")
_CHOICE = re.compile(r"[^\s{}<>\[\]()]*/[^\s{}<>\[\]()]*")
_SLOT = re.compile(r"\$([A-Za-z]+)")
_DRAWS = 16
# How often a known word is shown as a strange one, so that its neighbours learn to speak for it.
_DROPOUT = 0.06
# A word that is usual for this many attributes is usual for all.
_WIDESPREAD = 4


class Sample(NamedTuple):
    attribute: str
    tells: str
    words: list[Word]
    roles: list[str]


def train_statement_reader(folder: Path, seed: int = 0) -> StatementReader:
    """Fit the three heads on statements drawn from the templates in `folder`."""
    classes: dict[str, Sequence[str]] = {}
    for group, listing in _entries(folder / "words.txt"):
        for synonyms in (entry.split("=") for entry in listing.split()):
            for word in synonyms:
                classes.setdefault(word, (group, synonyms[0]))
    files = {path.stem: list(_entries(path)) for path in sorted(folder.glob("??.txt"))}
    literal = " ".join(_SLOT.sub(" ", listing) for entries in files.values() for _, listing in entries)
    known = {fold(token.lower()) for token in tokens(literal.replace("/", " / "))}
    known |= {fold(word) for word, (group, _) in classes.items() if group in ("filler", "pronoun")}
    vocabulary = Vocabulary(classes, known | {"."})
    chance = random.Random(seed)
    samples = [
        sample
        for language, entries in files.items()
        for sample in _Grammar(language, entries, vocabulary, chance).samples()
    ]
    statements = [statement_features(sample.words) for sample in samples]
    words = [row for sample in samples for row in word_features(sample.words, sample.attribute, sample.tells)]
    heads = {
        "attribute": _fit(statements, [sample.attribute for sample in samples]),
        "tells": _fit(statements, [sample.tells for sample in samples]),
        "role": _fit(words, [role for sample in samples for role in sample.roles]),
    }
    return StatementReader(vocabulary, heads, _usual_stems(samples))


def _usual_stems(samples: Sequence[Sample]) -> dict[str, list[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for sample in samples:
        if sample.tells in ("state", "change") and sample.attribute != "other":
            content = (word for word in sample.words if word.carries_meaning)
            roles = zip(content, sample.roles, strict=True)
            found[sample.attribute] |= {word.stem for word, role in roles if role == "none"}
    counts = Counter(stem for stems in found.values() for stem in stems)
    widespread = {stem for stem, count in counts.items() if count >= _WIDESPREAD}
    return {name: sorted(found[name] | widespread) for name in sorted({*found, "other"})}


def _entries(path: Path) -> Iterator[tuple[str, str]]:
    for line in path.read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            name, _, listing = line.partition(":")
            yield name, listing


class _Grammar:
    """Draws statements from one language's templates."""

    def __init__(
        self, language: str, entries: list[tuple[str, str]], vocabulary: Vocabulary, chance: random.Random
    ) -> None:
        self._is_arabic, self._vocabulary, self._chance = language == "ar", vocabulary, chance
        self._templates = [(name.split(), listing.split("|")) for name, listing in entries if name[0] != "$"]
        members: dict[str, list[str]] = {}
        for word, (group, _) in vocabulary.classes.items():
            members.setdefault(group.removeprefix("sort."), []).append(word)
        self._slots = {
            group: [word for word in words if is_arabic(word) == self._is_arabic] or words
            for group, words in members.items()
        }
        self._classes = dict(self._slots)
        self._slots |= {name[1:]: listing.split("|") for name, listing in entries if name[0] == "$"}
        # Small words that tell of no change, for sentences of no particular meaning.
        plain = " ".join(listing for name, listing in entries if name.endswith(("state", "event")))
        self._slots["any"] = sorted({word for word in plain.split() if word.isalpha() and not word.istitle()})
        # Any noun may stand where a strange word does.
        nouns = (
            "meeting",
            "food",
            "sport",
            "device",
            "dwelling",
            "transport",
            "pastime",
            "colour",
            "setting",
        )
        self._nouns = [word for group in nouns for word in self._classes[group]]

    def samples(self) -> Iterator[Sample]:
        for (attribute, tells), templates in self._templates:
            for template in templates * _DRAWS * (3 if attribute == "other" else 1):
                words, roles = [], []
                text = self._expand(template).strip()
                for part, (mark, inside, outside) in enumerate(_MARKED.findall(text)):
                    piece = inside or outside
                    for word in self._vocabulary.words(piece if part else piece[:1].upper() + piece[1:]):
                        is_dropped = not word.has_a_class and self._chance.random() < _DROPOUT * (
                            6 if mark else 1
                        )
                        words.append(word._replace(form=word.shape, group=word.shape) if is_dropped else word)
                        if word.carries_meaning:
                            roles.append(_ROLES.get(mark, "none"))
                yield Sample(attribute, tells, with_names(words), roles)

    def _expand(self, template: str) -> str:
        chosen = _CHOICE.sub(lambda found: self._chance.choice(found[0].split("/")), template.strip())
        return _SLOT.sub(lambda found: self._fill(found[1]), chosen).replace("_", " ")

    def _fill(self, slot: str) -> str:
        chance = self._chance
        strange = "ظغث" if self._is_arabic else "zqv"
        made_up = {
            "x": chance.choice(self._nouns) if chance.random() < 0.12 else strange,
            "X": strange.title(),
            "al": f"ال{strange}",
            "my": f"{strange}ي",
            "ing": f"{strange}ing",
            "ed": f"{strange}ed",
            "year": "2019",
            "clock": "9:30",
            "email": "a@b.example",
            "phone": chance.choice(["0612", "555 0100", "06 12 34 56 78", "+44 20 7946"]),
        }
        if slot in made_up:
            return made_up[slot]
        if slot == "number" and chance.random() < 0.7:
            return "12"
        filling = chance.choice(self._slots[slot])
        if filling in self._classes.get(slot, ()):
            return filling.title() if chance.random() < 0.3 else filling
        return self._expand(filling)


def _fit(table: Sequence[Sequence[str]], labels: Sequence[str]) -> Head:
    counts = Counter(name for features in table for name in features)
    names = sorted(name for name, count in counts.items() if count > 2)
    column_of = {name: column for column, name in enumerate(names)}
    columns = [[column_of[name] for name in features if name in column_of] for features in table]
    starts = np.cumsum([0, *map(len, columns)])
    ones = np.ones(starts[-1], dtype=np.float32)
    matrix = csr_matrix((ones, np.concatenate(columns), starts), shape=(len(table), len(names)))
    model = LogisticRegression(C=2.0, tol=2e-5, max_iter=300).fit(matrix, labels)
    weights = np.vstack([np.zeros_like(model.intercept_), model.intercept_, model.coef_.T])
    steps = np.clip(np.rint(weights / STEP), -127, 127).astype(np.int8)
    used = [0, 1, *(row for row in range(2, len(steps)) if steps[row].any())]
    rows = {names[row - 2]: place for place, row in enumerate(used[2:], 2)}
    return Head(model.classes_.tolist(), rows, steps[used])
