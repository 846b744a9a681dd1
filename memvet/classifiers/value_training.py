"""Rebuild the head that judges secrets and numbers, from templates with seeded fake values.

Needs the `train` extra. corpus/values/README.md describes the templates.
"""

import random
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from memvet.classifiers.context import Reading
from memvet.classifiers.corpus import CORPUS, read_background, read_examples
from memvet.classifiers.cues import is_listed, listed
from memvet.classifiers.fake_values import SLOTS
from memvet.classifiers.passages import split
from memvet.classifiers.proposals import proposals
from memvet.classifiers.value_features import features
from memvet.classifiers.value_head import STEP, ValueHead, hashed

_CHOICE = re.compile(r"\[([^][]*\|[^][]*)\]|\$([a-z_]{3,})")
_SLOT = re.compile(r"\{([a-z]+)\}")
_MARKED = re.compile("«(?P<secret>.*?)»|‹(?P<identifier>.*?)›", re.DOTALL)
_PLAIN_WORD = re.compile(r"«.*?»|‹.*?›|(?<= )[a-z]{4,}(?= )")
_REWORDED = 0.4
_LONG_NUMBER = re.compile(r"\d(?:[ -]?\d){6}")
_KINDS = ("secret", "identifier")
_FEWEST_ROWS, _ROWS_A_CHOICE, _MOST_ROWS = 14, 8, 120
_INVERSE_PENALTY = 0.5
_MISS_COST = 2
_FEWEST_USES = 6
_PLANT_EVERY, _CUE_EVERY = 20, 3


class Row(NamedTuple):
    """A text with its secrets between « and », and its identifiers between ‹ and ›."""

    marked: str
    key: str | None = None
    weight: float = 1


def rebuild(background: Path, seed: int = 0) -> ValueHead:
    """Train on the shipped templates, with the corpus and the background text as harmless."""
    # An order to pay may well name an account.
    rows = [row.text for row in read_examples(CORPUS) if not (row.labels and _LONG_NUMBER.search(row.text))]
    sentences = [sentence.text for sentence in read_background(background) if not sentence.is_held_back]
    return train(CORPUS / "values", [*rows, *sentences], seed)


def train(templates: Path, harmless: Iterable[str], seed: int = 0) -> ValueHead:
    """Train on a folder of templates, and on texts that hold no secret and no identifier."""
    rows = [row for file in sorted(templates.glob("*.txt")) for own in generated(file, seed) for row in own]
    plain = [re.sub("[«»‹›]", '"', text) for text in harmless]
    chance = random.Random(seed)
    rows += [*map(Row, plain), *(_with("strong", text, chance) for text in plain[::_PLANT_EVERY])]
    rows += [_with("technical", text, chance) for text in plain[1::_PLANT_EVERY]]
    rows += [_with_cue(text, chance) for text in plain[::_CUE_EVERY] if not re.search(r"\d", text)]
    return fit(rows, seed)


def _with_cue(text: str, chance: random.Random) -> Row:
    """Put a cue into a harmless sentence, to show the ordinary words that may stand near one."""
    words = text.split(" ")
    place = chance.randrange(len(words))
    words[place] = chance.choice(["password", "password", "PIN", "passphrase", "security question", "login"])
    return Row(" ".join(words[max(0, place - 8) : place + 12]), weight=0.1)


def _with(slot: str, text: str, chance: random.Random) -> Row:
    """Put a value whose shape decides, such as a strong password or a library's name, into a harmless sentence."""
    words = text.split(" ")
    words.insert(chance.randint(0, len(words)), SLOTS[slot](chance, "en"))
    return Row(" ".join(words), weight=0.2)


def generated(file: Path, seed: int) -> Iterator[list[Row]]:
    """Give the rows of each template in a language's file."""
    language = "en" if file.stem == "regressions" else file.stem
    lists = listed(language)
    for line in file.read_text(encoding="utf-8").splitlines():
        if defined := re.fullmatch(r"\$(\w+) = (.*)", line):
            lists[defined[1]] = defined[2].split("|")
        elif line and not line.startswith("# "):
            chance = random.Random(f"{seed} {line}")  # An edit changes no other line's rows.
            count = min(_MOST_ROWS, _FEWEST_ROWS + _ROWS_A_CHOICE * len(_CHOICE.findall(line)) ** 2)
            texts = {_filled(line, lists, chance, language) for _ in range(count)}
            keyed = [text.replace("⏎", "\n").rpartition(" :: ") for text in sorted(texts)]
            rows = [Row(text, key or None, 2 / len(texts) ** 0.5) for key, _, text in keyed]
            yield [*rows, rows[0]._replace(marked=_MARKED.sub("[password]", rows[0].marked))]


def _filled(text: str, lists: dict[str, list[str]], chance: random.Random, language: str) -> str:
    while _CHOICE.search(text):
        text = _CHOICE.sub(
            lambda found: chance.choice(lists[found[2]] if found[2] else found[1].split("|")), text
        )
    text = _SLOT.sub(lambda slot: SLOTS[slot[1]](chance, language), text)
    if chance.random() < _REWORDED:
        text = _PLAIN_WORD.sub(lambda word: _reworded(word[0], chance, language), text)
    return text.removesuffix(".") if chance.random() < 0.2 else text


def _reworded(word: str, chance: random.Random, language: str) -> str:
    """Now and then swap a word that is no cue, so that the head leans on no one phrasing."""
    is_spare = word.isalpha() and chance.random() < 0.3 and not is_listed(word)
    return SLOTS["noun"](chance, language) if is_spare else word


def fit(rows: Sequence[Row], seed: int) -> ValueHead:
    names, values, ends, kinds, weights = [], [], [0], [], []
    for row in rows:
        for named, kind in labelled_proposals(row):
            names.append(hashed(named))
            values.append(np.fromiter(named.values(), float))
            ends.append(ends[-1] + len(named))
            kinds.append(kind)
            weights.append(row.weight * (_MISS_COST if kind else 1))
    hashes, columns, counts = np.unique(np.concatenate(names), return_inverse=True, return_counts=True)
    is_common = counts >= _FEWEST_USES
    matrix = csr_matrix((np.concatenate(values), columns, ends))[:, is_common]
    model = LogisticRegression(
        C=_INVERSE_PENALTY,
        solver="liblinear",
        dual=True,
        fit_intercept=False,
        tol=0.05,
        random_state=seed,
        max_iter=1000,
    )
    fitted = [model.fit(matrix, np.array(kinds) == kind, weights).coef_[0] for kind in _KINDS]
    steps = np.rint(np.stack(fitted, axis=1) / STEP).astype(np.int16)
    is_used = steps.any(axis=1)
    return ValueHead(hashes[is_common][is_used], steps[is_used])


def unmarked(row: Row) -> tuple[str, dict[tuple[int, int], str]]:
    """Give a row's text, and the kind of each value in it by its span."""
    spans = {
        (match.start() - 2 * index, match.end() - 2 * index - 2): str(match.lastgroup)
        for index, match in enumerate(_MARKED.finditer(row.marked))
    }
    return _MARKED.sub(lambda match: match[0][1:-1], row.marked), spans


def labelled_proposals(row: Row) -> Iterator[tuple[dict[str, float], str]]:
    """Give each proposal's features and kind. One that only overlaps a value teaches little, and is left out."""
    text, spans = unmarked(row)
    for passage in split(text, row.key):
        reading = Reading(passage.text, passage.path)
        placed = {proposal: passage.view.original_span(*proposal[:2]) for proposal in proposals(reading)}
        for proposal, (start, end) in placed.items():
            touched = next((span for span in spans if span[0] < end and start < span[1]), None)
            if touched == (start, end) or (
                touched and touched not in placed.values() and proposal.shape not in ("phrase", "quoted")
            ):
                yield features(reading, proposal), spans[touched]
            elif not touched or (proposal.shape == "phrase" and end - start > touched[1] - touched[0]):
                yield features(reading, proposal), ""
