"""The console's languages: messages from the catalogues, and dates and numbers from Babel."""

import re
import tomllib
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

from babel import Locale, dates, numbers, units

from memvet.errors import MemvetError
from memvet.schemas.policy import Rules
from memvet.schemas.vocabulary import DAY, HOUR, primary_language

# The first is the default. British English puts the day first, as French does.
LOCALES = {"en": "en_GB", "fr": "fr"}

_UNITS = {"month": 30.4 * DAY, "day": DAY, "hour": HOUR, "minute": 60, "second": 1}
_BETWEEN_WORDS = re.compile(r"[-_.:/]+|(?<=[a-z])(?=[A-Z])")
_CATALOGUES = Path(__file__).with_name("catalogues")


class Words:
    """One language. A message is plain text: the templates escape it, with whatever is put into it."""

    def __init__(self, language: str) -> None:
        self.language = language
        self._locale = Locale.parse(LOCALES[language])
        self.messages = {
            key: text
            for path in sorted((_CATALOGUES / language).glob("*.toml"))
            for key, text in _flattened(tomllib.loads(path.read_text(encoding="utf-8")))
        }

    def say(self, key: str, /, **parts: Any) -> str:
        """Give a message. With a `count`, the message has the forms `one` and `other`."""
        if "count" in parts:
            key += ".one" if self._locale.plural_form(parts["count"]) == "one" else ".other"
            parts["count"] = self.number(parts["count"])
        return self.messages[key].format(**parts)

    def name(self, section: str, name: str) -> str:
        """Translate a term of the ledger, which another version of memvet may have written."""
        return self.messages.get(f"{section}.{name}", name)

    def names(self, section: str) -> list[str]:
        return [key.removeprefix(f"{section}.") for key in self.messages if key.startswith(f"{section}.")]

    def purpose_label(self, name: str, rules: Rules) -> str | None:
        """Give the policy's label for a purpose: in this language, or else in English, or else in any."""
        labels = {primary_language(tag): label for tag, label in rules.purpose_labels.get(name, {}).items()}
        return next(
            (labels[language] for language in (self.language, *LOCALES, *labels) if language in labels), None
        )

    def purpose(self, name: str, rules: Rules) -> str:
        """Name a purpose to a subject. Without a label, its id is spelt as words."""
        return self.purpose_label(name, rules) or _BETWEEN_WORDS.sub(" ", name).strip() or name

    def reason(self, code: str) -> str:
        return self.name("reason", code)

    def error(self, error: MemvetError) -> str:
        """Translate an error by its code, if it is one that reviewers meet."""
        return self.messages.get(f"refusal.{error.code}", str(error))

    def number(self, number: float) -> str:
        return numbers.format_decimal(number, locale=self._locale)

    def percent(self, share: float) -> str:
        """Format a share, never rounding some to none, or most to all."""
        shown = share if share in (0, 1) else min(max(share, 0.001), 0.999)
        return numbers.format_decimal(100 * shown, "0.#", self._locale) + self.say("frame.percent")

    def day(self, day: date) -> str:
        return dates.format_date(day, "d MMM", self._locale)

    def date(self, moment: datetime) -> str:
        return dates.format_date(moment.astimezone(UTC), "medium", self._locale)

    def time(self, moment: datetime) -> str:
        return f"{self.date(moment)}, {moment.astimezone(UTC):%H:%M}"

    def span(self, span: timedelta) -> str:
        """Format a span in the largest unit of which it holds two."""
        seconds = max(0, span.total_seconds())
        unit = next((name for name, length in _UNITS.items() if seconds >= 2 * length), "second")
        amount = round(seconds / _UNITS[unit], 2 if seconds < 2 else 0)
        return units.format_unit(amount, f"duration-{unit}", locale=self._locale)


@cache
def words_in(language: str) -> Words:
    return Words(language)


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, entry in table.items():
        if isinstance(entry, dict):
            yield from _flattened(entry, f"{prefix}{name}.")
        else:
            yield prefix + name, entry
