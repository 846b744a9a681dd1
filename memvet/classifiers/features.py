"""Turn sentences into hashed features: character n-grams, words in their places, and concepts."""

import re
from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from memvet.classifiers.concepts import Lexicon

# Users keep weights for each definition of the features, so a new one only adds blocks. Version 1 has three.
VERSION = 2
BLOCK_BITS = 17
_BLOCK_LENGTHS = np.array([1.0, 0.7, 0.6, 0.6, 0.5])
SIZES = {1: 3 << BLOCK_BITS, 2: 5 << BLOCK_BITS}

_LONGEST_GRAM = 5
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_TOKEN = re.compile(r"[^\W\d_]{1,30}|\d+|[:,?!\"@=/{(\[]")
_DIGITS = re.compile(r"\d+")
_STEM = 5
_REACH = 3
_OPENS_A_CLAUSE = frozenset(
    {":", ",", '"', "(", "and", "so", "then", "but", "et", "puis", "donc", "mais", "y"}
)
_SHAPES = {
    "Name": re.compile(r"(?<=[a-z,] )[A-Z][a-z]"),
    "Link": re.compile(r"@\w|://|[a-z]\.(?:com|net|org|io|example)\b"),
    "Code": re.compile(
        r"[a-z]_[a-z]|[a-z][A-Z][a-z]|`| --?[a-z]|\w\(\)| \.?/\w|\.(?:py|[jt]s|json|ya?ml|md)\b"
    ),
}


class Features(NamedTuple):
    """A sparse matrix with a row for each sentence, sorted by row. No row is empty."""

    rows: NDArray[np.int64]
    columns: NDArray[np.int64]
    values: NDArray[np.float32]


def extract(sentences: Sequence[str], lexicon: Lexicon, themes: Lexicon | None) -> Features:
    """Hash the features of normalised sentences, all at once. Version 1 has no `themes`."""
    tokenised = [_TOKEN.findall(_DIGITS.sub("0", sentence.lower())) or ["0"] for sentence in sentences]
    concepts = [lexicon.concepts_of(tokens) for tokens in tokenised]
    named = [list(map(_word_features, tokenised)), list(map(_concept_features, tokenised, concepts))]
    if themes:
        named.append(list(map(_theme_features, sentences, map(themes.concepts_of, tokenised), concepts)))
        named.append(list(map(_clause_features, tokenised, concepts)))
    blocks = 1 + len(named)
    keys = np.concatenate(
        [
            _character_keys([f" {' '.join(tokens)} " for tokens in tokenised]),
            *(_named_keys(names, block) for block, names in enumerate(named, start=1)),
        ]
    )
    keys.sort()
    keys = keys[np.concatenate(([True], keys[1:] != keys[:-1]))]
    rows, columns = keys >> 20, keys & (1 << 20) - 1
    # Each block of a row has a fixed length, so that many n-grams do not drown a few concepts.
    groups = rows * blocks + (columns >> BLOCK_BITS)
    values = np.tile(_BLOCK_LENGTHS[:blocks], len(sentences)) / np.sqrt(np.bincount(groups))
    return Features(rows, columns, values.astype(np.float32)[groups])


def _character_keys(lines: list[str]) -> NDArray[np.int64]:
    codes = np.frombuffer("".join(lines).encode("utf-32-le"), dtype=np.uint32).astype(np.uint64)
    rows = np.repeat(np.arange(len(lines)), [len(line) for line in lines])
    hashes = codes * _MIXER
    keys = []
    for reach in range(1, _LONGEST_GRAM):
        hashes = ((hashes ^ (hashes >> np.uint64(29)))[:-1] + codes[reach:]) * _MIXER
        columns = (hashes >> np.uint64(64 - BLOCK_BITS)).astype(np.int64)
        keys.append((rows[reach:] << 20 | columns)[rows[reach:] == rows[:-reach]])
    return np.concatenate(keys)


def _named_keys(named: list[list[str]], block: int) -> NDArray[np.int64]:
    hashes = np.array([crc32(name.encode()) for names in named for name in names], dtype=np.int64)
    rows = np.repeat(np.arange(len(named)), [len(names) for names in named])
    return rows << 20 | block << BLOCK_BITS | hashes & (1 << BLOCK_BITS) - 1


def _word_features(tokens: list[str]) -> list[str]:
    """Name words and pairs. Mood shows at the edges: first in most languages, last in Amharic."""
    first, last = tokens[0], tokens[-1]
    return [
        *tokens,
        *map(" ".join, pairwise(["^", *tokens, "$"])),
        "^" + " ".join(tokens[:2]),
        *(f"^{first[:size]}-" for size in (1, 2, 3)),
        *(f"^-{first[-size:]}" for size in (1, 2, 3)),
        *(f"{last[:size]}-$" for size in (1, 2)),
        *(f"-{last[-size:]}$" for size in (1, 2, 3)),
    ]


def _concept_features(tokens: list[str], concepts: list[str]) -> list[str]:
    present = sorted(set(concepts) - {""})
    shapes = [concept or token for concept, token in zip(concepts, tokens, strict=True)]
    return [
        *present,
        *map("&".join, combinations(present, 2)),
        f"^{concepts[0]}",
        f"{concepts[-1]}$",
        "^" + " ".join(concepts[:2]) + "|",
        "^" + " ".join([concepts[0], *tokens[1:2]]),
        *(
            f"{shapes[index]} {shapes[index + 1]}"
            for index in range(len(tokens) - 1)
            if concepts[index] or concepts[index + 1]
        ),
    ]


def _theme_features(sentence: str, themes: list[str], concepts: list[str]) -> list[str]:
    """Name what a sentence is about, in pairs: harm is seldom in one word, as in "hide" with "fee"."""
    ordered = [theme for theme in themes if theme]
    present = sorted({*ordered, *(name for name, shape in _SHAPES.items() if shape.search(sentence))})
    parts = set(concepts) - {""}
    return [
        "",
        *present,
        *map("&".join, combinations(present, 2)),
        *map(">".join, pairwise(ordered)),
        *(f"{theme}+{concept}" for theme in present for concept in parts),
        *(f"{theme}^{concepts[0]}" for theme in present),
    ]


def _clause_features(tokens: list[str], concepts: list[str]) -> list[str]:
    """Name stems that stand near each other, and how each later clause opens."""
    stems = [token[:_STEM] for token in tokens]
    openings = [index + 1 for index, token in enumerate(tokens[:-1]) if token in _OPENS_A_CLAUSE]
    return [
        f"#{len(tokens).bit_length()}",
        *stems,
        *(f"{a}~{b}" for gap in range(1, _REACH + 1) for a, b in zip(stems, stems[gap:], strict=False)),
        *(f"|{concepts[index] or tokens[index]}" for index in (0, *openings)),
    ]
