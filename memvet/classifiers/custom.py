"""An institution's own terms and expressions."""

from collections.abc import Iterable, Iterator

import regex

from memvet.classifiers.folding import fold
from memvet.schemas.detection import DetectionSettings, PatternRule, TermList
from memvet.schemas.finding import Finding

_CONTEXT_REACH = 80


class CustomRules:
    """Runs with a time limit, and raises TimeoutError past it. Presidio would skip the expression."""

    def __init__(self, settings: DetectionSettings) -> None:
        self._timeout = settings.timeout_seconds
        self._rules: list[tuple[TermList | PatternRule, regex.Pattern[str], regex.Pattern[str] | None]] = [
            (listed, _any_term(listed.terms), None) for listed in settings.terms
        ]
        self._rules += [
            (rule, _folded_expression(rule.regex), _any_term(rule.context) if rule.context else None)
            for rule in settings.patterns
        ]

    def find(self, text: str) -> Iterator[Finding]:
        for rule, form, context in self._rules:
            for match in form.finditer(text, timeout=self._timeout):
                start, end = match.span("value" if match.groupdict().get("value") else 0)
                near = max(0, start - _CONTEXT_REACH), end + _CONTEXT_REACH
                if start < end and (context is None or context.search(text, *near)):
                    yield Finding(
                        kind=rule.kind,
                        label=rule.label,
                        detector="policy",
                        start=start,
                        end=end,
                        score=1.0 if rule.sure else 0.5,
                        sure=rule.sure,
                    )


def _folded_expression(source: str) -> regex.Pattern[str]:
    """Fold the expression's letters as the text's are, leaving its syntax alone."""
    return regex.compile(
        regex.sub(r"[\p{L}\p{M}]+", lambda letters: fold(letters[0]), source), regex.IGNORECASE
    )


def _any_term(terms: Iterable[str]) -> regex.Pattern[str]:
    longest_first = sorted((fold(term).split() for term in terms), key=lambda words: -len("".join(words)))
    listing = "|".join(r"\s+".join(map(regex.escape, words)) for words in longest_first)
    # Only Latin words have firm edges: Arabic and Amharic ones take prefixes and suffixes.
    return regex.compile(rf"(?<![a-z0-9])(?:{listing})(?![a-z0-9])", regex.IGNORECASE)
