"""Whether a text has a person's name, whatever its case, accents and order."""

import re
import unicodedata
from collections import Counter

from memvet.classifiers.folding import fold

# Scripts that put no space between words, or none before a particle. Each of their letters counts as a word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]|\d+|[^\W\d_{_UNSPACED}]+")
_IRISH_O = re.compile(r"\bo'")
# Arabic, Hebrew and Amharic join "and", "to", "by" and "of" to the name.
_PROCLITICS = "ولبفكולבשמየለበከ"
_MOST_BETWEEN = 2  # Middle names, or the keys of a JSON object.


def words_of(text: str) -> list[str]:
    folded = unicodedata.normalize("NFC", fold(text.casefold()).casefold())
    return _WORD.findall(_IRISH_O.sub("o", folded))


def has_name(text: str, name: list[str]) -> bool:
    """Say whether all the words of some form of a name stand close together in a text."""
    words = [word[1:] if word not in name and word[0] in _PROCLITICS else word for word in words_of(text)]
    return any(
        word in form and Counter(form) <= Counter(words[start : start + len(form) + _MOST_BETWEEN])
        for form in _forms(name)
        for start, word in enumerate(words)
    )


def _forms(name: list[str]) -> list[list[str]]:
    """List a name in full, without its middle names, and run together as in an address."""
    first, last = name[0], name[-1]
    if len(name) == 1 or min(len(first), len(last)) == 1:  # An initial, or a letter of an unspaced script.
        return [name]
    return [name, [first, last], [first + last], [last + first]]
