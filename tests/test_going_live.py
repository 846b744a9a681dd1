"""A bad night and a subject's request on PostgreSQL, by two people who signed in and hold no key."""

import json
from pathlib import Path

import httpx
import pytest

from memvet.cli.main import main
from memvet.schemas.identity_provider import ProviderSettings
from memvet.schemas.writer import Writer
from memvet.web import oidc
from memvet.web.app import create_app
from memvet.web.options import Options
from memvet.web.server import listen, serving
from tests.harness import SUBJECT, TENANT, candidate, codes, json_lines

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("any_gate", ["postgres"], indirect=True)]

BOT = Writer(name="bot", tenants=(TENANT,), ceiling="stated")
HERE, WHY = f"--tenant {TENANT}", "--reason ticket"


@pytest.fixture
def server(any_gate, identity_provider):
    settings = ProviderSettings.model_validate(identity_provider.settings(ops=("operator", "*")))
    options = Options(provider=oidc.Provider(settings, identity_provider.client_secret))
    with listen("127.0.0.1", 0) as listener, serving(create_app(any_gate.deployment, options), listener):
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def sign_in(server, identity_provider, tmp_path, monkeypatch, capfd):
    """Gives a person's command line, in a folder with no stores."""
    (folder := tmp_path / "laptop").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MEMVET_ADMIN_URL", server)

    def terminal_of(login):
        token = identity_provider.tokens(login)["access_token"]

        def command(line, status=0):
            monkeypatch.setenv("MEMVET_ADMIN_TOKEN", token)
            monkeypatch.setattr("sys.argv", ["memvet", *line.split(), "--json"])
            with pytest.raises(SystemExit) as ended:
                main()
            out, errors = capfd.readouterr()
            assert ended.value.code == status, errors
            return json_lines(out) or errors

        command.headers = {"Authorization": f"Bearer {token}"}
        return command

    yield terminal_of
    assert not (folder / "memvet-data").exists()


def test_a_bad_night_and_a_subjects_request(any_gate, server, sign_in):
    gate, ana, ben = any_gate, sign_in("ana+ops"), sign_in("ben+ops")

    def agreed(line):
        assert "second person" in ana(f"{line} {WHY}", status=1)
        (waiting,) = ben("approvals list")
        approve = f"approvals approve {waiting['approval_id']} {WHY}"
        assert "Whoever asked" in ana(approve, status=1)
        return ben(approve)[0]["result"]

    Path("policy.yaml").write_text(json.dumps({"approvals": {"required": ["rollback", "erasure"]}}))
    ana("policy activate policy.yaml")
    ana(f"writers add bot {HERE} --ceiling stated")
    (token,) = ana(f"tokens add bot --role writer {HERE}")

    def agent_writes(text, **fields):
        headers = {"Authorization": f"Bearer {token['token']}"}
        return httpx.post(f"{server}/v1/candidates", json=candidate(text, **fields), headers=headers)

    gate.remember("Prefers aisle seats")
    agent_writes("Likes night trains").raise_for_status()
    agent_writes("Likes soup", subject_id="user-5").raise_for_status()

    # The night: stop the agent, take its writes back, find that they were good, and let it go on.
    ana(f"pause --writer bot {HERE} {WHY}")
    assert "paused" in agent_writes("Likes ferries").json()["error"]["message"]
    assert codes(gate.admit("Collects stamps", writer=BOT)) == ["gate.paused"]
    incident = agreed("rollback --writer bot --all-tenants --since 2020-01-01")
    assert (incident["memory_count"], incident["people"]) == (2, 2)
    assert gate.recalled() == {"Prefers aisle seats"}
    assert len(agreed(f"undo {incident['removals'][0]['removal_id']} {HERE}")["memory_ids"]) == 2
    ben(f"resume --writer bot {HERE} {WHY}")
    assert gate.recalled() == {"Prefers aisle seats", "Likes night trains", "Collects stamps"}
    assert agent_writes("Likes ferries").json()["outcome"] == "admitted"

    # The request: a copy, and an erasure that a legal hold delays.
    person = f"{HERE} --subject {SUBJECT}"
    ana(f"legal-hold add {person} {WHY}")
    ana(f"export {person} --readable --language fr -o copy.html")
    copy = Path("copy.html").read_text("utf-8")
    assert "Souvenirs" in copy and "Likes night trains" in copy and "soup" not in copy
    assert ana(f"erase {person} --verify", status=1)[0]["finding"] == "never_erased"
    erasure = agreed(f"erase {person}")
    assert not (erasure["complete"] or gate.recalled())
    assert ben(f"erase {person} --verify", status=1)[0]["finding"] == "held"
    agreed(f"legal-hold lift {person}")
    Path("receipt.jws").write_text(ana(f"proof sign {erasure['removal_id']} {person}")[0]["signed"])
    Path("key.pem").write_text(ben(f"proof key {HERE}")[0]["pem"])
    (receipt,) = ben("proof check receipt.jws --key key.pem")
    assert receipt["complete"] and receipt["key_destroyed"] and receipt["was_kept"][0]["memories"] == 4
    assert (receipt["subject_id"], receipt["actor"]) == (SUBJECT, "oidc:ana@bank.example")
    assert ben(f"erase {person} --verify")[0]["erased_at"] == receipt["at"]
    assert [hit["subject_id"] for hit in ana(f"mentions SOUP {HERE}")] == ["user-5"]

    # What an examiner is shown afterwards.
    report = httpx.get(f"{server}/v1/tenants/{TENANT}/report", headers=ben.headers).json()
    samples = {figure["name"]: figure["sample"] for figure in report["figures"]}
    assert all(
        samples[name] for name in ("time_paused", "removals_held", "rollbacks_undone", "approval_rate")
    )
    approvers = {entry["actor"] for entry in ana(f"audit log {HERE} --event approval_given")}
    assert approvers == {"oidc:ben@bank.example"}

    assert agreed(f"tenants offboard {HERE}")["complete"] and not gate.indexed()
    assert ana("tenants list")[0]["offboarded_at"]
