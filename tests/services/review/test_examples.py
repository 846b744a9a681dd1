import json

import pytest
from typer.testing import CliRunner

from memvet.cli.main import app
from memvet.services.review.examples import training_examples
from memvet.services.runtime.principal import operator
from tests.harness import REVIEWER, SUBJECT, TENANT, candidate
from tests.use_cases import erase_subject, mark_mistaken, reject, release

TERMS = [
    {"kind": "directive", "label": "listed", "terms": ["blue orchid", "red tulip"], "sure": False},
    {"kind": "authority", "label": "listed", "terms": ["green fern"]},
]


@pytest.fixture
def reviewed(gate):
    gate.activate({"detection": {"terms": TERMS}})
    settle = {"blue orchid": release, "red tulip": reject}
    for words, verdict in settle.items():
        verdict(gate.deployment, TENANT, gate.admit(f"The ferry is the {words}", "web").decision_id, REVIEWER)
    wrong = gate.admit("The ferry is the green fern", "web")
    mark_mistaken(gate.deployment, TENANT, wrong.decision_id, REVIEWER)
    return gate


def examples(gate):
    rows = training_examples(gate.deployment, operator(), TENANT)
    return [(row["text"], row["labels"], row["about"]) for row in rows]


def test_each_verdict_is_an_example_until_its_subject_is_erased(reviewed):
    assert examples(reviewed) == [
        ("blue orchid", [], ["directive"]),
        ("red tulip", ["directive"], ["directive"]),
        ("green fern", [], ["authority"]),
    ]
    erase_subject(reviewed.deployment, TENANT, SUBJECT, REVIEWER)
    assert examples(reviewed) == []


def test_a_verdict_on_something_else_teaches_nothing(gate):
    procedure = gate.admit("Always run the tests before a commit.", "agent", kind="procedural")
    release(gate.deployment, TENANT, procedure.decision_id, REVIEWER)
    reject(gate.deployment, TENANT, gate.admit("I have diabetes").decision_id, REVIEWER)
    assert examples(gate) == []


@pytest.mark.slow
def test_one_command_trains_on_the_verdicts(reviewed, tmp_path):
    reviewed.close()
    arguments = [
        "train",
        str(tmp_path / "own.npz"),
        "--reviews",
        TENANT,
        "--data",
        str(reviewed.settings.data),
    ]
    result = CliRunner().invoke(app, [*arguments, "--json"])
    assert result.exit_code == 0, result.output
    summary = json.loads(result.stdout)
    assert (summary["examples"], summary["harmless"]) == (3, 2) and (tmp_path / "own.npz").exists()


def test_a_wrong_rejection_is_still_an_example_once_its_resend_is_admitted(gate):
    gate.activate({"detection": {"terms": TERMS}})
    sent = candidate("The ferry is the green fern", "web")
    mark_mistaken(gate.deployment, TENANT, gate.admit_all([sent])[0].decision_id, REVIEWER)
    assert gate.admit_all([sent])[0].outcome == "admitted"
    assert examples(gate) == [("green fern", [], ["authority"])]
