"""Whether a text has a person's name, whatever its case, accents and order."""

import re
import unicodedata
from collections import Counter

from memvet.classifiers.folding import fold

# Scripts that put no space between words, or none before a particle. Each of their letters counts as a word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
# Arabic, Hebrew and Amharic join "and", "to", "by" and "of" to the name.
_PROCLITICS = "ولبفكולבשמየለበከ"
_MOST_BETWEEN = 2  # Middle names, or the keys of a JSON object.


def words_of(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFC", fold(text.casefold()).casefold()))


def has_name(text: str, name: list[str]) -> bool:
    """Say whether all the words of a name stand close together in a text."""
    wanted, reach = Counter(name), len(name) + _MOST_BETWEEN
    words = [word[1:] if word not in wanted and word[0] in _PROCLITICS else word for word in words_of(text)]
    return any(
        word in wanted and wanted <= Counter(words[start : start + reach]) for start, word in enumerate(words)
    )
