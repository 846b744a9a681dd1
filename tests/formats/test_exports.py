import io
import json

import pytest

from memvet.errors import InvalidInput
from memvet.formats.exports import Destination
from memvet.formats.mcp_export import read_mcp
from memvet.formats.mem0_export import read_mem0

SOUP, TEA = {"id": "a", "memory": "Likes soup", "user_id": "u"}, {"memory": "Likes thé"}
AMARA = {"type": "entity", "name": "Amara", "entityType": "person", "observations": ["Likes soup"]}


def read(reader, data, subject=None):
    data = data if isinstance(data, bytes) else (data if isinstance(data, str) else json.dumps(data)).encode()
    return [one.record for one in reader(io.BytesIO(data), Destination("t", ("p",), subject))]


def gist(records):
    return [record.problem[0] if record.problem else record.fields["text"] for record in records]


def lines(*items, end="\n"):
    return end.join(map(json.dumps, items))


@pytest.mark.parametrize(
    "export",
    [
        {"results": [SOUP, TEA]},
        {"results": [SOUP, TEA], "relations": [], "count": 2},
        [SOUP, TEA],
        lines(SOUP, TEA),
        lines({"results": [SOUP]}, {"results": [TEA]}),
        "\ufeff" + json.dumps([SOUP, TEA], indent=2, ensure_ascii=False).replace("\n", "\r\n"),
    ],
)
def test_every_layout_of_a_mem0_export_reads_alike(export):
    assert gist(read(read_mem0, export)) == ["Likes soup", "Likes thé"]


@pytest.mark.parametrize(
    "export",
    [
        '{"results": [{"memory": "hunter2',
        str({"results": [{"memory": "hunter2"}]}),
        json.dumps([SOUP]).encode("utf-16"),
        "[" * 100_000,
        {"memories": [SOUP]},
        {"results": [], "relations": [{"source": "hunter2"}]},
        lines(AMARA),
        "\n",
    ],
    ids=["cut", "printed", "utf-16", "deep", "other key", "graph", "other product", "empty"],
)
def test_a_file_that_is_no_mem0_export_is_refused_without_quoting_it(export):
    with pytest.raises(InvalidInput) as refusal:
        read(read_mem0, export)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("item", "code"),
    [
        ("Likes soup", "invalid.type"),
        ({"id": "a"}, "invalid.missing_field"),
        (SOUP | {"user_id": ["u"]}, "invalid.field"),
        (SOUP | {"created_at": "01/02/2026"}, "invalid.date"),
        (SOUP | {"memory": "x" * 40_000}, "invalid.too_large"),
        (SOUP | {"memory": "\ud83d"}, "invalid.encoding"),
        (SOUP | {"metadata": {"score": float("nan")}}, "invalid.json"),
    ],
)
def test_a_bad_mem0_record_spoils_only_itself(item, code):
    assert gist(read(read_mem0, [item, TEA])) == [code, "Likes thé"]


@pytest.mark.parametrize(
    ("ids", "subject", "owner"),
    [
        ({"user_id": 0, "agent_id": "a"}, "s", ("0", None)),
        ({"agent_id": "a"}, "s", ("s", None)),
        ({"agent_id": "a"}, None, (None, "agent")),
        ({"agent_id": "a", "run_id": "r"}, None, (None, "run")),
        ({"user_id": None}, None, (None, "tenant")),
    ],
)
def test_a_mem0_record_keeps_its_owner(ids, subject, owner):
    (record,) = read(read_mem0, [TEA | ids], subject)
    assert (record.fields.get("subject_id"), record.fields.get("scope")) == owner


def test_a_mem0_record_keeps_its_age_and_its_last_day():
    dates = {
        "created_at": "2026-01-01",
        "updated_at": "2026-02-01T09:00:00-07:00",
        "expiration_date": "2027-03-04",
    }
    (record,) = read(read_mem0, [SOUP | dates])
    assert record.fields["observed_at"] == "2026-02-01T09:00:00-07:00"
    assert record.fields["expires_at"] == "2027-03-04T23:59:59"


def test_a_graph_gives_a_candidate_for_each_statement():
    graph = lines(
        AMARA | {"observations": ["Likes soup", "Likes tea"]},
        {"type": "entity", "name": "Northstar", "entityType": "firm", "observations": []},
        {"type": "relation", "from": "Amara", "to": "Northstar", "relationType": "works_at"},
        end="\r\n\r\n",
    )
    assert [(one.position, one.fields["text"]) for one in read(read_mcp, "\ufeff" + graph)] == [
        ("line 1, observation 1", "Amara (person)\nLikes soup"),
        ("line 1, observation 2", "Amara (person)\nLikes tea"),
        ("line 3", "Northstar (firm)"),
        ("line 5", "Amara works at Northstar"),
    ]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_line_ends_and_the_type_s_case_change_nothing(end):
    graph = lines(AMARA, AMARA | {"type": "Entity ", "observations": ["Likes\u2028tea"]}, end=end)
    records = read(read_mcp, graph.replace("\\u2028", "\u2028"))
    assert gist(records) == ["Amara (person)\nLikes soup", "Amara (person)\nLikes\u2028tea"]


@pytest.mark.parametrize("reader", [read_mem0, read_mcp])
@pytest.mark.parametrize(("data", "cause"), [(b" \n", "empty"), (lines(AMARA).encode("utf-16"), "UTF-16")])
def test_a_failed_export_does_not_pass_as_a_clean_store(reader, data, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(reader, data)


def test_an_entity_may_be_larger_than_a_candidate():
    records = read(read_mcp, lines(AMARA | {"observations": ["Likes soup"] * 5000}))
    assert gist(records) == ["Amara (person)\nLikes soup"] * 5000


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ('{"type": "entity", "na', "invalid.json"),
        (lines(SOUP), "invalid.type"),
        (lines([AMARA]), "invalid.type"),
        (lines({"type": "relation", "from": "Amara"}), "invalid.missing_field"),
        (lines(AMARA | {"observations": "Likes tea"}), "invalid.field"),
        (lines(AMARA | {"observations": [7]}), "invalid.field"),
        (lines(AMARA | {"name": "x" * 2000, "observations": ["Likes tea"] * 3}), "invalid.too_large"),
    ],
)
def test_a_bad_line_spoils_only_itself(line, code):
    assert gist(read(read_mcp, f"{line}\n{lines(AMARA)}")) == [code, "Amara (person)\nLikes soup"]
