import json
import re

import jsonschema
import pytest

from scripts.contracts import contracts
from scripts.reference.markdown import UNDESCRIBED
from tests.harness import ROOT, json_lines


def published(name):
    return json.loads((ROOT / "schemas" / name).read_text("utf-8"))


@pytest.fixture(scope="module")
def generated():
    return contracts()


def test_the_published_contracts_are_current(generated):
    stale = [path.name for path, content in generated.items() if path.read_text("utf-8") != content]
    assert not stale, "run `python scripts/contracts.py`"


def test_everything_in_the_reference_has_a_description(generated):
    undescribed = []
    for path, content in generated.items():
        for line in content.splitlines():
            if line.startswith("#"):
                heading = line
            elif UNDESCRIBED in line:
                undescribed.append(f"{path.name} {heading} {line}")
    assert not undescribed, "\n".join(undescribed)


def test_every_variable_that_the_code_names_is_among_the_settings(generated):
    code = "".join(path.read_text("utf-8") for path in (ROOT / "memvet").rglob("*.py"))
    settings = generated[ROOT / "docs/reference/settings.md"]
    named = set(re.findall(r"MEMVET_[A-Z_]+", code))
    assert named and named <= set(re.findall(r"^\| `(\w+)`", settings, re.MULTILINE))


def test_the_contracts_describe_what_the_gate_takes_and_gives(gate):
    rows = json_lines((ROOT / "examples/candidates.jsonl").read_text("utf-8"))
    candidates = jsonschema.Draft202012Validator(published("candidate.json"))
    for row, decision in zip(rows, gate.admit_all(rows), strict=True):
        is_invalid = any(reason.code.startswith("invalid.") for reason in decision.reasons)
        assert candidates.is_valid(row) != is_invalid
        jsonschema.validate(decision.model_dump(mode="json"), published("decision.json"))
    jsonschema.validate(
        gate.recall(purpose="flight_search").model_dump(mode="json"), published("recall.json")
    )
