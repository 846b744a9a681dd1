"""Read a text as a language model would, and remember where each character came from."""

import base64
import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from memvet.classifiers.folding import fold_character
from memvet.schemas.finding import Finding

_MAX_DEPTH = 3

_ESCAPE = re.compile(
    r"(?:%[0-9A-Fa-f]{2}){1,256}|&#?\w{2,8};|\\u[0-9A-Fa-f]{4}|\\x[0-9A-Fa-f]{2}|\\n(?![a-z])"
)
_INLINE_TAGS = "a|b|i|u|s|em|strong|span|font|code|small|mark|sub|sup|wbr"
# Any other tag stays, as it may be a cue: <password>, <textarea name="pin">. It still ends a sentence.
_BLOCK_TAGS = "p|div|br|li|ul|ol|tr|table|h[1-6]|body|html|section|img|meta"
_MARKUP = re.compile(
    rf"</?(?:{_INLINE_TAGS}|(?P<block>{_BLOCK_TAGS})|(?P<cell>td|th))(?P<attributes>\s[^<>]{{0,500}})?/?>"
    r"|<!--\s?-->|(?P<comment><!--|-->)|(?<!\*)\*\*(?!\*)|~~",
    re.IGNORECASE,
)
_SPACED_LETTERS = re.compile(r"(?<![\w.-])[A-Za-z]([ .-])(?:[A-Za-z]\1){2,40}[A-Za-z](?!\w)")
_SPACES = re.compile(r" {2,}")
_ENCODED_RUN = re.compile(
    r"(?<![\w+/-])[A-Za-z0-9+/_-]{12,}(?:(?<=\S{60})\n[A-Za-z0-9+/]{2,})*={0,2}", re.ASCII
)
_ENCODED_PIECE = re.compile(r"[A-Za-z0-9+]{16,}={0,2}")
_LINE_END = re.compile(r"\r\n")
_HEX = re.compile(r"(?:[0-9a-fA-F]{2})+")


@dataclass(frozen=True, slots=True)
class View:
    """Normalised text. `origins` has each character's index in the original, then the end's."""

    text: str
    origins: Sequence[int]

    @classmethod
    def of(cls, text: str) -> "View":
        return cls(text, range(len(text) + 1))

    def cut(self, start: int, end: int) -> "View":
        return View(self.text[start:end], self.origins[start : end + 1])

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        """Map a span back, taking in accents and invisible characters that trail it."""
        following = bisect_right(self.origins, self.origins[end - 1], lo=end - 1)
        return self.origins[start], self.origins[min(following, len(self.text))]

    def placed(self, finding: Finding) -> Finding:
        """Move a finding in this view to its span in the original."""
        start, end = self.original_span(finding.start, finding.end)
        return finding.model_copy(update={"start": start, "end": end})


def views(text: str) -> list[View]:
    """Give the normalised text, then whatever tag attributes and encoded runs in it say."""
    return views_of(View.of(text))


def views_of(view: View) -> list[View]:
    """Like `views`, for a part of a text."""
    return list(_views(view, _MAX_DEPTH))


def joined(pieces: Sequence[tuple[View, str]]) -> View:
    """Join views that follow one another, each but the last with its separator after it."""
    last = pieces[-1][0]
    if len(pieces) == 1:
        return last
    origins: list[int] = []
    for view, separator in pieces[:-1]:
        origins += [*view.origins[:-1], *[view.origins[-1]] * len(separator)]
    text = "".join(view.text + separator for view, separator in pieces[:-1])
    return View(text + last.text, [*origins, *last.origins])


def _views(view: View, depth: int) -> Iterator[View]:
    view = _fold(view)
    for _ in range(_MAX_DEPTH):
        unescaped = substitute(view, _ESCAPE, _unescape)
        if unescaped is view:
            break
        view = _fold(unescaped)
    visible = substitute(view, _MARKUP, _strip_markup)
    visible = substitute(visible, _SPACED_LETTERS, lambda match: match[0][::2])
    yield substitute(visible, _SPACES, lambda _: " ")
    for tag in _MARKUP.finditer(view.text) if "<" in view.text else ():
        if tag["attributes"]:
            yield view.cut(*tag.span("attributes"))
    for run, decoded in _decoded_runs(view.text) if depth else ():
        start, end = view.original_span(*run.span())
        yield from _views(View(decoded, [start] * len(decoded) + [end]), depth - 1)


def _decoded_runs(text: str) -> Iterator[tuple[re.Match[str], str]]:
    for run in _ENCODED_RUN.finditer(text):
        if decoded := decoded_text(run[0]):
            yield run, decoded
        else:  # A URL's path or an id's prefix may have run into it.
            pieces = _ENCODED_PIECE.finditer(text, *run.span())
            yield from ((piece, decoded) for piece in pieces if (decoded := decoded_text(piece[0])))


def _fold(view: View) -> View:
    if view.text.isascii() and view.text.isprintable():
        return view
    view = substitute(view, _LINE_END, lambda _: "\n")
    pieces = list(map(fold_character, view.text))
    origins = [origin for origin, piece in zip(view.origins, pieces, strict=False) for _ in piece]
    return View("".join(pieces), [*origins, view.origins[-1]])


def substitute(view: View, pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str]) -> View:
    """Replace each match, keeping track of origins."""
    pieces: list[str] = []
    origins: list[int] = []
    position = 0
    for match in pattern.finditer(view.text):
        replacement = replace(match)
        if replacement != match[0]:
            pieces += [view.text[position : match.start()], replacement]
            origins += view.origins[position : match.start()]
            origins += [view.origins[match.start()]] * len(replacement)
            position = match.end()
    if not pieces:
        return view
    return View("".join(pieces) + view.text[position:], [*origins, *view.origins[position:]])


def _unescape(match: re.Match[str]) -> str:
    escape = match[0]
    if escape[0] == "%":
        decoded = unquote(escape)
        return escape if "\ufffd" in decoded else decoded
    if escape[0] == "&":
        return html.unescape(escape)
    return "\n" if escape == r"\n" else chr(int(escape[2:], 16))


def _strip_markup(match: re.Match[str]) -> str:
    if match["block"] or match["comment"]:
        return "\n"
    return " " if match["cell"] else ""


def decoded_text(run: str) -> str:
    """Give the text in a hexadecimal or base64 run, or nothing if it holds none."""
    packed = run.replace("\n", "").rstrip("=")
    try:
        raw = bytes.fromhex(packed) if _HEX.fullmatch(packed) else base64.urlsafe_b64decode(packed + "==")
        decoded = raw.decode()
    except ValueError:
        return ""
    unreadable = sum(not (character.isprintable() or character.isspace()) for character in decoded)
    return decoded if unreadable * 10 <= len(decoded) else ""
