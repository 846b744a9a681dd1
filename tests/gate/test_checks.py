import pytest

from memvet.gate.checks import passes
from memvet.schemas.policy import Check


@pytest.mark.parametrize(
    ("settings", "passing", "failing"),
    [
        ({"one_of": ["gold", 1, None]}, ["gold", 1], ["Gold", "1", True, None]),
        ({"pattern": r"\d{2}[A-F]"}, ["12A"], ["12AB", " 12A", "12A\n", ["12A"]]),
        ({"minimum": 0}, [0, 0.5], [-0.1, "1", True]),
        ({"maximum": 0}, [0, -1], [0.1, False]),
        ({"one_of": [1, 5, 9], "minimum": 2, "maximum": 8}, [5], [1, 4, 9]),
    ],
)
def test_a_value_must_meet_every_part_of_a_check(settings, passing, failing):
    check = Check(key="seat", **settings)
    assert [passes(check, "seat", value) for value in passing] == [True] * len(passing)
    assert [passes(check, "seat", value) for value in failing] == [False] * len(failing)


@pytest.mark.parametrize("key", ["pets", None])
def test_a_check_is_for_its_own_key_only(key):
    assert not passes(Check(key="bags", minimum=0), key, 1)
