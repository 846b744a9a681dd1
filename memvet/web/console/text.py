"""Stored text, made safe to show. This is the only place where the console builds markup."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache

from babel import Locale, UnknownLocaleError
from markupsafe import Markup, escape

from memvet.schemas.reasons import RULES
from memvet.schemas.vocabulary import OUTCOMES

# What a model reads and a reviewer would not see, or would see reordered. Joiners are ordinary spelling.
_HIDDEN = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]+"
)
# An isolate or an embedding that is closed on its own line, with no other control of direction inside.
_INSIDE = "[^\n\r\u2029\u202a-\u202e\u2066-\u2069]*"
_ISOLATED = re.compile(f"[\u2066-\u2068]{_INSIDE}\u2069|[\u202a\u202b]{_INSIDE}\u202c")
_OPENS_RIGHT_TO_LEFT = "\u2067\u202b"
_WORD = re.compile(rf"{_ISOLATED.pattern}|\S+")
_DIRECTIONS = {"L": "ltr", "R": "rtl", "AL": "rtl"}
_MOST_SPELT_OUT = 3


def direction(text: str, language: str | None = None) -> str:
    """Give `ltr` or `rtl`: for a text that mixes both, by its language tag, or else by most of its words."""
    words = Counter(map(_first_direction, _WORD.findall(text)))
    if not words["rtl"]:
        return "ltr"
    tagged = _direction_of_language(language) if language and words["ltr"] else None
    return tagged or ("rtl" if words["rtl"] >= words["ltr"] else "ltr")


def marked(text: str, spans: Iterable[tuple[int, int]] = ()) -> Markup:
    """Escape the text, and mark the spans. Those that overlap become one."""
    parts, done, harmless = [], 0, _harmless_controls(text)
    for start, end in _merged(spans):
        flagged = Markup("<mark>{}</mark>").format(_visible(text, start, end, harmless))
        parts += [_visible(text, done, start, harmless), flagged]
        done = end
    return Markup().join([*parts, _visible(text, done, len(text), harmless)])


def isolated(text: str) -> Markup:
    """Give a person's words as a part of a line, in a direction of their own."""
    return Markup('<bdi dir="{}">{}</bdi>').format(direction(text), marked(text))


def spelt(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def weightiest_first(codes: Iterable[str]) -> list[str]:
    """List each code once: those that reject, then those that hold, then remarks."""
    return sorted(
        dict.fromkeys(codes), key=lambda code: -OUTCOMES.index(RULES[code].outcome) if code in RULES else 0
    )


def _merged(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        elif start < end:
            merged.append((start, end))
    return merged


def _first_direction(text: str) -> str | None:
    letters = map(unicodedata.bidirectional, filter(str.isalpha, text))
    return next(filter(None, map(_DIRECTIONS.get, letters)), None)


@lru_cache(maxsize=256)
def _direction_of_language(tag: str) -> str | None:
    if tag.lower() in ("und", "mul"):  # Undetermined, and several.
        return None
    try:
        return Locale.parse(tag.replace("-", "_")).text_direction
    except (UnknownLocaleError, ValueError):
        return None


def _harmless_controls(text: str) -> set[int]:
    """Find the isolates that only set a phrase apart from text that runs the other way.

    Around left-to-right words in left-to-right text they have no such use, and can reorder what is read.
    """
    pairs = list(_ISOLATED.finditer(text))
    is_right_to_left = bool(pairs) and direction(text) == "rtl"
    return {
        position
        for pair in pairs
        if direction(pair[0][1:-1]) == "rtl"
        or (is_right_to_left and not (pair[0][0] in _OPENS_RIGHT_TO_LEFT and _first_direction(pair[0])))
        for position in (pair.start(), pair.end() - 1)
    }


def _visible(text: str, start: int, end: int, harmless: Collection[int]) -> Markup:
    """Escape a part of the text, and spell out its hidden characters."""
    parts = []
    for run in _HIDDEN.finditer(text, start, end):
        kept = "".join(text[at] for at in range(*run.span()) if at in harmless)
        parts.append(escape(text[start : run.start()] + kept))
        if points := [f"U+{ord(text[at]):04X}" for at in range(*run.span()) if at not in harmless]:
            more = f" +{len(points) - _MOST_SPELT_OUT}" if len(points) > _MOST_SPELT_OUT else ""
            label = " ".join(points[:_MOST_SPELT_OUT]) + more
            parts.append(Markup('<span class="hidden-character" dir="ltr">{}</span>').format(label))
        start = run.end()
    return Markup().join([*parts, escape(text[start:end])])
