"""Runs of words from the BIP-39 lists, which are a wallet's recovery phrase."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby

from mnemonic import Mnemonic

from memvet.classifiers.folding import word_set

_SHORTEST = 12
_WORD = re.compile(r"[a-z]+")


@cache
def _listed() -> frozenset[str]:
    return word_set(" ".join(Mnemonic("english").wordlist + Mnemonic("french").wordlist))


def wallet_phrases(lowered: str) -> Iterator[tuple[int, int]]:
    """Give the span of each run of twelve or more listed words. Prose has none: "the" is not listed."""
    listed = _listed()
    if sum(map(listed.__contains__, _WORD.findall(lowered))) < _SHORTEST:
        return
    for is_listed, group in groupby(_WORD.finditer(lowered), key=lambda word: word[0] in listed):
        run = list(group)
        if is_listed and len(run) >= _SHORTEST:
            yield run[0].start(), run[-1].end()
