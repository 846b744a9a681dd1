import pytest

from memvet.gate.provenance import stamp_provenance
from tests.gate.facts import facts, memory


@pytest.mark.parametrize(
    ("changed", "shown"),
    [
        ([], None),
        ([memory("a", tier="verified"), memory("b")], "a"),
        ([memory("a", tier="claim", pinned=True), memory("b", tier="verified")], "a"),
        ([memory("a"), memory("b")], "b"),
    ],
)
def test_a_reviewer_is_shown_the_weightiest_memory_whatever_the_order(changed, shown):
    plan = stamp_provenance(facts())
    for plan.changed in (changed, changed[::-1]):
        assert plan.strongest_changed == shown
