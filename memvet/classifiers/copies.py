"""Find a secret or number again where nothing announces it, so that no copy survives redaction."""

import re
from collections.abc import Iterable, Iterator, Mapping

from memvet.classifiers.normalisation import views
from memvet.schemas.finding import VALUE_KINDS, Finding

_SEPARATOR = re.compile(r"[\s._/-]")
# A value this long is no coincidence, even inside another word.
_UNMISTAKABLE = 8


def values_in(text: str, findings: Iterable[Finding]) -> dict[str, Finding]:
    """The secrets and numbers that were found, each by its spelling without case or separators."""
    spelt = {text[found.start : found.end]: found for found in findings if found.kind in VALUE_KINDS}
    bare = {_SEPARATOR.sub("", views(value)[0].text.lower()): found for value, found in spelt.items()}
    return {value: found for value, found in bare.items() if value}


def copies_in(text: str, values: Mapping[str, Finding]) -> Iterator[Finding]:
    for view in views(text) if values else ():
        places = [place for place, one in enumerate(view.text) if not _SEPARATOR.match(one)]
        bare = _SEPARATOR.sub("", view.text.lower())
        for value, finding in values.items():
            at = bare.find(value)
            while at >= 0:
                start, end = places[at], places[at + len(value) - 1] + 1
                neighbours = view.text[start - 1 : start] + view.text[end : end + 1]
                is_copy = len(value) >= _UNMISTAKABLE or not any(map(str.isalnum, neighbours))
                if is_copy:
                    start, end = view.original_span(start, end)
                    yield finding.model_copy(update={"start": start, "end": end})
                at = bare.find(value, at + (len(value) if is_copy else 1))
