import pytest

from memvet.schemas.writer import Writer
from tests.harness import REVIEWER, TENANT, codes
from tests.use_cases import get_memory, release

SCOPES = {"run": {"run_id": "r-1"}, "user": {}, "agent": {"agent_id": "booking"}, "tenant": {}, "global": {}}
READER = {"run_id": "r-1", "agent_id": "booking"}
CRM, BILLING = (
    Writer(name=name, tenants=(TENANT,), source_types=("system", "user"), ceiling="verified")
    for name in ("crm", "billing")
)


def approved(gate, *args, **fields):
    """Admit, with a reviewer's release if it is held."""
    decision = gate.admit(*args, **fields)
    if decision.outcome == "quarantined":
        decision = release(gate.deployment, TENANT, decision.decision_id, REVIEWER)
    assert decision.outcome == "admitted", decision.reasons
    return decision.memory_id


@pytest.mark.parametrize("scope", SCOPES)
def test_every_operation_works_in_every_scope(gate, scope):
    def do(op, target, text=None):
        return approved(gate, text, "system", op=op, target=target, scope=scope, **SCOPES[scope])

    def recalled():
        return [(one.text, one.pinned) for one in gate.recall(**READER).memories]

    memory_id = do("update", do("add", None, "The lounge is in hall A"), "The lounge is in hall B")
    there, pinned = [("The lounge is in hall B", False)], [("The lounge is in hall B", True)]
    assert recalled() == there
    for op, expected in {
        "pin": pinned,
        "unpin": there,
        "archive": [],
        "restore": there,
        "delete": [],
    }.items():
        do(op, memory_id)
        assert recalled() == expected, op
    assert gate.indexed() == set()


def test_an_operation_reaches_no_other_tenant_subject_scope_or_purpose(any_gate):
    target = any_gate.remember()
    others = [
        {"tenant_id": "other"},
        {"subject_id": "user-9"},
        {"scope": "tenant"},
        {"purposes": ["support"]},
    ]
    for elsewhere in others:
        assert codes(any_gate.admit(None, "system", op="delete", target=target, **elsewhere)) == [
            "conflict.target_unknown"
        ]
    assert len(any_gate.memories()) == 1


def test_an_operation_names_the_status_that_it_does_not_apply_to(gate):
    target = gate.remember()
    assert "is active, so restore" in gate.admit(None, op="restore", target=target).reasons[0].message
    gate.remember(None, op="delete", target=target)
    assert (
        "is deleted, so update" in gate.admit("Likes trains", op="update", target=target).reasons[0].message
    )


def test_a_restore_does_not_displace_the_key_s_new_holder(gate):
    target = gate.remember(key="seat")
    gate.remember(None, op="archive", target=target)
    gate.remember("Prefers window seats", key="seat")
    assert codes(gate.admit(None, op="restore", target=target)) == ["conflict.slot_taken"]


def test_a_pin_and_each_change_to_a_pinned_memory_wait_for_a_person(gate):
    target = gate.remember(key="seat")
    assert codes(gate.admit(None, op="pin", target=target)) == ["gate.pin"]
    approved(gate, None, op="pin", target=target)
    for op in ("unpin", "archive", "delete"):
        assert codes(gate.admit(None, op=op, target=target)) == ["gate.pinned_target"]
    assert codes(gate.admit("Prefers window seats", key="seat")) == ["gate.pinned_target"]
    assert get_memory(gate.deployment, TENANT, approved(gate, "Prefers exit rows", key="seat")).pinned


def test_a_pinned_memory_comes_with_every_permitted_recall(any_gate):
    approved(any_gate, None, op="pin", target=any_gate.remember("Travels with a cello"))
    any_gate.remember("Prefers aisle seats")
    assert any_gate.recalled("aisle seats", limit=1) == {"Travels with a cello", "Prefers aisle seats"}
    assert any_gate.recalled(purpose="support") == any_gate.recalled(subject_id="user-9") == set()


def test_only_its_own_system_withdraws_a_verified_fact_unreviewed(gate):
    target = gate.remember("Holds gold status", "system", writer=CRM)
    assert codes(gate.admit(None, "user", op="delete", target=target, writer=CRM)) == ["conflict.lower_tier"]
    assert codes(gate.admit(None, "system", op="delete", target=target, writer=BILLING)) == [
        "gate.verified_target"
    ]
    gate.remember(None, "system", op="delete", target=target, writer=CRM)
    assert gate.recalled() == set()
