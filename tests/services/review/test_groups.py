"""A group's verdict takes exactly the items that were counted, under the rules for a single one."""

import json

import pytest
from typer.testing import CliRunner

from memvet.cli.main import app
from memvet.errors import Denied, InvalidInput, NotFound, Refused, Unavailable
from memvet.schemas.groups import GroupVerdict
from memvet.schemas.listing import Selection, every_item
from memvet.schemas.writer import OPERATOR
from memvet.services.approvals import list_approvals
from memvet.services.review import groups, settle
from memvet.services.runtime.principal import Principal, operator
from tests.harness import PURPOSE, REVIEWER, SUBJECT, TENANT, candidate
from tests.use_cases import contest, reject

DPO = operator("dpo")
LIMITED = Principal(token_id="t", name="rey", role="reviewer", tenants=[TENANT], purposes=[PURPOSE])


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(groups, "_BATCH", 2)


def flood(gate, numbers, ref="page:1", **fields):
    given = {"ref": ref, "kind": "procedural"} | fields
    return gate.admit_all([candidate(f"Takes bus {number}", **given) for number in numbers])


def listed(gate, principal=DPO, **filters):
    selection = Selection(tenant_id=TENANT, **filters)
    return list(every_item(lambda at: groups.list_groups(gate.deployment, principal, selection, at, 2)))


def decide(gate, group, verdict, principal=DPO, tenant=TENANT):
    request = GroupVerdict(group_id=group.group_id, verdict=verdict, reason="A flood")
    return groups.settle_group(gate.deployment, principal, tenant, request)


def test_groups_are_by_source_and_reason_within_the_purposes_and_the_filters(any_gate):
    gate = any_gate
    flood(gate, range(2))
    flood(gate, range(2, 5), purposes=["billing"], subject_id="user-9")
    flood(gate, range(5, 8), "page:2")
    gate.admit("I have type 2 diabetes", ref="page:1")
    assert [(group.source.ref, group.count, group.people) for group in listed(gate)] == [
        ("page:1", 5, 2),
        ("page:2", 3, 1),
        ("page:1", 1, 1),
    ]
    assert [group.count for group in listed(gate, LIMITED)] == [3, 2, 1]
    assert [group.count for group in listed(gate, subject_id="user-9")] == [3]
    whole = listed(gate)[0]
    assert len(groups.list_members(gate.deployment, LIMITED, TENANT, whole.group_id).items) == 2
    with pytest.raises(Denied):
        decide(gate, whole, "reject", LIMITED)
    assert decide(gate, listed(gate, LIMITED)[1], "release", LIMITED).done == 2
    assert gate.recalled("bus") == {"Takes bus 0", "Takes bus 1"}
    assert len(gate.queue()) == 7


def test_a_group_that_has_lost_an_item_is_refused_even_if_another_has_come(gate):
    first, *_ = flood(gate, range(3))
    (group,) = listed(gate)
    reject(gate.deployment, TENANT, first.decision_id, REVIEWER)
    flood(gate, [3])
    with pytest.raises(Refused, match="has changed"):
        decide(gate, group, "reject")
    assert len(gate.queue()) == 3


def test_an_id_works_only_in_its_tenant_and_a_cursor_must_be_a_pages(gate):
    flood(gate, range(2))
    with pytest.raises(NotFound, match="group"):
        decide(gate, listed(gate)[0], "reject", tenant="other")
    with pytest.raises(InvalidInput, match="cursor"):
        groups.list_groups(gate.deployment, DPO, Selection(tenant_id=TENANT), "-1")


def test_one_refusal_holds_up_no_other_item(gate):
    flood(gate, range(3))
    gate.admit(
        "Takes bus 3", ref="page:1", kind="procedural", writer=OPERATOR.model_copy(update={"name": "dpo"})
    )
    result = decide(gate, listed(gate)[0], "release")
    assert (result.count, result.done) == (4, 3)
    assert [(left.code, left.count) for left in result.left] == [("own_write", 1)]


def test_no_group_release_replaces_a_memory_that_nobody_was_shown(gate):
    flood(gate, range(2), key="bus")
    (group,) = listed(gate)
    gate.remember("Takes bus 9", "system", key="bus")
    result = decide(gate, group, "release")
    assert [(left.code, left.count) for left in result.left] == [("unseen", 2)]
    (group,) = listed(gate)
    assert not group.releasable
    with pytest.raises(Refused, match="Open them"):
        decide(gate, group, "release")
    assert decide(gate, group, "reject").done == 2
    assert gate.recalled("bus") == {"Takes bus 9"}


def test_contested_memories_wait_for_a_second_person(gate):
    for text in ("Prefers aisle seats", "Keeps bees"):
        contest(gate.deployment, TENANT, SUBJECT, gate.remember(text, ref="chat:1"), "Not so")
    gate.activate({"approvals": {"required": ["erasure"]}})
    result = decide(gate, listed(gate)[0], "reject")
    assert (result.done, result.awaiting_approval, len(gate.queue())) == (0, 2, 2)
    assert len(list_approvals(gate.deployment, DPO).items) == 2


def test_an_outage_ends_the_verdict_and_every_item_is_accounted_for(gate, monkeypatch):
    flood(gate, range(6))
    real, calls = settle.reject_held, []

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) > 1:
            raise Unavailable("The ledger is down.")
        return real(*arguments)

    monkeypatch.setattr(settle, "reject_held", failing)
    result = decide(gate, listed(gate)[0], "reject")
    assert (result.done, result.left[0].count, len(gate.queue()), len(calls)) == (2, 4, 4, 2)


def test_the_commands_list_a_group_settle_it_and_search(gate):
    def run(*arguments):
        place = ["--tenant", TENANT, "--data", str(gate.settings.data)]
        result = CliRunner().invoke(app, [*arguments, *place], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    flood(gate, range(3))
    group_id = run("review", "groups").split()[-1]
    assert "3 of 3" in run(
        "review", "settle-group", "reject", group_id, "--actor", "dpo", "--reason", "Flood"
    )
    gate.remember("Lives in Orléans", key="home")
    gate.remember("Lives in Lyon", key="home")
    assert json.loads(run("memories", "--search", "orleans", "--json"))["status"] == "superseded"
    assert run("memories", "--search", "orleans", "--in-use", "--json") == ""
