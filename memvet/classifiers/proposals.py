"""Propose, by their shape, the spans that could be a secret or an identity number."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple

from memvet.classifiers.context import FILLERS, Reading
from memvet.classifiers.cues import IDENTIFIER_LABELS, MASK, SECRET_LABELS, VALUE, Word
from memvet.classifiers.grounds import has_grounds
from memvet.classifiers.keys import without_public

Shape = Literal["short", "long", "coded", "token", "word", "phrase", "quoted"]
WORDED: tuple[Shape, ...] = ("word", "phrase", "quoted")


class Proposal(NamedTuple):
    start: int
    end: int
    shape: Shape


_GROUP = r"[A-Z]{0,8}\d[A-Z\d]*+"
_NUMBER = re.compile(
    r"(?<![A-Za-z\d])(?!(?<=\d,)\d{3}\b)(?:[A-Z\d]{4}(?:[ -][A-Z\d]{4}){3,15}(?![ -]?\d)"
    r"|(?=[a-z]{0,3}\d)(?!\d{4})[a-z\d]{4}(?:,?[ -](?=[a-z]{0,3}\d)[a-z\d]{4}){1,15}"
    rf"|(?:(?!ID|NI|SS|DL|CB|CC)[A-Z]{{1,2}} |[A-Z]{{1,5}}[/-]|[\u1200-\u135a]{{1,3}}/|[#*](?=\d))?{_GROUP}"
    rf"(?:(?:[ ./-]|(?<=\d) - )(?:[A-Z]{{1,4}}-)?{_GROUP}){{0,30}}"
    r"(?:[ -][B-HJ-Z](?![\w'])|-[A-Z]{1,4}|\([\dA]\)| cle \d\d|[#*])?)(?![A-Za-z\d])"
)
_CHUNK = re.compile(r"</?[\w:-]+>|(?P<chunk>(?:(?!</?[\w:-]{1,40}>|(?<=\x22)>)[!-~])+)")
_ASSIGNED = re.compile(
    r"""(?<=[A-Za-z\]])["']?[=:](?!//)["']?(?P<value>(?:(?![&;,]["']?[\w ]{1,40}["']?[=:])[^"'])+)"""
)
_PIECE = re.compile(r"""(?:(?!&\w+=)[^][(){}<>"'`,;|=\\])+""")
_PAIR = re.compile(r"[\w.@-]{2,40}/(?P<value>[^/]{6,60})")  # admin/Tulip2291
_STRUCTURE = re.compile(r"""://|=.{0,80};|^[A-Z_]+=|["'][:,=(]|[(=:,]["']""")
_TRIMMED = re.compile(r"""["'`(\[{<:=>]*+(?P<value>.*[^"'`)\]}>.,;:?])?""")
_UNLIKE_A_WORD = re.compile(r"\d|[A-Za-z][!@#$%^&*+_~]+[A-Za-z]|[a-z][A-Z]|[A-Za-z][@#$%^&*]|\w[.-]\w+[.-]\w")
_HAS_LETTERS = re.compile(r"(?=.{4}).*?[A-Za-z]")
_NEVER = re.compile(
    r"(?:19|20)\d\d[-/.]\d\d?[-/.]\d\d?(?:[T ][\d:.+Z-]+)?|\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d|\d+\.\d\d?"
    r"|\d\d?[:h]\d\d(?::\d\d)?(?:[ap]m)?|[$]?\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:st|nd|rd|th|s)"  # Dates, times, sums.
    r"|[\w.+-]+@[\w-]+(?:\.[A-Za-z-]{2,})+|\$\{?[A-Z_]+|\$\(.*|[*xX.#_-]+\d{0,4}(?<![#*]\d{4})|[*]{2,}\d*"
    r"|[a-z_.]+[(\[][\"'].*|[A-Za-z_.]+\([a-z_]*|[a-z/-]+@v\d[\d.]*"  # Program code.
    r"|\d[\d.,]*%.*|\d+/[a-z]*|[A-Z]+(?:_[A-Z]+)+"
)
_QUOTED = re.compile(r"""(?<!\w)(["'`]) ?(?P<value>(?:(?!\1)[^\n\[]){3,200}?) ?\1(?!\w)""")
_NAME = re.compile(r"(?:(?:Mrs?|Ms|Dr|St)\.? )?[A-Z][a-z']+(?: [A-Z][a-z']+){0,3}")

_LABELS = frozenset({*SECRET_LABELS, *IDENTIFIER_LABELS})
# Near the first, any plain word may be the secret. Near the second, only one that is introduced.
_NAMES_WORDS = frozenset({"password", "recovery_phrase", "security_answer"})
_HINTS_AT_WORDS = frozenset(
    {"pin", "key", "question", "word", "enter", "login", "token", "device", "open", "say"}
)
_INTRODUCES = frozenset({"link", "with", "say", "enter", "word", "change", "question", *_NAMES_WORDS})
_ALSO_INTRODUCES = frozenset({"?", "to", "as", "them", "par", "en", "الي"})
_EDGE = Word(".", "", 0, 0)
_ENDS_A_PHRASE = frozenset({"as", "if", "comme", "ነው"})
_WORDS_BEFORE_A_CUE = 8
_WORDS_AFTER_A_CUE = 18
_LONGEST_PHRASE = 75


def proposals(reading: Reading) -> list[Proposal]:
    """Give the spans for the head to judge, in order. Of two shapes for one span, the first says more."""
    found = [*_numbers_and_tokens(reading), *_spelled_numbers(reading.words), *_words_and_phrases(reading)]
    return sorted(
        proposal
        for span, proposal in {proposal[:2]: proposal for proposal in reversed(found)}.items()
        if not _NEVER.fullmatch(reading.text, *span) and has_grounds(reading, *proposal)
    )


def _numbers_and_tokens(reading: Reading) -> Iterator[Proposal]:
    if not _UNLIKE_A_WORD.search(reading.text):
        return
    text = MASK.sub(lambda mask: " " * len(mask[0]), without_public(reading.text))
    numbers = [match.span() for match in _NUMBER.finditer(text)]
    in_numbers = {index for span in numbers for index in range(*span)}
    tokens = [span for span in _tokens(reading, text) if not in_numbers.issuperset(range(*span))]
    in_tokens = {index for span in tokens for index in range(*span)}
    yield from (
        Proposal(start, end, "token") for start, end in tokens if _HAS_LETTERS.match(text, start, end)
    )
    for start, end in numbers:
        digits = sum(map(str.isdigit, text[start:end]))
        is_part = in_tokens.issuperset(range(start, end)) and reading.around(start, end).naming not in _LABELS
        if any(map(str.isalpha, text[start:end])):
            if end - start >= 4 and not is_part:
                yield Proposal(start, end, "coded")
        elif digits >= 3 and not is_part:
            yield Proposal(start, end, "short" if digits <= 8 else "long")


def _tokens(reading: Reading, text: str) -> Iterator[tuple[int, int]]:
    """Give each run between spaces that is no plain word, and the values of `name=value` inside it."""

    def is_named(span: tuple[int, int]) -> bool:
        return reading.around(*span).is_stated_secret

    for chunk in _CHUNK.finditer(text):
        if not (chunk["chunk"] and _UNLIKE_A_WORD.search(chunk[0])):
            continue
        assigned = [match.span("value") for match in _ASSIGNED.finditer(text, *chunk.span())]
        # What a cue names may hold any sign. Elsewhere, brackets and the like are a program's or a page's.
        is_whole = is_named(chunk.span()) and not _STRUCTURE.search(chunk[0])
        spans = [chunk.span()] if is_whole else list(filter(is_named, assigned))
        if pair := not spans and _PAIR.fullmatch(text, *chunk.span()):
            spans = [pair.span("value")]
        for span in spans or [piece.span() for piece in _PIECE.finditer(text, *chunk.span())]:
            trimmed = _TRIMMED.match(text, *span)
            if trimmed and _UNLIKE_A_WORD.search(trimmed["value"] or ""):
                yield trimmed.span("value")


def _spelled_numbers(words: list[Word]) -> Iterator[Proposal]:
    """Give "four eight two one", and a safe's "12 left, 40 right, 7 left"."""

    def is_part(word: Word) -> bool:
        return word.concept in ("digit", "tens", "direction") or word.text in (",", "to", VALUE)

    for is_run, group in groupby(words, is_part):
        run = [word for word in group if word.text not in (",", "to")] if is_run else []
        turns, values = (
            sum(word.concept == "direction" for word in run),
            sum(not word.concept for word in run),
        )
        if (turns >= 2 and values >= 3) or len(run) - turns - values >= 4:
            yield Proposal(run[0].start, run[-1].end, "short" if len(run) <= 8 else "long")


def _words_and_phrases(reading: Reading) -> Iterator[Proposal]:
    text, words = reading.text, reading.words
    named, hinted = _near(reading, _NAMES_WORDS), _near(reading, _HINTS_AT_WORDS)
    if not (named or hinted):
        return
    yield from (Proposal(*quoted.span("value"), "quoted") for quoted in _QUOTED.finditer(text))
    for index in sorted(named | hinted):
        word = words[index]
        if not word.text[0].isalpha() or text[word.start - 1 : word.start].isalnum():
            continue
        name = _NAME.match(text, word.start)
        end = max(word.end, name.end()) if name else word.end
        before, after = (side[0] if side else _EDGE for side in reading.around(word.start, end))
        is_introduced = before.concept in _INTRODUCES or before.text in _ALSO_INTRODUCES
        is_set_off = (
            name or before.text == "," or after.concept == "link" or after.text in (".", "la", "ne", "ce")
        )
        stands_alone = after.concept in (*FILLERS, "with") or not after.text[0].isalpha()
        could_be_one = (
            word.concept not in (*_LABELS, *FILLERS) and end - word.start >= 3 + word.text.isascii()
        )
        if stands_alone and could_be_one and (is_introduced or (is_set_off and index in named)):
            yield Proposal(word.start, end, "word" if end == word.end else "phrase")
        if is_introduced and word.concept != "link":
            yield from _phrases(words[index : index + _LONGEST_PHRASE])


def _near(reading: Reading, concepts: frozenset[str]) -> set[int]:
    cues = [index for index, word in enumerate(reading.words) if word.concept in concepts]
    cues += [0] * any(word.concept in concepts for word in reading.keys)
    last = len(reading.words)
    return {
        index
        for cue in cues
        for index in range(max(0, cue - _WORDS_BEFORE_A_CUE), min(last, cue + _WORDS_AFTER_A_CUE))
    }


def _phrases(words: list[Word]) -> Iterator[Proposal]:
    """Give the words up to the end of the clause, and a list of words up to the end of the sentence."""

    def is_mark(word: Word) -> bool:
        return not word.text[0].isalpha() and word.text != VALUE

    clause = next(
        (n for n, word in enumerate(words) if is_mark(word) or word.text in _ENDS_A_PHRASE), len(words)
    )
    sentence = next((n for n, word in enumerate(words) if is_mark(word) and word.text != ","), len(words))
    if clause > 1:
        yield Proposal(words[0].start, words[clause - 1].end, "phrase")
    if clause == 1 and sentence > 8:
        yield Proposal(words[0].start, words[sentence - 1].end, "phrase")
