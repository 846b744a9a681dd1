"""Check an extractor's facts against the words that it was given."""

import re

from memvet.client.conversations.words import listed, only_asks, sentences_of, words_of

_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|s)$")
_STEM_LETTERS = 4


def _content(text: str) -> set[str]:
    ignored = listed("framing") | listed("negation")
    return {_ENDING.sub("", word) for word in words_of(text) if word not in ignored}


def _is_negative(text: str) -> bool:
    return not listed("negation").isdisjoint(words_of(text))


def _share(words: set[str], text: str) -> float:
    """Give the share of these words that the text has in some form."""
    stems = {word[:_STEM_LETTERS] for word in words_of(text)} | _content(text)
    return sum(word in stems or word[:_STEM_LETTERS] in stems for word in words) / max(len(words), 1)


def is_supported(fact: str, text: str) -> bool:
    """Say whether a text has at least half of a fact's words."""
    return _share(_content(fact), text) >= 0.5


def terms_of(text: str) -> frozenset[str]:
    """Give what a statement keeps when it is reordered or inflected. A denial shares none with what it denies."""
    sign = "-" if _is_negative(text) else "+"
    return frozenset(sign + word for word in _content(text))


def is_said_in(fact: str, text: str) -> bool:
    """Say whether a text has every one of a fact's words."""
    words = _content(fact)
    return bool(words) and words <= _content(text)


def in_own_words(fact: str, message: str, earlier: str) -> str | None:
    """Give a fact as the user may be said to have stated it, or None if their message does not support it.

    A fact that adds a word of the extractor's, or turns a sentence round, gives way to that sentence.
    """
    words = _content(fact)
    statements = [sentence for sentence in sentences_of(message) if not only_asks(sentence)]
    closest = max(statements, key=lambda sentence: _share(words, sentence), default="")
    if not _share(words, closest):
        return None
    if is_said_in(fact, "\n".join([*statements, earlier])) and _is_negative(fact) == _is_negative(closest):
        return fact
    return closest if is_supported(fact, closest) else None
