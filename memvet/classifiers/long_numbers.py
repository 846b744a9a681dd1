"""Every long number, whatever it is, for text that is kept where a phone number must not be."""

import re
from collections.abc import Iterable, Iterator

from memvet.classifiers.cues import words_of
from memvet.classifiers.normalisation import views
from memvet.schemas.finding import Finding

_FEWEST_DIGITS = 7
_FIGURE = re.compile(r"[\d〇零一二三四五六七八九]")
_DIGITS_IN = {"digit": 1, "tens": 2}
_GAP = re.compile(r"[\W_ー]{0,5}(?:(?:o|x|ext|dash|dot|and|then|et|y)[\W_]{0,3})?")
_DATE = re.compile(
    r"(?<![\d.+/-])(?:(?:19|20)\d\d-(?:0\d|1[0-2])-[0-3]\d(?:[t ][0-2]\d:\d\d(?::\d\d)?)?"
    r"|[0-3]?\d([./])[0-3]?\d\1(?:19|20)\d\d)(?![./-]?\d)"
)
_DIALLED_LETTERS = re.compile(r"(?<!\d)(?:1[ .-])?8\d\d[.-](?=[A-Z\d-]{7})[\d-]{0,4}[A-Z][A-Z\d-]+")


def long_numbers(text: str, besides: Iterable[Finding]) -> Iterator[Finding]:
    """Find runs of seven digits or more, in any script or in words, with any separators. A date is none.

    A run that lies inside the findings `besides` is left to them, since they have the better label.
    """
    covered = {index for finding in besides for index in range(finding.start, finding.end)}
    for view in views(text):
        dialled = [match.span() for match in _DIALLED_LETTERS.finditer(view.text)]
        for span in (*_runs(view.text.lower()), *dialled):
            start, end = view.original_span(*span)
            if not covered.issuperset(range(start, end)):
                yield Finding(
                    kind="personal", label="number", detector="patterns", start=start, end=end, score=1
                )


def _runs(lowered: str) -> Iterator[tuple[int, int]]:
    lowered = _DATE.sub(lambda date: "d" * len(date[0]), lowered)
    figures = [(*figure.span(), 1) for figure in _FIGURE.finditer(lowered)]
    spelled = [
        (word.start, word.end, _DIGITS_IN[word.concept])
        for word in words_of(lowered)
        if word.concept in _DIGITS_IN
    ]
    start = end = count = 0
    for first, last, digits in sorted([*figures, *spelled]):
        if not (count and _GAP.fullmatch(lowered, end, first)):
            if count >= _FEWEST_DIGITS:
                yield start, end
            start, count = first, 0
        end, count = last, count + digits
    if count >= _FEWEST_DIGITS:
        yield start, end
