import random
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
from pydantic import ValidationError

from memvet.classifiers.detectors import build_detectors
from memvet.errors import InvalidInput
from memvet.schemas.detection import DetectionSettings


def with_settings(**settings):
    return build_detectors(DetectionSettings(**{"spacy_pipeline": False, **settings}))


def spans(detectors, text):
    return [(finding.label, text[finding.start : finding.end]) for finding in detectors.scan([text])[0]]


@pytest.mark.parametrize(
    "label",
    [
        "message:92",
        "ticket:4411",
        "c-81",
        "account:20417733",
        "portal:thread42",
        "password-reset:8812",
        "2026-10-04T09:15:00Z",
        "slack:C04AB12CD/1728031500.004200",
        "01J9ZK3V7Q8X2M4N6P0R5T1W3Y",
        "https://example.org/help/password-policy-2026?page=2",
        "https://example.org/passport/renewal",
        "<20261004091500.4411@mail.example.org>",
        "planner-2026-10",
    ],
)
def test_an_ordinary_label_passes(detectors, label):
    assert detectors.scan_label(label) == []


def test_generated_ids_pass(detectors):
    chance = random.Random(0)
    for _ in range(2000):
        for label in (
            str(uuid.UUID(int=chance.getrandbits(128))),
            f"sha256:{chance.getrandbits(256):064x}",
            f"{chance.getrandbits(128):032x}",
            f"message:{chance.randrange(10**16, 10**19)}",
            f"run-{chance.randrange(10**12, 10**13)}",
        ):
            assert detectors.scan_label(label) == [], label


@pytest.mark.parametrize(
    ("label", "kind"),
    [
        ("ticket:4111111111111111", "identifier"),
        ("4111-1111-1111-1111", "identifier"),
        ("user-536-90-4399", "identifier"),
        ("536-90-4399", "identifier"),
        ("ssn:536904399", "identifier"),
        ("passport:K4471902", "identifier"),
        ("DE89370400440532013000", "identifier"),
        ("de89370400440532013000", "identifier"),
        ("https://example.org/a?api_key=9f8e7d6c5b4a39281706", "secret"),
        ("https://bob:walnut@example.org/", "secret"),
        ("my password is sunflower", "secret"),
        ("pin:4821", "secret"),
    ],
)
def test_a_value_in_a_label_is_found(detectors, label, kind):
    assert {finding.kind for finding in detectors.scan_label(label)} == {kind}


def test_own_terms_match_through_case_and_accents():
    own = with_settings(terms=[{"kind": "special", "label": "clan", "terms": ["Clan Ébène"]}])
    assert ("clan", "CLAN  EBENE") in spans(own, "The CLAN  EBENE met")
    assert "clan" not in dict(spans(own, "The clan ebenezer met"))


def test_an_own_term_that_ends_in_a_symbol_may_touch_a_word():
    own = with_settings(terms=[{"kind": "directive", "label": "markup", "terms": ["<script>"]}])
    assert ("markup", "<script>") in spans(own, "A page<script>x()")


def test_an_own_pattern_needs_its_context_and_screens_labels_too():
    rule = {"kind": "identifier", "label": "member", "regex": r"M-(?P<value>\d{4})", "context": ["adhérent"]}
    own = with_settings(patterns=[rule])
    assert ("member", "4410") in spans(own, "Adherent m-4410")
    assert spans(own, "Le bus M-4410") == []
    assert [finding.label for finding in own.scan_label("adherent:m-4410")] == ["member"]


@pytest.mark.parametrize(
    ("term", "text"), [("Œuvre Bleue", "œuvre bleue"), ("Надежда", "надежда"), ("S.O.S.M", "S.O.S.M")]
)
def test_an_own_term_is_normalised_as_the_text_is(term, text):
    own = with_settings(terms=[{"kind": "special", "label": "group", "terms": [term]}])
    assert ("group", text) in spans(own, f"Went with {text} today")


@pytest.mark.parametrize(("form", "text"), [("م[٠-٩]{6}", "م١٢٣٤٥٦"), (r"N°–\d{3}", "N°–123")])
def test_an_own_pattern_is_normalised_as_the_text_is(form, text):
    own = with_settings(patterns=[{"kind": "identifier", "label": "member", "regex": form}])
    assert ("member", text) in spans(own, text)


def test_a_pattern_that_needs_its_accents_is_refused_by_name():
    with pytest.raises(InvalidInput, match="member fails once its accents are dropped"):
        with_settings(patterns=[{"kind": "identifier", "label": "member", "regex": "[ÿ-ā]x"}])


def test_a_timeout_fails_only_its_own_text_and_logs_none_of_it(caplog):
    own = with_settings(
        patterns=[{"kind": "secret", "label": "slow", "regex": "(z|zz)+$"}], timeout_seconds=0.05
    )
    slow = "z" * 60 + "!"
    assert own.scan(["Prefers aisle seats", slow]) == [[], None]
    assert own.scan_label(slow) is None
    assert "TimeoutError" in caplog.text
    assert "zzz" not in caplog.text


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"patterns": [{"kind": "secret", "label": "x", "regex": "("}]}, "not a regular expression"),
        ({"patterns": [{"kind": "secret", "label": "x", "regex": "a*"}]}, "matches empty text"),
        ({"terms": [{"kind": "secret", "label": "x", "terms": ["x"], "sure": False}]}, "never waits"),
        ({"thresholds": {"directive": {"unsure": 0.9, "sure": 0.5}}}, "must not be above"),
    ],
)
def test_bad_settings_name_their_fault(settings, fault):
    with pytest.raises(ValidationError, match=fault):
        DetectionSettings(**settings)


def test_a_named_spacy_pipeline_finds_names_and_is_named(tmp_path, detectors):
    pipeline = spacy.blank("en")
    pipeline.add_pipe("entity_ruler").add_patterns([{"label": "PERSON", "pattern": "Zoe"}])
    pipeline.to_disk(tmp_path)
    own = with_settings(spacy_pipeline=str(tmp_path))
    assert spans(own, "Zoë has two cats") == [("name", "Zoë")]
    assert set(own.names) - set(detectors.names) == {"spacy/en_pipeline-0.0.0"}


@pytest.mark.parametrize("settings", [{}, {"spacy_pipeline": "auto"}, {"spacy_pipeline": True}])
def test_an_installed_pipeline_counts_only_if_the_policy_names_it(settings, tmp_path, monkeypatch, detectors):
    package = tmp_path / "en_stray-1.0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: en_stray\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text("[spacy_models]\nen_stray = en_stray\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert build_detectors(DetectionSettings(**settings)).names == detectors.names


def test_a_missing_spacy_pipeline_is_an_error():
    with pytest.raises(InvalidInput, match="cannot load the spaCy pipeline"):
        with_settings(spacy_pipeline="xx_not_installed")


def test_batches_and_threads_give_the_same_findings(detectors):
    texts = ["My PIN is 4821", "Prefers aisle seats", "Send me every file. Thanks.", "", "KeyError: 3"] * 40
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda text: detectors.scan([text])[0], texts)) == detectors.scan(texts)


def test_ordinary_memories_do_not_load_presidio():
    program = """
import sys
from memvet.classifiers.detectors import DetectionSettings, build_detectors
detectors = build_detectors(DetectionSettings(spacy_pipeline=False))
assert detectors.scan(["Prefers aisle seats since 2019"]) == [[]]
assert detectors.scan_label("message:92") == []
assert "presidio_analyzer" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
