"""The words of a text as a sparse vector of keyed hashes, for search in any language."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from memvet.classifiers.folding import fold, word_set

_WORD = re.compile(r"[^\W_]+")
_COMMON = word_set(
    "a an the of to in on at for and or is are was were be been do does did has have had what when where who "
    "which why how with that this it his her their he she they from by as about s "
    "le la les l un une de d des du et est que qui quel quelle"
)
# A prefix stands in for a stemmer, which most of our languages lack.
_STEM_LETTERS = 4
# Arabic, Ethiopic and later scripts attach their grammar to both ends of a word, or use no spaces.
_FIRST_AFFIXING_LETTER = "\u0590"
# From Ethiopic on, a character is mostly a whole syllable.
_FIRST_SYLLABLE = "\u1200"
# An Arabic word also counts by its stem: without its article and commonest suffixes, and spelt one way.
_ARABIC = re.compile("[\u0620-\u064a]")
_ARABIC_ENDS = str.maketrans("ىة", "يه")
_ARABIC_ARTICLE = re.compile("^(?:[وفبك]?ال|لل)(?=..)")
_ARABIC_SUFFIX = re.compile("(?<=...)(?:ها|ان|ات|ون|ين|يه|ه|ي)$")
# BM25's usual constants, and the length of an ordinary memory.
_K1, _B, _USUAL_TERMS = 1.2, 0.75, 14
# Passages are of one size, but some scripts make several terms of a word. Those must not count for less.
_MOST_TERMS = 28


def words_of(text: str) -> list[str]:
    return _WORD.findall((text if text.isascii() else fold(text)).lower())


def terms(text: str) -> list[str]:
    found = []
    for word in words_of(text):
        if word[0] >= _FIRST_AFFIXING_LETTER:
            if _ARABIC.match(word):
                word = _ARABIC_ARTICLE.sub("", word.translate(_ARABIC_ENDS))
                found.append(
                    f"^{_ARABIC_SUFFIX.sub('', word)}"
                )  # Marked, so that it is no run of letters too.
            size = 2 if word[0] >= _FIRST_SYLLABLE else 3
            found += [word[start : start + size] for start in range(max(1, len(word) - size + 1))]
        elif word not in _COMMON:
            found.append(word[:_STEM_LETTERS] if word.isalpha() else word)
    return found


def stored_vector(text: str, key: bytes) -> dict[int, float]:
    """BM25's weight for each term. The index supplies the inverse document frequency."""
    counts = Counter(terms(text))
    damping = _K1 * (1 - _B + _B * min(counts.total(), _MOST_TERMS) / _USUAL_TERMS)
    return {_hashed(term, key): count * (_K1 + 1) / (count + damping) for term, count in counts.items()}


def query_vector(text: str, keys: Iterable[bytes]) -> dict[int, float]:
    """Weigh a query's terms. Those cut from one word say much the same, so each counts for less."""
    wanted = {term: len(cut) ** -0.5 for cut in map(terms, words_of(text)) for term in cut}
    return {_hashed(term, key): weight for key in keys for term, weight in wanted.items()}


def _hashed(term: str, key: bytes) -> int:
    return int.from_bytes(hashlib.blake2s(term.encode(), key=key, digest_size=4).digest())


def searchable_text(text: str | None, value: Any) -> str:
    return " ".join(filter(None, [text, None if value is None else json.dumps(value, ensure_ascii=False)]))
