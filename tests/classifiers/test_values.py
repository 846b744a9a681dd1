import json
import random

import pytest

from memvet.classifiers import value_training
from memvet.classifiers.cues import LANGUAGES, listed, words_of
from memvet.classifiers.folding import fold
from memvet.classifiers.value_head import ValueHead
from memvet.classifiers.value_training import Row, labelled_proposals


@pytest.mark.parametrize(
    "text",
    [
        "Has a presence sensor (LD2410C) and door lock automation",
        "The supplier's VAT number is GB 482 0193 77",
        '{"company": "Acme GmbH", "vat_id": "DE136695976"}',
        "Le numéro de TVA de la société est FR40303265045.",
    ],
)
def test_a_part_or_a_companys_vat_number_passes(found, text):
    assert found(text, "secret", "identifier") == []


@pytest.mark.parametrize("key", ["product_id", "item_ids", "tracking_id", "orderNumber", "id", "sku"])
def test_in_json_the_key_says_that_a_number_is_no_identity(found, key):
    chance = random.Random(0)
    for digits in (10, 11, 12, 13):
        numbers = [str(chance.randrange(10 ** (digits - 1), 10**digits)) for _ in range(60)]
        record = {
            "account": "checking",
            "paid_by": "credit_card",
            "items": [{key: number} for number in numbers],
        }
        assert found(json.dumps(record), "secret", "identifier") == []


@pytest.mark.parametrize(
    "key", ["passport_number", "nationalId", "ssn", "bank_account", "numéro de passeport"]
)
def test_in_json_the_key_says_that_a_number_is_one(found, key):
    text = json.dumps({"content": json.dumps({"order_id": "6945232052", key: "4820193775"})})
    assert found(text, "identifier") == ["4820193775"]


@pytest.mark.parametrize(
    ("text", "concept"),
    [
        ("dbPassword", "password"),
        ("MOTS DE PASSE", "password"),
        ("وكلمة مرورها", "password"),
        ("የይለፍ ቃሏን", "password"),
        ("SIN", "national_id"),
        ("sin", "common"),
    ],
)
def test_a_cue_is_known_through_its_affixes_and_case(text, concept):
    assert words_of(fold(text))[-1].concept == concept


def test_each_language_uses_only_the_concepts_of_english():
    for file in LANGUAGES.glob("*.toml"):
        assert listed(file.stem).keys() <= listed("en").keys(), file.name


def test_a_values_own_characters_are_no_features():
    first, second = (
        list(labelled_proposals(Row(f"The safe opens with «{pin}»"))) for pin in ("4821", "7396")
    )
    assert first == second != []


def test_the_same_rows_and_seed_give_the_same_head(tmp_path):
    (tmp_path / "en.txt").write_text(
        "The [safe|door] opens with {pin}.\nMy [passport|SSN] is {identity}.\nThe [safe|door] is model {model}.\n"
    )
    head = value_training.train(tmp_path, ["Likes trains"], seed=1)
    head.save(tmp_path / "head.npz")
    assert (
        ValueHead.load(tmp_path / "head.npz").digest()
        == value_training.train(tmp_path, ["Likes trains"], 1).digest()
    )
    ((features, _),) = labelled_proposals(Row("The safe opens with «4821»"))
    assert head.scores(features)[0] > 0.9
