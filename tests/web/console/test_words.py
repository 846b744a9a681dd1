import re
from datetime import timedelta
from string import Formatter
from typing import get_args

import pytest

from memvet.errors import Refused
from memvet.schemas import vocabulary
from memvet.schemas.reasons import RULES
from memvet.schemas.vocabulary import RemovalKind
from memvet.services.reports.assurance import TITLES
from memvet.services.reports.audit import EVENTS
from memvet.web.console.routes.report import GROUPS
from memvet.web.console.text import marked
from memvet.web.console.words import words_in
from tests.harness import ROOT

ENGLISH, FRENCH = words_in("en"), words_in("fr")


def sources(folder, *patterns):
    paths = [path for pattern in patterns for path in (ROOT / "memvet" / folder).rglob(pattern)]
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


def placeholders(words):
    return {
        key: {part[1] for part in Formatter().parse(text)} - {None} for key, text in words.messages.items()
    }


def test_both_catalogues_have_the_same_messages_and_placeholders():
    assert placeholders(FRENCH) == placeholders(ENGLISH)
    assert all(ENGLISH.messages.values()) and all(FRENCH.messages.values())


def test_every_reason_code_has_plain_words():
    assert set(ENGLISH.names("reason")) == set(RULES)
    assert set(ENGLISH.names("family")) == {code.partition(".")[0] for code in RULES}
    assert [code for code in RULES if FRENCH.reason(code) == ENGLISH.reason(code)] == []


@pytest.mark.parametrize(
    ("section", "kind"),
    [
        ("outcome", vocabulary.Outcome),
        ("tier", vocabulary.Tier),
        ("status", vocabulary.Status),
        ("source", vocabulary.SourceType),
        ("me.origin", vocabulary.SourceType),
        ("basis", vocabulary.Basis),
        ("scope", vocabulary.Scope),
        ("sensitivity", vocabulary.Sensitivity),
        ("op", vocabulary.Op),
        ("removal", RemovalKind),
    ],
)
def test_every_term_has_a_name(section, kind):
    assert set(get_args(kind)) <= set(ENGLISH.names(section))


def test_every_message_that_a_page_names_exists():
    named = set(re.findall(r'\b(?:t|say)\("([a-z_.]+[a-z])"[,)]', sources("web/console", "*.py", "*.html")))
    assert len(named) > 100
    assert [
        key for key in named if key not in ENGLISH.messages and f"{key}.other" not in ENGLISH.messages
    ] == []


def test_the_audit_events_have_names():
    written = r'(?:\.audit\(|\.audit_signed\([^,]+,|leave_receipt\()[^,]+,\s*"(\w+)"'
    events = set(re.findall(written, sources("services", "*.py")))
    assert len(events) > 10
    assert events <= set(EVENTS) == set(ENGLISH.names("event"))


def test_the_report_shows_every_figure_under_the_commands_title():
    assert sorted(name for names in GROUPS.values() for name in names) == sorted(TITLES)
    assert {name: ENGLISH.say(f"figure.{name}.title") for name in TITLES} == TITLES


def test_overlapping_flags_make_one_mark_and_the_text_stays_text():
    assert marked("a <b> c d", [(4, 7), (2, 5), (3, 4), (8, 8)]) == "a <mark>&lt;b&gt; c</mark> d"


def test_a_services_refusal_is_translated_by_its_code_whatever_its_words():
    raised = set(re.findall(r'code ?= ?"(\w+)"', sources(".", "*.py")))
    assert set(ENGLISH.names("refusal")) <= raised
    for code in ENGLISH.names("refusal"):
        assert FRENCH.error(Refused("Reworded.", code=code)) == FRENCH.name("refusal", code)
    assert FRENCH.error(Refused("Seldom met.")) == "Seldom met."


def test_counts_spans_and_shares_follow_the_language():
    assert (ENGLISH.say("count.memories", count=0), FRENCH.say("count.memories", count=0)) == (
        "0 memories",
        "0 souvenir",
    )
    spans = [ENGLISH.span(timedelta(hours=hours)) for hours in (0.5, 5, 24 * 22, 24 * 170)]
    assert spans == ["30 minutes", "5 hours", "22 days", "6 months"]
    assert [ENGLISH.percent(share) for share in (0, 0.00001, 0.99999, 1)] == ["0%", "0.1%", "99.9%", "100%"]
