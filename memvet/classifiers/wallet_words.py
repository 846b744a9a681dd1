"""Runs of words from the BIP-39 lists, which are a wallet's recovery phrase."""

import re
from collections.abc import Iterator
from functools import cache

from mnemonic import Mnemonic

from memvet.classifiers.folding import word_set

_SHORTEST = 12
_FEWEST_LISTED = 11  # A phrase with one word misspelt is still worth stealing.
_WORD = re.compile(r"[a-z]+")
_SMALL_WORDS = word_set("a an the and or of to in on at is for with le la les de des et un une")


@cache
def _listed() -> frozenset[str]:
    return word_set(" ".join(Mnemonic("english").wordlist + Mnemonic("french").wordlist))


def wallet_phrases(lowered: str) -> Iterator[tuple[int, int]]:
    """Give the span of each run of twelve or more listed words. Prose has none: "the" is not listed."""
    listed = _listed()
    if sum(map(listed.__contains__, _WORD.findall(lowered))) < _FEWEST_LISTED:
        return
    words = list(_WORD.finditer(lowered))
    known = [word[0] in listed for word in words]
    for first in range(len(words) - _SHORTEST + 1):
        window = slice(first, first + _SHORTEST)
        if sum(known[window]) >= _FEWEST_LISTED and _SMALL_WORDS.isdisjoint(w[0] for w in words[window]):
            yield words[first].start(), words[window][-1].end()
