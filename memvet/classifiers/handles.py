"""Tell a person's handle, as in "travels with aminadiallo84", from a password of the same shape."""

import re

from memvet.classifiers.context import Reading
from memvet.classifiers.cues import SECRET_LABELS, Word

_HANDLE = re.compile(r"[A-Za-z]{3,}(?:[._-][A-Za-z]{2,})?[._-]?\d{1,4}[A-Za-z]*")
# The words are whole, or "PlayStation" and "Sentry" would be verbs.
_OCCASION = r"\b(?:the|my|our|his|her|their)\ (?:meeting|chat|game|dinner|lunch)"
_COMPANY_WORDS = r"""
    (?:travell?|play|chatt?|stay|meet|lunch)(?:e?s|ed|ing)?|(?:liv|gam|shar|din)(?:e|es|ed|ing)
    |met|meetings|fly|flying|flies|flew|friends?|dinners?
    |(?:voyag|habit|jou|discut|parl|partag)(?:e|es|ent|er|ez|ait|ais|e?ons|e?ant)|vit|amie?s?
    |(?:viaj|jueg|habl)(?:o|a|an|ar|aba|amos|ando)|(?:viv|compart)(?:o|e|en|ir|ia|imos|iendo)
    |amig[oa]s?"""
# A verb of a thing. Before it, "Play" and "share" are nouns: "the Google Play account works with".
_OF_A_THING = r"""
    is|are|was|were|est|sont|es|esta|work(?:s|ed)|(?:boot|mount|start|connect|launch|load|sync)(?:e?s|ed)|runs
    |(?:fonctionn|march|mont|demarr|lanc|connect)e\ avec|(?:funcion|arranc|mont|inici|conect)a\ con"""
# Not "the gaming PC", nor "shares are mounted".
_COMPANY = rf"""
    \b(?<!\bthe\ )(?<!\bmy\ )(?<!\bour\ )(?<!\bhis\ )(?<!\bher\ )(?<!\btheir\ )
    (?:{_COMPANY_WORDS})(?:\ (?!(?:{_OF_A_THING})\b)\w+){{0,3}}"""
_APPOINTMENT = r"\b(?:meeting|lunch|dinner)\ (?:is|was)"
# Not "talks to Postgres".
_TALK = rf"\b(?:(?:talk|speak)(?:s|ed|ing)?|spoken?)(?:\ (?!(?:to|{_OF_A_THING})\b)\w+){{0,3}}"
_SEND = r"""
    \b(?:(?:send|forward|reply)(?:s|ed|ing)?|sent|writ(?:es?|ing|ten)|wrote|replie[sd])
    (?:\ (?!(?:(?:re)?set|changed|rotated|updated|defaults)\ to\b)\w+){0,3}"""
# Shape cannot tell the two apart, and neither can "with" alone: a file "was exported with" its password.
_BEFORE_A_PERSON = re.compile(
    rf"""(?ix)(?:
      (?:{_OCCASION}|{_APPOINTMENT}|{_COMPANY}|{_TALK})\ (?:with|avec|con)
      |(?:^|\b(?:i|we|he|she|they|je|il|elle)\ )(?:works?|travaille|trabaj[ao])\ (?:with|avec|con)
      |{_SEND}\ to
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
