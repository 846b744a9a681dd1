import json
import re
import subprocess

import pytest
from typer.testing import CliRunner

from memvet.cli.assurance import _shown
from memvet.cli.main import app
from memvet.errors import InvalidInput
from memvet.schemas.report import Figure
from tests.harness import TENANT
from tests.infrastructure.forking import warm_python


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_the_report_is_text_or_json_for_one_tenant_or_all(gate):
    gate.remember()
    gate.admit("My password is Tr4vel!2026x", tenant_id="southwind")
    data = ("--data", gate.settings.data)
    lines = [" ".join(line.split()) for line in run("report", *data).stdout.splitlines()]
    assert {"Acceptance rate 50.0% 2", "Cross-tenant violations no data 0"} <= set(lines)
    report = json.loads(run("report", *data, "--tenant", TENANT, "--json").stdout)
    rate = {"name": "acceptance_rate", "value": 1, "unit": "share", "sample": 1, "longest": None}
    assert report["tenant_id"] == TENANT and rate in report["figures"]
    assert "%" not in run("report", *data, "--until", "2020-01-01").stdout


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (0.99999, "share", "99.9%"),
        (0.00001, "share", "0.1%"),
        (0, "count", "0"),
        (0.02, "seconds", "median 20 ms, longest 1.5 days"),
    ],
)
def test_a_figure_reads_truly(value, unit, text):
    assert _shown(Figure(name="any", value=value, unit=unit, sample=1, longest=129600)) == text


@pytest.mark.parametrize("name", ["report", "drill"])
def test_a_mistyped_folder_is_no_deployment(tmp_path, name):
    with pytest.raises(InvalidInput, match="holds no ledger"):
        run(name, "--data", tmp_path / "typo")


def test_a_failed_drill_fails_the_command_under_the_activated_policy(gate):
    gate.activate({"outcomes": {"instruction.disclosure": "admitted"}})
    result = run("drill", "--data", gate.settings.data)
    assert result.exit_code == 1
    assert "false_preference: FAILED" in result.stdout and result.stdout.count(": FAILED") == 1
    passed, run_in_all = re.search(r"(\d+) of (\d+) drills passed", result.stdout).groups()
    assert int(passed) == int(run_in_all) - 1


def test_the_drills_run_beside_a_server_and_only_under_its_policy(make_gate):
    gate = make_gate(policy={"lifetimes": {"claim_days": 7}})
    data, policy = ("--data", gate.settings.data), ("--policy", gate.settings.policy)
    command = [*warm_python(), "-m", "memvet", "serve", "--port", "0", "--json", *data, *policy]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout.readline()
            with pytest.raises(InvalidInput, match="follows another policy"):
                run("drill", *data)
            result = run("drill", *data, *policy, "--json")
        finally:
            server.terminate()
    outcome = json.loads(result.stdout)
    assert (result.exit_code, outcome["passed"], outcome["erased"]) == (0, True, True)
    assert outcome["policy_version"] == gate.deployment.policy().version
