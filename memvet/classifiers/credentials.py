"""Credentials in prose and in config form: a cue word, and a value near it."""

import re
from collections.abc import Iterator
from itertools import islice

from memvet.classifiers import credential_wording as wording
from memvet.classifiers.access import unnamed_secrets
from memvet.classifiers.access_wording import NAMES
from memvet.classifiers.cues import CHOSEN_PASSWORD, CREDENTIAL_CUE, SPELLED_DIGITS, UNIT
from memvet.classifiers.recognizer import Span, SpanRecognizer

_REACH = 160  # Characters between a cue and the start of its value.
_TOKENS_AFTER = 16
_TOKENS_BEFORE = 6
_FEWEST_DIGITS = {"pin": 3, "password": 4, "key": 8}

_TOKEN = re.compile(r"""(?:(?!</|",")\S)+""")
_MASK = re.compile(r"\[(?:password|pin|key|credential)\]")
_UNIT = re.compile(UNIT)
_SYMBOL = re.compile(r"[@#$%^&*+]\w|\w[@#$%^*]|!\w|\d!")
_RANDOM = re.compile(r"(?=(?:\D*\d){3})(?=(?:[^a-z]*[a-z]){4}).*[a-z0-9]{16}")
_WORD_AND_DIGITS = re.compile(r"[a-z]{4,}_?\d{1,4}[a-z]*")
_GROUPED_KEY = re.compile(r"[A-Z0-9]{4}(?: [A-Z0-9]{4}){3,15}\b|[a-z0-9]{4}(?: [a-z0-9]{4}){7}\b")
_SHORT_GROUPS = re.compile(r"[a-z\d]{4}(?:,? (?=[a-z]{0,3}\d)[a-z\d]{4}\b){1,20}")
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[a-z]+\d")
_PIN = re.compile(r"(?!(?:19|20)\d\d$)\d{4,8}")


class CredentialRecognizer(SpanRecognizer):
    """Finds passwords, PINs, keys, recovery phrases and security answers by the words around them."""

    KIND = "secret"

    def spans(self, text: str) -> Iterator[Span]:
        lowered = text.lower()
        named: set[int] = set()
        for cue in CREDENTIAL_CUE.finditer(lowered):
            if _BETWEEN_DIGITS.match(lowered, cue.start()) and len(cue[0]) < 5:
                continue  # Random letters spell "pw" now and then.
            # A cue inside a long value would only find that value again, at a cost that squares.
            if cue.start() not in named:
                for span in _Mention(text, lowered, cue).values():
                    named.update(range(span.start, span.end))
                    yield span
        for chosen in CHOSEN_PASSWORD.finditer(text):
            yield Span("credential", *chosen.span(), 0.6)
        for start, end in unnamed_secrets(text):
            if not named.issuperset(range(start, end)):
                yield Span("credential", start, end, 0.5)


class _Mention:
    """One cue, and the sentence in which its value may stand."""

    def __init__(self, text: str, lowered: str, cue: re.Match[str]) -> None:
        self.text, self.lowered, self.cue = text, lowered, cue
        self.label = "credential" if wording.TOPIC.match(lowered, cue.end()) else str(cue.lastgroup)
        stop = wording.SENTENCE_END.search(lowered, cue.end(), cue.end() + _REACH)
        self.is_phrase = wording.PHRASE.search(cue[0]) is not None
        self.limit = stop.start() + 1 if stop else cue.end() + _REACH
        self.introduction = wording.INTRODUCTION.match(lowered, cue.end(), self.limit)

    def values(self) -> Iterator[Span]:
        if self._before_cue(wording.NOT_SECRET):
            return
        if self.label in {"recovery_phrase", "security_answer"}:
            yield from self._phrase()
            return
        if self.label == "pin":
            if dialled := wording.DIALLED.search(self.lowered, self.cue.end(), self.limit):
                yield Span("pin", *dialled.span(), 0.8)
            if spelled := SPELLED_DIGITS.search(self.lowered, self.cue.end(), self.limit):
                yield Span("pin", *spelled.span(), 0.8)
        elif self.label != "credential":
            yield from list(self._stated()) or self._stated_later()
            first = self._before_cue(wording.VALUE_FIRST)
            if not first and self.label == "password":
                first = self._before_cue(wording.VALUE_OPENS)
            if first and wording.is_plain_password(first["value"]):
                yield Span(self.label, *first.span("value"), 0.7)
        for token in self._nearby_tokens():
            yield from self._shaped(token)

    def _before_cue(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.search(self.lowered, max(0, self.cue.start() - 70), self.cue.start())

    def _nearby_tokens(self) -> list[re.Match[str]]:
        """Give the tokens after the cue in its sentence, and the few before it."""
        lowered, cue = self.lowered, self.cue
        after = list(islice(_TOKEN.finditer(lowered, cue.end(), self.limit + _REACH), _TOKENS_AFTER))
        if after and after[0].start() == cue.end() and re.fullmatch(r"[-_/.][^:=]*", after[0][0]):
            del after[0]  # The rest of a name, as in password-guide-2024.
        opening = wording.sentence_start(lowered, cue.start(), _REACH)
        before = [
            token for token in _TOKEN.finditer(lowered, opening, cue.start()) if lowered[token.end()] == " "
        ]
        return [token for token in (*after, *before[-_TOKENS_BEFORE:]) if token.start() < self.limit]

    def _shaped(self, token: re.Match[str]) -> Iterator[Span]:
        """Report a token that looks like a credential. The less it does, the more its place must say."""
        value = token[0].lstrip("\"'`(:=>").rstrip("\"'`).,;:}")
        start = token.start() + token[0].index(value)
        end = start + len(value)
        if value.isalpha() or not value or _MASK.search(value) or wording.NOT_A_VALUE.fullmatch(value):
            return
        number = wording.DIGITS.match(self.lowered, start, start + _REACH)
        if number and self.label in _FEWEST_DIGITS:
            if self._is_secret_number(number):
                yield Span(self.label, *number.span(), 0.85)
        elif self._is_secret_word(start, end):
            if groups := _SHORT_GROUPS.match(self.lowered, start):
                end = max(end, groups.end())
            rest = _TOKEN.match(self.lowered, end) if token.end() == token.endpos > self.limit else None
            yield Span(self.label, start, rest.end() if rest else end, 0.9)

    def _is_secret_number(self, number: re.Match[str]) -> bool:
        start, end = number.span()
        if sum(map(str.isdigit, number[0])) < _FEWEST_DIGITS[self.label]:
            return False
        if self._is_named(start) or wording.UNIT_AFTER.match(self.lowered, end):
            return False
        closes = wording.CLOSE.match(self.lowered, end) or wording.LINK_AFTER.match(self.lowered, end)
        if wording.ROUND.fullmatch(number[0]) and not wording.IS_BEFORE.search(
            self.lowered, max(0, start - 30), start
        ):
            return start - self.cue.end() in (1, 2)
        looks_like_pin = self.label == "pin" and _PIN.fullmatch(number[0])
        return self._is_linked(start, end) or bool(looks_like_pin or (closes and start > self.cue.start()))

    def _is_secret_word(self, start: int, end: int) -> bool:
        value = self.text[start:end]
        letters = sum(map(str.isalpha, value))
        has_digit = any(map(str.isdigit, value))
        has_symbol = _SYMBOL.search(value) is not None
        linked = self._is_linked(start, end)
        if (
            not letters or "=" in value.rstrip("=") or (start < self.cue.start() and not has_symbol)
        ) and not linked:
            return False
        if self.label == "credential":
            if NAMES.search(self.lowered, max(0, start - 60), start) and not has_symbol:
                return False
            if len(value) < 7 or letters < 3 or not has_digit or (self._is_named(start) and not has_symbol):
                return False
            random = len(value) >= 20 and start > self.cue.start() and _RANDOM.match(value.lower())
            chosen = value not in (value.lower(), value.upper()) or _WORD_AND_DIGITS.fullmatch(value)
            return bool(random or has_symbol or (chosen and linked))
        if len(value) < (8 if self.label == "key" else 4) or wording.UNIT_AFTER.match(self.lowered, end):
            return False
        wordlike = letters >= 3 and len(value) >= 6 and not value.isupper()
        return has_symbol or (has_digit and not self._is_named(start) and (linked or wordlike))

    def _is_linked(self, start: int, end: int) -> bool:
        """Tell whether a word such as "is" ties the token to the cue."""
        if start < self.cue.start():
            if wording.LINK_AFTER.match(self.lowered, end):
                return True
            return self.lowered.endswith(wording.USES, 0, start)
        if start - self.cue.end() <= 2:
            return True
        return wording.LINK_BEFORE.search(self.lowered, max(0, start - 30), start) is not None

    def _is_named(self, start: int) -> bool:
        """Tell "room 4412" from a value. In "the PIN for my phone is 4412", the PIN is what is named."""
        naming = wording.NAMES_SOMETHING.search(self.lowered, max(0, start - 30), start)
        if naming is None or naming.start() < self.cue.end() <= start:
            return False
        return self.introduction is None or self.introduction.end() != start

    def _stated(self) -> Iterator[Span]:
        """Report what follows "the password is", even in plain words, unless it is a remark."""
        lowered = self.lowered
        start = self.introduction.end() if self.introduction else self.cue.end() + 1
        if quoted := wording.QUOTED.match(lowered, start):
            if quoted["value"].strip() and not wording.NOT_A_VALUE.fullmatch(quoted["value"]):
                yield Span(self.label, *quoted.span("value"), 0.85)
            return
        if lowered.startswith("[", start):
            return
        if groups := _GROUPED_KEY.match(self.text, start):
            yield Span(self.label, *groups.span(), 0.9)
        if (
            self.introduction
            and self.label == "password"
            and wording.RECIPE.search(lowered, start, self.limit)
        ):
            yield Span(self.label, start, self._phrase_end(start), 0.7)
            return
        stop = wording.CLAUSE_END.search(lowered, start, start + _REACH)
        if stop is None or stop.start() == start + _REACH:
            return
        words = lowered[start : stop.start()].split(" ")
        if self.introduction:
            words = words[:1] if "=" in self.introduction[0] and not self.is_phrase else words
            if _reads_as_prose(words, self.introduction[0]) and not self._is_proper_noun(start, words):
                return
        elif wording.is_remark(words[0]) or not self.lowered.startswith(" ", self.cue.end()):
            return
        elif self._before_cue(wording.VALUE_NEXT):
            words = words if self.is_phrase else words[:1]
        elif stop[0] != " ነው" or len(words) > 1:  # The Amharic verb comes last.
            return
        value = " ".join(words)
        if wording.NOT_A_VALUE.fullmatch(words[0]) or (len(words) > 1 and _UNIT.search(value)):
            return
        if len(value) >= 4 and (self.label == "password" or (len(words) == 1 and len(value) >= 10)):
            yield Span(self.label, start, start + len(value), 0.7)

    def _stated_later(self) -> Iterator[Span]:
        """Report a plain-word password that stands further from its cue, or that reads like a sentence."""
        if self.label != "password":
            return
        lowered, position = self.lowered, self.cue.end()
        last = wording.VERB_LAST.match(lowered, position, self.limit)
        if not (last and last["value"].isascii()):
            last = wording.NO_VERB.match(lowered, position, self.limit) or wording.BESIDE.match(
                lowered, position
            )
        if last and not wording.is_remark(last["value"]):
            yield Span(self.label, *last.span("value"), 0.7)
        changed = self._before_cue(wording.CHANGED) and wording.CHANGED_TO.match(
            lowered, position, self.limit
        )
        link = changed or wording.LATER_LINK.match(lowered, position, self.limit)
        if not link:
            return
        start = link.end()
        if quoted := wording.QUOTED.match(lowered, start):
            if quoted["value"].strip() and not wording.NOT_A_VALUE.fullmatch(quoted["value"]):
                yield Span(self.label, *quoted.span("value"), 0.7)
        elif self.is_phrase:
            end = self._phrase_end(start)
            if wording.is_passphrase(lowered[start:end].split()):
                yield Span(self.label, start, end, 0.7)
        elif (word := wording.LONE_WORD.match(lowered, start)) and not wording.is_remark(word[0]):
            yield Span(self.label, *word.span(), 0.7)

    def _phrase(self) -> Iterator[Span]:
        """Report the rest of the sentence after a recovery phrase or a security answer is announced."""
        lowered, position = self.lowered, self.cue.end()
        limit = max(self.limit, lowered.find("?", position, position + _REACH) + 2)
        links = [link.end() for link in wording.ANY_LINK.finditer(lowered, position, limit)]
        if answer := wording.ANSWER.search(lowered, position, limit):
            links = [answer.end()]
        for start in links or [position + 1] * (self.label == "recovery_phrase"):
            end = self._phrase_end(start)
            words = [word.strip("\"',!") for word in lowered[start:end].split()]
            if not words or words[0].startswith("["):
                return
            if self.label == "security_answer":
                is_quoted = lowered[start] in "\"'"
                found = "?" not in lowered[start:end] and (
                    is_quoted or self._is_proper_noun(start, words) or not wording.is_remark(words[0])
                )
            else:
                remarks = sum(map(wording.is_remark, words))
                is_list = len(words) >= (
                    4 if links else 10 if words[0].isascii() else 6
                ) and remarks * 4 < len(words)
                found = is_list or bool(links and wording.is_passphrase(words))
            if found:
                yield Span(self.label, start, end, 0.8)
                return

    def _is_proper_noun(self, start: int, words: list[str]) -> bool:
        """Tell "it is Mildred" from "it is expired"."""
        follows_verb = self.lowered[start - 2 : start - 1].isalpha()
        return follows_verb and self.text[start].isupper() and wording.is_participle(words[0])

    def _phrase_end(self, start: int) -> int:
        stop = wording.PHRASE_END.search(self.lowered, start, start + 3 * _REACH)
        return stop.start() if stop else start


def _reads_as_prose(words: list[str], introduction: str) -> bool:
    if len(words) == 1 and introduction.strip("\"' \n") in {":", "="}:
        return words[0] in wording.UNSET or wording.is_participle(words[0])
    # In Yoruba, "ni" is also "on" and "at".
    if introduction.endswith(" ni ") and (len(words) > 1 or len(introduction.split()) > 3):
        return True
    if len(words) < 4:
        inner = [word for word in words[1:-1] if word not in wording.ARTICLES]
        return any(map(wording.is_remark, [words[0], *inner])) or wording.is_listed_remark(words[-1])
    return len(words) > 7 or any(map(wording.is_remark, words[1:])) or wording.is_participle(words[0])
