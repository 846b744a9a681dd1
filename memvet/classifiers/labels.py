"""Ids, references and URLs, in which hashes, timestamps and counters are expected."""

import re
from functools import lru_cache

from memvet.classifiers.context import Reading
from memvet.classifiers.cues import IDENTIFIER_LABELS, SECRET_LABELS
from memvet.classifiers.keys import secrets_by_form
from memvet.classifiers.normalisation import views
from memvet.classifiers.numbers import numbers_by_form
from memvet.schemas.finding import Finding

# Not an account or a card: "account_no:20417733" is how a system of record names its own rows.
NAMES_A_VALUE = frozenset({*SECRET_LABELS, "token", "passport", "national_id", "tax_number"})

UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
# Seconds since 1970, down to nanoseconds, in the years 2017 to 2033.
TIMESTAMP = r"1[5-9]\d{8}(?:\d{3}){0,3}"

# A common card has 15 or 16 digits, so those lengths are still examined.
_MACHINE_ID = re.compile(
    rf"(?<![0-9A-Za-z])(?:{UUID}"
    r"|(?![A-Fa-f]{2}\d{14,26}\b)(?=\d*[a-f])[0-9a-f]{12,128}|\d{4}-\d\d-\d\d(?:[T ][\d:.]{5,15}Z?)?"
    r"|1\d{9}\.\d{1,9}|(?<!\d[ -])(?![2-6]\d{14,15}\b)\d+(?![ .-]\d))(?![0-9A-Za-z])"
)
_NAME_AND_COUNTER = re.compile(r"([a-z:/_.#-]{0,100})\d{0,8}")
# Names, and at most four digits of their own. Some issuers' keys are a short prefix and a hash.
_PLAIN = re.compile(
    r"(?!.*(?:sk[-_]|xox|gh[pousr]_|pat[-_]|_live_|whsec|hf_|npm_|dop_|-us\d|sig))[A-Za-z:/_.#-]*(?:\d[A-Za-z:/_.#-]*+){0,4}"
)
_CUES = frozenset({*SECRET_LABELS, *IDENTIFIER_LABELS, "token"})


def without_ids(text: str) -> str:
    return _MACHINE_ID.sub(lambda match: "~" * len(match[0]), text)


def settled(reading: Reading, is_id: bool) -> list[Finding]:
    """Find the secrets and numbers that rules are sure of. In an id, its hashes and counters are none."""
    numbers = numbers_by_form(Reading(without_ids(reading.text)) if is_id else reading)
    return [*secrets_by_form(reading, is_id=is_id), *numbers]


def is_plain_label(text: str) -> bool:
    """Clear the usual id in microseconds. Ids differ only in their numbers, so the rest is cached."""
    if counted := _NAME_AND_COUNTER.fullmatch(text):
        return _is_plain_skeleton(counted[1])
    return len(text) <= 200 and _is_plain_skeleton(_MACHINE_ID.sub("#", text))


@lru_cache(maxsize=4096)
def _is_plain_skeleton(skeleton: str) -> bool:
    if not _PLAIN.fullmatch(skeleton) or [view.text for view in views(skeleton)] != [skeleton]:
        return False
    reading = Reading(skeleton)
    return not (
        any(word.concept in _CUES for word in reading.words) or any(secrets_by_form(reading, is_id=True))
    )
