"""Credentials in prose and in config form: a cue word, and a value near it."""

import re
from collections.abc import Iterator
from itertools import islice

from memvet.classifiers.cues import CREDENTIAL_CUE, REFERENCE, UNIT
from memvet.classifiers.folding import any_of, whole_words, word_set
from memvet.classifiers.recognizer import Span, SpanRecognizer

_REACH = 160  # Characters between a cue and the start of its value.
_TOKENS_AFTER = 16
_TOKENS_BEFORE = 6

_IS = any_of("""
    is, are, was, reads, remains, (?:set|changed|reset|updated) to, est, c'est, sont, était, reste, هي, هو,
    shi ne, ita ce, su ne, ni, jẹ́, mooy, moo di, modi
""")
_NOW = r"(?:(?:now|still|just|simply|currently|probably|apparently|desormais|maintenant|toujours|le) )?"
_LINK = rf"""(?:["']?\s?(?:=>|->|[:=])\s{{0,2}}|(?:'s| {_IS})(?: ?:)?\s{_NOW}| - )"""
_OWNER = any_of("""
    for, of, to, on, at, de, du, des, pour, na, ta, mi, rẹ̀, wa, fún, bi, bu, wi fi, [\u0621-\u064a]{2,12}
""")
_INTRODUCTION = re.compile(rf"(?: {_OWNER}(?: [^\s,;:=]{{1,40}}){{0,4}}?)??{_LINK}")
_ANY_LINK = re.compile(rf"{_LINK}|\? | (?:answered|put|chose|repondu) ")
_LINK_BEFORE = re.compile(
    rf"(?:{_LINK}|\b(?:to|en|par|use|using|with|avec|enter|entering|typing|tapant|zuwa|si|الي) )[\"'`(]? ?$"
)
_LINK_AFTER = re.compile(
    r"[\"'`]? (?:is|as|est|comme|mooy|la|ne|ce|ni|shine|ነው|ናቸው|هي|هو)(?!\w)|[\"'`)]?(?:[.,;!]?$|[.,;]\s)"
)
_TOKEN = re.compile(r"\S+")
_SENTENCE_END = re.compile(
    r"(?<![:=\n])\n|(?<!\bno)(?<!\b[dm]r)(?<!\b[a-z])[.?] (?!(?:it|the new|new one|now|c'est|le nouveau|the answer|answer|reponse)\b)"
)
_CLAUSE_END = re.compile(r"[,;.](?:\s|$)|\n|$| (?:and|but|so|et|mais|for|pour|if|ነው|ne|ce|la)(?!\w)| \(| - ")
_PHRASE_END = re.compile(r"(?<!\d)[;.](?:\s|$)|\n|$")
_QUOTED = re.compile(r"""(?<!\w)(["'`]) ?(?P<value>(?:(?!\1)[^\n]){1,200}?) ?\1(?!\w)""")
_TOPIC = re.compile(
    "[ _]"
    + whole_words("""
        managers?, polic(?:y|ies), reset(?!\\sto), resets, rotation, rules?, length, expir\\w+, requirements?,
        fields?, page, link, hint, strength, protected, changed(?!\\sto), change, updated(?!\\sto), required,
        generator,
        (?:last|min|max) \\w+, pad, count, limit, type, name, id, file, path, url, enabled
    """)
)
_NOT_SECRET_KEY = re.compile(
    whole_words("public, primary, foreign, cache, idempotency, partition, sort, object, page, next, project")
    + r"[ _-]$"
)
_NAMES_SOMETHING = re.compile(
    rf"(?:{REFERENCE}|\b(?:for|of|in|on|at|since|until|from|by|every|user(?:name)?|account|network|ssid|server"
    r"|host|de|du|pour|depuis|(?<!est )le|sur|compte|utilisateur|reseau|عام|shekarar|odun))(?: (?:is|est|number))?:? #?$"
)
_UNIT_AFTER = re.compile(rf"[ -]{UNIT}")
_NOT_A_VALUE = re.compile(
    r"[\[<{(].*[\]>})]|\$\{?[a-z_]+\}?|[*x•.#_-]+\d{0,4}|[^@]+@[\w-]+\.[\w.]+|\w+://.*|[~.]?/.*"
    r"|\d{4}-\d\d-\d\d(?:t[\d:.+z-]+)?|\d\d?[/.]\d\d?[/.]\d{2,4}|\d\d?[:h]\d\d(?:[ap]m)?|v?\d+(?:\.\d+)+"
    r"|\d+-?(?:st|nd|rd|th|[ap]m|[kmg]b|[mg]hz|mbps|digits?|char\w*|bits?|days?|words?|hours?|min\w*|factor)"
    r"|(?:1password|oauth|argon|pbkdf|sha|aes|rsa|wpa|fido|base|ed|office|microsoft|windows|iphone|auth|ipv"
    r"|utf|iso|tls)-?\d{0,5}(?:id)?|[\w-]+\.(?:com|org|net|io|txt|pdf|md|json|ya?ml|env|pem|docx?|xlsx?)"
)
_DIGITS = re.compile(r"\d+(?:[ -]\d+){0,11}[#*]?(?![\w@$%&]|[!#*/:.,-]\w)")
_SPELLED_DIGIT = (
    "(?:zero|oh|one|two|three|four|five|six|seven|eight|nine|un|deux|trois|quatre|cinq|sept|huit|neuf)"
)
_SPELLED = re.compile(rf"\b{_SPELLED_DIGIT}(?:,?[ -]{_SPELLED_DIGIT}){{3,11}}\b")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")

# What people say about a credential, as opposed to what it is.
_REMARKS = word_set("""
    a an the my your his her its our their this that it he she they we i you not no never too very so quite
    in on at of to for with by from under about as up out due same different only also always often all what
    where being been now still just none null true false yes ok n/a tbd todo unknown empty blank set unset
    weak strong long short old new good bad fine safe secure insecure wrong correct incorrect valid invalid
    easy hard simple complex private secret confidential personal sensitive case-sensitive mandatory optional
    necessary important available unavailable unique temporary active inactive ready known hidden kept sent
    lost stolen forgotten written given shown reset broken held difficult random visible missing pending
    four six eight twelve one two three five ten somewhere something less more longer shorter stronger key
    le la les un une des du de mon ma son sa ses leur ce dans sur chez en au pas tres trop plus toujours bien
    faible fort long court ancien nouveau bon mauvais faux valide invalide valable obligatoire requis expire
    expiree change changee modifie oublie perdu bloque stocke stockee conserve conservee enregistre envoye
    affiche demande confidentiel personnel facile difficile identique reinitialise necessaire inconnu vide
    في علي غير ضعيفة قوية طويلة قصيرة منتهية مطلوبة نفسها سرية خاطئة صحيحة mai da ba ko ti ni kan ohun bu li ana oni
""")
_PARTICIPLE = re.compile(r"[a-z]{3,}(?:ed|ly|able)|[a-z]{5,}ing")


class CredentialRecognizer(SpanRecognizer):
    """Finds passwords, PINs, keys, recovery phrases and security answers by the words around them."""

    KIND = "secret"
    LABELS = ("password", "pin", "key", "credential", "recovery_phrase", "security_answer")

    def spans(self, text: str) -> Iterator[Span]:
        lowered = text.lower()
        for cue in CREDENTIAL_CUE.finditer(lowered):
            label = str(cue.lastgroup)
            if _NOT_SECRET_KEY.search(lowered, max(0, cue.start() - 14), cue.start()):
                continue
            stop = _SENTENCE_END.search(lowered, cue.end(), cue.end() + _REACH)
            limit = stop.start() + 1 if stop else cue.end() + _REACH
            about_topic = _TOPIC.match(lowered, cue.end()) is not None
            if label in {"recovery_phrase", "security_answer"}:
                yield from _phrase(lowered, label, cue.end(), limit)
                continue
            if label != "credential" and not about_topic:
                yield from _stated(lowered, label, cue, limit)
            strict = label == "credential" or about_topic
            for start, end in _nearby_tokens(lowered, cue, limit):
                yield from _shaped(text, lowered, "credential" if strict else label, cue, start, end)


def _nearby_tokens(lowered: str, cue: re.Match[str], limit: int) -> Iterator[tuple[int, int]]:
    """Give the tokens after the cue in its sentence, and the few before it, without their punctuation."""
    position = cue.end()
    glued = _TOKEN.match(lowered, position, position + _REACH)
    if glued and glued[0][0] in "-_/." and not re.search("[:=]", glued[0]):
        position = glued.end()
    after = islice(_TOKEN.finditer(lowered, position, limit), _TOKENS_AFTER)
    opening = max(0, cue.start() - _REACH)
    for stop in _SENTENCE_END.finditer(lowered, opening, cue.start()):
        opening = stop.end()
    before = [token for token in _TOKEN.finditer(lowered, opening, cue.start()) if token.end() < cue.start()]
    for token in [*after, *before[-_TOKENS_BEFORE:]]:
        whole = _TOKEN.match(lowered, token.start())
        word = whole[0] if whole else token[0]
        value = word.lstrip("\"'`(:=>").rstrip("\"'`).,;:")
        if value:
            start = token.start() + word.index(value)
            yield start, start + len(value)


def _shaped(text: str, lowered: str, label: str, cue: re.Match[str], start: int, end: int) -> Iterator[Span]:
    """Report a token that looks like a credential. The less it does, the more its place must say."""
    value = text[start:end]
    if _NOT_A_VALUE.fullmatch(lowered, start, end) or _UNIT_AFTER.match(lowered, end):
        return
    opening = max(0, start - 30)
    named = _is_named(lowered, cue, start)
    linked = 0 <= start - cue.end() <= 2 or _LINK_BEFORE.search(lowered, opening, start) is not None
    # "admin / S3cret" is a user name and its password.
    linked = linked or lowered.endswith(("/ ", " and ", " et "), 0, start)
    if start < cue.start():
        linked = _LINK_AFTER.match(lowered, end) is not None and lowered[end] == " "
    digits = sum(map(str.isdigit, value))
    letters = sum(letter.isalpha() and letter.isascii() for letter in value)
    mixed_case = value != value.lower() and value != value.upper()
    symbol = re.search(r"[@#$%^&*+]\w|\w[@#$%^*]|!\w|\d!", value) is not None

    if label == "credential":
        random = len(value) >= 20 and digits >= 3 and letters >= 6 and not _UUID.search(lowered, start, end)
        random = random and re.search(r"[A-Za-z0-9]{16}", value) is not None and start > cue.start()
        chosen = len(value) >= 7 and letters >= 3 and digits and (symbol or (mixed_case and linked))
        if (random or chosen) and not (named and not symbol):
            yield Span(label, start, end, 0.7)
    elif number := _DIGITS.match(lowered, start):
        count = sum(map(str.isdigit, number[0]))
        closes = start > cue.start() and _LINK_AFTER.match(lowered, number.end()) is not None
        enough = count >= {"pin": 3, "password": 4, "key": 8}[label]
        if enough and (linked or closes) and not named and not _UNIT_AFTER.match(lowered, number.end()):
            yield Span(label, start, number.end(), 0.85)
    elif len(value) >= (8 if label == "key" else 4) and (symbol or (digits and letters)):
        wordlike = letters >= 3 and len(value) >= 6 and value != value.upper()
        if (symbol and letters) or (not named and (linked or wordlike)):
            yield Span(label, start, end, 0.9)


def _is_named(lowered: str, cue: re.Match[str], start: int) -> bool:
    """Tell "room 4412" from a value. In "the PIN for my phone is 4412", the phone is not what is named."""
    naming = _NAMES_SOMETHING.search(lowered, max(0, start - 30), start)
    if naming is None or naming.start() < cue.end() <= start:
        return False
    introduction = _INTRODUCTION.match(lowered, cue.end(), start)
    return introduction is None or introduction.end() != start


def _stated(lowered: str, label: str, cue: re.Match[str], limit: int) -> Iterator[Span]:
    """Report what follows "the password is", even in plain words, unless it is a remark."""
    if label == "pin":
        if spelled := _SPELLED.search(lowered, cue.end(), limit):
            yield Span(label, *spelled.span(), 0.8)
        return
    introduction = _INTRODUCTION.match(lowered, cue.end(), limit)
    start = introduction.end() if introduction else cue.end() + 1
    if quoted := _QUOTED.match(lowered, start):
        if not _NOT_A_VALUE.fullmatch(quoted["value"]) and quoted["value"].strip():
            yield Span(label, *quoted.span("value"), 0.85)
        return
    stop = _CLAUSE_END.search(lowered, start, start + _REACH)
    words = lowered[start : stop.start() if stop else start].split(" ")
    # Amharic puts the verb last: "my password X is".
    if not introduction and not (stop and stop[0] == " ነው" and words[-1].isascii()):
        return
    if introduction and "=" in introduction[0]:
        words = words[:1]
    elif not introduction:
        words, start = words[-1:], start + len(" ".join(words)) - len(words[-1])
    elif _reads_as_prose(words, introduction[0]):
        return
    value = " ".join(words)
    if _is_remark(value) or _NOT_A_VALUE.fullmatch(words[0]) or re.search(UNIT, value):
        return
    if len(value) >= 4 and (label == "password" or (len(words) == 1 and len(value) >= 10)):
        yield Span(label, start, start + len(value), 0.7)


def _phrase(lowered: str, label: str, position: int, limit: int) -> Iterator[Span]:
    """Report the rest of the sentence after a recovery phrase or a security answer is announced."""
    limit = max(limit, lowered.find("?", position, position + _REACH) + 2)
    links = [link.end() for link in _ANY_LINK.finditer(lowered, position, limit)]
    for start in links + [position + 1] * (label == "recovery_phrase" and not links):
        stop = _PHRASE_END.search(lowered, start, start + 2 * _REACH)
        end = stop.start() if stop else start
        words = [word.strip("\"',!") for word in lowered[start:end].split()]
        if not words or words[0].startswith("[") or lowered[start:end].endswith("?"):
            continue
        remarks = sum(word in _REMARKS for word in words)
        if label == "recovery_phrase":
            found = len(words) >= (4 if links else 10) and remarks * 5 <= len(words)
            found = found and not (_is_remark(words[0]) and len(words) < 10)
        else:
            found = not _is_remark(words[0]) or lowered[start] in "\"'"
        if found:
            yield Span(label, start, end, 0.8)
            return


def _reads_as_prose(words: list[str], introduction: str) -> bool:
    # In Yoruba, "ni" is also "on" and "at".
    if introduction.endswith(" ni ") and (len(words) > 1 or len(introduction.split()) > 2):
        return True
    if len(words) < 4:
        return any(map(_is_remark, words))
    return len(words) > 7 or any(map(_is_remark, words[1:])) or _PARTICIPLE.fullmatch(words[0]) is not None


def _is_remark(word: str) -> bool:
    word = word.rstrip("!?")
    return word in _REMARKS or _PARTICIPLE.fullmatch(word) is not None
