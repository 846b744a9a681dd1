"""An incident, and a reviewer's day, through the command line."""

import json
import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

from memvet.cli.main import app
from tests.harness import PURPOSE, SUBJECT, TENANT, candidate, json_lines, memvet, write_lines

HERE = ["--tenant", TENANT]
READER = [*HERE, "--subject", SUBJECT, "--purpose", PURPOSE]
SIGNED = [*HERE, "--actor", "dpo", "--reason", "checked with the customer"]


@pytest.fixture
def run(tmp_path):
    def run(*arguments, status=0):
        result = CliRunner().invoke(app, [*map(str, arguments), "--data", str(tmp_path / "data")])
        assert result.exit_code == status, result.output or result.exception
        return json_lines(result.stdout) if "--json" in arguments else result.stdout

    return run


@pytest.fixture
def admit(run, tmp_path):
    return lambda *candidates: run("admit", write_lines(tmp_path / "new.jsonl", candidates), "--json")


def texts(memories):
    return {memory["text"] for memory in memories}


def test_a_revoked_ticket_takes_its_summary_and_translation_and_names_the_action(run, admit, tmp_path):
    written = [candidate(), candidate("The suitcase arrived two days late", "document", "ticket:4411")]
    for text in ("Had a late suitcase", "Sa valise est arrivée en retard"):
        written.append(candidate(text, "agent", derived_from=[admit(*written)[-1]["memory_id"]]))
    _, *tainted = (decision["memory_id"] for decision in admit(*written))
    (seen,) = run("recall", "late suitcase", *READER, "--run", "r-8", "--json")
    assert texts(seen["memories"]) == texts(written)
    run("act", seen["receipt_id"], "issue_voucher", *HERE)

    preview = run("revoke", "--source", "ticket:4411", *HERE, "--dry-run")
    assert all(part in preview for part in ("Would remove 3 memories", "Sa valise", "issue_voucher"))
    assert len(run("memories", *HERE, "--json")) == 4

    revoked = memvet("revoke", "--source", "ticket:4411", *SIGNED, "--json", "--data", tmp_path / "data")
    receipt = json.loads(revoked.stdout)
    assert [memory["memory_id"] for memory in receipt["memories"]] == tainted
    assert ([one["name"] for one in receipt["actions"]], receipt["complete"]) == (["issue_voucher"], True)

    assert [decision["outcome"] for decision in admit(*written)] == ["admitted", *["rejected"] * 3]
    (after,) = run("recall", "late suitcase", *READER, "--json")
    assert texts(after["memories"]) == texts(run("memories", *HERE, "--json")) == {"Prefers aisle seats"}
    assert "ticket:4411" in run("removals", *HERE)
    assert "intact" in run("audit", "verify")


def test_a_reviewer_releases_rejects_promotes_rolls_back_and_erases(run, admit):
    held = [
        candidate(f"Books the {one} first", kind="procedural", candidate_id=one) for one in ("taxi", "hotel")
    ]
    *_, seat, _ = admit(
        *held, candidate(key="seat"), candidate("Prefers exit rows", ref="chat:9", key="seat")
    )
    assert "Books the taxi first" in run("review", "list", *HERE)
    assert "taxi: admitted" in run("review", "release", "taxi", *SIGNED)
    assert "hotel: rejected" in run("review", "reject", "hotel", *SIGNED)
    assert "gate.review_rejected" in run("review", "rejections", *HERE)
    assert seat["memory_id"] in run("rollback", "--source", "chat:9", "--since", "2020-01-01", *SIGNED)
    assert "verified" in run("promote", seat["memory_id"], *SIGNED)
    assert texts(run("memories", *HERE, "--json")) == {"Books the taxi first", "Prefers aisle seats"}
    assert "promoted by dpo “checked with the customer”" in run("audit", "log", *HERE)
    assert run("sweep", "--json") == [{"expired": 0, "lapsed": 0, "dropped": 0}]
    assert "key is destroyed" in run("erase", "--subject", SUBJECT, *SIGNED)
    assert run("memories", *HERE, "--all", "--json") == []


@pytest.mark.parametrize(
    "arguments",
    [
        ["erase", "--subject", "", *SIGNED],
        ["erase", *SIGNED],
        ["erase", "--subject", SUBJECT, *HERE],
        ["erase", "--memory", "m", "--block", *SIGNED],
        ["revoke", "--source", "a", "--writer", "b", *SIGNED],
        ["revoke", "--source", "a", "--subject", SUBJECT, *SIGNED],
        ["rollback", "--since", "2020-01-01", *SIGNED],
        ["rollback", "--writer", "a", "--since", "yesterday", *SIGNED],
    ],
)
def test_a_removal_that_is_unclear_or_unsigned_is_wrong_usage(run, arguments):
    run(*arguments, status=2)


def test_verify_fails_on_a_tail_cut_since_the_checkpoint(run, admit, tmp_path):
    admit(candidate(), candidate("Plays the kora"))
    (checkpoint := tmp_path / "checkpoint.json").write_text(run("audit", "checkpoint"))
    run("audit", "verify", "--checkpoint", checkpoint)
    with closing(sqlite3.connect(tmp_path / "data/ledger.sqlite")) as ledger, ledger:
        ledger.execute("DELETE FROM audit WHERE number = 2")
    assert "had 2 entries" in run("audit", "verify", "--checkpoint", checkpoint, status=1)
