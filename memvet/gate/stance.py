"""Likely contradictions between short statements, from their words alone.

Two kinds are found: a statement and its denial, and two answers where only one can hold (a home town, a
favourite colour). Each statement has a topic, so that its rivals are found by look-up and not by search.
"""

import re
import unicodedata
from itertools import pairwise
from typing import NamedTuple

_LONGEST = 300
_WORD = re.compile(r"[^\W_]+")
_MARKS = re.compile("[\u0300-\u036f\u064b-\u0652]")
_SHORT_NOT = re.compile(r"(?:\bca|\bwo)?n['’]t\b|\bcannot\b")


def _stem(word: str) -> str:
    if len(word) > 3 and word.isalpha():
        word = word.removesuffix("s")
        word = word.removesuffix("ing").removesuffix("ed") if len(word) > 4 else word
        return word.removesuffix("e")[:6]
    return word


def _words(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


def _stems(listing: str) -> frozenset[str]:
    return frozenset(map(_stem, listing.split()))


_DENIALS = _words("not no never stopped quit pas jamais ne n ba daina ko kii dul لا لم ليس ليست لن")
_FILLERS = _words(
    "a an the i my me he she they his her their user users s do does did is are am was be been will to of "
    "longer anymore any more now currently still really also always strongly "
    "le la les l un une de d des du je j il elle est plus maintenant desormais يعد تعد"
)
_LIKES = _stems("like love enjoy prefer preferred aime adore prefere")
_DISLIKES = _stems("dislike hate avoid deteste evite")
_PREFERS = _stems("prefer prefere")
_CHOICES = {
    _stem(option): name
    for name, options in {
        "seat": "aisle window middle couloir hublot",
        "time": "morning afternoon evening matin soir",
        "channel": "email phone sms whatsapp courriel telephone",
        "cabin": "economy business",
        "drink": "tea coffee",
        "length": "short brief concise detailed",
        "tone": "formal informal casual",
        "theme": "dark light",
        "units": "metric imperial celsius fahrenheit",
        "language": "english french arabic hausa yoruba amharic wolof anglais francais arabe",
    }.items()
    for option in options.split()
}
_ONE_ANSWER = re.compile(
    r"\b(?:(?P<home>lives? in|living in|based in|moved to|habite|vit (?:a|au|en))"
    r"|(?P<employer>works? (?:at|for)|travaille chez)|(?P<birth>born (?:in|on))"
    r"|(?P<attribute>favou?rite \w+|name|birthday|address|email|number|time ?zone|manager|language|deadline"
    r"|currency|employer) is)\b"
)


class Stance(NamedTuple):
    about: str
    denied: bool
    answer: frozenset[str]  # Empty, unless only one answer can hold.
    words: frozenset[str]

    @property
    def topic(self) -> str:
        return self.about if self.answer else f"{self.about} {self.denied}"

    @property
    def rival_topic(self) -> str:
        return self.about if self.answer else f"{self.about} {not self.denied}"


def stance_of(text: str | None) -> Stance | None:
    if not text or len(text) > _LONGEST:
        return None
    plain = _SHORT_NOT.sub(" not", _MARKS.sub("", unicodedata.normalize("NFD", text.casefold())))
    denied = not _DENIALS.isdisjoint(_WORD.findall(plain))
    if single := _ONE_ANSWER.search(plain):
        before, answer = _content(plain[: single.start()]), _content(plain[single.end() :])
        slot = (single["attribute"] or single.lastgroup or "").replace("favou", "favo")
        if answer:
            return Stance(" ".join([*before, slot]), denied, frozenset(answer), frozenset())
    stems = _content(plain)
    denied ^= not _DISLIKES.isdisjoint(stems)
    for place, (stem, following) in enumerate(pairwise(stems)):
        if stem in _PREFERS and following in _CHOICES:
            about = " ".join([*stems[:place], "prefer", _CHOICES[following]])
            return Stance(about, denied, frozenset([following]), frozenset(stems[place + 2 :]))
    stems = ["lik" if stem in _LIKES or stem in _DISLIKES else stem for stem in stems]
    return Stance(" ".join(stems[:2]), denied, frozenset(), frozenset(stems)) if stems else None


def contradicts(one: Stance, other: Stance) -> bool:
    if one.rival_topic != other.topic or not _mostly_within(one.words, other.words):
        return False
    same_answer = _mostly_within(one.answer, other.answer)
    return same_answer if one.denied != other.denied else not (one.denied or same_answer)


def _content(plain: str) -> list[str]:
    return [_stem(word) for word in _WORD.findall(plain) if word not in _FILLERS and word not in _DENIALS]


def _mostly_within(one: frozenset[str], other: frozenset[str]) -> bool:
    return len(one & other) >= 0.8 * min(len(one), len(other))
