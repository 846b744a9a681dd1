import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memvet.classifiers.passages import as_lines, split


def read(text, key=None):
    return [(p.form, p.path, p.text.strip()) for p in split(text, key) if p.form != "key"]


def test_prose_is_one_passage_under_its_key():
    assert read("Likes trains, not planes.\nAnd tea, not coffee.", "taste") == [
        ("prose", ("taste",), "Likes trains, not planes.\nAnd tea, not coffee.")
    ]


@pytest.mark.parametrize("spell", [json.dumps, repr, lambda value: json.dumps(value, indent=2)])
def test_each_leaf_has_its_keys(spell):
    value = {"order": {"items": [{"id": 7, "note": 'Café "Rio"\nnext'}], "tags": ["red", "big"]}}
    assert read(f"Got {spell(value)} back") == [
        ("prose", (), "Got"),
        ("leaf", ("order", "items", "id"), "7"),
        ("leaf", ("order", "items", "note"), 'Cafe "Rio"\nnext'),
        ("leaf", ("order", "tags"), "red, big"),
        ("prose", (), "back"),
    ]


def test_json_inside_a_string_is_read_too():
    text = json.dumps({"content": json.dumps({"pin": "4821"})})
    (leaf,) = [passage for passage in split(text) if passage.form == "leaf"]
    assert (leaf.path, text[slice(*leaf.span)]) == (("content", "pin"), "4821")


def test_json_that_is_cut_short_loses_nothing():
    assert read('{"id": 7, "note": "The end is mis') == [
        ("leaf", ("id",), "7"),
        ("prose", (), '"The end is mis'),
    ]


def test_a_sibling_names_a_value():
    assert read('{"value": "x", "name": "DB_PASSWORD"}')[0] == ("leaf", ("DB_PASSWORD", "value"), "x")


@pytest.mark.parametrize(
    "table",
    [
        'name,city,pin\r\n"Ana",Lima,4821',
        "name\tcity\tpin\nAna\tLima\t4821",
        "| name | city | pin |\n|--|--|--|\n| Ana | Lima | 4821 |",
    ],
)
def test_each_cell_has_its_heading(table):
    cells = [(path, text) for form, path, text in read(table) if form == "cell"]
    assert cells == [(("name",), "Ana"), (("city",), "Lima"), (("pin",), "4821")]


def test_passages_read_together_as_lines():
    assert [view.text for view in as_lines(split('{"lat": 9.03, "lon": 38.74}'))] == ["lat: 9.03\nlon: 38.74"]


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from([*"{}[]\"':,|\n\\ ", '{"q":', '"q"', "q", "7", "q,q\n"]), max_size=30))
def test_no_letter_or_digit_is_left_out(pieces):
    text = "".join(pieces)
    covered = {index for passage in split(text) for index in range(*passage.span)}
    assert all(index in covered for index, character in enumerate(text) if character.isalnum())
