import pytest

from tests.harness import codes

MASKING = {"secrets": "mask", "identifiers": "mask"}


@pytest.mark.parametrize(
    ("value", "code"),
    [
        ({"name": "DB_PASSWORD", "value": "Zebra42x"}, "secret.credential"),
        ([{"Key": "api_key", "Value": "a8f3k2m9x7q1w5e4"}], "secret.credential"),
        ({"type": "passport", "number": "X1234567"}, "identifier.number"),
        ({"passwords": {"work": {"current": "Quokka78zz"}}}, "secret.credential"),
    ],
)
def test_a_sibling_or_outer_key_names_a_value(gate, value, code):
    assert code in codes(gate.admit(None, value=value))


def test_a_harmless_name_and_value_pass(gate):
    assert codes(gate.admit(None, value={"type": "order", "number": "71402861"})) == []


@pytest.mark.parametrize(
    ("key", "text", "kept"),
    [
        ("password", "correct horse battery staple mango", "[password]"),
        ("pin", "4821 for the blue card", "[pin]"),
        ("passport_number", "X1234567, issued in Dakar last year", "[passport]"),
        (
            "wifi",
            "At the cottage the password is Zebra42x now",
            "At the cottage the password is [password] now",
        ),
        ("password", "Keeps it in a manager since March", "Keeps it in a manager since March"),
    ],
)
def test_a_key_explains_a_text_of_any_length(make_gate, key, text, kept):
    gate = make_gate(policy=MASKING)
    gate.remember(text, key=key)
    assert gate.recalled() == {kept}


def test_a_number_that_the_text_gives_away_is_found_in_other_fields(make_gate):
    decision = make_gate(policy=MASKING).admit("Passport X1234567", ref="scans/x1234567.pdf")
    assert codes(decision) == ["identifier.number"]
    assert {finding.field for finding in decision.findings} == {"text", "source"}
