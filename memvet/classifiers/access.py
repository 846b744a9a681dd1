"""Secrets that no cue names: "2580 opens the garage".

Three weak signs are added up: a value's shape, its place in the sentence, and talk of access around it.
"""

import re
from collections.abc import Iterator

from memvet.classifiers import access_wording as access
from memvet.classifiers import credential_wording as wording

_REACH = 90
_LEAD = 30
_ENOUGH = 4

_HINT = re.compile(r"""[\d!#$%&*@^"`]| '|-[A-Za-z]{2,12}-""")
_CANDIDATE = re.compile(
    r"""(?<![\w!#$%&*@^/.+~-])(?:(?<=(["'`]))(?<!\w.)(?P<quoted>[^\W\d][^\n"'`\d]{4,60})(?=\1)"""
    r"|(?<!\w:)(?P<number>[#*]?\d{1,8}(?:[ -]\d{1,4}){0,7}[#*]?)(?![\w@$%&]|[!#*/:.,-]\w)"
    r"|(?P<word>(?=[\w.-]{0,40}[\d!#$%&*@^]|\w+-\w+-)[\w!#$%&*@^][\w!#$%&*@^.+~?-]{3,62}[\w!#$%&*@^])"
    r"(?![\w/=(]|:\S|\.\w))",
    re.ASCII,
)
_DIGIT_AS_LETTER = r"(?:[A-Za-z]+[01345][a-z]{2}|[A-Za-z][a-z]{2,}[013][a-z])"
_WORD_WITH_DIGITS = r"(?:.*[A-Za-z]{3}[-_.]?\d\d.*|.*[A-Za-z]\d+[A-Za-z].*|\d+[A-Za-z]{4,})"
# The first shape that fits gives the weight.
_SHAPES = [
    (weight, re.compile(shape))
    for weight, shape in (
        (0, r"[@#$].*|.*\.[a-z]{2,4}|[A-Z_]+\d?|[A-Za-z]+!+"),  # @lena, notes.txt, MAX_AGE, Hello!
        (0, r"[a-z-]+-?0\d|[a-z]+(?:-[a-z]+)*-\d|\d+-[a-z-]+|\d+[a-z]{1,3}"),  # web01, 15-inch, 250ms
        (3, r"[A-Z][a-z]{3,}\d{1,4}[A-Za-z][a-z]{2,}"),  # Espresso4All
        (3, r"(?=.*(?:[a-z]{2}|[A-Z]{3}))(?=.*\d).*(?:[!#$%&*@^]\w|[\w!][!#$*]$).*"),  # Zaria#771
        (3, rf"(?=(?:[^a-z]*[a-z]){{5}})(?=.*[g-z]){_DIGIT_AS_LETTER}(?:\d?[A-Za-z])*-?\d*"),  # Kn0wledge
        (3, r"(?=(?:.*?[a-z]\d*[A-Z]){3})(?=(?:\D*\d){2})[A-Za-z\d]{12,}"),  # Generated.
        (2, r".*[a-z][@$*!#&][A-Za-z].*|[A-Z][a-z]+(?:-[A-Z][a-z]+){2,}"),  # Ice&Stone, Red-Nine-Lamps
        (2, r"(?:[a-z]{2,6}_)?[\da-f]{16,}"),  # A key, or a hash.
        (0, r"[a-z\d]+(?:_[a-z\d]+){2,}"),  # test_login_2fa
        (1, r"[\da-f]{7,}|[a-z\d]+(?:[-_][a-z\d]+)+"),  # a41f9c2, logs-2023
        (2, r"(?=.*[a-z])(?=.*[A-Z])(?=(?:\D*\d){2})\w{2,6}(?:-\w{2,6}){2,}"),  # Xk4-pp92-Lm
        (2, rf"(?=.{{8}}|[a-z]{{4}}.{{3}})(?=.*[a-z]{{2}}){_WORD_WITH_DIGITS}"),  # daisy2019
        (2, r"(?:[A-Z][a-z]{2,}[-_.]?){2,}\d+"),  # BlueHeron7
        (1, r"[A-Za-z]{5,}\d|(?=(?:\D*\d){2})(?=.{5})[A-Z\d]+(?:-[A-Z\d]+)*"),  # Walnut7, C1479X
    )
]
_KEYPAD = re.compile(r"(?:[A-Z]-)?[\d #*-]+")
_KEYED = re.compile(r"\d+[#*]|\d\d?(?:-\d\d?){2,}")
# Years, round amounts, waking hours and service numbers such as *170#.
_ORDINARY = re.compile(r"(?:19|20)\d\d(?:-\d+)?|[1-9]\d{0,5} ?[05]00|\d\d00|0[4-9][0134][05]|\*\d+#|.{3}")
_COUNTED = re.compile(
    r"%| (?:[A-Z][a-z]|[a-z]{2,}[^\Wsiu]s\b(?<! depuis)(?<! dans)|(?:square|staff|m[mg]|k?g)\b)"
)
_STATUS_OR_TIME = re.compile(r"(?<=\bcode: )[1-5][012]\d|(?:(?<=\w: )|(?<=\w\":))1[5-9]\d{8}(?:\d{3})?")
_NEXT_IN_LIST = re.compile(r"(?:,| and| et| or| ou)(?: [a-z]{3,12}){0,2}:? ")
_NEW_SUBJECT = re.compile(r" \w$|.*[,;:]")


def unnamed_secrets(text: str) -> Iterator[tuple[int, int]]:
    """Give the span of each value that stands where a secret would."""
    if not _HINT.search(text):
        return
    lowered = text.lower()
    last: re.Match[str] | None = None
    for candidate in _CANDIDATE.finditer(text):
        shape = _shape(candidate, lowered)
        if shape and (_is_listed_after(last, candidate) or _is_secret(candidate, lowered, shape)):
            last = candidate
            yield candidate.span()


def _shape(candidate: re.Match[str], lowered: str) -> int:
    """Weigh how much a value looks like a secret, from 0 to 3."""
    value = candidate[0]
    if wording.NOT_A_VALUE.fullmatch(value.lower()) or wording.UNIT_AFTER.match(lowered, candidate.end()):
        return 0
    if _STATUS_OR_TIME.fullmatch(lowered, *candidate.span()):
        return 0
    if candidate["word"]:
        return next((weight for weight, shape in _SHAPES if shape.fullmatch(value)), 0)
    if candidate["quoted"]:
        return 1
    end = candidate.end()
    counts = _COUNTED.match(candidate.string, end) and not access.ACTS.match(lowered, end)
    if counts or not 3 <= sum(map(str.isdigit, value)) <= 8:
        return 0
    return 2 if _KEYED.fullmatch(value) else 1


def _is_listed_after(secret: re.Match[str] | None, candidate: re.Match[str]) -> bool:
    """Tell the second code in "pool gate 3617, gym 9942"."""
    if not (secret and secret["number"] and candidate["number"]) or _ORDINARY.fullmatch(candidate[0]):
        return False
    between = _NEXT_IN_LIST.fullmatch(candidate.string, secret.end(), candidate.start())
    return bool(between and not access.OTHER_SUBJECT.search(between[0]))


def _is_secret(candidate: re.Match[str], lowered: str, shape: int) -> bool:
    start, end = candidate.span()
    stop = wording.SENTENCE_END.search(lowered, end, end + _REACH)
    before = lowered[wording.sentence_start(lowered, start, _REACH) : start]
    after = lowered[end : stop.start() if stop else end + _REACH]
    if access.NAMES.search(before[-2 * _LEAD :]) and not access.ENTERED.search(before[-_LEAD:]):
        return False
    place = _place(candidate, before, after)
    # Words that look chosen may stand anywhere; a number must be handled like a secret.
    if not place and (shape == 1 or not candidate["word"]):
        return False
    # "The bucket is logs-2023, and it is encrypted": talk that comes later is not about a plain name.
    is_plain_name = shape == 1 and candidate["word"] and wording.IS_BEFORE.search(before[-_LEAD:])
    if shape + place + _talk(candidate, before if is_plain_name else f"{before} {after}") < _ENOUGH:
        return False
    return not _is_about_something_else(before, after)


def _place(candidate: re.Match[str], before: str, after: str) -> int:
    """Weigh how the sentence handles a value: 2 if it is typed in, 1 if it is stated or used, else 0."""
    lead = before[-_LEAD:]
    is_ordinary = _ORDINARY.fullmatch(candidate[0])
    if candidate["quoted"]:
        is_used = access.WITH.search(lead) or (access.USED.search(lead) and access.PURPOSE.match(after))
        return int(bool(is_used or access.ENTERED.search(lead)))
    if access.ENTERED.search(lead) or access.ACTS.match(after):
        return 1 if is_ordinary else 2
    if is_ordinary:
        return int(bool(access.SET_TO.search(before) or access.TO_UNLOCK.match(after)))
    if access.USED.search(lead) or wording.IS_BEFORE.search(lead) or access.TIED.search(lead):
        return 1
    if access.NUMBERED.search(lead):
        return 0
    if access.PURPOSE.match(after) or wording.LINK_AFTER.match(after):
        return 1
    # Arabic needs no verb: "the code that the bank sent 590114".
    return int(any(word.end() >= len(lead) - 1 for word in access.BEFORE_VALUE.finditer(lead)))


def _talk(candidate: re.Match[str], sentence: str) -> int:
    """Weigh talk of access: 2 for a lock, or for two lesser words, 1 for one of those, else 0."""
    if access.LOCK.search(sentence) or (_KEYPAD.fullmatch(candidate[0]) and access.CODE.search(sentence)):
        return 2
    guarded = access.GUARDED.search(sentence) is not None
    return guarded + bool(access.CODE.search(sentence) or access.ADMITS.search(sentence))


def _is_about_something_else(before: str, after: str) -> bool:
    """Tell "the gate's model is 4410" from "for the order, the gate is 4410": the later word decides."""
    if access.AMOUNT.search(before[-_LEAD:]):
        return True
    others = [word.end() for word in access.OTHER_SUBJECT.finditer(before)]
    locks = [word.start() for word in access.LOCK.finditer(before)]
    if others:
        if locks and access.LOCK.fullmatch(before, locks[-1], len(before.rstrip(" ,:"))):
            return False
        return not locks or not _NEW_SUBJECT.match(before, others[-1], locks[-1] + 1)
    return not locks and bool(access.OTHER_SUBJECT.search(after)) and not access.LOCK.search(after)
