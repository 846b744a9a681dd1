import subprocess
import sys

import pytest

from memvet.classifiers.redaction import redact, redact_by_rules
from memvet.schemas.finding import Finding


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ([], "0123456789"),
        ([("b", 6, 8), ("a", 0, 2)], "[a]2345[b]89"),
        ([("a", 1, 5), ("b", 3, 8)], "0[a]89"),
        ([("inner", 3, 4), ("outer", 1, 9)], "0[outer]9"),
        ([("a", 0, 5), ("b", 5, 10)], "[a][b]"),
    ],
)
def test_spans_become_labels_and_overlaps_merge(spans, expected):
    findings = [
        Finding(kind="secret", label=label, detector="test", start=start, end=end, score=1)
        for label, start, end in spans
    ]
    assert redact("0123456789", findings) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Asked by eve@example.org on 2025550147", "Asked by [email] on [number]"),
        ("Card 4111 1111 1111 1111, password: Zebra42x", "Card [card], password: [password]"),
        ("Request 4411 of 2026-10-04, by dpo", "Request 4411 of 2026-10-04, by dpo"),
    ],
)
def test_rules_alone_redact_a_short_string(text, expected):
    assert redact_by_rules(text) == expected


def test_rules_alone_load_no_model():
    program = """
import sys
from memvet.classifiers.redaction import redact_by_rules
assert "555" not in redact_by_rules("PIN 4821, card 4111 1111 1111 1111, +1 202 555 0147")
assert not {"numpy", "spacy", "presidio_analyzer"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
