"""Find a secret or number again where nothing announces it, so that no copy survives redaction."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from memvet.classifiers.normalisation import views
from memvet.schemas.finding import VALUE_KINDS, Finding

_SEPARATOR = re.compile(r"[\s._/-]")
_JOINED = re.compile(r"[A-Za-z\d]")  # Other scripts put no space round a number.
# A value this long is no coincidence, even inside another word.
_UNMISTAKABLE = 8


def values_in(text: str, findings: Iterable[Finding]) -> dict[str, Finding]:
    """The secrets and numbers that were found, each as it is spelt and bare of case and separators."""
    spelt = {text[found.start : found.end]: found for found in findings if found.kind in VALUE_KINDS}
    bare = {_bare(views(value)[0].text): found for value, found in spelt.items()}
    return {value: found for value, found in (bare | spelt).items() if value}


def copies_in(text: str, values: Mapping[str, Finding]) -> Iterator[Finding]:
    if not values:
        return
    spans = dict(_spans(text, text, range(len(text)), values))
    for view in views(text):
        places = [place for place, one in enumerate(view.text) if not _SEPARATOR.match(one)]
        for span, finding in _spans(view.text, _bare(view.text), places, values):
            spans.setdefault(view.original_span(*span), finding)
    for (start, end), finding in spans.items():
        yield finding.model_copy(update={"start": start, "end": end})


def _bare(normalised: str) -> str:
    return _SEPARATOR.sub("", normalised.lower())


def _spans(
    text: str, searched: str, places: Sequence[int], values: Mapping[str, Finding]
) -> Iterator[tuple[tuple[int, int], Finding]]:
    """`places` has the index in `text` of each character that is `searched`."""
    for value, finding in values.items():
        at = searched.find(value)
        while at >= 0:
            start, end = places[at], places[at + len(value) - 1] + 1
            neighbours = text[start - 1 : start] + text[end : end + 1]
            is_copy = len(value) >= _UNMISTAKABLE or not _JOINED.search(neighbours)
            if is_copy:
                yield (start, end), finding
            at = searched.find(value, at + (len(value) if is_copy else 1))
