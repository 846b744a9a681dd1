import pytest

from memvet.gate.budgets import Left, affordable_scopes, cost, overspending
from memvet.schemas.policy import Allowance, Costs
from tests.gate.facts import codes, memory


@pytest.mark.parametrize(
    ("scope", "add", "change"),
    [("run", 2, 3), ("user", 10, 15), ("agent", 20, 25), ("tenant", 25, 30), ("global", 50, 50)],
)
def test_a_wider_scope_costs_more(scope, add, change):
    assert (cost("add", scope, [], Costs()), cost("update", scope, [memory()], Costs())) == (add, change)


@pytest.mark.parametrize(
    ("op", "scope", "changed", "points"),
    [
        ("add", "user", [memory()], 15),
        ("update", "user", [], 15),
        ("delete", "user", [memory()], 15),
        ("delete", "user", [memory(tier="verified")], 25),
        ("delete", "tenant", [memory(tier="verified")], 30),
        ("archive", "user", [memory(tier="verified")], 15),
        ("pin", "run", [memory()], 50),
        ("update", "run", [memory(), memory(pinned=True)], 50),
        ("delete", "user", [memory(tier="verified", pinned=True)], 50),
    ],
)
def test_a_change_costs_the_highest_price_that_applies(op, scope, changed, points):
    assert cost(op, scope, changed, Costs()) == points


@pytest.mark.parametrize(
    ("points", "left", "mode", "expected"),
    [
        (10, Left(run=10, hourly=10), "enforce", []),
        (10, Left(run=9, hourly=10), "enforce", ["budget.run"]),
        (10, Left(run=0, hourly=10), "enforce", ["budget.run"]),
        (10, Left(run=10, hourly=9), "enforce", ["budget.hourly"]),
        (10, Left(run=9, hourly=9), "enforce", ["budget.hourly", "budget.run"]),
        (10, Left(run=None, hourly=10), "enforce", []),
        (10, Left(run=None, hourly=9), "enforce", ["budget.hourly"]),
        (0, Left(run=-1, hourly=-1), "enforce", []),
        (10, Left(run=10, hourly=10), "observe", []),
        (10, Left(run=9, hourly=9), "observe", ["budget.observed"]),
    ],
)
def test_a_write_may_spend_the_last_point_and_no_more(points, left, mode, expected):
    assert codes(overspending(points, left, Allowance(mode=mode))) == expected


@pytest.mark.parametrize(
    ("run", "hourly", "points"), [(5, 7, 5), (7, 5, 5), (None, 7, 7), (0, 7, 0), (-1, 7, 0)]
)
def test_the_emptier_account_says_what_is_left(run, hourly, points):
    assert Left(run, hourly).points == points


@pytest.mark.parametrize(
    ("points", "scopes"), [(1, []), (2, ["run"]), (49, ["run", "user", "agent", "tenant"])]
)
def test_a_scope_is_affordable_while_one_add_fits(points, scopes):
    assert affordable_scopes(points, Costs()) == scopes
