"""Cheap tests that decide which Presidio recognizers a text needs. Presidio loads at the first need."""

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from memvet.classifiers.cues import NUMBER_CUE, may_hold_credential
from memvet.classifiers.wallet_words import wallet_phrases
from memvet.schemas.finding import Finding

if TYPE_CHECKING:
    from memvet.classifiers.recognizer import SpanRecognizer

_FIVE_DIGITS = re.compile(r"\d(?:\D{0,5}\d){4}")
_LONG_NUMBER = re.compile(r"\d(?:[ ()._/\n-]{0,3}\d){8}|[A-Za-z]{2}\d\d ?[A-Za-z]{4} ?\d|\d\d \d\d \d\d")
_KEY_LIKE = re.compile(
    r"(?<![\w+/=.:~-])(?=[\w+/=.:~-]{16})[\w+/=.:~-]*?(?:\d|[A-Z]{2})|PRIVATE KEY|://[^\s/]{0,100}:|curl |mysql"
    r"|sshpass|(?i:authorization\W)",
    re.ASCII,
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


def find_in_content(text: str) -> list[Finding]:
    """Find secrets, identity and payment numbers, and phone numbers in normalised text."""
    lowered = text.lower()
    findings: list[Finding] = []
    if may_hold_credential(lowered):
        findings += _recognizers().credentials.findings(text)
    if _KEY_LIKE.search(text) or any(wallet_phrases(lowered)):
        findings += _recognizers().keys.findings(text)
    if _FIVE_DIGITS.search(text):
        is_long = _LONG_NUMBER.search(text)
        if is_long or NUMBER_CUE.search(lowered):
            findings += _recognizers().numbers.findings(text)
        if is_long:
            findings += _recognizers().phones.findings(text)
    return findings


def find_in_label(text: str) -> list[Finding]:
    """Find secrets and numbers in an id, reference or URL, where a bare number or hash is expected."""
    lowered = text.lower()
    without_ids = _MACHINE_ID.sub(lambda match: "\0" * len(match[0]), text)
    words = without_ids.lower().replace("\0", "")
    findings: list[Finding] = []
    if may_hold_credential(lowered if "=" in text or " " in text else words):
        findings += _recognizers().credentials.findings(text)
    if len(text) >= 16 and (_KEY_IN_LABEL.search(without_ids) or any(wallet_phrases(words))):
        findings += _recognizers().keys.findings(text)
    if _FIVE_DIGITS.search(text):
        cues = {cue.lastgroup for cue in NUMBER_CUE.finditer(words)}
        # "account:20417733" is how a system of record names its own rows.
        if cues - {"bank_account", "card"} or (cues and re.search(r" |iban|rib|bank", lowered)):
            findings += _recognizers().numbers.findings(text)
        elif _LONG_NUMBER.search(without_ids):
            found = _recognizers().numbers.findings(without_ids)
            findings += [finding for finding in found if finding.score >= 0.9]
    return findings
