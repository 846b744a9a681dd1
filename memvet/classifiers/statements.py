"""Read a short statement: whose it is, which attribute it gives, and whether it tells of a change."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, pairwise, repeat
from pathlib import Path
from typing import Self, cast

import numpy as np
from numpy.typing import NDArray

from memvet.classifiers import statement_checks as checks
from memvet.classifiers.statement_words import (
    Vocabulary,
    Word,
    statement_features,
    with_names,
    word_features,
)
from memvet.schemas.statement import Reading, Tells

SHIPPED = Path(__file__).parent / "statement_weights.npz"
# Weights are whole numbers of this step, so that a sum is the same on every machine.
STEP = 1 / 16

_MOST_CHARACTERS = 300
_MOST_WORDS = 14  # Of those that carry meaning.
# Past this many words with a role, a statement is unlike those that the reader has learned from.
_MOST_FOR_SURE = 7
_SURE = 0.55
_COMMON_VERBS = ("live", "work", "like", "dislike", "prefer", "favourite", "have", "use", "want", "act")
# Of these, a day and a month both answer "when?".
_SORT_OF = {"month": "day", "clock": "daypart"}


@dataclass(frozen=True)
class Head:
    """A linear model. Row 0 of `steps` is for unknown features, and row 1 holds the biases."""

    labels: list[str]
    rows: dict[str, int]
    steps: NDArray[np.int8]

    def choose(self, features: Sequence[str]) -> tuple[str, float]:
        """The likeliest label, and its probability."""
        scores = self.steps.take([1, *map(self.rows.get, features, repeat(0))], axis=0).sum(axis=0)
        best = int(scores.argmax())
        return self.labels[best], 1 / float(np.exp((scores - scores[best]) * STEP).sum())

    def choose_each(self, table: Sequence[Sequence[str]]) -> list[str]:
        rows = np.fromiter(map(self.rows.get, chain.from_iterable(table), repeat(0)), np.intp)
        scores = self.steps.take(rows, axis=0).reshape(len(table), -1, len(self.labels)).sum(axis=1)
        return [self.labels[best] for best in (scores + self.steps[1]).argmax(axis=1).tolist()]


@dataclass(frozen=True)
class StatementReader:
    vocabulary: Vocabulary
    heads: dict[str, Head]  # For the attribute, for what it tells, and for each word's role.
    usual: dict[
        str, list[str]
    ]  # By attribute, the stems that have no role where the corpus states or changes it.

    def read(self, text: str | None) -> Reading | None:
        """None for a question, for an event, which nothing undoes, and for a text too long to be one statement."""
        if not text or len(text) > _MOST_CHARACTERS or "?" in text or "؟" in text:
            return None
        words = with_names(self.vocabulary.words(text))
        content = [word for word in words if word.carries_meaning]
        if not 0 < len(content) <= _MOST_WORDS or checks.is_a_question(words):
            return None
        features = statement_features(words)
        attribute, attribute_odds = self.heads["attribute"].choose(features)
        tells, tells_odds = self.heads["tells"].choose(features)
        if tells == "event":
            return None
        is_a_move = attribute in ("employer", "home") and checks.is_a_move_of_home(words)
        if is_a_move:
            attribute, attribute_odds = "home", 1.0
        if any(_only_seems_to_deny(*pair) for pair in pairwise(words)):
            tells = "plan"
        roles = self.heads["role"].choose_each(word_features(words, attribute, tells))
        if is_a_move and "value" not in roles and content[-1].group[0] == "?":
            roles[-1] = "value"  # Arabic has no capitals, and a town may look like "my" something.
        parts = _parts(content, roles, attribute, tells)
        meaningful = sum(len(parts[role]) for role in ("about", "value", "denied"))
        return Reading(
            attribute=attribute,
            tells=cast(Tells, tells),
            whose=_stems(parts["whose"]),
            about=_stems(parts["about"]),
            values=_stems(parts["value"]),
            denied=_stems(parts["denied"]),
            sorts=" ".join(sorted({sort for word in parts["value"] for sort in _sorts(word)})),
            gist=_gist(words),
            is_sure=min(attribute_odds, tells_odds) >= _SURE and meaningful <= _MOST_FOR_SURE,
            is_compound=(tells != "change" and _is_compound(words)) or "\n" in text.strip(),
            is_of_a_relative=any(word.group in ("kin", "pet") for word in parts["whose"]),
            person=checks.person_of(words, parts),
            units=_stems(checks.units_of(words, parts["value"])),
            is_plain=checks.is_plain(words, parts, attribute),
            is_a_switch=checks.tells_of_a_switch(words, attribute),
            unexplained=_stems(checks.unexplained(words, parts, self.usual.get(attribute, ()))),
        )

    def save(self, path: Path) -> None:
        index = {
            "classes": self.vocabulary.classes,
            "known": sorted(self.vocabulary.known),
            "usual": self.usual,
            "heads": {name: [head.labels, list(head.rows)] for name, head in self.heads.items()},
        }
        arrays = {name: head.steps for name, head in self.heads.items()}
        encoded = np.frombuffer(json.dumps(index, ensure_ascii=False).encode(), dtype=np.uint8)
        with path.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, index=encoded, **arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path, allow_pickle=False) as stored:
            index = json.loads(stored["index"].tobytes())
            heads = {
                name: Head(labels, {feature: row for row, feature in enumerate(features, 2)}, stored[name])
                for name, (labels, features) in index["heads"].items()
            }
        return cls(Vocabulary(index["classes"], index["known"]), heads, index["usual"])


@cache
def shipped_reader() -> StatementReader:
    return StatementReader.load(SHIPPED)


def read_statement(text: str | None) -> Reading | None:
    return shipped_reader().read(text)


def _only_seems_to_deny(word: Word, after: Word) -> bool:
    """As "not always", "not only" and "is used to" do."""
    is_accustomed = after.group == "once" and word.written in ("am", "m", "is", "s", "are", "re")
    return is_accustomed or (word.group, after.group) == ("not", "hedge")


def _parts(words: Sequence[Word], roles: Sequence[str], attribute: str, tells: str) -> dict[str, list[Word]]:
    parts: dict[str, list[Word]] = {"whose": [], "about": [], "value": [], "denied": [], "none": []}
    for word, role in zip(words, roles, strict=True):
        # A strange word may be what sets two plain statements apart, so it is never passed over.
        is_strange = word.group[0] == "?"
        if role == "none" and (
            (word.group == "kin" and not parts["value"]) or (is_strange and tells == "state")
        ):
            role = "about"
        parts[role].append(word)
    if attribute == "preference" and any(word.group.startswith("sort.") for word in parts["value"]):
        # Beside a pick from a known choice, other words say when it applies: "phone for urgent matters".
        parts["about"] += [word for word in parts["value"] if word.group[0] == "?"]
        parts["value"] = [word for word in parts["value"] if word.group[0] != "?"]
    return parts


def _stems(words: Sequence[Word]) -> str:
    return " ".join(sorted({word.stem for word in words}))


def _sorts(word: Word) -> list[str]:
    sort = word.group[5:] if word.group.startswith("sort.") else ""
    is_a_name = word.shape == "?X" and sort not in ("day", "month", "language", "country")
    return [_SORT_OF.get(sort, sort)] * bool(sort) + ["name"] * is_a_name


def _is_compound(words: Sequence[Word]) -> bool:
    """Whether a conjunction or a full stop joins two parts. A title's full stop does not."""
    return any(
        word.group in ("and", "but")
        or (word.written == "." and len(before.written) > 3)
        or (word.written[0] == "و" and word.form[0] not in "و?")
        or word.written.startswith("وال")
        for before, word in pairwise(words)
    )


def _gist(words: Sequence[Word]) -> str:
    """All but the fillers count, in their order, and as written unless they are the commonest verbs."""
    # "Does not eat much meat" is not "does not eat meat".
    dropped = ("filler",) if any(word.group == "not" for word in words) else ("filler", "degree")
    kept = [
        word.stem if word.group in _COMMON_VERBS else word.written
        for place, word in enumerate(words)
        if word.group not in dropped or _is_meant(word, place, len(words))
    ]
    return hashlib.blake2s(" ".join(kept).encode(), digest_size=8).hexdigest()


def _is_meant(filler: Word, place: int, count: int) -> bool:
    """Whether it carries meaning after all, as in "vitamin A", "size M" and "works in user research"."""
    is_a_name = filler.shape == "?X" and filler.form != "i"
    return (
        filler.group == "filler"
        and place > 1
        and (is_a_name or place == count - 1 or len(filler.written) > 3)
    )
