"""Secrets and numbers in a pasted table, where only a column's heading says what its cells are."""

import re
from collections.abc import Iterator

from memvet.classifiers.credential_wording import NOT_A_VALUE, is_remark
from memvet.classifiers.cues import CREDENTIAL_CUE, NUMBER_CUE
from memvet.schemas.finding import Finding

_LINE = re.compile(r"[^\n]+")
_CELLS = {mark: re.compile(rf'(?:^|[{mark}]) ?"?((?<=")[^"]*|[^{mark}]*)') for mark in "|;,"}
_HEADING = re.compile(r"[^:]{0,40}")
_NUMBER_SUFFIX = re.compile(r"[ _-]?(?:number|num|no\.?)$")
_FEWEST_DIGITS = {"pin": 3, "bank_account": 8, "card": 12}
_NUMBER = re.compile(r"[a-z]{0,4}[\d -]+[a-z]?")


def find(text: str) -> Iterator[Finding]:
    """Read normalised CSV and Markdown tables. A table ends at a line with another count of cells."""
    if "\n" not in text:
        return
    lines = list(_LINE.finditer(text.lower()))
    for mark, cell_form in _CELLS.items():
        cues: list[re.Match[str] | None] = []
        for line in lines if mark in text else ():
            cells = list(cell_form.finditer(line[0]))
            if len(cells) != len(cues) or not any(cues):
                is_heading = len(cells) > 1 and all(_HEADING.fullmatch(cell[1]) for cell in cells)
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
    name = heading.strip()
    cue = CREDENTIAL_CUE.fullmatch(name) or NUMBER_CUE.fullmatch(_NUMBER_SUFFIX.sub("", name))
    return cue if cue and cue.lastgroup != "credential" else None


def _is_value(cue: re.Match[str], cell: str) -> bool:
    if cue.re is NUMBER_CUE or cue.lastgroup == "pin":
        digits = sum(map(str.isdigit, cell))
        is_number = _NUMBER.fullmatch(cell) and not NOT_A_VALUE.fullmatch(cell)
        return bool(is_number) and digits >= _FEWEST_DIGITS.get(str(cue.lastgroup), 6)
    is_word = len(cell) >= 4 and " " not in cell and any(map(str.isalnum, cell)) and cell[-1] != "."
    return is_word and not (NOT_A_VALUE.fullmatch(cell) or is_remark(cell))
