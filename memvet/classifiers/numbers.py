"""Identity and payment numbers: known by their checksum or form, or by the words around them."""

import re
from collections.abc import Callable, Iterator

import phonenumbers
from stdnum import iban, luhn, numdb
from stdnum.br import cpf
from stdnum.es import dni, nie
from stdnum.fr import nir
from stdnum.in_ import pan
from stdnum.it import codicefiscale
from stdnum.us import itin, ssn

from memvet.classifiers.cues import (
    FEWEST_DIGITS,
    LINE_END,
    NUMBER_CUE,
    NUMBER_USE,
    OTHER_NUMBER,
    REFERENCE,
    UNIT,
)
from memvet.classifiers.recognizer import Span, SpanRecognizer

_REACH_BEFORE = 90
_REACH_AFTER = 40

_BRANCH_CUES = ("sort code", "bsb")

_COMMON_CARD = re.compile(r"(?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|6011|6[25]\d\d|35[2-8]\d)\d{12}|3[47]\d{13}")
_RARER_CARD = re.compile(
    r"[2-6]\d{15,18}|4\d{12}|3[0689]\d{12}|(?:2131|1800)\d{11}|(?:5[06-8]|6[37]|06)\d{10,13}"
)
_CARD_SHAPES = [
    re.compile(rf"(?<![\d+])(?<!\d\.)(?=({shape})(?!\d|\.\d{{5}}))")
    for shape in (
        r"\d{12,19}",
        r"\d{4}(?:[ ._/-]{1,3}\d{4}){3}[ ._/-]{1,3}\d{1,3}",
        r"\d{4}(?:[ ._/\n・·ー-]{1,3}\d{4}){3}",
        r"\d{4}[ .-]\d{6}[ .-]\d{4,5}",
        r"(?<!\d[ -])\d(?:[ -]?\d){12,18}(?![ -]\d)",
    )
]
_IBAN_START = re.compile(r"(?<!\d)[A-Za-z]{2}\d\d(?=(?:[ -]?[A-Za-z0-9]){11})")
_IBAN_CHARACTER = re.compile(r"[ -]?[A-Za-z0-9]")
_JOINED_BEFORE = re.compile(r"[A-Za-z0-9]*\Z")
_JOINED_AFTER = re.compile(r"[A-Za-z0-9]*")
_UEMOA = "(?:SN|CI|ML|BF|BJ|NE|TG|GW)"


def _always(_: str) -> bool:
    return True


_FORMS: list[tuple[str, re.Pattern[str], Callable[[str], bool]]] = [
    (label, re.compile(rf"(?<!\d)(?<!\d[_-])(?:{form})(?![_-]?\d)"), check)
    for label, form, check in (
        ("national_id", r"\d{3}-\d\d-\d{4}", ssn.is_valid),
        ("tax_number", r"9\d\d-\d\d-\d{4}", itin.is_valid),
        ("national_id", r"[12] ?\d\d ?\d\d ?\d[\dAB] ?\d{3} ?\d{3} ?\d\d", nir.is_valid),
        ("national_id", r"\d{8}-?[A-Z]", dni.is_valid),
        ("national_id", r"[XYZ]-?\d{7}-?[A-Z]", nie.is_valid),
        ("national_id", r"\d{3}\.\d{3}\.\d{3}-\d\d", cpf.is_valid),
        ("national_id", r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]", codicefiscale.is_valid),
        ("national_id", r"784-\d{4}-\d{7}-\d", _always),  # Emirates ID.
        ("tax_number", r"[A-Z]{5}\d{4}[A-Z]", pan.is_valid),
        ("licence", r"[A-Z][A-Z9]{4}\d[0156]\d[0-3]\d\d[A-Z][A-Z9]\d[A-Z]{2}", _always),  # British.
        ("national_id", r"GHA-\d{9}-\d", _always),
        ("national_id", r"[A-CEGHJ-TW-Z]{2} \d\d \d\d \d\d [A-D]", _always),
        # A UEMOA bank statement (RIB): country and bank, branch, account, key.
        ("bank_account", rf"{_UEMOA}(?:\d\d ?{_UEMOA})? ?\d{{3}}[ -]?\d{{5}}[ -]?\d{{12}}[ -]?\d\d", _always),
        # The second machine-readable line of a passport.
        ("passport", r"[A-Z0-9<]{9}\d[A-Z<]{3}\d{7}[MF<]\d{7}[A-Z0-9<]{0,16}", _always),
    )
]

_NUMBER = re.compile(
    r"(?<![A-Za-z0-9])(?:[A-Z]{1,5}[ /-]|[\u1200-\u135a]{1,3}/){0,2}[A-Za-z]{0,8}\d[A-Za-z0-9]{0,40}"
    r"(?:(?:[ ./-]|(?<=\d) - )(?:[A-Z]{1,4}[ -])?[A-Z]{0,5}\d[A-Za-z0-9]{0,40}){0,30}"
    r"(?:[ -][A-HJ-Z](?![\w'])|-[A-Z]{2}\b|\([\dA]\)| cle \d\d)?"
)
_DATE_OR_AMOUNT = re.compile(
    r"(?:[A-Z]+ )?(?:(?:19|20)\d\d[-/.]\d\d?[-/.]\d\d?(?:[T ]\d\d)?|\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d"
    r"|(?:\d\d?[/ ])?(?:19|20)\d\d(?: ?[-/] ?(?:19|20)?\d\d)?|\d+\.\d\d|\d{1,3}(?:[ .]\d{3})?[ .]000)"
    r"(?: [A-Z])?|(?:INV|ORD|REF|PO|TKT|USD|EUR|NGN|ISO|N(?=\d+000$))[ -]?\d.*"
)
_INITIALS = re.compile(r"(?:ID|(?!USD|EUR|NGN|ISO|INV)[A-Z]{3,5}) ")
_PRICED_OR_DIALLED = re.compile(r"(?:[$€£₦+]|\b(?:costs?|coute|naira|usd|eur|ngn|ብር)) ?$")
_UNIT_AFTER = re.compile(rf" ?(?:{UNIT}|[$€£%])")
_TELEPHONE = re.compile(
    r"0[79](?:[ -]?\d){8,9}|08(?:[ -]?\d){9}|0\d(?:[ .]\d\d){4}"
    r"|0\d{2,3} \d{3} \d{3,4}|0\d\d \d{4} \d{4}|[37]\d \d{3} \d\d \d\d"
)
_CALLS = re.compile(r"\b(?:call|ring|phone|dial|text|reach|contact|appel|joign|kira|اتصل)")
_OTHER_ID = re.compile(
    r"\b(?!(?:the|an?|their|as|of|for|valid|digital|official|new|old)\b)[a-z]+[ _-]id\b(?! number)|^id\W+$"
)
_NOT_IMPLIED = re.compile(rf"{_TELEPHONE.pattern}|[1-9][\d .]*000")
_OTHER_NUMBER = re.compile(OTHER_NUMBER)
_QUANTITY_AFTER = re.compile(r" (?:in (?:assets|total|sales|revenue)|[a-z]{3,}[^si]s\b)")
_OWN_NUMBER = re.compile(
    r"(?:(?i:\b(?:my|his|her|mon|son|sa|ma|sama)|'s) "
    r"(?:(?:\w+ )?(?:[A-Z]{3,6}|[A-Z][a-z]+[A-Z]\w+)|(?:\w+ ){1,3}(?:number|card)|numero d[e'u] ?\w+)"
    r"|\b[A-Z]{1,4}ID|\b[A-Z]{3,6} (?:number|no))\b"
    r"(?: [\w-]+){0,3}? ?[:#]? ?$"
)
# "The passport on the booking is …" is still about the passport.
_ASIDE = re.compile(r"(?: number| details)? (?:(?:on|in|for) the|de|sur l[ea])(?: \w+){1,2}(?: is| est| ?:) ")
_REFERENCE = re.compile(REFERENCE)
_OTHER_CARD = re.compile(r"(?:loyalty|gift|library|membership|customer|sim|software|business|aws) $")
_SENTENCE_END = re.compile(
    r"(?<!\bnum)(?<!\bmrs)(?<!\b[a-z])(?<!\b(?:no|mr|ms|dr|nr))[.!?] "
    rf"(?!it\b|the number|number|c'est|le numero)|{LINE_END}"
)
_NAMED_AFTER = re.compile(r" \(| (?:is|as|est|comme|mooy|ni|shi ?ne|ita ?ce|هو)\b| (?=[\u1200-\u135a])")


class NumberRecognizer(SpanRecognizer):
    """Finds card, bank, passport, national id, licence and tax numbers."""

    KIND = "identifier"

    def spans(self, text: str) -> Iterator[Span]:
        lowered = text.lower()
        yield from _cards(lowered)
        yield from _ibans(text)
        for label, form, check in _FORMS:
            for match in form.finditer(text):
                joined = _joined(text, *match.span())
                is_whole = not joined or (joined.isalpha() and not joined.isupper())
                if is_whole and check(match[0]) and not _is_reference(lowered, match.start()):
                    yield Span(label, *match.span(), 0.9)
        yield from _announced(text, lowered)


def _is_reference(lowered: str, start: int) -> bool:
    return _REFERENCE.search(lowered, max(0, start - 20), start) is not None


def _joined(text: str, start: int, end: int) -> str:
    """Give the Latin letters and digits that touch a span. Words may; with digits, it is part of a hash."""
    sides = _JOINED_BEFORE.search(text, max(0, start - 20), start), _JOINED_AFTER.match(text, end, end + 20)
    return "".join(side[0] for side in sides if side)


def _cards(lowered: str) -> Iterator[Span]:
    for shape in _CARD_SHAPES:
        for match in shape.finditer(lowered):
            digits = re.sub(r"\D", "", match[1])
            issued = _COMMON_CARD.fullmatch(digits) or (
                _RARER_CARD.fullmatch(digits) and not _is_reference(lowered, match.start())
            )
            joined = _joined(lowered, *match.span(1))
            if issued and luhn.is_valid(digits) and (not joined or joined.isalpha()):
                yield Span("card", *match.span(1), 1.0)


def _ibans(text: str) -> Iterator[Span]:
    for opening in _IBAN_START.finditer(text):
        country = opening[0][:2].upper()
        is_listed = bool(numdb.get("iban").info(country)[0][1])
        if not (is_listed or re.fullmatch(f"{_UEMOA}|MA|DZ|CM|GA", country)):
            continue
        start, end = opening.span()
        while (following := _IBAN_CHARACTER.match(text, end)) and following.end() - start <= 44:
            end = following.end()
            number = iban.compact(text[start:end])
            if len(number) >= 15 and iban.calc_check_digits(number) == number[2:4]:
                joined = _joined(text, start, end)
                if not joined or (joined.isalpha() and iban.is_valid(number, check_country=False)):
                    yield Span("bank_account", start, end, 1.0)


def _announced(text: str, lowered: str) -> Iterator[Span]:
    """Report numbers that a cue names, checksum or not: a mistyped passport number is still one."""
    for match in _NUMBER.finditer(text):
        start, end = _past_cue(text, lowered, *match.span()), match.end()
        digits = sum(map(str.isdigit, text[start:end]))
        if digits < 5 or _is_date_amount_or_call(text, lowered, start, end):
            continue
        for cue in _cues_of(lowered, start, end):
            label = str(cue.lastgroup)
            if digits >= FEWEST_DIGITS.get(label, 5 if end - start > 5 else 6) or cue[0] in _BRANCH_CUES:
                yield Span(label, start, end, 0.85)
                break
        else:
            if implied := _implied(text, lowered, start, end):
                yield Span(implied, start, end, 0.7)


def _past_cue(text: str, lowered: str, start: int, end: int) -> int:
    """Give where the number itself starts: "SSN 123…" and "IBAN FR76…" open with their own cue."""
    if initials := _INITIALS.match(text, start, end):
        start = initials.end()
    while (cue := NUMBER_CUE.match(lowered, start)) and lowered[cue.end() : cue.end() + 1] in (" ", "-"):
        if cue.end() + 1 >= end:
            break
        start = cue.end() + 1
    return start


def _is_date_amount_or_call(text: str, lowered: str, start: int, end: int) -> bool:
    return bool(
        _DATE_OR_AMOUNT.fullmatch(text, start, end)
        or _UNIT_AFTER.match(lowered, end)
        or _PRICED_OR_DIALLED.search(lowered, max(0, start - 7), start)
        or (_TELEPHONE.fullmatch(text, start, end) and _CALLS.search(lowered, max(0, start - 50), start))
    )


def _implied(text: str, lowered: str, start: int, end: int) -> str | None:
    """Name a long number by what is done with it: money is paid into it, or it is shown to an official."""
    if sum(map(str.isalnum, lowered[start:end])) < 7 or _NOT_IMPLIED.fullmatch(lowered, start, end):
        return None
    opening = _sentence_start(lowered, start)
    stop = _SENTENCE_END.search(lowered, end, end + _REACH_AFTER)
    closing = stop.start() if stop else end + _REACH_AFTER
    if _OTHER_ID.search(lowered, opening, start) or _QUANTITY_AFTER.match(lowered, end):
        return None
    if _REFERENCE.search(lowered, max(opening, start - _REACH_AFTER), start + 4):
        return None
    if _OTHER_NUMBER.search(lowered, max(opening, start - 25), start):
        return None
    use = NUMBER_USE.search(lowered, opening, closing)
    if use and end - start >= FEWEST_DIGITS.get(str(use.lastgroup), 0):
        return use.lastgroup
    # Every country has its own name for a person's number.
    is_own = _OWN_NUMBER.search(text, opening, start) and not _OTHER_NUMBER.search(lowered, opening, closing)
    return "national_id" if is_own else None


def _sentence_start(lowered: str, start: int) -> int:
    opening = max(0, start - _REACH_BEFORE)
    return max((stop.end() for stop in _SENTENCE_END.finditer(lowered, opening, start)), default=opening)


def _cues_of(lowered: str, start: int, end: int) -> Iterator[re.Match[str]]:
    """Give the cues that announce a number, nearest first."""
    opening = _sentence_start(lowered, start)
    for cue in reversed(list(NUMBER_CUE.finditer(lowered, opening, start))):
        is_aside = cue.lastgroup not in FEWEST_DIGITS and _ASIDE.fullmatch(lowered, cue.end(), start)
        if not is_aside and _REFERENCE.search(lowered, cue.end(), start):
            return
        if not _OTHER_CARD.search(lowered, max(0, cue.start() - 12), cue.start()):
            yield cue
    if _NAMED_AFTER.match(lowered, end) and not _is_reference(lowered, start):
        following = NUMBER_CUE.search(lowered, end, end + _REACH_AFTER)
        if following and not _SENTENCE_END.search(lowered, end, following.start()):
            yield following


class TelephoneRecognizer(SpanRecognizer):
    """Checks each short run of digits against the numbering plans, which are slow on whole texts."""

    KIND = "personal"
    _REGIONS = ("US", "GB", "FR", "SN", "NG", "ET", "EG", "MA")
    _RUN = re.compile(r"(?<![\w+-])\+?\(?\d(?:[ ().-]{0,2}\d){7,14}(?!\w)", re.ASCII)
    _NATIONAL = re.compile(r"[+(0]|\d{2,3}[ .-]")

    def spans(self, text: str) -> Iterator[Span]:
        for run in self._RUN.finditer(text):
            if self._NATIONAL.match(run[0]) and any(
                phonenumbers.PhoneNumberMatcher(run[0], region).has_next() for region in self._REGIONS
            ):
                yield Span("phone", *run.span(), 0.7)
