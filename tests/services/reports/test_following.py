"""Following an audit chain, and what it says of refused sign-ins."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient

from memvet.errors import Denied, InvalidInput, Refused
from memvet.schemas.vocabulary import NO_TENANT
from memvet.services.access import refusals
from memvet.services.access.sign_in import NoRole
from memvet.services.access.tokens import issue_token
from memvet.services.reports import audit
from memvet.services.reports.audit import follow
from memvet.services.runtime.principal import operator
from memvet.web.app import create_app
from tests.harness import TENANT
from tests.use_cases import list_entries, revoke_token


def log(gate, count, actor="writer"):
    for number in range(count):
        with gate.deployment.write() as tx:
            tx.audit(TENANT, "viewed", actor, number=number)


def refused(gate):
    return list_entries(gate.deployment, NO_TENANT, event="sign_in_refused").items[::-1]


def test_a_follower_gets_every_entry_once_while_several_write(any_gate):
    seen, after = [], "0"
    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(log, any_gate, 15, f"writer-{number}") for number in range(4)]
        while True:
            were_done = all(writer.done() for writer in writers)
            found = follow(any_gate.deployment, operator(), TENANT, after, 7)
            seen, after = seen + found.items, found.after
            if were_done and not found.items:
                break
    assert [entry.number for entry in seen] == list(range(1, 61))
    assert len({(entry.actor, entry.details["number"]) for entry in seen}) == 60


def test_a_request_waits_for_the_next_entry(gate, monkeypatch):
    def follow_then_log(*arguments):
        found = follow(*arguments)
        log(gate, 1)
        return found

    monkeypatch.setattr(audit, "follow", follow_then_log)
    token = issue_token(gate.deployment, name="siem", role="auditor", tenants=[TENANT]).token
    http = TestClient(create_app(gate.deployment), headers={"Authorization": f"Bearer {token}"})
    assert len(http.get(f"/v1/tenants/{TENANT}/audit/follow?wait=30").json()["items"]) == 1


def test_a_follower_is_told_when_a_restore_has_rewritten_the_log(gate, tmp_path):
    log(gate, 2)
    gate.close()
    shutil.copy(gate.settings.ledger_file, tmp_path / "older")
    gate.reopen()
    log(gate, 2)
    after = follow(gate.deployment, operator(), TENANT).after
    gate.close()
    shutil.copy(tmp_path / "older", gate.settings.ledger_file)
    gate.reopen()
    for _ in ("the log is shorter", "the log has grown past the cursor"):
        with pytest.raises(Refused, match="after a restore"):
            follow(gate.deployment, operator(), TENANT, after)
        log(gate, 3)
    assert follow(gate.deployment, operator(), TENANT, "2").items[0].number == 3


@pytest.mark.parametrize("after", ["-1", "x", "1:", "١", "9" * 30])
def test_a_bad_cursor_is_named(gate, after):
    with pytest.raises(InvalidInput, match="after"):
        follow(gate.deployment, operator(), TENANT, after)


def test_every_entrance_logs_a_refusal_without_the_credential(gate):
    http = TestClient(create_app(gate.deployment))
    dead = issue_token(gate.deployment, name="ana", role="operator", tenants=["*"])
    revoke_token(gate.deployment, dead.token_id)
    http.get("/v1/tokens")  # Nothing was offered, so nothing was refused.
    http.get("/v1/tokens", headers={"Authorization": f"Bearer {dead.token}"})
    http.post("/sign-in", data={"token": "my-password"})
    http.get("/me/sign-in", params={"token": "my-password"})
    assert [(entry.details["entrance"], entry.details["token_id"]) for entry in refused(gate)] == [
        ("api", dead.token_id),
        ("console", None),
        ("link", None),
    ]
    assert gate.files_holding(dead.token) == gate.files_holding("my-password") == []


def test_a_flood_is_counted_in_two_entries_a_window(gate):
    http = TestClient(create_app(gate.deployment))
    for number in range(40):
        http.get("/v1/tokens", headers={"Authorization": f"Bearer mvt_{number}"})
    assert [entry.details["count"] for entry in refused(gate)] == [1]
    gate.advance(hours=1)
    http.get("/v1/tokens")
    assert [entry.details["count"] for entry in refused(gate)] == [1, 39]


def test_many_kinds_of_refusal_are_bounded_too_and_all_counted(gate, monkeypatch):
    monkeypatch.setattr(refusals, "MOST_NAMED", 3)
    recorder = refusals.Refusals(gate.deployment)
    for number in range(20):
        recorder.record("api", NoRole(f"oidc:person-{number}"))
    recorder.record("api", Denied("The token is not known."))
    recorder.flush(early=True)
    assert [entry.details["count"] for entry in refused(gate)] == [1, 1, 1, 1, 17]
