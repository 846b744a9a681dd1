"""Whatever is put into a row of the audit log, every reader names the entry and still gives the rest."""

import json

import pytest

from memvet.ledger.audit import _HIGHEST
from memvet.schemas.audit import Continuation
from memvet.services.access.policies import history
from memvet.services.reports import audit
from memvet.services.review.queue import list_tenants
from memvet.services.runtime.principal import operator
from tests.harness import REVIEWER, TENANT, candidate
from tests.services.reports.test_audit import run, write_four
from tests.use_cases import build_report, list_entries, revoke, verify

TEXTS = ["''", "'x'", "'[1]'", "'null'", """'{"outcome": {"a": 1e999}}'""", """'{"a": "\\ud800"}'"""]
ANY_TYPE = ["x''", "x'ff00'", "CAST(x'ff' AS TEXT)", "CAST(x'610062' AS TEXT)", "'x'", "0", "2.5", "9e999"]
NUMBERS = ["0", "-1", "1000", "9223372036854775807"]


def edits(gate):
    values = dict.fromkeys(("event", "actor", "details", "hash"), TEXTS)
    values |= {"tenant": ["'*'", "' '"], "number": NUMBERS, "at": ["0", "-1e300", "1e300"]}
    if gate.deployment.ledger.file:
        values = {name: [*own, *ANY_TYPE] for name, own in (values | {"note": []}).items()}
        values["event"].append("CAST(event AS BLOB)")
    else:
        values["at"] += ["'NaN'", "'Infinity'"]
        values["note"] = ["''", "'x'"]
    values["note"].append("(SELECT provenance FROM submissions LIMIT 1)")
    return [f"UPDATE audit SET {name} = {value}" for name, own in values.items() for value in own]


def test_any_value_in_any_column_is_named_by_every_reader(any_gate):
    deployment = any_gate.deployment
    write_four(any_gate)
    run(any_gate, "CREATE TABLE intact AS SELECT * FROM audit")
    for edit in [*edits(any_gate), "DELETE FROM audit"]:
        run(any_gate, edit.replace(":", r"\:") + " WHERE number = 2")
        page = list_entries(deployment, TENANT)
        followed = audit.follow(deployment, operator(), TENANT, limit=2)
        rest = audit.follow(deployment, operator(), TENANT, followed.after)
        for faults in (
            verify(deployment, TENANT).faults,
            audit.list_faults(deployment, operator(), TENANT),
            [fault for entry in reversed(page.items) for fault in entry.faults],
            [fault for entry in (*followed.items, *rest.items) for fault in entry.faults],
        ):
            assert [fault.number for fault in faults if 0 < fault.number < 5] == [2], edit
        assert {entry.number for entry in page.items if entry.details.get("decision_id")} >= {1, 3, 4}, edit
        assert not any(entry.reason for entry in page.items), edit
        json.dumps(Continuation(items=page.items, after="").model_dump(mode="json"), allow_nan=False)
        assert TENANT in list_tenants(deployment, operator()), edit
        run(any_gate, "DELETE FROM audit", "INSERT INTO audit SELECT * FROM intact")
    assert verify(deployment).intact


@pytest.mark.parametrize(
    "edit",
    [
        "hash = x'ff'",
        "hash = CAST(x'ff' AS TEXT)",
        "number = 'x'",
        "number = 9223372036854775807",
        "tenant = x'ff'",
    ],
)
def test_an_edit_to_the_last_entry_stops_no_write_and_is_not_written_over(gate, edit):
    write_four(gate)
    run(gate, f"UPDATE audit SET {edit} WHERE number = 4")
    gate.remember("Likes soup")
    gate.remember("Likes trams")
    assert len(verify(gate.deployment).faults) == 1


@pytest.mark.parametrize("offset", [-1, 0, 1])
def test_a_number_with_little_room_after_it_stops_no_write(any_gate, offset):
    write_four(any_gate)
    run(any_gate, f"UPDATE audit SET number = {_HIGHEST + offset} WHERE number = 2")
    for number in range(3):
        memory_id = any_gate.remember(f"Visited garden {number}")
    assert list_entries(any_gate.deployment, TENANT, record_id=memory_id).items[0].faults == []
    assert verify(any_gate.deployment).faults[0].number == 2


def test_an_old_fault_stays_in_view_once_found_and_a_report_checks_its_period(gate, monkeypatch):
    monkeypatch.setattr(audit, "_RECENT", 1)
    write_four(gate)
    gate.advance(days=2)
    since = gate.now()
    gate.admit_all([candidate(f"Visited garden {number}") for number in range(4)])
    run(gate, "UPDATE audit SET at = at - 1e6 WHERE number IN (2, 5)")

    def numbers(faults):
        return [fault.number for fault in faults]

    assert numbers(build_report(gate.deployment, TENANT, since).audit_faults) == [5]
    assert numbers(build_report(gate.deployment, None).audit_faults) == [2, 5]
    assert audit.list_faults(gate.deployment, operator(), TENANT) == []
    assert numbers(verify(gate.deployment).faults) == [2, 5]
    assert numbers(audit.list_faults(gate.deployment, operator(), TENANT)) == [2, 5]


def test_the_policys_history_leaves_out_an_edited_activation(gate):
    gate.activate({"secrets": "mask"})
    run(gate, "UPDATE audit SET details = '[', note = 'x' WHERE event = 'policy_activated'")
    assert [version.activations for version in history(gate.deployment, operator()) if version.active] == [[]]


def test_a_followed_log_does_not_name_a_revoked_source(gate):
    gate.remember(ref="chat:1")
    revoke(gate.deployment, TENANT, "source", "chat:1", REVIEWER)
    assert list_entries(gate.deployment, TENANT, event="revocation", actor="dpo").items[0].target == "chat:1"
    assert "chat:1" not in str(audit.follow(gate.deployment, operator(), TENANT))
