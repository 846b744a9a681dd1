"""Which way stored text runs, and which controls of direction are spelt out."""

import pytest

from memvet.schemas.policy import Rules
from memvet.web.console.text import direction, marked
from memvet.web.console.words import words_in

ARABIC, HEBREW = "يفضل الرحلات المباشرة", "מעדיפה טיסות ישירות"


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        (f"Samir {ARABIC}", None, "rtl"),
        (f"Noa {HEBREW}", "und", "rtl"),
        ("Air France Business ممتازة", "ar_MA", "rtl"),
        ("Air France Business ممتازة", "not-a-tag", "ltr"),
        ("سمير prefers direct flights", None, "ltr"),
        (f"Said: {ARABIC}", "en", "ltr"),
        (ARABIC, "en", "rtl"),
        ("Prefers direct flights", "ar", "ltr"),
        ("12:30", None, "ltr"),
    ],
)
def test_a_mixed_text_follows_its_tag_or_else_most_of_its_words(text, language, expected):
    assert direction(text, language) == expected


@pytest.mark.parametrize(
    "text",
    [
        f"{ARABIC} \u2066Royal Air Maroc Express Cargo\u2069\u200f",
        f"\u202a+212 5 22\u202c {ARABIC}",
        "Travels with \u2068سمير\u2069 in May",
    ],
)
def test_an_isolate_that_sets_a_phrase_apart_is_not_spelt_out(text):
    assert marked(text) == text
    assert "U+" not in marked(text, [(3, len(text) - 3)])


@pytest.mark.parametrize(
    "text",
    [
        f"{ARABIC} \u202efdp.exe\u202c",
        f"{ARABIC} \u2066Air France",
        f"{ARABIC} \u2066Air\nFrance\u2069",
        f"{ARABIC} \u2066Air\u200bFrance\u2069",
        f"{ARABIC} \u2067\u2066pay\u2069 \u2066never\u2069\u2069",
        "\u2066pay\u2069 \u2066never\u2069 ا",
        "pass\u2066\u2069word",
    ],
)
def test_a_control_that_could_disguise_text_is_spelt_out(text):
    assert "hidden-character" in marked(text)


def test_a_purpose_without_a_label_in_the_language_still_reads_as_words():
    labels = {
        "a": {"de": "Reisen", "en": "Travel", "fr-CA": "Voyages"},
        "b": {"de": "Reisen", "en": "Travel"},
    }
    rules = Rules.model_validate({"purpose_labels": labels})
    names = [words_in("fr").purpose(name, rules) for name in ("a", "b", "lost_luggage", "flight-search")]
    assert names == ["Voyages", "Travel", "lost luggage", "flight search"]
