"""Cheap tests that decide which recognizers a text needs. They load at the first need."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from memvet.classifiers.access import unnamed_secrets
from memvet.classifiers.cues import CHOSEN_PASSWORD, CREDENTIAL_CUE, NUMBER_CUE, SPELLED_DIGITS, WORDED_CUE
from memvet.classifiers.normalisation import views
from memvet.classifiers.random_keys import random_keys
from memvet.classifiers.wallet_words import wallet_phrases
from memvet.schemas.finding import Finding

if TYPE_CHECKING:
    from memvet.classifiers.recognizer import SpanRecognizer

_VALUE_LIKE = re.compile(r"[a-z]{2}[_.!@#$%^&*+-]?\d|\d[a-z!@#$%^&*]|[a-z]\d[a-z]")
_DIGIT = re.compile(r"\d")
_SYMBOL = re.compile(r"[!#$%&*@^]")
_FIVE_DIGITS = re.compile(r"\d(?:\D{0,5}\d){4}")
_FOUR_DIGITS = re.compile(r"\d(?:\D{0,5}\d){3}")
_LETTERED_NUMBER = re.compile(r"[A-Z]{5}\d\d|[A-Z]-?\d{5}|\d(?:[ .-]?\d){6}")
_LONG_NUMBER = re.compile(
    r"\d(?:[ ()._/\n-]{0,3}\d){8}|[A-Za-z]{2}\d\d ?[A-Za-z]{4} ?\d|\d\d \d\d \d\d|\d{4}[・·ー]\d{4}"
)
_KEY_LIKE = re.compile(
    r"(?<![\w+/=.:~-])(?=[\w+/=.:~-]{16})[\w+/=.:~-]*?(?:\d|[A-Z]{2})"
    r"|PRIVATE KEY|://[^\s/]{0,100}:|curl |mysql|sshpass|redis-cli| -[-\w]|jdbc:|net user |uth=?\("
    r"|(?i:authorization\W|; ?(?:password|pwd)=)",
    re.ASCII,
)

# Its letters can spell a cue or open an IBAN, and its digits can pass a checksum, all by chance.
_UUID = re.compile(
    r"(?<![^\W_])(?=[\d-]{0,35}[a-f])[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}(?![^\W_])", re.I | re.ASCII
)
_PUBLIC_KEY_OR_DIGEST = re.compile(
    r"\b(?:AAAA[BCE]|h1:|(?i:public key(?: is|:) )|(?i:sha\d{1,3})[:-])[A-Za-z\d+/]{27,}=*"
)
# What ids are made of. A common card has 15 or 16 digits, so those lengths are still examined.
_MACHINE_ID = re.compile(
    r"(?<![0-9A-Za-z])(?:[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
    r"|(?![A-Fa-f]{2}\d{14,26}\b)(?=\d*[a-f])[0-9a-f]{12,128}|\d{4}-\d\d-\d\d(?:[T ][\d:.]{5,15}Z?)?"
    r"|1\d{9}\.\d{1,9}|(?<!\d[ -])(?![2-6]\d{14,15}\b)\d+(?![ -]\d))(?![0-9A-Za-z])"
)
_KEY_IN_LABEL = re.compile(
    r"[A-Z]{4}|[A-Z]\d*[a-z]+\d*[A-Z]|[a-z]\d+[A-Z]|\d[a-z]*[A-Z]|@|sig|sk[-_]|xox|gh[pousr]_|pat[-_]|_live_"
    r"|whsec|hf_|npm_|dop_|-us\d"
)
_NAME_AND_COUNTER = re.compile(r"([a-z:/_.#-]{0,100})\d{0,8}")
_PLAIN_SKELETON = re.compile(r"[A-Za-z0-9:/_.#-]*")
# "account:20417733" is how a system of record names its own rows.
_NAMES_A_RECORD = re.compile(r"accounts?|comptes?|cards?|banking|visa|cc|cb|dl|pan|id.?no|licen[cs]e")


class _Recognizers(NamedTuple):
    credentials: "SpanRecognizer"
    keys: "SpanRecognizer"
    numbers: "SpanRecognizer"
    phones: "SpanRecognizer"


@cache
def _recognizers() -> _Recognizers:
    from memvet.classifiers.credentials import CredentialRecognizer
    from memvet.classifiers.keys import KeyRecognizer
    from memvet.classifiers.numbers import NumberRecognizer, TelephoneRecognizer

    return _Recognizers(CredentialRecognizer(), KeyRecognizer(), NumberRecognizer(), TelephoneRecognizer())


def _blanked(match: re.Match[str]) -> str:
    return "\0" * len(match[0])


def _credential_cues(lowered: str) -> set[str | None]:
    return {cue.lastgroup for cue in CREDENTIAL_CUE.finditer(lowered)}


def _announces_credential(lowered: str) -> bool:
    if not _DIGIT.search(lowered) and not SPELLED_DIGITS.search(lowered):
        return WORDED_CUE.search(lowered) is not None
    labels = _credential_cues(lowered)
    return bool(labels - {"credential"} or (labels and _VALUE_LIKE.search(lowered)))


def find_in_content(text: str) -> list[Finding]:
    """Find secrets, identity and payment numbers, and phone numbers in normalised text."""
    text = _PUBLIC_KEY_OR_DIGEST.sub(_blanked, text)
    lowered = text.lower()
    findings: list[Finding] = []
    is_chosen = _SYMBOL.search(text) and CHOSEN_PASSWORD.search(text)
    if is_chosen or _announces_credential(lowered) or any(unnamed_secrets(text)):
        findings += _recognizers().credentials.findings(text)
    if _KEY_LIKE.search(text) or any(wallet_phrases(lowered)):
        findings += _recognizers().keys.findings(text)
    findings += _random_keys(text, in_label=False)
    if _FOUR_DIGITS.search(text):
        text = _UUID.sub(_blanked, text)
        is_long = _LONG_NUMBER.search(text)
        if (
            is_long
            or _LETTERED_NUMBER.search(text)
            or (_FIVE_DIGITS.search(text) and NUMBER_CUE.search(lowered))
        ):
            findings += _recognizers().numbers.findings(text)
        if is_long:
            findings += _recognizers().phones.findings(text)
    return findings


def _random_keys(text: str, *, in_label: bool) -> list[Finding]:
    return [
        Finding(kind="secret", label="key", detector="shape", start=start, end=end, score=0.9)
        for start, end in random_keys(text, in_label=in_label)
    ]


def is_plain_label(text: str) -> bool:
    """Clear the usual id in microseconds. Ids differ only in their numbers, so the rest is cached."""
    if counted := _NAME_AND_COUNTER.fullmatch(text):
        return _is_plain_skeleton(counted[1])
    return len(text) <= 200 and _is_plain_skeleton(_MACHINE_ID.sub("0", text))


@lru_cache(maxsize=4096)
def _is_plain_skeleton(skeleton: str) -> bool:
    if not _PLAIN_SKELETON.fullmatch(skeleton) or [view.text for view in views(skeleton)] != [skeleton]:
        return False
    lowered = skeleton.lower()
    return not (
        _FIVE_DIGITS.search(skeleton.replace("0", ""))
        or _LONG_NUMBER.search(skeleton)
        or _KEY_IN_LABEL.search(skeleton)
        or any(random_keys(skeleton, in_label=True))
        or CREDENTIAL_CUE.search(lowered)
        or NUMBER_CUE.search(lowered)
        or any(wallet_phrases(lowered))
    )


def find_in_label(text: str) -> list[Finding]:
    """Find secrets and numbers in an id, reference or URL, where a bare number or hash is expected."""
    lowered = text.lower()
    without_ids = _MACHINE_ID.sub(_blanked, text)
    is_name = "=" not in text and " " not in text
    findings = _random_keys(text, in_label=True)
    # In a name such as "portal:thread42", a weak cue is only a prefix.
    if _credential_cues(lowered) - {"credential"} if is_name else _announces_credential(lowered):
        found = _recognizers().credentials.findings(text)
        findings += [finding for finding in found if finding.score >= 0.6]
    if (_KEY_LIKE.search(text) and _KEY_IN_LABEL.search(without_ids)) or any(wallet_phrases(lowered)):
        findings += _recognizers().keys.findings(text)
    if _FIVE_DIGITS.search(text):
        cues = {cue[0] for cue in NUMBER_CUE.finditer(without_ids.lower())}
        if any(not _NAMES_A_RECORD.fullmatch(cue) for cue in cues) or (cues and " " in text):
            findings += _recognizers().numbers.findings(text)
        elif _LONG_NUMBER.search(without_ids):
            found = _recognizers().numbers.findings(without_ids)
            findings += [finding for finding in found if finding.score >= 0.9]
    return findings
