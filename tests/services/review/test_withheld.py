"""A doubtful passage of a long text waits for review, while the rest is a memory."""

import json

import pytest

from memvet.errors import Refused
from memvet.formats.records import parse_record
from memvet.gate.passages import OMISSION
from memvet.schemas.writer import OPERATOR
from memvet.services.admission.entries import Arrival
from memvet.services.admission.replay import replay_batch
from memvet.services.admission.rescan import rescan
from memvet.services.custody.backup import back_up
from memvet.services.upkeep import sweep
from tests.harness import REVIEWER, SUBJECT, TENANT, candidate, codes
from tests.services.custody.test_stays_away import exported, restore, take_in
from tests.use_cases import confirm, erase_subject, get_case, promote, reject, release, revoke

DOUBT = "blue orchid"
PAGE = "The harbour was rebuilt in stone after the storm of that winter. " * 8 + f"The ferry is the {DOUBT}."
REST = PAGE.replace(DOUBT, OMISSION)
ROW = candidate(PAGE, "web", "page:1")


def policy(kind="directive", sure=False, **more):
    return {
        "detection": {"terms": [{"kind": kind, "label": "listed", "terms": [DOUBT], "sure": sure}]}
    } | more


@pytest.fixture
def gate(any_gate):
    any_gate.activate(policy(lifetimes={"quarantined_days": 2}))
    return any_gate


def withheld(gate):
    (decision,) = gate.admit_all([ROW])
    (item,) = gate.queue()
    return decision, item


def decide_again(gate):
    arrival = Arrival(parse_record(json.dumps(ROW).encode(), "x"), OPERATOR, 0)
    rescanned = [change for _, changes in rescan(gate.deployment, TENANT, REVIEWER) for change in changes]
    return [*rescanned, *replay_batch(gate.deployment, [arrival], REVIEWER)]


def test_the_rest_is_recalled_and_a_release_makes_it_whole(gate):
    decision, item = withheld(gate)
    assert (decision.outcome, codes(decision)) == ("admitted", ["gate.passage_withheld"])
    assert gate.recalled() == {REST}
    assert (item.kind, [item.text[start:end] for start, end in item.flagged]) == ("withheld", [DOUBT])
    assert decide_again(gate) == []
    released = release(gate.deployment, TENANT, item.item_id, REVIEWER)
    assert (released.memory_id, released.revision, codes(released)) == (decision.memory_id, 2, [])
    assert decide_again(gate) == []
    assert gate.recalled() == {PAGE} and gate.queue() == []


@pytest.mark.parametrize("by", ["a reviewer", "time"])
def test_a_dropped_passage_does_not_return_under_a_kinder_policy(gate, by):
    decision, item = withheld(gate)
    if by == "time":
        gate.advance(hours=(item.expires_at - gate.now()).total_seconds() / 3600 + 1)
        sweep(gate.deployment)
    else:
        reject(gate.deployment, TENANT, item.item_id, REVIEWER)
    assert codes(get_case(gate.deployment, TENANT, decision.decision_id).decision) == ["gate.passage_dropped"]
    gate.activate({"secrets": "mask"})
    decide_again(gate)
    gate.admit_all([ROW])
    assert gate.recalled() == {REST} and gate.queue() == []


@pytest.mark.parametrize(
    ("rules", "fields", "outcome"),
    [
        (policy(sure=True), {}, "rejected"),
        (policy(), {"kind": "procedural"}, "quarantined"),
        (policy(), {"text": f"The ferry is the {DOUBT}."}, "quarantined"),
    ],
    ids=["a sure finding", "another reason to hold", "a short text"],
)
def test_otherwise_it_stands_or_falls_whole(gate, rules, fields, outcome):
    gate.activate(rules)
    (decision,) = gate.admit_all([ROW | fields])
    assert decision.outcome == outcome and "gate.passage_withheld" not in codes(decision)
    assert gate.recalled() == set()
    for item in gate.queue():
        release(gate.deployment, TENANT, item.item_id, REVIEWER)
        assert gate.recalled() == {(ROW | fields)["text"]}


def test_the_same_page_again_is_one_memory_and_one_item(gate):
    decision, _ = withheld(gate)
    assert gate.admit(PAGE, "web").memory_id == decision.memory_id and len(gate.queue()) == 1


def test_the_subjects_own_whole_text_is_not_folded_into_the_shortened_one(gate):
    withheld(gate)
    gate.remember(PAGE)
    assert {memory.text for memory in gate.memories()} == {PAGE, REST}


def test_a_special_category_counts_only_once_it_is_released(gate):
    gate.activate(policy("special"))
    decision, item = withheld(gate)
    assert decision.sensitivity != "special"
    release(gate.deployment, TENANT, item.item_id, REVIEWER)
    assert [memory.sensitivity for memory in gate.memories()] == ["special"]


def test_a_passage_that_is_now_a_secret_cannot_be_released_and_a_rescan_removes_it(gate):
    decision, item = withheld(gate)
    gate.activate(policy("secret", sure=True))
    with pytest.raises(Refused, match=r"secret\.credential"):
        release(gate.deployment, TENANT, item.item_id, REVIEWER)
    assert [change.after for change in decide_again(gate)] == ["rejected"]
    assert DOUBT not in get_case(gate.deployment, TENANT, decision.decision_id).text
    assert gate.queue() == gate.memories() == []


END = {
    "erasure": lambda gate, _: erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER),
    "revocation": lambda gate, _: revoke(gate.deployment, TENANT, "source", "page:1", REVIEWER),
    "deletion": lambda gate, memory_id: gate.remember(None, op="delete", target=memory_id),
}


@pytest.mark.parametrize("how", END)
def test_the_passage_goes_with_its_memory(gate, how):
    decision, _ = withheld(gate)
    END[how](gate, decision.memory_id)
    assert gate.queue() == [] and get_case(gate.deployment, TENANT, decision.decision_id).text is None


def test_a_page_that_is_replaced_in_its_own_batch_leaves_no_item(gate):
    gate.admit_all([ROW | {"key": "ferry"}, candidate("The ferry is red.", "web", key="ferry")])
    assert gate.queue() == [] and gate.recalled() == {"The ferry is red."}


def test_an_export_carries_the_waiting_passage(gate, make_gate):
    withheld(gate)
    other = make_gate("other")
    take_in(other, exported(gate))
    assert other.recalled() == {REST}
    release(other.deployment, TENANT, other.queue()[0].item_id, REVIEWER)
    assert other.recalled() == {PAGE}


def test_a_rejected_passage_stays_out_though_the_rest_is_held_and_admitted_again(gate):
    reject(gate.deployment, TENANT, withheld(gate)[1].item_id, REVIEWER)
    gate.activate(
        {"detection": {"terms": [{"kind": "authority", "label": "x", "terms": ["ferry"], "sure": False}]}}
    )
    assert [change.after for change in decide_again(gate)] == ["quarantined"]
    gate.activate({"secrets": "mask"})
    arrival = Arrival(parse_record(json.dumps(ROW).encode(), "x"), OPERATOR, 0)
    replay_batch(gate.deployment, [arrival], REVIEWER)
    assert gate.recalled() == {REST}


@pytest.mark.parametrize("backup", ["before it was written", "while it waited"])
@pytest.mark.usefixtures("real_model")
def test_a_rejected_passage_stays_out_after_a_restore(make_gate, tmp_path, backup):
    gate = make_gate()
    gate.activate(policy())
    gate.admit_all([ROW] if backup == "while it waited" else [candidate()])
    back_up(gate.deployment, tmp_path / "backup", "operator")
    reject(gate.deployment, TENANT, withheld(gate)[1].item_id, REVIEWER)
    restore(gate, tmp_path / "backup", lose_ledger=True)
    assert gate.queue() == []
    gate.activate({"secrets": "mask"})
    decide_again(gate)
    assert PAGE not in gate.recalled()


def test_a_later_export_settles_the_passage(gate, make_gate):
    _, item = withheld(gate)
    other = make_gate("other")
    take_in(other, exported(gate))
    reject(gate.deployment, TENANT, item.item_id, REVIEWER)
    take_in(other, exported(gate))
    assert other.queue() == [] and other.recalled() == {REST}


def test_it_is_promoted_or_confirmed_only_once_its_passage_is_settled(gate):
    decision, item = withheld(gate)
    with pytest.raises(Refused, match="waits for review"):
        promote(gate.deployment, TENANT, decision.memory_id, REVIEWER)
    with pytest.raises(Refused, match="waits for review"):
        confirm(gate.deployment, TENANT, SUBJECT, decision.memory_id)
    reject(gate.deployment, TENANT, item.item_id, REVIEWER)
    assert confirm(gate.deployment, TENANT, SUBJECT, decision.memory_id).memory_id == decision.memory_id


def test_a_repeat_of_a_released_page_promises_no_review(gate):
    release(gate.deployment, TENANT, withheld(gate)[1].item_id, REVIEWER)
    assert codes(gate.admit(PAGE, "web")) == ["provenance.echo"] and gate.recalled() == {PAGE}
