import json

import jsonschema

from scripts.contracts import contracts
from tests.harness import ROOT, json_lines


def published(name):
    return json.loads((ROOT / "schemas" / name).read_text("utf-8"))


def test_the_published_contracts_are_current():
    stale = [path.name for path, content in contracts().items() if path.read_text("utf-8") != content]
    assert not stale, "run `python scripts/contracts.py`"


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
