"""Pauses, holds and undos as they are typed."""

from unittest.mock import Mock

import pytest
import yaml

from memvet.cli import proof as proof_command
from memvet.cli import writers as writers_command
from memvet.errors import NotFound, Refused
from tests.harness import SUBJECT, TENANT, json_lines
from tests.services.custody.story import run
from tests.services.removal.holding import BOT

pytestmark = pytest.mark.usefixtures("real_model")
WORDS = "Likes blue orchid"


@pytest.fixture
def typed(gate):
    def command(*arguments, signed=True, **options):
        signing = ("--actor", "dpo", "--reason", "Case 12") if signed else ()
        return run(*arguments, *signing, "--data", gate.settings.data, **options)

    gate.remember(WORDS, writer=BOT)
    gate.deployment.index_handle.release()
    return command


def test_a_bad_night_is_paused_rolled_back_undone_and_resumed(gate, typed):
    assert "out of recall" in typed("pause", "--writer", "bot", "--hide").stdout
    with pytest.raises(Refused, match="every tenant"):
        typed("resume", "--writer", "bot", "--tenant", TENANT)
    rollback = ("rollback", "--writer", "bot", "--since", "2020-01-01", "--all-tenants")
    assert "In all: 1 tenant, 1 memory and 1 person." in typed(*rollback, "--dry-run").stdout
    (incident,) = json_lines(typed(*rollback, "--json").stdout)
    removal = (incident["removals"][0]["removal_id"], "--tenant", TENANT)
    assert WORDS in typed("kept", *removal, signed=False).stdout
    assert "Put back 1 memory" in typed("undo", *removal).stdout
    assert not gate.memories()
    assert "is lifted" in typed("resume", "--writer", "bot").stdout
    assert [memory.text for memory in gate.memories()] == [WORDS]
    with pytest.raises(NotFound):
        typed("resume", "--writer", "bot")


def test_an_erasure_says_what_a_hold_keeps_and_overlapping_holds_are_lifted_by_id(typed):
    person = ("--tenant", TENANT, "--subject", SUBJECT)
    for command in (("freeze",), ("unfreeze",), ("legal-hold", "add"), ("legal-hold", "add")):
        typed(*command, *person)
    said = typed("erase", *person).stdout
    assert "1 memory, 2 records in all. Reason: Case 12" in said and "key is destroyed" not in said
    with pytest.raises(Refused, match="by its id"):
        typed("legal-hold", "lift", *person)
    first, _ = json_lines(typed("legal-hold", "list", "--json", signed=False).stdout)
    assert (
        "0 kept records destroyed" in typed("legal-hold", "lift", first["hold_id"], "--tenant", TENANT).stdout
    )
    assert "2 kept records destroyed" in typed("legal-hold", "lift", *person).stdout
    assert "(erased)" in typed("holds", "--all", signed=False).stdout


def test_revoking_a_writer_asks_first_and_its_fleet_still_registers(typed, tmp_path, monkeypatch):
    def register(ceiling):
        file = tmp_path / "fleet.yaml"
        writers = [{"name": name, "tenants": [TENANT], "ceiling": ceiling} for name in ("bot", "helpdesk")]
        file.write_text(yaml.safe_dump({"writers": writers}))
        listed = json_lines(typed("writers", "add", "--file", file, "--json", signed=False).stdout)
        return [(writer["ceiling"], bool(writer["revoked_at"])) for writer in listed]

    register("claim")
    with monkeypatch.context() as patch:
        patch.setattr(writers_command, "sys", Mock(**{"stdin.isatty.return_value": True}))
        assert [typed("writers", "revoke", "bot", input=answer).exit_code for answer in ("n\n", "")] == [1, 1]
        assert register("claim") == [("claim", False)] * 2
        typed("writers", "revoke", "bot", input="y\n")
    assert register("stated") == [("claim", True), ("stated", False)]
    typed("writers", "revoke", "helpdesk")  # A script has nobody to ask.
    assert register("stated") == [("claim", True), ("stated", True)]


def test_an_erased_subjects_freeze_is_not_said_to_be_gone(typed):
    person = ("--tenant", TENANT, "--subject", SUBJECT)
    (freeze,) = json_lines(typed("freeze", *person, "--json").stdout)
    typed("erase", *person)
    with pytest.raises(NotFound, match=freeze["hold_id"]):
        typed("unfreeze", *person)


def test_offboarding_asks_first_at_a_terminal(typed, monkeypatch):
    monkeypatch.setattr(proof_command, "sys", Mock(**{"stdin.isatty.return_value": True}))
    offboard = ("tenants", "offboard", "--tenant", TENANT)
    assert typed(*offboard, input="n\n").exit_code == 1
    assert "memories 1" in typed(*offboard, "--dry-run").stdout
    assert "Signed" in typed(*offboard, input="y\n").stdout
