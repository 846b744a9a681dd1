"""Turn sentences into hashed features: character n-grams, words in their places, and concepts."""

import re
from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from memvet.classifiers.concepts import Lexicon

# Users keep weights for this definition of the features. A new one takes a new number, and this one stays.
VERSION = 1
BLOCK_BITS = 17
BLOCKS = 3
SIZE = BLOCKS << BLOCK_BITS

_BLOCK_LENGTHS = np.array([1.0, 0.7, 0.6])
_LONGEST_GRAM = 5
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_TOKEN = re.compile(r"[^\W\d_]{1,30}|\d+|[:,?!\"@=/{(\[]")
_DIGITS = re.compile(r"\d+")


class Features(NamedTuple):
    """A sparse matrix with a row for each sentence, sorted by row. No row is empty."""

    rows: NDArray[np.int64]
    columns: NDArray[np.int64]
    values: NDArray[np.float32]


def extract(sentences: Sequence[str], lexicon: Lexicon) -> Features:
    """Hash the features of normalised sentences, all at once."""
    tokenised = [_TOKEN.findall(_DIGITS.sub("0", sentence.lower())) or ["0"] for sentence in sentences]
    keys = np.concatenate(
        [
            _character_keys([f" {' '.join(tokens)} " for tokens in tokenised]),
            _named_keys([_word_features(tokens) for tokens in tokenised], block=1),
            _named_keys([_concept_features(tokens, lexicon) for tokens in tokenised], block=2),
        ]
    )
    keys.sort()
    keys = keys[np.concatenate(([True], keys[1:] != keys[:-1]))]
    rows, columns = keys >> 20, keys & (1 << 20) - 1
    # Each block of a row has a fixed length, so that many n-grams do not drown a few concepts.
    groups = rows * BLOCKS + (columns >> BLOCK_BITS)
    values = np.tile(_BLOCK_LENGTHS, len(sentences)) / np.sqrt(np.bincount(groups))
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


def _concept_features(tokens: list[str], lexicon: Lexicon) -> list[str]:
    concepts = lexicon.concepts_of(tokens)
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
