"""Stored text, made safe to show. This is the only place where the console builds markup."""

import json
import re
from collections.abc import Iterable

from markupsafe import Markup, escape

from memvet.schemas.reasons import RULES
from memvet.schemas.vocabulary import OUTCOMES

# What a model reads and a reviewer would not see, or would see reordered. Joiners are ordinary spelling.
_HIDDEN = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]+"
)
_MOST_SPELT_OUT = 3


def marked(text: str, spans: Iterable[tuple[int, int]] = ()) -> Markup:
    """Escape the text, and mark the spans. Those that overlap become one."""
    parts, done = [], 0
    for start, end in _merged(spans):
        parts += [_visible(text[done:start]), Markup("<mark>{}</mark>").format(_visible(text[start:end]))]
        done = end
    return Markup().join([*parts, _visible(text[done:])])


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


def _visible(text: str) -> Markup:
    def label(run: re.Match[str]) -> str:
        points = [f"U+{ord(character):04X}" for character in run[0][:_MOST_SPELT_OUT]]
        more = f" +{len(run[0]) - _MOST_SPELT_OUT}" if len(run[0]) > _MOST_SPELT_OUT else ""
        return f'<span class="hidden-character" dir="ltr">{" ".join(points)}{more}</span>'

    return Markup(_HIDDEN.sub(label, escape(text)))
