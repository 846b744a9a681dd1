import io
import json
import tracemalloc

import pytest

from memvet.errors import InvalidInput
from memvet.formats.export_lines import ExportReader
from memvet.formats.exports import Destination
from memvet.formats.files import rereadable
from memvet.formats.mcp_export import read_mcp
from memvet.formats.mem0_export import read_mem0
from tests.harness import ROOT

SOUP, TEA = {"id": "a", "memory": "Likes soup", "user_id": "u"}, {"memory": "Likes thé"}
AMARA = {"type": "entity", "name": "Amara", "entityType": "person", "observations": ["Likes soup"]}


def export_of(reader, data, subject=None, shared=False):
    data = data if isinstance(data, bytes) else (data if isinstance(data, str) else json.dumps(data)).encode()
    return reader(io.BytesIO(data), Destination("t", ("p",), subject, shared))


def read(reader, data, subject=None, shared=False):
    return [exported.record for exported in export_of(reader, data, subject, shared).records]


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
        {"data": [SOUP, TEA]},
        {"ok": True, "data": {"count": 2, "results": [SOUP, TEA]}},
        [{"id": "a", "data": "Likes soup"}, {"data": {"memory": "Likes thé"}}],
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
        (SOUP | {"userId": "another"}, "invalid.duplicate_field"),
        (SOUP | {"history": "x" * 40_000}, "invalid.too_large"),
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
    assert (record.refusal is None) == bool(owner[0])
    assert read(read_mem0, [TEA | ids], subject, shared=True)[0].refusal is None


def test_typescript_s_spelling_reads_as_python_s():
    python = {
        "user_id": "u",
        "agent_id": "a",
        "run_id": "r",
        "created_at": "2026-01-01",
        "expiration_date": "2027-03-04",
    }
    names = ["userId", "agentId", "runId", "createdAt", "expirationDate"]
    typescript = dict(zip(names, python.values(), strict=True))
    assert read(read_mem0, [SOUP | {"user_id": None} | typescript]) == read(read_mem0, [SOUP | python])


def test_a_list_inside_a_record_holds_no_records():
    metadata = {"results": [SOUP], "data": [1]}
    (record,) = read(read_mem0, {"metadata": metadata} | TEA)
    assert record.fields["value"] == metadata


def page(count, following=None):
    return {"count": count, "next": following, "results": [SOUP]}


@pytest.mark.parametrize(
    ("export", "is_partial"),
    [
        (page(1), False),
        (page(2, "?page=2"), True),
        (page(2), True),
        ({"data": [SOUP], "hasMore": True}, True),
        (lines(page(2, "?page=2"), page(2)), False),
        (lines(page(3, "?page=2"), page(3)), True),
        (lines(page(3, "?page=2"), page(1)), True),
        (lines(page(1), page(1)), False),
        ({"results": [SOUP] * 20}, True),
    ],
)
def test_a_file_that_lacks_pages_says_so(export, is_partial):
    assert bool(export_of(read_mem0, export).warnings) == is_partial


@pytest.mark.parametrize(("reader", "item"), [(read_mem0, TEA), (read_mcp, AMARA)])
def test_a_file_s_source_follows_its_records_and_not_their_layout(reader, item):
    files = [lines(item), json.dumps({"data": [item]}, indent=2), lines(item, item)]
    first, reformatted, other = (read(reader, file)[0].fields["source"]["ref"] for file in files)
    assert first == reformatted != other


@pytest.mark.parametrize("indent", [None, 2])
def test_a_graph_needs_no_types(indent):
    entity = {"name": "Amara", "observations": ["Likes soup"]}
    relation = {"from": "Amara", "to": "Northstar", "relationType": "works_at"}
    graph = {"entities": [entity], "relations": [relation]}
    for file in (
        lines(entity, relation),
        json.dumps(graph, indent=indent),
        json.dumps({"data": graph}, indent=indent),
    ):
        assert gist(read(read_mcp, file)) == ["Amara\nLikes soup", "Amara works at Northstar"]


@pytest.mark.parametrize("reader", [read_mem0, read_mcp])
def test_a_huge_record_or_file_is_refused_before_it_is_read(reader, tmp_path):
    stream = io.BytesIO(b'{"name": "' + b"a" * 40_000_000)
    with pytest.raises(InvalidInput, match="over 8 MiB, at line 1"):
        reader(stream, Destination("t", ("p",)))
    assert stream.tell() < 10_000_000
    with (tmp_path / "sparse").open("w+b") as file, pytest.raises(InvalidInput, match="over 1,024 MiB"):
        file.truncate(2**30 + 1)
        reader(file, Destination("t", ("p",)))


def test_an_export_is_not_held_in_memory():
    stream = io.BytesIO(json.dumps({"results": [SOUP | {"memory": "soup " * 4000}] * 300}).encode())
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_mem0(stream, Destination("t", ("p",))).records) == 300
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_an_endless_pipe_is_refused(monkeypatch):
    class Pipe(io.RawIOBase):
        def read(self, size):
            return b" " * size

    monkeypatch.setattr("memvet.formats.files.MOST_PIPED_BYTES", 2**22)
    with pytest.raises(InvalidInput, match="4 MiB at most"):
        rereadable(Pipe())


def test_our_own_export_with_an_endless_line_is_refused(monkeypatch):
    monkeypatch.setattr("memvet.formats.export_lines._LONGEST_LINE", 2**20)
    header = (ROOT / "tests/released/0001/export.jsonl").read_bytes().partition(b"\n")[0]
    stream = io.BytesIO(header + b"\n" + b"a" * 2**22)
    with pytest.raises(InvalidInput, match="a line is over 1 MiB"):
        list(ExportReader(stream, "export").records())
    assert stream.tell() < 2**21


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
        ("line 1, observation 1", "Amara, person\nLikes soup"),
        ("line 1, observation 2", "Amara, person\nLikes tea"),
        ("line 3", "Northstar, firm"),
        ("line 5", "Amara works at Northstar"),
    ]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_line_ends_and_the_type_s_case_change_nothing(end):
    graph = lines(AMARA, AMARA | {"type": "Entity ", "observations": ["Likes\u2028tea"]}, end=end)
    records = read(read_mcp, graph.replace("\\u2028", "\u2028"))
    assert gist(records) == ["Amara, person\nLikes soup", "Amara, person\nLikes\u2028tea"]


@pytest.mark.parametrize("reader", [read_mem0, read_mcp])
@pytest.mark.parametrize(("data", "cause"), [(b" \n", "empty"), (lines(AMARA).encode("utf-16"), "UTF-16")])
def test_a_failed_export_does_not_pass_as_a_clean_store(reader, data, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(reader, data)


def test_an_entity_may_be_larger_than_a_candidate():
    records = read(read_mcp, lines(AMARA | {"observations": ["Likes soup"] * 5000}))
    assert gist(records) == ["Amara, person\nLikes soup"] * 5000


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ('{"type": "entity", "na', "invalid.json"),
        (lines(SOUP), "invalid.type"),
        ("7", "invalid.type"),
        (lines({"type": "relation", "from": "Amara"}), "invalid.missing_field"),
        (lines(AMARA | {"observations": "Likes tea"}), "invalid.field"),
        (lines(AMARA | {"observations": [7]}), "invalid.field"),
        (lines(AMARA | {"name": "x" * 2000, "observations": ["Likes tea"] * 3}), "invalid.too_large"),
    ],
)
def test_a_bad_line_spoils_only_itself(line, code):
    assert gist(read(read_mcp, f"{line}\n{lines(AMARA)}")) == [code, "Amara, person\nLikes soup"]
