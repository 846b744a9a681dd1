import pytest

from memvet.classifiers.redaction import redact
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
