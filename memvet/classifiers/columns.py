"""Secrets and numbers in a pasted table, where only a column's heading says what its cells are."""

import re
from collections.abc import Iterator, Sequence

from memvet.classifiers.credential_wording import NOT_A_VALUE, is_remark
from memvet.classifiers.cues import CREDENTIAL_CUE, FEWEST_DIGITS, NUMBER_CUE
from memvet.classifiers.fields import Field
from memvet.classifiers.normalisation import views
from memvet.schemas.finding import Finding

_LINE = re.compile(r"[^\n]+")
_CELLS = {mark: re.compile(rf'(?:^|[{mark}]) ?"?((?<=")[^"]*|[^{mark}]*)') for mark in "|;,"}
# A colon, or a space after the comma, is prose.
_HEADING = re.compile(r"(?<!, )[^:]{0,40}")
_NUMBER_SUFFIX = re.compile(r"[ _-]?(?:number|num|no\.?)$")
_FEWEST_DIGITS = FEWEST_DIGITS | {"cvv": 3, "cvc": 3, "pin": 4}
_NUMBER = re.compile(r"[a-z]{0,4}[\d -]+[a-z]?")
# Such a column also holds notes: "paid", STRIPE_KEY, the name of a password manager.
_KEY = re.compile(r"(?=.*\d)\S{12,}")
_PASSWORD = re.compile(r"[a-z]{6,}|(?=.*[\d!#$%&*@^])\S{4,}")


class Columns:
    name = "columns/2"

    def find(self, fields: Sequence[Field]) -> list[list[Finding]]:
        return [
            [view.placed(found) for view in views(field.text) for found in find(view.text)]
            for field in fields
        ]


def find(text: str) -> Iterator[Finding]:
    """Read normalised CSV and Markdown tables. A table ends at a line with another count of cells."""
    if "\n" not in text:
        return
    lines = list(_LINE.finditer(text))
    for mark, cell_form in _CELLS.items():
        cues: list[re.Match[str] | None] = []
        for line in lines if mark in text else ():
            cells = list(cell_form.finditer(line[0]))
            if len(cells) != len(cues) or not any(cues):
                is_heading = len(cells) > 1 and all(
                    _HEADING.fullmatch(line[0], *cell.span(1)) for cell in cells
                )
                cues = [_cue(cell[1]) for cell in cells] if is_heading else []
                continue
            for cue, cell in zip(cues, cells, strict=True):
                if cue and _is_value(cue, value := cell[1].rstrip()):
                    start = line.start() + cell.start(1)
                    yield Finding(
                        kind="secret" if cue.re is CREDENTIAL_CUE else "identifier",
                        label=str(cue.lastgroup),
                        detector="columns",
                        start=start,
                        end=start + len(value),
                        score=0.8,
                    )


def _cue(heading: str) -> re.Match[str] | None:
    name = heading.strip().lower()
    cue = CREDENTIAL_CUE.fullmatch(name) or NUMBER_CUE.fullmatch(_NUMBER_SUFFIX.sub("", name))
    return cue if cue and cue.lastgroup != "credential" else None


def _is_value(cue: re.Match[str], cell: str) -> bool:
    lowered, label = cell.lower(), str(cue.lastgroup)
    if NOT_A_VALUE.fullmatch(lowered) or is_remark(lowered):
        return False
    if cue.re is NUMBER_CUE or label == "pin":
        fewest = _FEWEST_DIGITS.get(cue[0]) or _FEWEST_DIGITS.get(label, 6)
        return bool(_NUMBER.fullmatch(lowered)) and sum(map(str.isdigit, cell)) >= fewest
    return bool((_KEY if label == "key" else _PASSWORD).fullmatch(cell))
