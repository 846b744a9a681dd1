import pytest
from sqlalchemy import text

from memvet.schemas.recall import ActionRequest
from tests.harness import PURPOSE, REVIEWER, SUBJECT, TENANT, candidate
from tests.use_cases import list_entries, record_action, revoke, take_checkpoint, verify

TAMPERINGS = {
    "details": ["UPDATE audit SET details = replace(details, 'admitted', 'rejected') WHERE number = 3"],
    "actor": ["UPDATE audit SET actor = 'somebody' WHERE number = 3"],
    "time": ["UPDATE audit SET at = at - 0.001 WHERE number = 3"],
    "note": ["UPDATE audit SET note = 'x' WHERE number = 3"],
    "removal": ["DELETE FROM audit WHERE number = 3"],
    "renumbering": ["DELETE FROM audit WHERE number = 3", "UPDATE audit SET number = 3 WHERE number = 4"],
    "reordering": [
        f"UPDATE audit SET number = {new} WHERE number = {old}" for old, new in [(3, 9), (4, 3), (9, 4)]
    ],
}


def write_four(gate):
    gate.admit_all([candidate(f"Visited museum {number}") for number in range(4)])


def run(gate, *statements):
    with gate.deployment.ledger.writing() as connection:
        for statement in statements:
            connection.execute(text(statement))


def faults(gate, checkpoint=None):
    return [
        (fault.tenant_id, fault.number) for fault in verify(gate.deployment, checkpoint=checkpoint).faults
    ]


def test_an_edited_removed_or_reordered_entry_is_found(any_gate):
    write_four(any_gate)
    run(any_gate, "CREATE TABLE intact AS SELECT * FROM audit")
    for name, statements in TAMPERINGS.items():
        assert faults(any_gate) == []
        run(any_gate, *statements)
        assert faults(any_gate)[0] == (TENANT, 3), name
        run(any_gate, "DELETE FROM audit", "INSERT INTO audit SELECT * FROM intact")


@pytest.mark.parametrize("left", [2, 0])
def test_a_cut_tail_is_found_against_a_checkpoint_even_once_written_over(any_gate, left):
    write_four(any_gate)
    checkpoint = take_checkpoint(any_gate.deployment)
    any_gate.remember()
    assert faults(any_gate, checkpoint) == []
    run(any_gate, f"DELETE FROM audit WHERE number > {left}")
    assert (faults(any_gate), faults(any_gate, checkpoint)) == ([], [(TENANT, left + 1)])
    write_four(any_gate)
    assert faults(any_gate, checkpoint) == [(TENANT, 4)]


def test_the_log_says_who_what_when_why_and_under_which_policy_but_holds_no_content(gate):
    decision = gate.admit("Keeps xylophone records", ref="chat:1")
    seen = gate.recall("xylophone", caller="booking").receipt_id
    record_action(
        gate.deployment,
        ActionRequest(tenant_id=TENANT, receipt_id=seen, name="buy xylophone"),
        actor="booking",
    )
    revoke(gate.deployment, TENANT, "source", "chat:1", REVIEWER)
    entries = list_entries(gate.deployment, TENANT).items[::-1]
    assert [(one.event, one.actor) for one in entries] == [
        ("decided", "operator"),
        ("recalled", "booking"),
        ("acted", "booking"),
        ("revoked", "dpo"),
        ("revocation", "dpo"),
        ("viewed", "dpo"),
        ("removal_complete", "memvet"),
    ]
    decided, recalled, _, revoked, revocation, _, _ = entries
    assert decided.details["policy_version"] == recalled.details["policy_version"] == decision.policy_version
    assert (recalled.details["purpose"], recalled.details["memory_ids"]) == (PURPOSE, [decision.memory_id])
    assert (revoked.details["reasons"], revocation.reason) == (["revoked.source"], REVIEWER.reason)
    assert decided.at == decision.decided_at
    logged = str([entry.model_dump(exclude={"target"}) for entry in entries])
    assert not any(word in logged for word in ("xylophone", SUBJECT, "chat:1"))
