"""Values that a cue states outright, as in `password: admin`. However plain they look, the head has no say."""

import re
from collections.abc import Iterator

from memvet.classifiers.context import Reading
from memvet.classifiers.cues import MASK, VALUE, Word
from memvet.schemas.finding import Finding

_SECRETS = ("password", "key")
_DOCUMENTS = ("passport", "national_id", "licence", "tax_number")
_VERSIONS = frozenset({"current", "new", "old", "previous", "value", "plain", "default"})
# With one of these, the words describe the secret.
_DESCRIBING = frozenset(
    {
        "remark",
        "common",
        "of",
        "link",
        "own",
        "with",
        "change",
        "ask",
        "unit",
        "say",
        "sent",
        "enter",
        *_SECRETS,
    }
)
_LONGEST_PHRASE = 5

_PLACEHOLDER = re.compile(
    rf"{MASK.pattern}.*|\$[{{(]?[A-Za-z_]\D*|[<{{\[(%].*|[*xX.#_•-]+|.*[a-z][(\[].*|[a-z_]+(?:\.[A-Za-z_]+)+"
    r"|(?i:(?:your|enter|insert)[\W_].*|n/a|nil|str|string|text|varchar|hash|\w*passw(?:or)?d_?[a-z]+|\w+_(?:password|key|token))"
    r"|\w+://.*|[~.]?/.*|\d{1,3}%?|[!`].*|.*:"
)
_CLAUSE = re.compile(r"""\s{0,8}["']?(?P<value>(?:(?![,;.]\s|[,;.]$|\s[(–—-]|["'](?:\W|$))[^\n]){1,80})""")
_LIST = re.compile(r"\s*(?P<value>[^\s,]+(?:, [^\s,]*[^\s,.]){1,20})\.?(?:\n|$)")
_HEDGE = re.compile(r" (?:just|still|simply|now|always)(?= )")
_INFLECTED = re.compile(r"[^\W\d_]{2,}(?:ed|ing|ly|[ai]ble|ic|ive|al|ent|ee)|\w+-\w+")
_DOCUMENT_NUMBER = re.compile(r"[A-Za-z]{0,3}\d{6,12}[A-Za-z]?(?![\d.,/-]?\d)")


def stated_values(reading: Reading, *, is_cell: bool = False) -> Iterator[Finding]:
    """Find them in one passage. A table's heading is no statement: its cells may say where a secret is kept."""
    if not is_cell and _is_under_a_secrets_key(reading.keys):
        yield from _secret(reading, 0, len(reading.text.rstrip()), is_assigned=True)
    for index, word in enumerate(reading.words):
        if (
            word.concept in _SECRETS
            and (link := reading.words[index + 1 : index + 2])
            and link[0].concept == "link"
        ):
            yield from _after(reading, word, link[0])
        elif word.text == VALUE and (number := _DOCUMENT_NUMBER.match(reading.text, word.start)):
            label = reading.around(*number.span()).naming
            if number.end() == word.end and label in _DOCUMENTS:
                yield Finding(
                    kind="identifier", label=label, detector="stated", start=word.start, end=word.end, score=1
                )


def _is_under_a_secrets_key(keys: list[Word]) -> bool:
    names = [word for word in keys if word.text != ":" and word.text not in _VERSIONS]
    return bool(names) and names[-1].concept in _SECRETS


def _after(reading: Reading, cue: Word, link: Word) -> Iterator[Finding]:
    text, is_assigned = reading.text, link.text in (":", "=")
    is_plural = text[cue.end - 1] == "s" and not cue.text.endswith("s")
    if is_plural and is_assigned and (items := _LIST.match(text, link.end)):
        yield from _secret(reading, *items.span("value"), is_assigned=True)
    elif not is_plural and (is_assigned or cue.concept == "password"):
        hedge = _HEDGE.match(text, link.end)
        if clause := _CLAUSE.match(text, hedge.end() if hedge else link.end):
            start, end = clause.span("value")
            first = clause["value"].split(" ")[0]
            # A token stands alone. Plain words and numbers may be a passphrase.
            if link.text == "=" or not (first.isalpha() or first.isdigit()):
                end = start + len(first)
            yield from _secret(reading, start, end, is_assigned=is_assigned)


def _secret(reading: Reading, start: int, end: int, *, is_assigned: bool) -> Iterator[Finding]:
    value = reading.text[start:end]
    parts = value.split()
    if not 0 < len(parts) <= _LONGEST_PHRASE or len(value) < 4 or _PLACEHOLDER.fullmatch(value):
        return
    is_token = len(parts) == 1 and not value.replace("-", "").isalpha()
    if not is_token and _describes(reading.inside(start, end), parts, is_assigned):
        return
    label = reading.around(start, end).naming
    yield Finding(
        kind="secret",
        label=label if label in _SECRETS else "password",
        detector="stated",
        start=start,
        end=end,
        score=1,
    )


def _describes(words: list[Word], parts: list[str], is_assigned: bool) -> bool:
    telling = [word.concept for word in words if word.concept in _DESCRIBING]
    if (
        telling == ["password"] and len(parts) == 1
    ):  # The commonest of all. With a capital it is a form's label.
        return not parts[0].islower()
    is_inflected = bool(_INFLECTED.fullmatch(parts[0]))
    if telling == ["remark"] and len(parts) >= 4:  # One adjective may stand in a passphrase.
        return is_inflected
    return bool(telling) or not "".join(parts).isascii() or (is_inflected and not is_assigned)
