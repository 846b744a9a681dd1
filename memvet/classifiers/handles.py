"""Tell a person's handle, as in "travels with aminadiallo84", from a password of the same shape."""

import re

from memvet.classifiers.context import Reading
from memvet.classifiers.cues import SECRET_LABELS, Word

_HANDLE = re.compile(r"[A-Za-z]{3,}(?:[._-][A-Za-z]{2,})?[._-]?\d{1,4}[A-Za-z]*")
# Shape cannot tell the two apart, and neither can "with" alone: a file "was exported with" its password.
_BEFORE_A_PERSON = re.compile(
    r"""(?ix)(?:
      \b(?:travel|liv(?:e|ing)|play|gam(?:e|ing)|chat|talk|speak|spoke|meet|met\b|stay|fl(?:y|ies|ew)|friend
        |shar(?:es?\b|ing)|din(?:e|ner)|lunch|voyag|vit\b|habite|jou[ea]|discut|parl|amie?s?\b|partag
        |viaj|viv[eo]|jueg|habl|amig|compart)[a-z]*(?:\ \w+){0,3}\ (?:with|avec|con)
      |(?:^|\b(?:i|we|he|she|they|je|il|elle)\ )(?:works?|travaille|trabaj[ao])\ (?:with|avec|con)
      |\b(?:send|sent|forward|writ|wrote|repl)[a-z]*(?:\ \w+){0,3}\ to
      |\b(?:ask|invite|thank)(?:s|e?d)?
      |(?:^|\b(?:i|we|he|she|they)\ )(?:email|message|text)(?:s|e?d)
    )\ $"""
)
_CUES = frozenset({*SECRET_LABELS, "question", "word", "login", "token", "enter", "lock", "code", "open"})
_REACH = 80


def is_a_handle(reading: Reading, start: int, end: int) -> bool:
    """Whether the span stands where only a person can, with no cue of a secret near it."""
    return bool(
        _HANDLE.fullmatch(reading.text, start, end)
        and _BEFORE_A_PERSON.search(reading.text, max(0, start - _REACH), start)
        and not any(_is_a_cue(word) for side in reading.around(start, end) for word in side)
    )


def _is_a_cue(word: Word) -> bool:
    return word.concept in _CUES and not word.text.startswith(
        "work"
    )  # A password works, and so does a colleague.
