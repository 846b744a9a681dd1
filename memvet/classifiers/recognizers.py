"""Presidio's registry: the stock recognizers that are on by default, and those that the policy adds."""

import re
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import regex

from memvet.classifiers.context import Reading
from memvet.classifiers.custom import any_term, folded_expression
from memvet.classifiers.fields import Field
from memvet.classifiers.folding import fold
from memvet.classifiers.labels import TIMESTAMP, without_ids
from memvet.errors import InvalidInput
from memvet.schemas.detection import DetectionSettings, Recognizer
from memvet.schemas.finding import Finding

if TYPE_CHECKING:
    from presidio_analyzer import RecognizerRegistry

# One random number in fifty, or fewer, passes these checks.
_SURE = """
    DeSocialSecurity EsNie EsNif FiPersonalIdentityCode ItFiscalCode KrRrn PlPesel TrNationalId ZaIdNumber
"""
# One in ten passes these, so one of the recognizer's own context words must stand near.
_IN_CONTEXT = "DeIdCard DeTaxId InAadhaar Nhs SePersonnummer ThTnin"
DEFAULTS = tuple(
    Recognizer(
        name=f"{name}Recognizer", label="national_id", min_score=1, needs_context=name in _IN_CONTEXT.split()
    )
    for name in f"{_SURE} {_IN_CONTEXT}".split()
)

# Presidio takes seconds to import, so the defaults wait for a number that one of them could match.
_LONG_NUMBER = re.compile(r"(?<![\d-])(?!\d{4}-\d\d-\d\d\b)\d(?:[A-Z +-]{0,2}\d){6,}")
_JOINED_LETTER = re.compile(r"(?<=[^\W\d])[a-z](?=\d{6})|(?:(?<=\d{3})|(?<=\d{3}[A-Z]))[a-z](?=[^\W\d])")
# Britain's and Nigeria's mobile numbers have a PESEL's length.
_MOBILE = re.compile(r"0[789][01]\d{8}|07\d{9}")
# Some of the defaults match a part of any long number, and metadata is full of these.
_MEASURED = re.compile(rf"(?:(?:{TIMESTAMP}|-?\d+\.\d+)(?:, |$))+")
# The defaults whose numbers can have a timestamp's form.
_NAMES_A_NUMBER = re.compile(r"(?i)rrn|resident|nhs|personnummer|tnin|national")
# As in Presidio's own context step, which needs lemmas in one known language.
_CONTEXT_BOOST, _LEAST_IN_CONTEXT = 0.35, 0.4
_CONTEXT_REACH = 80
# Presidio's cost is the square of its matches.
_WINDOW, _OVERLAP = 2000, 300


class Recognizers:
    """Runs every recognizer on every passage, whatever its language."""

    def __init__(self, settings: DetectionSettings) -> None:
        self.name = f"presidio/{version('presidio-analyzer')}"
        named = {entry.name for entry in settings.recognizers}
        self._defaults = _Registry([entry for entry in DEFAULTS if entry.name not in named], settings)
        self._chosen = _Registry(settings.recognizers, settings)
        if settings.recognizers:
            self._chosen.load()  # A wrong name must fail now, and not in each scan.

    def find(self, fields: Sequence[Field]) -> list[list[Finding]]:
        return [
            [
                passage.view.placed(finding)
                for passage in field.passages
                for finding in self._find(passage.text, passage.path, field)
            ]
            for field in fields
        ]

    def _find(self, text: str, path: tuple[str, ...], field: Field) -> Iterator[Finding]:
        yield from self._chosen.find(text, path)
        if field.is_annotation and _MEASURED.fullmatch(text) and not _NAMES_A_NUMBER.search(" ".join(path)):
            return
        text = without_ids(text) if field.is_label else text
        if numbers := list(_LONG_NUMBER.finditer(text)):
            reading, text = Reading(text, path), _JOINED_LETTER.sub(" ", text)
            open_to_doubt = {
                index
                for number in numbers
                if not (reading.around(*number.span()).is_named_otherwise or _MOBILE.fullmatch(number[0]))
                for index in range(*number.span())
            }
            for finding in self._defaults.find(text, path) if open_to_doubt else ():
                if not open_to_doubt.isdisjoint(range(finding.start, finding.end)):
                    yield finding


class _Registry:
    def __init__(self, entries: Sequence[Recognizer], settings: DetectionSettings) -> None:
        self._entries = {entry.name: entry for entry in entries}
        self._timeout = settings.timeout_seconds
        self._loading = threading.Lock()
        self._registry: RecognizerRegistry | None = None

    def load(self) -> "RecognizerRegistry":
        from presidio_analyzer import RecognizerRegistry

        with self._loading:
            if self._registry is None:
                self._registry = RecognizerRegistry(
                    [_built(entry, self._timeout) for entry in self._entries.values()]
                )
            return self._registry

    def _recognizers(self) -> list[Any]:
        return list(self.load().recognizers) if self._entries else []

    @cached_property
    def _contexts(self) -> dict[str, regex.Pattern[str]]:
        return {built.name: any_term(built.context) for built in self._recognizers() if built.context}

    def find(self, text: str, path: tuple[str, ...]) -> Iterator[Finding]:
        for recognizer in self._recognizers():
            entry, context = self._entries[recognizer.name], self._contexts.get(recognizer.name)
            for start, end, score in _analysed(recognizer, text):
                near = (
                    fold(" ".join(path)) + " " + text[max(0, start - _CONTEXT_REACH) : end + _CONTEXT_REACH]
                )
                if context and context.search(near):
                    score = min(1, max(score + _CONTEXT_BOOST, _LEAST_IN_CONTEXT))
                elif entry.needs_context:
                    continue
                if score >= entry.min_score:
                    label = entry.label or recognizer.supported_entities[0].lower()
                    yield Finding(
                        kind=entry.kind, label=label, detector=entry.name, start=start, end=end, score=score
                    )


def _analysed(recognizer: Any, text: str) -> Iterator[tuple[int, int, float]]:
    for first in range(0, len(text), _WINDOW):
        offset = max(0, first - _OVERLAP)
        window = text[offset : first + _WINDOW + _OVERLAP]
        for result in recognizer.analyze(window, recognizer.supported_entities, None):
            if first <= offset + result.start < first + _WINDOW:
                yield offset + result.start, offset + result.end, result.score


def _built(entry: Recognizer, timeout: float) -> Any:
    from presidio_analyzer import Pattern, PatternRecognizer, predefined_recognizers

    built: Any  # Presidio leaves its attributes untyped.
    if entry.patterns:
        patterns = [
            Pattern(own.name, folded_expression(entry.name, own.regex).pattern, own.score)
            for own in entry.patterns
        ]
        built = PatternRecognizer(entry.name, name=entry.name, patterns=patterns)
    else:
        stock: Any = getattr(predefined_recognizers, entry.name, object)
        is_plain = isinstance(stock, type) and getattr(stock, "analyze", None) is PatternRecognizer.analyze
        # The others load a model or call a service, and the one for emails fetches a list of domains.
        if not is_plain or entry.name == "EmailRecognizer":
            raise InvalidInput(
                f"detection.recognizers: {entry.name} is not one of Presidio's plain pattern recognizers, which "
                "are all that can be named. Name one, such as NgNinRecognizer, or give `patterns`."
            )
        built = stock()
        built.name = entry.name
    built.context = [*(built.context or ()), *entry.context]
    best = max((own.score for own in entry.patterns), default=1)
    if not built.context and (entry.needs_context or best < entry.min_score):
        raise InvalidInput(f"detection.recognizers: {entry.name} could never match. Give it `context` words.")
    # Word edges are ASCII's, since many scripts put no space round a number.
    flags = built.global_regex_flags = (built.global_regex_flags or 0) | regex.ASCII
    built.patterns = [Pattern(pattern.name, pattern.regex, pattern.score) for pattern in built.patterns]
    for pattern in built.patterns:
        try:
            pattern.compiled_regex = _FailingClosed(regex.compile(pattern.regex, flags), timeout)
        except ValueError as error:
            raise InvalidInput(
                f"detection.recognizers: {entry.name}: {error}. Remove the inline flag."
            ) from None
        pattern.compiled_with_flags = flags
    return built


class PatternTimeout(Exception):
    """Presidio catches TimeoutError and skips the pattern, which would admit the text."""


class _FailingClosed:
    def __init__(self, compiled: regex.Pattern[str], timeout: float) -> None:
        self._compiled, self._timeout = compiled, timeout

    def finditer(self, text: str, **_: Any) -> list[regex.Match[str]]:
        try:
            return list(self._compiled.finditer(text, timeout=self._timeout))
        except TimeoutError:
            raise PatternTimeout from None
