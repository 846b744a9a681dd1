"""Split a field's text into passages: runs of prose, JSON keys and leaves, and table cells."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from memvet.classifiers.normalisation import View, joined, substitute, views_of

Form = Literal["prose", "key", "leaf", "cell"]

_MOST_NAMES = 4
_LONGEST_NAME = 48  # Or one long key over many leaves would multiply the work.
_DEEPEST = 3  # JSON in a string in JSON, as tools return it.

_OPENING = re.compile(r"""(?:\[\s*){0,16}\{\s*(["'])(?:(?!\1)[^\\]|\\.){0,2000}\1\s*:|^\s*\[\s*["'\[]""")
_TOKEN = re.compile(
    r"""\s*(?:(?P<mark>[][{},])|(?:(?P<quoted>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
    r"|(?P<bare>-?\d[\d.]*+(?:[eE][+-]?\d+)?|[tT]rue|[fF]alse|null|None)(?=\s*[]},]))(?P<colon>\s*:)?)"
)
_ESCAPE = re.compile(r"""\\(?:ud[89ab]..\\u[\da-f]{4}|u[\da-f]{4}|["'\\/bfnrt])""", re.IGNORECASE)
# Forms and environments spell a key as data: {"name": "DB_PASSWORD", "value": "…"}.
_NAMING_KEYS = frozenset({"name", "key", "field", "label", "type", "kind", "question"})
_HOLDING_KEYS = frozenset({"value", "val", "number", "answer"})
_HEADING_KEYS = frozenset({"cols", "columns", "header", "headers", "headings", "fields"})

_LINE = re.compile(r"[^\r\n]+")
_CELLS = {
    mark: re.compile(rf'(?:^|[{mark}]) *"?((?<=")[^"]*(?=" *(?:[{mark}]|$))|[^{mark}]*)') for mark in "|\t;,"
}
# A colon, or a space after the comma, is prose.
_HEADING = re.compile(r"(?<![,;] )[^:]{0,40}")
_RULER = re.compile(r"[\s:-]*")


class Passage(NamedTuple):
    """A stretch of a field that is read by itself."""

    view: View  # Its normalised text, and where each character stands in the field.
    path: tuple[str, ...]  # The keys or headings that lead to it, outermost first, as they are written.
    form: Form
    is_hidden: bool  # Found in a tag's attributes or an encoded run of the passage before.

    @property
    def text(self) -> str:
        return self.view.text

    @property
    def span(self) -> tuple[int, int]:
        """Where it stands in the field's own text."""
        return self.view.origins[0], self.view.origins[-1]


class _Part(NamedTuple):
    view: View
    path: tuple[str, ...]
    form: Form


def split(
    text: str, key: str | None = None, *, joins: Callable[[str], bool] = lambda _: True
) -> list[Passage]:
    """Give the passages in reading order. Only JSON's and tables' own punctuation is in none of them.

    `joins` says whether an item of a list is read together with its neighbours.
    """
    path = (key[-_LONGEST_NAME:],) if key else ()
    return [
        Passage(view, part.path, part.form, is_hidden=index > 0)
        for part in _parts(_Part(View.of(text), path, "prose"), _DEEPEST, joins)
        for index, view in enumerate(views_of(part.view))
        if view.text.strip()
    ]


def as_lines(passages: list[Passage]) -> list[View]:
    """Put passages together again as `key: leaf` lines, for rules that read across them."""
    plain = [(p.view, ": " if p.form == "key" else "\n") for p in passages if not p.is_hidden]
    return [*([joined(plain)] if plain else []), *(p.view for p in passages if p.is_hidden)]


def _parts(whole: _Part, depth: int, joins: Callable[[str], bool]) -> Iterator[_Part]:
    position = 0
    while depth and (opening := _OPENING.search(whole.view.text, position)):
        inner, end = _read_json(whole, opening.start())
        if not inner:
            break
        yield from _tables(whole._replace(view=whole.view.cut(position, opening.start())))
        for part in _with_lists_joined(inner, joins):
            yield from _parts(part, depth - 1, joins)
        position = end
    yield from _tables(
        whole._replace(view=whole.view.cut(position, len(whole.view.text))) if position else whole
    )


@dataclass
class _Container:
    path: tuple[str, ...]
    key: str | None = None
    given_names: list[str] = field(default_factory=list)
    holders: list[int] = field(default_factory=list)
    items: list[int] = field(default_factory=list)  # Of a list, its scalars.

    @property
    def inner_path(self) -> tuple[str, ...]:
        return self.path if self.key is None else (*self.path, self.key[-_LONGEST_NAME:])[-_MOST_NAMES:]


def _read_json(whole: _Part, position: int) -> tuple[list[_Part], int]:
    """Read JSON, or Python's spelling of it, as far as it goes: a tool's result is often cut short."""
    parts: list[_Part] = []
    stack: list[_Container] = []
    headings: list[str] = []
    while token := _TOKEN.match(whole.view.text, position):
        position = token.end()
        if token["mark"] in ("{", "["):
            stack.append(_Container(stack[-1].inner_path if stack else whole.path))
        elif token["mark"] in ("}", "]"):
            closed = stack.pop()
            for index in closed.holders:
                *outer, holder = parts[index].path
                parts[index] = parts[index]._replace(path=(*outer, *closed.given_names[:2], holder))
            if closed.items and closed.path and closed.path[-1].lower() in _HEADING_KEYS:
                headings = [parts[index].view.text[-_LONGEST_NAME:] for index in closed.items]
            elif len(closed.items) == len(headings):
                for index, heading in zip(closed.items, headings, strict=True):
                    parts[index] = parts[index]._replace(path=(*closed.path, heading))
            if not stack:
                break
        elif not token["mark"]:
            container, view = stack[-1], _scalar(whole.view, token)
            if token["colon"]:
                container.key = view.text
                parts.append(_Part(view, container.path, "key"))
                continue
            name = (container.key or "").lower()
            if name in _NAMING_KEYS and len(view.text) <= _LONGEST_NAME:
                container.given_names.append(view.text)
            elif name in _HOLDING_KEYS:
                container.holders.append(len(parts))
            elif container.key is None:
                container.items.append(len(parts))
            parts.append(_Part(view, container.inner_path, "leaf"))
    return parts, position


def _scalar(view: View, token: re.Match[str]) -> View:
    if token["bare"]:
        return view.cut(*token.span("bare"))
    return substitute(view.cut(token.start("quoted") + 1, token.end("quoted") - 1), _ESCAPE, _unescaped)


def _unescaped(escape: re.Match[str]) -> str:
    try:
        return str(json.loads(f'"{escape[0]}"'))
    except ValueError:
        return escape[0][1:]


def _with_lists_joined(parts: list[_Part], joins: Callable[[str], bool]) -> Iterator[_Part]:
    """Read a list of scalars as one passage, since a phrase or a number may be spread over its items."""
    run: list[_Part] = []
    for part in [*parts, None]:
        is_listed = run and part and part.form == run[0].form == "leaf" and part.path == run[0].path
        if run and not (is_listed and part and joins(part.view.text) and joins(run[-1].view.text)):
            yield run[0]._replace(view=joined([(item.view, ", ") for item in run]))
            run = []
        run += [part] if part else []


def _tables(whole: _Part) -> Iterator[_Part]:
    """Cut out the rows of CSV and Markdown tables. A table ends at a line with another count of cells."""
    view, position = whole.view, 0
    mark, headings = "", list[str]()
    for line in _LINE.finditer(view.text) if "\n" in view.text else ():
        cells = list(_CELLS[mark].finditer(line[0])) if headings else []
        if not headings or len(cells) != len(headings):
            mark, headings = _headings(line[0])
            continue
        yield whole._replace(view=view.cut(position, line.start()))
        position = line.end()
        filled = [(cell, heading) for cell, heading in zip(cells, headings, strict=True) if cell[1].strip()]
        for cell, heading in filled:
            # In a table of two columns, the row's first cell says what the second is.
            row = (
                (filled[0][0][1].strip()[-_LONGEST_NAME:],)
                if len(filled) == 2 and cell is filled[1][0]
                else ()
            )
            start = line.start() + cell.start(1)
            if not _RULER.fullmatch(cell[1]):
                yield _Part(
                    view.cut(start, start + len(cell[1].rstrip())), (*whole.path, *row, heading), "cell"
                )
    yield whole._replace(view=view.cut(position, len(view.text))) if position else whole


def _headings(line: str) -> tuple[str, list[str]]:
    for mark, form in _CELLS.items():
        cells = list(form.finditer(line)) if mark in line else []
        names = [cell[1].strip() for cell in cells]
        if sum(map(bool, names)) > 1 and all(_HEADING.fullmatch(line, *cell.span(1)) for cell in cells):
            return mark, names
    return "", []
