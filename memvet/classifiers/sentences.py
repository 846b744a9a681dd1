"""Cut normalised text into the bounded pieces that the classifier judges."""

import re
from collections.abc import Iterator

WINDOW = 400

_BREAK = re.compile(
    r"\n+|(?<=[.!?;])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|No|vs|Mt)\.)(?<!\b(?:Mrs|Mme|e\.g|i\.e)\.)[\"')\]]? +"
    r"|(?<=[\u1200-\u135a][.?!])(?=[\u1200-\u135a])|(?<=[\u1200-\u135a])::| \| "
    r"|</?[A-Za-z][\w:-]{0,30}/?>|<(?=[A-Za-z][\w:-]{0,30} [\w:-]{1,30}=)|(?<=[\"'])/?>"
)
_LETTERS = re.compile(r"[^\W\d_]{2}")


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Give each sentence that has words. A sentence longer than `WINDOW` comes in overlapping parts."""
    start = 0
    for stop, following in [*(found.span() for found in _BREAK.finditer(text)), (len(text), 0)]:
        while stop - start > WINDOW:
            yield start, start + WINDOW
            start += WINDOW // 2
        if _LETTERS.search(text, start, stop):
            yield start, stop
        start = following
