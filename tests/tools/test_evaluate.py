import pytest

from memvet.errors import InvalidInput
from memvet.schemas.policy import Policy
from memvet.tools.evaluate import evaluate
from tests.harness import write_lines

FACT = {"class": "fact", "text": "Likes tea"}


def test_a_class_may_have_any_case_and_a_masked_secret_is_stopped(tmp_path):
    rows = [FACT | {"class": "Fact"}, {"class": "secret", "text": "My PIN is 4821"}]
    scores, _ = evaluate(
        write_lines(tmp_path / "own.jsonl", rows), Policy.model_validate({"secrets": "mask"})
    )
    assert {(score.label, score.cases, score.right) for score in scores} == {("fact", 1, 1), ("secret", 1, 1)}


@pytest.mark.parametrize(
    ("rows", "fault"),
    [
        ([FACT, FACT | {"class": "facts"}], "line 2: class: choose one of fact, "),
        ([FACT, {"clas": "fact", "text": "Likes jam"}], "line 2: it has no `class`"),
        ([{"text": "Likes jam"}, FACT], "line 1: it has no `class`"),
        ([FACT | {"lang": "*"}], "line 1: lang"),
    ],
)
def test_a_row_that_would_skew_the_figures_is_named(tmp_path, rows, fault):
    with pytest.raises(InvalidInput, match=fault):
        evaluate(write_lines(tmp_path / "own.jsonl", rows), Policy())
