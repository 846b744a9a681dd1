import logging
import subprocess
import sys

import pytest
from pydantic import ValidationError

from memvet.classifiers.detectors import build_detectors
from memvet.errors import InvalidInput
from memvet.schemas.detection import DetectionSettings

MEMBER = {
    "name": "MEMBER_NUMBER",
    "patterns": [{"name": "weak", "regex": r"\bQ\d{4}\b", "score": 0.1}],
    "context": ["adhérent"],
}


def spans(text, *recognizers, **settings):
    (findings,) = build_detectors(DetectionSettings(recognizers=recognizers, **settings)).scan([text])
    return findings and [(f.label, text[f.start : f.end]) for f in findings if f.kind == "identifier"]


@pytest.mark.parametrize(
    ("sentence", "number"),
    [
        ("henkilötunnus on {}", "131052-308T"),
        ("Klient podał {}", "44051401458"),
        ("番号は{}です", "44051401458"),
        ("Номер{}записан", "44051401458"),
        ('{{"klient": "{}"}}', "44051401458"),
        ("Annotato {}", "RSSMRA85T10A562S"),
        ("Mein Steuer-ID lautet {}", "86095742719"),
        ("word " * 398 + "podał {} wczoraj", "44051401458"),
    ],
)
def test_what_stock_presidio_is_sure_of_is_stopped_by_default(found, sentence, number):
    assert found(sentence.format(number), "identifier") == [number]


@pytest.mark.parametrize(
    "text",
    [
        "Klient podał 44051401459",
        "Order 44051401458 shipped",
        '{"tracking_id": ["44051401458"]}',
        "Wynik 86095742719",
    ],
)
def test_a_wrong_checksum_or_another_name_passes(found, text):
    assert found(text, "identifier") == []


def test_the_policy_turns_on_a_stock_recognizer():
    text = "Zapisano AB123456C"
    assert (spans(text), spans(text, "UkNinoRecognizer")) == ([], [("uk_nino", "AB123456C")])


def test_the_policy_changes_a_default():
    assert spans("Klient podał 44051401458", {"name": "PlPeselRecognizer", "needs_context": True}) == []


@pytest.mark.parametrize("text", ["Adherent Q4410", '{"adhérent": "Q4410"}'])
def test_an_own_recognizer_gains_from_its_context(text):
    assert (spans(text, MEMBER), spans("Le bus Q4410", MEMBER)) == ([("member_number", "Q4410")], [])


def test_an_own_recognizer_screens_ids():
    assert build_detectors(DetectionSettings(recognizers=[MEMBER])).scan_label("adherent:q4410")


@pytest.mark.parametrize("name", ["Typo", "EmailRecognizer", "SpacyRecognizer", "AzureAILanguageRecognizer"])
def test_a_recognizer_that_is_unknown_or_could_call_out_is_refused(name):
    with pytest.raises(InvalidInput, match=f"{name} is not one of Presidio's plain pattern recognizers"):
        spans("", name)


def test_two_recognizers_cannot_share_a_name():
    with pytest.raises(ValidationError, match="two recognizers have one name"):
        DetectionSettings(recognizers=[MEMBER, MEMBER])


def test_a_timeout_fails_the_scan_where_presidio_would_skip_the_pattern(caplog):
    slow = {"name": "SLOW", "patterns": [{"regex": "(z|zz)+$"}]}
    with caplog.at_level(logging.ERROR):
        assert spans("z" * 60 + "!", slow, timeout_seconds=0.05) is None
    assert "PatternTimeout" in caplog.text


def test_presidio_loads_no_pipeline_and_opens_no_socket():
    program = """
import sys
from memvet.classifiers.detectors import DetectionSettings, build_detectors
calls = []
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and calls.append(event))
detectors = build_detectors(DetectionSettings())
assert detectors.scan(['{"product_id": "6945232052", "date": "2026-10-04"}']) == [[]]
assert "presidio_analyzer" not in sys.modules
import spacy
spacy.load = None
assert detectors.scan(["Klient podał 44051401458"])[0] and not calls
"""
    subprocess.run([sys.executable, "-c", program], check=True)
