"""An administrator's commands, against a server and with no master key."""

import json
from pathlib import Path

import pytest

from memvet.cli.main import main
from memvet.cli.remote import ROUTES
from memvet.formats.export_lines import ExportReader
from memvet.services.access.tokens import issue_token
from memvet.web.app import create_app, openapi_document
from memvet.web.server import listen, serving
from tests.harness import TENANT, json_lines


@pytest.fixture
def run(gate, tmp_path, monkeypatch, capfd):
    """Runs a command as `ana`, in a folder with no stores. Gives its JSON, or its error if it is to fail."""
    (folder := tmp_path / "laptop").mkdir()
    monkeypatch.chdir(folder)

    def command(line, status=0):
        monkeypatch.setattr("sys.argv", ["memvet", *line.split(), "--json"])
        with pytest.raises(SystemExit) as ended:
            main()
        out, errors = capfd.readouterr()
        assert ended.value.code == status, errors
        return errors if status else json_lines(out)

    with listen("127.0.0.1", 0) as listener, serving(create_app(gate.deployment), listener):
        monkeypatch.setenv("MEMVET_ADMIN_URL", f"http://127.0.0.1:{listener.getsockname()[1]}")
        token = issue_token(gate.deployment, name="ana", role="operator", tenants=["*"]).token
        monkeypatch.setenv("MEMVET_ADMIN_TOKEN", token)
        yield command
    assert not (folder / "memvet-data").exists()


def test_every_route_that_a_command_calls_exists():
    paths = openapi_document()["paths"]
    for method, path in map(str.split, ROUTES.values()):
        assert method.lower() in paths[f"/v1{path}"]


def test_writers_tokens_and_the_policy(gate, run, tmp_path):
    run(f"writers add booking --tenant {TENANT}")
    run("writers add booking --ceiling stated")
    assert [(writer["tenants"], writer["ceiling"]) for writer in run("writers list")] == [
        ([TENANT], "stated")
    ]
    (token,) = run(f"tokens add booking --role writer --tenant {TENANT} --actor somebody-else")
    run(f"tokens revoke {token['token_id']}")
    assert (len(run("tokens list")), len(run("tokens list --all"))) == (1, 2)
    (path := tmp_path / "policy.yaml").write_text(json.dumps({"secrets": "mask"}))
    (active,) = run(f"policy activate {path}")
    assert run(f"policy activate {active['version'][:8]}") == [active]
    assert run("policy show")[0]["secrets"] == "mask" and run("policy history")[-1]["active"]
    log = run("audit follow --after 1 --once")
    assert {entry["actor"] for entry in log} == {"ana"} and log == run("audit log")[-2::-1]


def test_removals_and_their_approval(gate, run):
    memory_id = gate.remember(ref="m:1")
    gate.remember("Likes night trains", ref="m:2")
    ben = issue_token(gate.deployment, name="ben", role="operator", tenants=[TENANT]).token
    gate.activate({"approvals": {"required": ["revocation"]}})
    signed = f"--tenant {TENANT} --reason ticket"
    assert run(f"promote {memory_id} {signed}")[0]["tier"] == "verified"
    assert run(f"rollback --source m:1 --since 2020-01-01 --dry-run {signed}")[0]["memory_count"] == 1
    assert run(f"erase --memory {memory_id} {signed}")[0]["actor"] == "ana"
    assert "second person" in run(f"revoke --source m:2 {signed}", status=1)
    (waiting,) = run("approvals list")
    approve = f"approvals approve {waiting['approval_id']} --reason agreed"
    assert "Whoever asked" in run(approve, status=1)
    assert run(f"{approve} --token {ben}")[0]["result"]["memory_count"] == 1
    assert [removal["kind"] for removal in run(f"removals --tenant {TENANT}")] == ["source", "memory"]


def test_a_wrong_token_or_an_address_without_tls_is_named(run):
    assert "not known" in run("tokens list --token mvt_wrong", status=1)
    assert "Only loopback" in run("tokens list --url ftp://127.0.0.1", status=1)


def test_a_pause_and_its_end(gate, run):
    gate.remember(ref="m:1")
    named = f"--tenant {TENANT} --source m:1 --reason ticket"
    assert run(f"pause --hide {named}")[0]["actor"] == "ana" and not gate.recalled()
    assert [hold["name"] for hold in run("holds")] == ["m:1"]
    run(f"resume {named}")
    assert gate.recalled() and "lists what is" in run(f"resume {named}", status=1)
    assert (len(run(f"holds --tenant {TENANT}")), len(run(f"holds --all --tenant {TENANT}"))) == (0, 1)


def test_an_incident_across_tenants(gate, run):
    gate.remember()
    run("pause --writer operator --reason ticket")
    (incident,) = run("rollback --writer operator --all-tenants --since 2020-01-01 --reason ticket")
    kept = run(f"kept {incident['removals'][0]['removal_id']} --tenant {TENANT}")
    assert "Prefers aisle seats" in {item["text"] for item in kept}
    assert run("resume --writer operator --reason ticket")[0]["lifted_at"]


def test_an_export_comes_through_the_server(gate, run):
    gate.remember()
    gate.remember("Likes soup", subject_id="user-5")
    (whole,) = run(f"export --tenant {TENANT} -o all.jsonl")
    with Path("all.jsonl").open("rb") as stream:
        assert len(list(ExportReader(stream, "all.jsonl").records())) == sum(whole["counts"].values())
    header, *_, end = run(f"export --tenant {TENANT} --subject user-5")
    assert (whole["counts"]["memory"], header["subject_id"], end["counts"]["memory"]) == (2, "user-5", 1)
    assert "no records" in run("export --tenant northstra", status=1)
    assert (
        run(f"export --tenant {TENANT} --subject usr-5 --readable -o copy.html")[0]["counts"]["memory"] == 0
    )
