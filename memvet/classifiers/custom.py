"""An institution's own terms and expressions."""

from collections.abc import Iterable, Iterator, Sequence

import regex

from memvet.classifiers.fields import Field
from memvet.classifiers.folding import fold
from memvet.classifiers.normalisation import views
from memvet.errors import InvalidInput
from memvet.schemas.detection import DetectionSettings, PatternRule, TermList
from memvet.schemas.finding import Finding

_CONTEXT_REACH = 80
# Only Latin words have firm edges: Arabic and Amharic ones take prefixes and suffixes.
_EDGE = r"(?:(?<![a-z0-9])|(?![a-z0-9]))"


class CustomRules:
    """Runs with a time limit, and raises TimeoutError past it. Presidio would skip the expression."""

    name = "policy"

    def __init__(self, settings: DetectionSettings) -> None:
        self._timeout = settings.timeout_seconds
        self._rules: list[tuple[TermList | PatternRule, regex.Pattern[str], regex.Pattern[str] | None]] = [
            (listed, any_term(listed.terms), None) for listed in settings.terms
        ]
        self._rules += [
            (
                rule,
                folded_expression(rule.label, rule.regex),
                any_term(rule.context) if rule.context else None,
            )
            for rule in settings.patterns
        ]

    def find(self, fields: Sequence[Field]) -> list[list[Finding]]:
        return [
            [
                view.placed(finding)
                for view in field.lines
                for finding in self._find(view.text, field.key or "")
            ]
            for field in fields
        ]

    def _find(self, text: str, key: str) -> Iterator[Finding]:
        for rule, form, context in self._rules:
            for match in form.finditer(text, timeout=self._timeout):
                start, end = match.span("value" if match.groupdict().get("value") else 0)
                near = max(0, start - _CONTEXT_REACH), end + _CONTEXT_REACH
                if start < end and (
                    context is None or context.search(text, *near) or context.search(fold(key))
                ):
                    yield Finding(
                        kind=rule.kind,
                        label=rule.label,
                        detector="policy",
                        start=start,
                        end=end,
                        score=1.0 if rule.sure else 0.5,
                        sure=rule.sure,
                    )


def folded_expression(name: str, source: str) -> regex.Pattern[str]:
    """Fold the expression's characters as the text's are. Its syntax is ASCII, which stays."""
    source = regex.sub(r"\\?([^\x00-\x7f])|\\.", _folded_character, source)
    try:
        return regex.compile(source, regex.IGNORECASE)
    except regex.error as error:
        raise InvalidInput(
            f"The pattern {name} fails once its accents are dropped, as the text's are: {error}. "
            "Write it without them."
        ) from None


def _folded_character(match: regex.Match[str]) -> str:
    return regex.escape(fold(match[1])) if match[1] else match[0]


def any_term(terms: Iterable[str]) -> regex.Pattern[str]:
    # A capital and its small letter may fold apart: Cyrillic Н looks like H, and н like nothing.
    spellings = {
        views(case(term))[0].text for term in terms for case in (str, str.lower, str.upper, str.title)
    }
    longest_first = sorted(
        (spelling.split() for spelling in spellings), key=lambda words: -len("".join(words))
    )
    listing = "|".join(r"\s+".join(map(regex.escape, words)) for words in longest_first)
    return regex.compile(f"{_EDGE}(?:{listing}){_EDGE}", regex.IGNORECASE)
