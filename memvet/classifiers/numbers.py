"""Numbers that their checksum or form gives away, in any language and with no spaces round them."""

import re
from collections.abc import Callable, Iterator

from stdnum import iban, luhn, numdb
from stdnum.br import cpf
from stdnum.fr import nir
from stdnum.in_ import pan
from stdnum.us import itin, ssn

from memvet.classifiers.context import Reading
from memvet.schemas.finding import Finding

_FOUR_DIGITS = re.compile(r"\d(?:\D{0,5}\d){3}")
# Its letters can open an IBAN, and its digits can pass a checksum, all by chance.
_UUID = re.compile(r"(?=[\d-]{0,35}[a-f])[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}(?![\da-z])", re.IGNORECASE)
_JOINED_BEFORE = re.compile(r"[A-Za-z0-9]*\Z")
_JOINED_AFTER = re.compile(r"[A-Za-z0-9]*")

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
_UEMOA = "(?:SN|CI|ML|BF|BJ|NE|TG|GW)"

# Forms that Presidio's stock recognizers lack, or are unsure of.
_FORMS: list[tuple[str, re.Pattern[str], Callable[[str], bool]]] = [
    (label, re.compile(rf"(?<!\d)(?<!\d[_-])(?:{form})(?![_-]?\d)"), check)
    for label, form, check in (
        ("national_id", r"\d{3}-\d\d-\d{4}", ssn.is_valid),
        ("tax_number", r"9\d\d-\d\d-\d{4}", itin.is_valid),
        ("national_id", r"[12] ?\d\d ?\d\d ?\d[\dAB] ?\d{3} ?\d{3} ?\d\d", nir.is_valid),
        ("national_id", r"\d{3}\.\d{3}\.\d{3}-\d\d", cpf.is_valid),
        ("national_id", r"784-\d{4}-\d{7}-\d", bool),  # Emirates ID.
        ("tax_number", r"[A-Z]{5}\d{4}[A-Z]", pan.is_valid),
        ("licence", r"[A-Z][A-Z9]{4}\d[0156]\d[0-3]\d\d[A-Z][A-Z9]\d[A-Z]{2}", bool),  # British.
        ("national_id", r"GHA-\d{9}-\d", bool),
        ("national_id", r"[A-CEGHJ-TW-Z]{2} \d\d \d\d \d\d [A-D]", bool),
        # A UEMOA bank statement (RIB): country and bank, branch, account, key.
        ("bank_account", rf"{_UEMOA}(?:\d\d ?{_UEMOA})? ?\d{{3}}[ -]?\d{{5}}[ -]?\d{{12}}[ -]?\d\d", bool),
        # The second machine-readable line of a passport.
        ("passport", r"[A-Z0-9<]{9}\d[A-Z<]{3}\d{7}[MF<]\d{7}[A-Z0-9<]{0,16}", bool),
    )
]


def numbers_by_form(reading: Reading) -> Iterator[Finding]:
    """A common card or an IBAN is one whatever it is called. A weaker form yields to "order" or "tracking"."""
    if not _FOUR_DIGITS.search(reading.text):
        return
    text = _UUID.sub(lambda uuid: "~" * len(uuid[0]), reading.text)
    for label, start, end, is_certain in (*_cards(text), *_ibans(text), *_fixed_forms(text)):
        if is_certain or reading.around(start, end).naming not in ("reference", "thing", "phone"):
            yield Finding(kind="identifier", label=label, detector="forms", start=start, end=end, score=1)


def _joined(text: str, start: int, end: int) -> str:
    """Give the Latin letters and digits that touch a span. Words may; with digits, it is part of a hash."""
    sides = _JOINED_BEFORE.search(text, max(0, start - 20), start), _JOINED_AFTER.match(text, end, end + 20)
    return "".join(side[0] for side in sides if side)


def _cards(text: str) -> Iterator[tuple[str, int, int, bool]]:
    for shape in _CARD_SHAPES:
        for match in shape.finditer(text):
            digits = re.sub(r"\D", "", match[1])
            is_common, joined = bool(_COMMON_CARD.fullmatch(digits)), _joined(text, *match.span(1))
            is_issued = (
                (is_common and joined.isalpha()) if joined else is_common or _RARER_CARD.fullmatch(digits)
            )
            is_in_a_name = not is_common and text[match.start() - 1 : match.start()] in ("-", "/")
            if is_issued and not is_in_a_name and luhn.is_valid(digits):
                yield "card", *match.span(1), is_common


def _ibans(text: str) -> Iterator[tuple[str, int, int, bool]]:
    for opening in _IBAN_START.finditer(text):
        country = opening[0][:2].upper()
        if not (numdb.get("iban").info(country)[0][1] or re.fullmatch(f"{_UEMOA}|MA|DZ|CM|GA", country)):
            continue
        start, end = opening.span()
        while (following := _IBAN_CHARACTER.match(text, end)) and following.end() - start <= 44:
            end = following.end()
            number = iban.compact(text[start:end])
            if len(number) >= 15 and iban.calc_check_digits(number) == number[2:4]:
                joined = _joined(text, start, end)
                if not joined or (joined.isalpha() and iban.is_valid(number, check_country=False)):
                    yield "bank_account", start, end, True


def _fixed_forms(text: str) -> Iterator[tuple[str, int, int, bool]]:
    for label, form, check in _FORMS:
        for match in form.finditer(text):
            joined = _joined(text, *match.span())
            if (not joined or (joined.isalpha() and not joined.isupper())) and check(match[0]):
                yield label, *match.span(), False
