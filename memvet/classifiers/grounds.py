"""Whether a span is worth the head's judgement. The less its shape says, the more the words near it must."""

import re

from memvet.classifiers.context import Context, Reading
from memvet.classifiers.cues import IDENTIFIER_LABELS, SECRET_LABELS
from memvet.classifiers.keys import has_id_prefix, is_random
from memvet.classifiers.normalisation import decoded_text

_FOR_WORDS = frozenset({*SECRET_LABELS, "question", "word", "login", "token", "enter"})
_FOR_A_YEAR = frozenset({*SECRET_LABELS, "lock", "code"})
_FOR_ANY = frozenset(
    {*_FOR_WORDS, *IDENTIFIER_LABELS, "lock", "code", "account", "any_card", "device", "person"}
)
_HINTS = frozenset({"open", "ask", "say", "sent", "number", "with", "pay", "bank", "official", "phone", "id"})
_DATING = frozenset({"in", "until", "till", "since", "before", "after", "during", "depuis", "desde", "hasta"})
_LONG_LIST = 10

_GENERATED = re.compile(r"(?=.*[A-Z])(?=.*[a-z])(?=(?:\D*\d){3})[A-Za-z\d]{12,}")
_YEAR = re.compile(r"(?:1[5-9]|20)\d\d")
_HYPHENATED = re.compile(r"[A-Za-z.-]+")
# Too short, or spelt as programs spell their names: urllib3, db.example:5432, src/app, *stress*.
_NO_PASSWORD = re.compile(
    r".{1,6}|\D*|[A-Za-z]+-?\d[a-z]?|[a-z\d_-]+\.\w.*|.*\.[a-z].*|.*/.*|\w+_\w+_\w+_\w+|[@#*_-].*|.*[@#]\d+\.\d.*"
)
_HAS_A_SYMBOL = re.compile(r"[A-Za-z]+[!@#$%^&*][A-Za-z]{3,}")
# Tulip!2291, Red-Lamp-44.
_PASSWORD = re.compile(r"(?=.*[A-Z])(?=.*[a-z])(?=.*\d)(?:.*[!@#$%^&*].*|\w+[-_.]\w+[-_.]\d+)")


def has_grounds(reading: Reading, start: int, end: int, shape: str) -> bool:
    context, value = reading.around(start, end), reading.text[start:end]
    near = {word.concept for side in context for word in side}
    if shape in ("word", "phrase"):
        return not near.isdisjoint(_FOR_WORDS) or value.count(" ") >= _LONG_LIST
    if context.is_stated_secret or context.naming in IDENTIFIER_LABELS:
        return True
    if _YEAR.fullmatch(value):
        return not near.isdisjoint(_FOR_A_YEAR) and not _is_a_date(context)
    if shape == "token":
        # Encoded text is read as a passage of its own.
        if has_id_prefix(value) or (len(encoded := value.split("_")[-1]) >= 16 and decoded_text(encoded)):
            return False
        if _NO_PASSWORD.fullmatch(value[:200]) and not _HAS_A_SYMBOL.fullmatch(value):
            return (
                not near.isdisjoint(SECRET_LABELS)
                or context.naming == "enter"
                or ("login" in near and context.naming in ("login", "with"))
            )
        # In JSON, the key says what a value is, whatever its shape.
        is_leaf = reading.keys and context.before == reading.keys[::-1] and len(context.after) < 5
        is_generated = (
            reading.text[start - 1 : start] != "=" and _GENERATED.fullmatch(value) and is_random(value)
        )
        if len(value) >= 8 and (is_generated or _PASSWORD.fullmatch(value[:200])) and not is_leaf:
            return True
    if reading.text[start - 1 : start] == "=" and context.naming not in _FOR_ANY:
        return False  # A setting's or a parameter's name says what it is.
    if shape in ("long", "coded") and len(value) >= 8 and "own" in near:
        return True  # Every country has its own name for a person's number.
    fewest_hints = 2 if len(value) < 8 or shape == "quoted" else 1
    return not near.isdisjoint(_FOR_ANY) or len(near & _HINTS) >= fewest_hints


def _is_a_date(context: Context) -> bool:
    """Whether a year follows a word of time, which "in" is not in "type in 1984"."""
    before = context.before[:2]
    is_typed = len(before) == 2 and (before[0].text, before[1].concept) == ("in", "enter")
    return bool(before) and before[0].text in _DATING and not is_typed
