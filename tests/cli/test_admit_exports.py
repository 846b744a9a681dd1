import json

import pytest
from typer.testing import CliRunner

from memvet.cli.main import app
from tests.harness import PURPOSE, REVIEWER, ROOT, SUBJECT, TENANT, candidate, json_lines, write_lines
from tests.use_cases import erase_memory, erase_subject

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
    erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    admit(MCP, "mcp", "--subject", SUBJECT, "--purpose", "ads")
    assert gate.memories() == []


@pytest.mark.parametrize("how", ["delete", "erase"])
def test_a_file_that_has_grown_brings_back_nothing_that_was_removed(gate, admit, tmp_path, how):
    lines = [{"type": "entity", "name": "Mira", "entityType": "person", "observations": ["Keeps bees"]}]
    admit(write_lines(tmp_path / "memory.jsonl", lines), "mcp", "--subject", SUBJECT)
    (memory,) = [memory for memory in gate.memories() if "bees" in memory.text]
    if how == "erase":
        erase_memory(gate.deployment, TENANT, memory.memory_id, REVIEWER)
    else:
        gate.remember(None, op="delete", target=memory.memory_id)
    lines[0]["observations"].append("Plays the kora")
    admit(write_lines(tmp_path / "memory.jsonl", lines), "mcp", "--subject", SUBJECT)
    texts = " ".join(memory.text for memory in gate.memories())
    assert "kora" in texts and "bees" not in texts


def test_an_import_whose_memories_have_ended_can_be_said_anew(gate, admit, tmp_path):
    file = write_lines(tmp_path / "all.json", [[{"id": "1", "memory": "Keeps bees", "user_id": SUBJECT}]])
    admit(file, "mem0")
    gate.remember(None, op="delete", target=gate.memories()[0].memory_id)
    assert "--occurrence" in admit(file, "mem0").stdout and gate.memories() == []
    for _ in range(2):
        admit(file, "mem0", "--occurrence", "2")
        assert [memory.text for memory in gate.memories()] == ["Keeps bees"]


def test_a_typescript_record_is_its_user_s_and_expires(gate, admit, tmp_path):
    record = {"id": "1", "memory": "Is saving for a flat in Graz", "userId": "u1"}
    file = write_lines(tmp_path / "all.json", [[record | {"expirationDate": "2025-01-01"}]])
    assert "invalid.expired" in admit(file, "mem0").stdout
    report = admit(write_lines(file, [[record]]), "mem0").stdout
    (memory,) = gate.memories()
    assert memory.subject_id == "u1"
    assert f"The claims expire on {memory.expires_at:%Y-%m-%d}" in report


def test_records_that_name_nobody_are_audited_and_refused_until_told_whose(gate, admit):
    report = admit(MCP, "mcp").stdout
    assert "Secrets: 1" in report and "Directives: 1" in report and "--subject, or give --shared" in report
    assert gate.memories() == []
    admit(MCP, "mcp", "--shared")
    assert [memory.scope for memory in gate.memories()] == ["tenant"] * 4


def test_a_secret_in_a_field_that_is_not_imported_is_reported_and_not_kept(gate, admit, tmp_path):
    plain = {"id": "m1", "memory": "Likes soup", "user_id": SUBJECT, "score": 0.4532015112830366}
    plain |= {"hash": "9b1f3c7e5a2d48c6b0e7f1a3d5c92e84", "categories": ["food"], "embedding": [0.25] * 9000}
    leaky = {"results": [plain | {"input": {"password": "Tr4vel!2026x"}}], "card": "4111 1111 1111 1111"}
    result = admit(write_lines(tmp_path / "all.json", [leaky]), "mem0")
    assert "Secrets: 1\n  item 1 [m1]: rejected" in result.stdout and "identifier.number" in result.stderr
    assert "Tr4vel" not in result.output and gate.files_holding("Tr4vel") == gate.memories() == []
    assert "1 admitted" in admit(write_lines(tmp_path / "all.json", [plain]), "mem0").stdout


def test_two_files_of_one_name_are_two_sources(gate, admit, tmp_path):
    for task in ("Task 1", "Task 2"):
        entity = {"name": task, "entityType": "task", "observations": [f"{task} is done"]}
        report = admit(write_lines(tmp_path / "memory.json", [entity]), "mcp", "--subject", SUBJECT).stdout
        (memory,) = [memory for memory in gate.memories() if task in memory.text]
        assert memory.source.ref in report
    assert len({memory.source.ref for memory in gate.memories()}) == 2


def test_a_summary_counts_what_the_file_superseded(gate, tmp_path):
    seats = [candidate(f"Prefers {seat} seats", key="seat") for seat in ("aisle", "window", "front")]
    file = write_lines(tmp_path / "seats.txt", seats)
    result = CliRunner().invoke(
        app, ["admit", str(file), "--format", "jsonl", "--data", str(gate.settings.data)]
    )
    assert "They superseded 2 earlier memories.\nThe stated memories expire on" in result.stdout


def test_shared_records_are_counted(admit):
    result = admit(MCP, "mcp", "--dry-run", "--json", "--shared")
    assert "4 records named nobody" in result.stderr
    assert [one["record"] for one in json_lines(result.stdout)][-2:] == ["Booking_notes", "Amara → Northstar"]


@pytest.mark.parametrize(
    "options", [["--from", "mem0"], ["--from", "mcp", "--tenant", "t"], ["--tenant", "t"]]
)
def test_half_of_the_options_is_wrong_usage(options, tmp_path):
    assert CliRunner().invoke(app, ["admit", str(MEM0), "--data", str(tmp_path), *options]).exit_code == 2
