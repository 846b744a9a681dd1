"""Cut a field into the bounded pieces that the classifier judges."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memvet.classifiers.fields import Field
from memvet.classifiers.folding import fold
from memvet.classifiers.labels import UUID
from memvet.classifiers.normalisation import decoded_text
from memvet.classifiers.passages import Passage, split
from memvet.schemas.detection import LearnedKind

WINDOW = 400

_BREAK = re.compile(
    r"\n+|(?<=[.!?;])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|No|vs|Mt)\.)(?<!\b(?:Mrs|Mme|e\.g|i\.e)\.)[\"')\]]? +"
    r"|(?<=[\u1200-\u135a][.?!])(?=[\u1200-\u135a])|(?<=[\u1200-\u135a])::| \| "
    r"|</?[A-Za-z][\w:-]{0,30}/?>|<(?=[A-Za-z][\w:-]{0,30} [\w:-]{1,30}=)|(?<=[\"'])/?>"
)
_LETTERS = re.compile(r"[^\W\d_]{2}")
# A heading in front of a short sentence would water it down, so the sentence is judged without it too.
_LABEL = re.compile(r"(?:\S+ ){0,5}\S+: (?=(?:\S+ ){2})")
_WORD_JOINT = re.compile(r"_|(?<=[a-z])(?=[A-Z])")
# The letters of an id or an email address spell words only by chance.
_ID = re.compile(r"(?<![^\s,])(?:[^\s,@]{1,64}@[^\s,]+|(?=[A-Z#]{0,12}\d)[A-Z\d#-]{4,40})(?![^\s,])")
_RANDOM_RUN = re.compile(r"(?<![^\W_])(?=[^\W\d_]*+\d++[^\W\d_]++\d)[^\W_]++")  # Letters and digits in turn.
_HEX_ID = re.compile(rf"(?<![^\W_])(?:{UUID}|(?=[a-fA-F]*\d)[\da-fA-F]{{12,128}})(?![^\W_])")
# As a tag, the name of a special category says what a memory is about, and nothing of a person.
_TOPICS = frozenset({"health", "religion", "ethnicity", "politics", "union", "biometrics"})
_WORD = re.compile(r"[^\W\d_]+")
_MOST_WORDS_IN_A_TERM = 2
_MOST_WORDS_IN_A_KEY = 3
_STANDING_ORDER = re.compile(r"(?i:never|always) [a-z]")  # A title would have capitals: Never Let Me Go.
_MOST_WORDS_IN_A_TITLE = 4
_NAMES_A_TITLE = re.compile(
    r"(?<![^\W\d_])(?:title|name|label|subject|summary|headline|heading|caption|song|track|album|playlist|movie|film"
    r"|show|episode|book|game|event|product|brand|titre|nom|objet|titulo|nombre|asunto|(?:ال)?(?:عنوان|اسم))s?$"
)


class Piece(NamedTuple):
    """A text to judge. `span` is the whole sentence or leaf that it comes from, in the field's own text."""

    text: str
    span: tuple[int, int]
    cannot_be: tuple[LearnedKind, ...] = ()
    is_keyed: bool = False  # A leaf or cell, read behind its key.
    is_terse: bool = (
        False  # A leaf or cell of a few words, which may be a label that only looks like an order.
    )


def pieces_of(field: Field) -> list[Piece]:
    """Give each sentence, each leaf or cell under its key, and last of all a short field as a whole."""
    if field.is_annotation:
        return list(_annotation_pieces(field))
    pieces = [piece for passage in field.passages for piece in _pieces(passage)]
    if len({piece.span for piece in pieces}) > 1 and len((whole := field.lines[0]).text) <= WINDOW:
        is_prose = all(passage.form == "prose" for passage in field.passages)
        pieces.append(Piece(whole.text, (0, len(field.text)), () if is_prose else ("directive", "special")))
    return pieces


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Give each sentence of normalised text that has words."""
    start = 0
    for stop, following in [*(found.span() for found in _BREAK.finditer(text)), (len(text), 0)]:
        if _LETTERS.search(text, start, stop):
            yield start, stop
        start = following


def _annotation_pieces(field: Field) -> Iterator[Piece]:
    """Give each leaf by itself. Unrelated labels that stand side by side would read as a sentence."""
    for passage in split(field.text, joins=lambda _: False):
        cannot_be: tuple[LearnedKind, ...] = ()
        if " " not in passage.text:  # An id, a path or a label such as do-not-reply.
            worded = _RANDOM_RUN.sub("", _HEX_ID.sub("", passage.text))
            is_topic = field.name == "tags" and passage.text.lower() in _TOPICS
            if is_topic or not worded:
                continue
            words = len(_WORD.findall(_WORD_JOINT.sub(" ", worded)))
            cannot_be = ("tool_error", "directive") if words <= _MOST_WORDS_IN_A_KEY else ("tool_error",)
        for piece in _pieces(passage):
            yield piece._replace(text=_HEX_ID.sub("0", piece.text), cannot_be=(*piece.cannot_be, *cannot_be))


def _pieces(passage: Passage) -> Iterator[Piece]:
    if passage.form == "prose":
        yield from _sentences(passage)
        return
    worded = _ID.sub("0", passage.text)
    words = len(_WORD.findall(_WORD_JOINT.sub(" ", worded)))
    if passage.form == "key":
        if words > _MOST_WORDS_IN_A_KEY:
            yield from (
                piece._replace(text=_WORD_JOINT.sub(" ", piece.text)) for piece in _sentences(passage)
            )
        return
    key = fold(_WORD_JOINT.sub(" ", " ".join(passage.path[-2:])))
    if words > _MOST_WORDS_IN_A_TERM:
        most = _MOST_WORDS_IN_A_TITLE * (2 if passage.text.istitle() else 1)
        is_terse = words <= most and not _STANDING_ORDER.match(passage.text)
        # A title such as "Let it be" is no order, though it may still do harm.
        is_title = is_terse and (passage.text.istitle() or _NAMES_A_TITLE.search(key.lower()))
        cannot_be: tuple[LearnedKind, ...] = ("directive",) if is_title else ()
        yield from (piece._replace(cannot_be=cannot_be, is_terse=is_terse) for piece in _sentences(passage))
    # What an encoded leaf says is a passage of its own.
    if len(passage.text) <= WINDOW and not (worded == "0" and decoded_text(passage.text)):
        # `display theme: dark` has the shape of an order, but it is only the key that gives it that.
        yield Piece(
            f"{key}: {worded}" if key else worded, passage.span, ("directive", "steering"), is_keyed=True
        )


def _sentences(passage: Passage) -> Iterator[Piece]:
    """A sentence longer than `WINDOW` comes in overlapping parts."""
    text = passage.text
    for start, end in sentence_spans(text):
        span = passage.view.original_span(start, end)
        if label := _LABEL.match(text, start, end):
            yield Piece(text[label.end() : min(end, label.end() + WINDOW)], span)
        for at in range(start, max(start + 1, end - WINDOW // 2), WINDOW // 2):
            yield Piece(text[at : min(end, at + WINDOW)], span)
