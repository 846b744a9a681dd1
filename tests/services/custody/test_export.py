import hashlib
import json
import stat

import pytest

from memvet import records
from memvet.errors import InvalidInput, NotFound
from memvet.schemas import export
from tests.harness import SUBJECT, TENANT, json_lines
from tests.services.custody.story import ERASED, TICKET, exported, remove, run, tell
from tests.use_cases import export_lines, list_entries


def of_type(lines, kind):
    return [line for line in lines if line["type"] == kind]


def test_an_export_has_the_tenants_records_and_no_other_tenants_nor_what_is_gone(make_gate):
    gate = make_gate(policy={"tenants": {TENANT: {"recall_global": False}, "southwind": {}}})
    tell(gate)
    remove(gate)
    lines = exported(gate)
    assert lines[-1]["counts"] == {
        "hold": 0,
        "kept": 0,
        "policy": 1,
        "removal": 3,
        "memory": 12,
        "decision": 15,
        "receipt": 1,
        "grant": 1,
    }
    assert of_type(lines, "policy")[0]["document"] == {"tenants": {TENANT: {"recall_global": False}}}
    assert [line["name"] for line in of_type(lines, "removal")] == [TICKET, "ads", None]
    text = json.dumps(lines)
    assert "Prefers aisle seats" in text and "I have diabetes" in text and "I never said so" in text
    for gone in ("southwind", "Prefers trains", ERASED, "old maps", "Dakar", "Senegal", "4111 1111"):
        assert gone not in text


def test_a_subjects_export_has_only_what_is_theirs(make_gate):
    gate = make_gate(policy={"budgets": {"run": 7777}})
    tell(gate)
    remove(gate)
    lines = exported(gate, SUBJECT)
    assert {line["subject_id"] for line in of_type(lines, "memory")} == {SUBJECT}
    assert [line["name"] for line in of_type(lines, "removal")] == [TICKET]
    assert of_type(lines, "policy")[0]["document"] == {}
    assert "user-5" not in json.dumps(lines)
    assert [line["type"] for line in exported(gate, "nobody")] == ["memvet-export", "policy", "end"]


def test_content_whose_time_is_up_is_left_out_before_any_sweep(gate):
    tell(gate)
    gate.advance(days=500)
    lines = exported(gate)
    assert {line["content"] for line in lines if "content" in line} == {None}
    assert {line["status"] for line in of_type(lines, "memory")} == {"expired", "superseded"}


def test_an_export_is_audited_before_its_first_line_and_names_nobody(gate):
    gate.remember()
    export_lines(gate.deployment, TENANT, SUBJECT, actor="dpo")
    export_lines(gate.deployment, TENANT, "nobody", actor="dpo")
    unknown, known = list_entries(gate.deployment, TENANT, event="exported").items
    assert (known.actor, known.details["subject"]) == (
        "dpo",
        gate.deployment.pseudonyms.subject(TENANT, SUBJECT),
    )
    assert unknown.details == {"of": "subject", "subject": None}
    with pytest.raises(NotFound):
        export_lines(gate.deployment, "mistyped", actor="dpo")
    with pytest.raises(InvalidInput):
        export_lines(gate.deployment, TENANT, " ", actor="dpo")


def test_the_command_writes_a_new_private_file_with_the_documented_checksum(gate, tmp_path):
    gate.remember("Préfère le couloir")
    file = tmp_path / "out.jsonl"
    command = ("export", "--tenant", TENANT, "--data", gate.settings.data)
    summary = json.loads(run(*command, "--output", file, "--json").stdout)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    *lines, end = json_lines(file.read_text())
    spelt = "".join(json.dumps(line, sort_keys=True, separators=(",", ":")) + "\n" for line in lines)
    assert summary["sha256"] == end["sha256"] == hashlib.sha256(spelt.encode()).hexdigest()
    assert json_lines(run(*command).stdout)[1:-1] == lines[1:]
    with pytest.raises(InvalidInput, match="exists"):
        run(*command, "--output", file)


@pytest.mark.parametrize(
    ("row", "models", "elsewhere"),
    [
        (records.MemoryRecord, [export.MemoryLine, export.MemoryMarks], set()),
        (
            records.Submission,
            [export.DecisionLine, export.DecisionMarks],
            {"codes", "traceparent", "mark_admits"},
        ),
        (records.ReceiptRecord, [export.ReceiptLine, export.ReceiptMarks], set()),
        (records.ActionRecord, [export.ActionItem], {"subject", "receipt_id"}),
        (records.ReviewRecord, [export.ReviewItem], {"submission_id", "memory_id"}),
        (
            records.RemovalRecord,
            [export.RemovalLine],
            {"entry", "subject", "target"},
        ),
    ],
)
def test_every_column_has_a_documented_field(row, models, elsewhere):
    fields = {name for model in models for name in model.model_fields}
    assert set(row.__slots__) - fields == {"tenant", *elsewhere}
    described = {name for model in models for name, field in model.model_fields.items() if field.description}
    marks = {name for model in models if model.__name__.endswith("Marks") for name in model.model_fields}
    assert fields - described - marks <= {"type"}
