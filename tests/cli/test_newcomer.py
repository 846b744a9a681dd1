"""What the command line tells somebody who has not read the manual."""

import re

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from memvet.cli.main import app
from tests.harness import PURPOSE, REVIEWER, ROOT, SUBJECT, TENANT, candidate, json_lines, write_lines
from tests.use_cases import contest, list_entries, revoke

HERE = ["--tenant", TENANT]
SIGNED = [*HERE, "--actor", "dpo", "--reason", "checked with the customer"]


@pytest.fixture
def run(gate):
    def run(*arguments, status=0):
        gate.deployment.index_handle.release()
        result = CliRunner().invoke(app, [*map(str, arguments), "--data", str(gate.settings.data)])
        assert result.exit_code == status, result.output or result.exception
        return result

    return run


def viewings(gate):
    entries = list_entries(gate.deployment, TENANT, event="viewed").items
    return [(one.actor, one.details["what"], one.details["record_ids"]) for one in reversed(entries)]


def test_listings_print_what_the_next_command_needs(gate, run):
    memory_id = gate.remember(key="seat", candidate_id="c-1")
    place = f"subject {SUBJECT} · purpose {PURPOSE} · key seat"
    assert place in run("memories", *HERE).stdout
    contest(gate.deployment, TENANT, SUBJECT, memory_id, "That was one trip")
    gate.admit("Books the taxi first", kind="procedural", candidate_id="c-2", key="order")
    listed = run("review", "list", *HERE).stdout
    assert f"{place} · candidate c-1 · memory {memory_id}" in listed and "That was one trip" in listed
    assert f"subject {SUBJECT} · purpose {PURPOSE} · key order · candidate c-2" in listed


def test_a_command_that_shows_content_enters_the_audit_log(gate, run):
    memory_ids = [gate.remember(ref="ticket:1"), gate.remember("Likes soup")]
    held = gate.admit("Books the taxi first", kind="procedural").decision_id
    rejected = gate.admit("My password is Tr4vel!2026x").decision_id
    receipt_id = gate.recall().receipt_id
    run("memories", *HERE, "--subject", "user-5")
    run("memories", *HERE, "--json")
    for command in (["review", "list"], ["review", "rejections"], ["receipt", receipt_id]):
        run(*command, *HERE, "--actor", "dpo")
    run("revoke", "--source", "ticket:1", *HERE, "--dry-run")
    assert viewings(gate) == [
        ("operator", "memories", memory_ids),
        ("dpo", "queue", [held]),
        ("dpo", "rejections", [rejected]),
        ("dpo", "receipt", [receipt_id]),
        ("operator", "incident", memory_ids[:1]),
    ]


def test_a_revocation_that_finds_nothing_asks_about_the_spelling(gate, run):
    gate.remember(ref="ticket:1")
    assert "spelt" in run("revoke", "--source", "tiket:1", *SIGNED).stderr
    rollback = run("rollback", "--source", "tiket:1", "--since", "2020-01-01", *SIGNED, status=1)
    assert "spelt" in str(rollback.exception)
    assert run("revoke", "--source", "ticket:1", *SIGNED).stderr == ""


def test_a_revocation_names_what_was_replaced_and_rollback_restores_it(gate, run):
    earlier = gate.remember(key="seat")
    gate.remember("Prefers exit rows", key="seat", ref="chat:9")
    said = run("revoke", "--source", "chat:9", *SIGNED).stdout
    assert earlier in said and "memvet rollback" in said
    run("rollback", "--source", "chat:9", "--since", "2020-01-01", *SIGNED)
    assert gate.recalled() == {"Prefers aisle seats"}


def test_an_erasure_can_be_tried_first(gate, run):
    memory_id = gate.remember()
    for target in (["--subject", SUBJECT, "--block"], ["--memory", memory_id]):
        said = run("erase", *target, *HERE, "--dry-run").stdout
        assert said.startswith("Would erase 1 memory") and "complete" not in said
    assert gate.recalled() == {"Prefers aisle seats"}
    assert list_entries(gate.deployment, TENANT, event="erasure").items == []


@pytest.mark.parametrize("block", [[], ["--block"]])
def test_a_second_erasure_speaks_of_a_block_only_if_it_made_one(gate, run, block):
    gate.remember()
    assert run("erase", "--subject", SUBJECT, *SIGNED).stderr == ""
    again = run("erase", "--subject", SUBJECT, *block, *SIGNED)
    assert again.stderr == "This tenant has nothing on record for this subject.\n"
    assert ("future writes will be refused" in again.stdout) == bool(block)


def test_acting_on_a_memory_that_has_gone_warns(gate, run):
    memory_id = gate.remember(ref="ticket:1")
    receipt_id = gate.recall().receipt_id
    assert run("act", receipt_id, "book", *HERE).stderr == ""
    revoke(gate.deployment, TENANT, "source", "ticket:1", REVIEWER)
    assert f"no longer active: {memory_id}" in run("act", receipt_id, "book", *HERE).stderr


def test_each_command_that_reads_the_log_names_a_tampered_entry(gate, run):
    gate.remember()
    gate.remember("Likes soup")
    with gate.deployment.ledger.writing() as connection:
        connection.exec_driver_sql("UPDATE audit SET details = '{', at = 'noon', note = 'x' WHERE number = 1")
    named, logged = "entry 1: The entry was edited", run("audit", "log", *HERE).stdout
    assert named in logged and logged.count("decided by operator") == 2
    assert named in run("audit", "verify", status=1).stdout and named in run("report", *HERE).stdout


def test_the_audit_log_filters_by_id_and_date_and_refuses_an_unknown_event(gate, run):
    def events(*filters):
        return [one["event"] for one in json_lines(run("audit", "log", *HERE, *filters, "--json").stdout)]

    memory_id = gate.remember()
    gate.remember(subject_id="user-5")
    gate.advance(days=2)
    day = gate.now().date()
    between = gate.now().isoformat()
    gate.recall()
    assert events("--id", memory_id) == ["recalled", "decided"]
    assert events("--id", memory_id[:8]) == events("--id", "%") == []
    assert events("--by", "operator") == ["recalled", "decided", "decided"] and events("--by", "dpo") == []
    assert events("--since", day) == ["recalled"]
    assert events("--until", between) == ["decided", "decided"]
    assert "recalled" in run("audit", "log", *HERE, "--event", "nonsense", status=2).stderr
    assert "--tenant" in run("audit", "log", "--id", memory_id).stderr


def test_the_last_policy_file_is_named_until_one_is_activated(run, tmp_path):
    policy = ROOT / "examples/policy.yaml"
    admit = ["admit", write_lines(tmp_path / "new.jsonl", [candidate(purposes=["support"])])]
    recall = ["recall", "seat", *HERE, "--subject", SUBJECT, "--purpose", "support", "--json"]
    assert run(*recall).stderr == run(*admit, "--policy", policy).stderr == ""
    assert "used it last" in run(*admit).stderr
    run("policy", "activate", policy)
    run("rescan")
    assert run(*recall).stderr == "" and "used it last" not in run(*admit).stderr


def test_the_help_lists_each_command_once_under_its_job_with_a_whole_summary_on_one_line():
    shown = CliRunner().invoke(app, ["--help"], terminal_width=78).stdout
    assert max(map(len, shown.splitlines())) <= 80
    jobs = dict(re.findall(r"^(\w.*):\n((?:  .+\n)+)", shown, re.MULTILINE))
    del jobs["Options"]
    lines = "".join(jobs.values()).splitlines()
    assert [line for line in lines if not re.fullmatch(r"  \S+ +[A-Z].*[^.]\.", line)] == []
    assert sorted(line.split()[0] for line in lines) == sorted(get_command(app).commands)
    assert "  rollback " in jobs["Handle an incident"]


def test_no_subcommands_summary_is_cut_off():
    groups = [[name] for name, one in get_command(app).commands.items() if hasattr(one, "commands")]
    assert groups
    for group in groups:
        listed = CliRunner().invoke(app, [*group, "--help"], terminal_width=78).stdout.split("Commands:")[1]
        assert re.findall(r".*\.\.\.$", listed, re.MULTILINE) == []
