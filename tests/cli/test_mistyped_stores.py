"""A mistyped folder or database is an error, and never an empty store."""

import pytest
from typer.testing import CliRunner

from memvet.cli.main import app
from tests.harness import candidate, write_lines


@pytest.mark.parametrize(
    "command",
    [
        "review list --tenant t",
        "review rejections --tenant t",
        "memories --tenant t",
        "removals --tenant t",
        "recall seat --tenant t --purpose p",
        "writers list",
        "policy history",
        "policy register --tenant t",
    ],
)
def test_a_mistyped_folder_is_no_empty_store(tmp_path, command):
    result = CliRunner().invoke(app, [*command.split(), "--data", str(tmp_path / "typo")])
    assert "holds no ledger" in str(result.exception) and not (tmp_path / "typo").exists()


def test_a_mistyped_database_is_no_empty_store(postgres, tmp_path):
    arguments = ["writers", "list", "--ledger", postgres.new_database(), "--data", str(tmp_path)]
    assert "holds no ledger" in str(CliRunner().invoke(app, arguments).exception)


@pytest.mark.parametrize("name", [["--tenant", "nortstar"], ["--writer", "operater"]])
def test_a_replay_of_a_mistyped_name_is_no_success(gate, tmp_path, name):
    file = write_lines(tmp_path / "rows.jsonl", [candidate()])
    gate.remember()
    arguments = ["replay", "--file", str(file), "--actor", "dpo", "--data", str(gate.settings.data), *name]
    assert "Check how it is spelt" in str(CliRunner().invoke(app, arguments).exception)
