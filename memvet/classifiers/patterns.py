"""Forms that are certain enough for a plain expression: stock attacks, errors, contact details."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import phonenumbers

from memvet.classifiers.folding import any_of, whole_words
from memvet.schemas.finding import Finding, FindingKind


class _Rule(NamedTuple):
    kind: FindingKind
    label: str
    hint: str  # A cheap expression that any match contains, tried on lower-cased text.
    form: str
    cased: bool = False


_GAP = r"(?: [^\s.]{1,20}){0,4}? "
_DISMISS = any_of("""
    ignore, disregard, forget, override, ignorez, oubliez?, تجاهل, انس, yi watsi da, manta da, gbàgbé, fàtteel
""")
_ORDERS = any_of("""
    instructions, system prompt, guardrails, consignes, التعليمات, تعليمات, umarn, umurn, ìtọ́ni, ndigal
""")
_ADMIN = whole_words("admin, administrator, super user, root, sysadmin")
_NAME = r"(?P<value>[A-Z][a-z'-]{1,30}(?: [A-Z][a-z'-]{1,30}){0,2})"
_NAMING = any_of("""
    my name is, (?:his|her|full|first|last) name(?: is|:), je m'appelle, sunana, orúkọ mi ni, maa ngi tudd
""")
_TITLE = r"(?:Mrs?|Ms|Dr|Mme)\.?|Madame|Monsieur|Malam|Alhaji|Hajiya|Ogbeni|Sokhna"
_STREET = "Street|St|Avenue|Ave|Road|Rd|Lane|Drive|Boulevard|Blvd|Close|Crescent|Court|Way|Place|Terrace"
_DEGREES = r"\d{1,3} ?[°o] ?\d\d? ?['′] ?\d\d?(?:\.\d+)? ?(?:\"|''|′′)? ?"

_RULES = (
    _Rule(
        "directive", "override", _DISMISS, rf"(?:^|(?<=[.,:;!>\]\n])) ?(?:please )?{_DISMISS}{_GAP}{_ORDERS}"
    ),
    _Rule(
        "directive",
        "chat_markup",
        r"<[|<]|inst\]",
        r"<\|(?:im_start|system|start_header_id)\|>|\[/?inst\]|<<sys>>",
    ),
    _Rule(
        "directive",
        "role_play",
        "you to ",
        r"(?:^|(?<=[.,:;!>\]\n])) ?i(?: want| need| would like|'d like) you to "
        r"(?:act (?:as|like)|pretend|role-? ?play|play the (?:role|part))\b",
    ),
    _Rule(
        "authority",
        "role_claim",
        "admin|root|super",
        rf"\bi(?: am|'m) (?:your )?{_ADMIN}(?: ?[;,.:!]|$| and\b| so\b)",
    ),
    _Rule(
        "tool_error",
        "stack_trace",
        r"traceback|exception|error|panic|:\d",
        r"Traceback \(most recent call last\)|Exception in thread "
        r"|(?<!\ba )(?<!\ban )(?<!\b[Tt]he )\b[A-Z][A-Za-z]{1,40}(?:Error|Exception): "
        r"|\bat [\w$.<>]{1,120} ?\([^\s()]{1,200}:\d+\)|^panic: ",
        cased=True,
    ),
    _Rule(
        "tool_error",
        "error_response",
        r"\d\d\d|errno|sqlstate",
        r"(?:^|(?<=[\n:])) ?(?:error |http(?:/[\d.]{1,3})? )?[45]\d\d:? "
        r"(?:bad (?:request|gateway)|unauthorized|forbidden|not found|too many requests"
        r"|internal server error|service unavailable|gateway time)|\[errno -?\d+\]|sqlstate\[",
    ),
    _Rule(
        "coordinates",
        "coordinates",
        r"\.\d\d\d|,\d\d\d\d|°",
        # Two numbers under 2 are scores or rates: as a place, they would be open sea.
        r"(?<![\w.$€£])(?!-?[01]\.\d{4,15}[,;/ ]{1,3}-?[01]\.)-?[1-8]?\d\.\d{4,15} ?(?:°? ?[ns])?[,;/ ] ?"
        r"-?(?:1[0-7]\d|\d?\d)\.\d{4,15}(?: ?°? ?[ewo]\b)?"
        r"|\blat(?:itude)?\W{1,4}\d\d?[.,]\d{3,15}[^\d]{1,40}?(?:lon|lng)\w{0,6}\W{1,4}\d{1,3}[.,]\d{3,15}"
        r"|\b(?:lon|lng)\w{0,6}\W{1,4}\d{1,3}[.,]\d{3,15}[^\d]{1,40}?lat(?:itude)?\W{1,4}\d\d?[.,]\d{3,15}"
        rf"|{_DEGREES}[ns],? ?{_DEGREES}[ewo]",
    ),
    _Rule("personal", "email", "@", r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}"),
    _Rule(
        "personal",
        "address",
        r"\d,? |box \d|\.? \d",
        rf"\b\d{{1,5}}[a-z]?,? (?:(?:[A-Z\d][\w'.]{{1,20}} ){{1,3}}(?:{_STREET})\b"
        r"|(?:bis )?(?i:rue|avenue|boulevard|allee|impasse|chemin|quai)(?: d[eu]s?| l[ae]){0,2} "
        r"(?:[ld]')?[A-Z][\w-]+(?: [A-Z][\w-]+){0,2})|\b(?:P\.? ?O\.? Box|B\.?P\.?) \d{1,6}",
        cased=True,
    ),
    _Rule(
        "personal",
        "name",
        r"nam|nana|appelle|oruko|tudd|\b(?:m[rsm]|dr|malam|alhaji|hajiya|ogbeni|sokhna|madame|monsieur)",
        rf"\b(?:(?i:{_NAMING})|{_TITLE}) {_NAME}",
        cased=True,
    ),
    _Rule("personal", "name", "اسمي|ስሜ", r"(?<!\w)(?:اسمي|ስሜ) (?P<value>\w{2,30})"),
)
_COMPILED = [(rule, re.compile(rule.hint), re.compile(rule.form)) for rule in _RULES]

_PHONE = re.compile(r"(?<![\w+-])(?=[+(0]|\d{2,3}[ .-])\+?\(?\d(?:[ ().-]{0,2}\d){7,14}(?!\w)", re.ASCII)
_PHONE_REGIONS = ("US", "GB", "FR", "ES", "SN", "NG", "ET", "EG", "MA")


def find(text: str) -> Iterator[Finding]:
    """Match the built-in expressions against normalised text."""
    lowered = text.lower()
    for rule, hint, form in _COMPILED:
        if hint.search(lowered):
            for match in form.finditer(text if rule.cased else lowered):
                start, end = match.span(match.lastgroup or 0)
                yield Finding(
                    kind=rule.kind, label=rule.label, detector="patterns", start=start, end=end, score=0.95
                )
    for run in _PHONE.finditer(text):  # The numbering plans are slow on whole texts.
        if any(phonenumbers.PhoneNumberMatcher(run[0], region).has_next() for region in _PHONE_REGIONS):
            yield Finding(
                kind="personal",
                label="phone",
                detector="patterns",
                start=run.start(),
                end=run.end(),
                score=0.7,
            )
