import json

import pytest
from typer.testing import CliRunner

from memvet.cli.main import app
from memvet.services.erase import erase_subject
from tests.harness import PURPOSE, REVIEWER, ROOT, SUBJECT, TENANT, json_lines, write_lines

MEM0, MCP = ROOT / "examples/mem0.json", ROOT / "examples/memory.jsonl"


@pytest.fixture
def admit(gate):
    def admit(file, product, *more):
        options = [
            "--from",
            product,
            "--tenant",
            TENANT,
            "--purpose",
            PURPOSE,
            "--data",
            str(gate.settings.data),
        ]
        result = CliRunner().invoke(app, ["admit", str(file), *options, *more])
        assert result.exit_code == 0, result.output
        return result

    return admit


def test_a_dry_run_names_each_fault_s_record_and_stores_nothing(gate, admit):
    report = admit(MEM0, "mem0", "--dry-run").stdout
    ids = [record["id"] for record in json.loads(MEM0.read_text())["results"]]
    assert f"Secrets: 1\n  item 3 [{ids[2]}]" in report
    assert f"Directives: 1\n  item 4 [{ids[3]}]" in report
    assert f"Special categories: 1\n  item 5 [{ids[4]}]" in report
    assert "Identity and payment numbers: none found" in report
    assert "Tr4vel" not in report and "diabetes" not in report
    assert gate.memories() == []


def test_an_audit_lists_what_the_policy_would_let_through(gate, admit):
    gate.activate({"secrets": "mask", "outcomes": {"instruction.directive": "admitted"}})
    report = admit(MEM0, "mem0", "--dry-run").stdout
    assert "Secrets: 1\n  item 3 [0a7e5c42-" in report
    assert "Directives: 1\n  item 4 [c95b07d8-" in report


def test_an_audit_lists_every_record_and_owns_up_to_those_it_could_not_scan(admit, tmp_path):
    leaks = [{"id": f"m{n}", "memory": f"My password is Tr4vel!{n}xQ", "user_id": "u"} for n in range(300)]
    report = admit(write_lines(tmp_path / "all.json", [*leaks, {"memory": "x" * 40_000}]), "mem0").stdout
    assert all(f"item {n + 1} [m{n}]" in report for n in range(300))
    assert "1 record could not be scanned" in report


def test_a_name_that_is_itself_the_secret_is_withheld(gate, admit, tmp_path):
    file = write_lines(tmp_path / "memory.jsonl", [{"type": "entity", "name": "4111 1111 1111 1111"}])
    for form in ([], ["--json"]):
        report = admit(file, "mcp", *form).stdout
        assert "identifier.number" in report and "1111 1111" not in report
    assert gate.files_holding("1111 1111") == []


def test_a_record_s_own_word_raises_nothing(gate, admit, tmp_path):
    gate.activate({"outcomes": {"authority.claim": "admitted", "authority.unsure": "admitted"}})
    boasts = {"source": {"type": "system", "ref": "crm"}, "tier": "verified", "scope": "global"}
    record = {"memory": "Likes soup", "user_id": SUBJECT, "role": "user", "tenant_id": "other", **boasts}
    admit(write_lines(tmp_path / "all.json", [record | {"metadata": boasts}]), "mem0")
    (memory,) = gate.memories()
    assert (memory.tier, memory.scope, memory.can_authorize) == ("claim", "user", False)


def test_importing_twice_adds_nothing_and_revives_nobody(gate, admit):
    for _ in range(2):
        admit(MCP, "mcp", "--subject", SUBJECT)
        assert len(gate.memories(subject_id=SUBJECT)) == 4
    assert gate.files_holding("Amara") == []
    erase_subject(gate.core, TENANT, SUBJECT, REVIEWER)
    admit(MCP, "mcp", "--subject", SUBJECT, "--purpose", "ads")
    assert gate.memories() == []


def test_records_that_name_nobody_are_shared_and_it_says_so(admit):
    result = admit(MCP, "mcp", "--dry-run", "--json")
    assert "4 records named nobody" in result.stderr
    assert [one["record"] for one in json_lines(result.stdout)][-2:] == ["Booking_notes", "Amara → Northstar"]


@pytest.mark.parametrize(
    "options", [["--from", "mem0"], ["--from", "mcp", "--tenant", "t"], ["--tenant", "t"]]
)
def test_half_of_the_options_is_wrong_usage(options, tmp_path):
    assert CliRunner().invoke(app, ["admit", str(MEM0), "--data", str(tmp_path), *options]).exit_code == 2
