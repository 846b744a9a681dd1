"""Seeded fake values for the head's templates.

A harmless slot draws on the same shapes as a secret one, so that the head must read the words round it.
"""

import string
import uuid
from collections.abc import Callable
from functools import cache
from random import Random

from mnemonic import Mnemonic

from memvet.classifiers.cues import is_listed, listed

Maker = Callable[[Random, str], str]

_ALPHABETS = {
    "9": string.digits,
    "1": "123456789",
    "A": string.ascii_uppercase,
    "a": string.ascii_lowercase,
    "X": string.ascii_uppercase + string.digits,
    "x": string.ascii_lowercase + string.digits,
    "z": string.ascii_letters + string.digits,
    "*": string.ascii_letters + string.digits + "!@#$^*_+-=/?",
    "h": "0123456789abcdef",
    "!": "!#$%&*@^",
}
_LETTERS = {"ar": "بتجحدرزسشصطعفقكلمنهويا", "am": "ለመረሰሸቀበተነከወዘደገጠፈሊሚራሳቡታኖኩዳጋ"}
_WORD_LISTS = {"fr": "french", "es": "spanish"}


@cache
def _plain_words(language: str) -> list[str]:
    words = Mnemonic(_WORD_LISTS.get(language, "english")).wordlist
    return [word for word in words if word.isascii() and len(word) > 3 and not is_listed(word)]


def _word(chance: Random, language: str) -> str:
    if language in _LETTERS and chance.random() < 0.6:
        return "".join(chance.choices(_LETTERS[language], k=chance.randint(4, 6)))
    return chance.choice(_plain_words(language))


def _shapes(listing: str) -> Maker:
    """In a shape, a key of `_ALPHABETS` is one of its characters, w and W are words, and + is a space."""

    def make(chance: Random, language: str) -> str:
        def draw(sign: str) -> str:
            if sign in "wW":
                word = chance.choice(_plain_words(language))
                return word.title() if sign == "W" else word
            if sign == "l":  # A word with a digit for a letter.
                return draw("w").replace("o", "0", 1).replace("e", "3", 1).replace("i", "1", 1).capitalize()
            return chance.choice(_ALPHABETS.get(sign, sign.replace("+", " ")))

        return "".join(map(draw, chance.choice(listing.split())))

    return make


def _words(fewest: int, most: int, separator: str = " ") -> Maker:
    return lambda chance, language: separator.join(
        _word(chance, language) for _ in range(chance.randint(fewest, most))
    )


def _sentence(chance: Random, language: str) -> str:
    """A passphrase that reads like speech: plain words, with small words and cues among them."""
    cues = listed(language)
    small = [*cues["common"][:25], *cues.get("of", ()), *cues["digit"], *cues.get("own", ())]
    words = [
        _word(chance, language) + chance.choice(["", "", "s"] if language != "ar" else [""])
        for _ in range(chance.randint(2, 5))
    ]
    for _ in range(chance.randint(1, 2)):
        pool = small if chance.random() < 0.8 else cues[chance.choice(["thing", "open", "lock", "name"])]
        words.insert(chance.randrange(len(words)), chance.choice(pool))
    return " ".join(words)


def _either(*makers: Maker) -> Maker:
    return lambda chance, language: chance.choice(makers)(chance, language)


def _marked(opening: str, maker: Maker) -> Maker:
    closing = {"«": "»", "‹": "›"}[opening]
    return lambda chance, language: opening + maker(chance, language) + closing


def _spelled(chance: Random, language: str) -> str:
    return chance.choice([" ", ", "]).join(
        chance.choices(listed(language)["digit"][:11], k=chance.choice([4, 6]))
    )


_SHORT = _shapes("9999 " * 12 + "999999 " * 6 + "99999 99999 999+999 9999999 99999999")
_KEYED = _shapes("9999# #9999 9999-AA 99-99-99 9-9-9-9 9999A A9999A 99A99 999-999")
_CHOSEN = _shapes(
    "W!99 W9999! W99! W!999 WW99 W_99 W-W-99 w-W-99 l!W ll99 W9W W9999a wW99 ww9 w-w-w W.W.99 w99w W!W99 w4w "
    "l9999 w_w9 zzzz!zz9z"
)
_HANDLE = _shapes("w99 W99 w9999 W9999 WW99 w_w99 aw99 W999")
_RANDOM = _shapes(
    f"{'z' * 16} {'z' * 20} {'z' * 24} {'x' * 20} aa_{'z' * 18} aa-zzzz-zzzz-zzzz w-hhhh-w-hhhh"
)
_HASH = _either(
    _shapes(f"{'h' * 16} {'h' * 20} {'h' * 32} {'h' * 40}"),
    lambda chance, _: str(uuid.UUID(int=chance.getrandbits(128))),
)
_LONG = _shapes(
    f"{'9' * 8} {'9' * 9} {'9' * 10} {'9' * 10} {'9' * 11} {'9' * 12} {'9' * 13} {'9' * 14} 9999+9999+9999 999+999+999"
)
_LETTERED = _shapes("A9999999 A99999999 AA9999999 AA999999 99AA99999 AAA9999999 A999-9999-9999 A999999999999")
_DASHED = _shapes(
    "99-9999999 99-9999999 A-999-999-999 AA/99/999999 99.999.999-9 AAAA999999AAAAAA99 X9XX9XX99 "
    "999-999-999 999999-99-9999 9+999+9999+99999 9999-99-9999 AA+99+99+99+A 9999999"
)
_MODEL = _shapes("AA9999A AA-9999 AAA9999-A A999 AA-9999A AAAAA99 AAA99-A9 A9AA9A AAA999 9999A AA-9999-9999")

SLOTS: dict[str, Maker] = {
    "pin": _marked("«", _either(_SHORT, _SHORT, _SHORT, _KEYED)),
    "cvv": _marked("«", _shapes("999 999 9999")),
    "spelled": _marked("«", _spelled),
    "password": _marked("«", _either(_CHOSEN, _CHOSEN, _HANDLE)),
    "strong": _marked(
        "«", _shapes("W!99 W9999! W99! W!999 l!W W!W99 zzz!aa9z W-W-99 W.W.99 w-W-99 lW!9 W!w9 W_W99!")
    ),
    "generated": _marked(
        "«", _shapes(" ".join(f"a{'*' * length}9" for length in (6, 10, 14, 18, 30, 60, 200)))
    ),
    "word": _marked("«", _either(_word, _word, _shapes("ww W www"))),
    "answer": _marked("«", _either(_shapes("W W W+W Mr+W W+Street"), _word)),
    "phrase": _marked("«", _either(_words(3, 6), _sentence)),
    "seed": _marked("«", _either(_words(12, 12), _words(12, 12, ", "), _words(6, 24))),
    "key": _marked("«", _either(_RANDOM, _RANDOM, _HASH)),
    "token": _marked("«", _RANDOM),
    "backup": _marked(
        "«", _shapes("XXXX-XXXX-XXXX-XXXX AAXA+9AAX+AAXA+AAAA 9999-9999 99999999 x9xx-x9xx 9999-9999-9999")
    ),
    "document": _marked("‹", _either(_LETTERED, _LETTERED, _LONG, _DASHED)),
    "identity": _marked("‹", _either(_LONG, _LONG, _LONG, _LETTERED, _DASHED)),
    "account": _marked(
        "‹", _either(_LONG, _LONG, _LONG, _shapes("99999+99999+99999999999+99 AA99+9999+9999+9999+9999+99"))
    ),
    "card": _marked(
        "‹", _shapes(f"9999+9999+9999+9999 9999-9999-9999-9999 {'9' * 16} {'9' * 15} {'9' * 12} {'9' * 19}")
    ),
    "short": _shapes("1999 " * 6 + "19999 19999 199999 199999 1999999 19999999 9999 999999"),
    "small": _shapes("199 199 199 1999"),
    "long": _either(_LONG, _LONG, _LONG, _LETTERED, _DASHED),
    "model": _MODEL,
    "technical": _shapes(
        "w9 w9 w64 w-9 W9 WW9W W64W w9-w w_w9 w-v9 9999_w_w AAA64 A9-w w9w AAAA-9 Ctrl+F9 w#1999 99A99 w86_64"
    ),
    "handle": _HANDLE,
    "random": _either(_RANDOM, _HASH),
    "slug": _shapes("w-w-99 w_w_9999 w-9999 w-w-v9 w99.w w-w-w wW wWW w_9999999 w_w_9999999"),
    "phone": _shapes(
        "09999999999 999-999-9999 09+99+99+99+99 0999+999+9999 9999999999 79+999+99+99 999+999+999"
    ),
    "year": lambda chance, _: str(chance.randint(1930, 2035)),
    "amount": _shapes("1900 1950 19000 19500 1900000 190 19900000"),
    "name": _shapes("W"),
    "era": lambda chance, _: str(chance.randint(1100, 2030)),
    "title": _shapes("W+W W+W+W W w+w w+w+w+w W+w,+W"),
    "noun": _word,
}
