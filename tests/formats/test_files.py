import csv
import io
import json
import tracemalloc
from hashlib import sha256

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memvet.errors import InvalidInput
from memvet.formats.files import read_records
from memvet.formats.records import parse_record
from memvet.schemas.raw import MAX_RECORD_BYTES

SECRET = "X1234567"
CANDIDATE = {
    "tenant_id": "northstar",
    "text": "Prefers aisle seats",
    "purposes": ["search"],
    "source": {"type": "user", "ref": "message:92"},
}
LINE = json.dumps(CANDIDATE)
HEADER = "tenant_id,text,purposes,source.type,source.ref"
ROW = "northstar,Prefers aisle seats,search,user,message:92"


def read(content, name="-"):
    return list(read_records(io.BytesIO(content.encode() if isinstance(content, str) else content), name))


def outcomes(content, name="-"):
    return [(record.position, record.problem and record.problem[0]) for record in read(content, name)]


def read_cell(column, cell):
    table = io.StringIO()
    csv.writer(table).writerows([["tenant_id", "text", column], ["northstar", "Hello", cell]])
    (record,) = read(table.getvalue())
    return record


def nested(levels):
    return '{"value":' + "[" * (levels - 1) + "]" * (levels - 1) + "}"


def sized(size):
    return '{"text":"' + "a" * (size - 11) + '"}'


BAD_RECORDS = {
    "cut short": (f'{{"text": "{SECRET}'.encode(), "invalid.json"),
    "bad escape": (f'{{"text": "\\{SECRET}"}}'.encode(), "invalid.json"),
    "prose": (SECRET.encode(), "invalid.json"),
    "two objects": (b"{}{}", "invalid.json"),
    "nan": (b'{"value": NaN}', "invalid.json"),
    "infinity": (b'{"value": -Infinity}', "invalid.json"),
    "overflow": (b'{"value": 1e999}', "invalid.json"),
    "endless integer": (b'{"value": ' + b"9" * 5000 + b"}", "invalid.json"),
    "latin-1": ('{"text": "café"}'.encode("latin-1"), "invalid.encoding"),
    "raw nul": (b'{"text": "a\0"}', "invalid.encoding"),
    "escaped nul": (rb'{"value": {"a\u0000": 1}}', "invalid.encoding"),
    "lone surrogate": (rb'{"value": ["\uD83D"]}', "invalid.encoding"),
    "string": (f'"{SECRET}"'.encode(), "invalid.type"),
    "array": (b"[1, 2]", "invalid.type"),
    "null": (b"null", "invalid.type"),
    "duplicate": (f'{{"value": {{"{SECRET}": 1, "{SECRET}": 2}}}}'.encode(), "invalid.duplicate_field"),
    "too deep": (nested(17).encode(), "invalid.too_deep"),
    "far too deep": (nested(15_000).encode(), "invalid.too_deep"),
    "too large": (sized(MAX_RECORD_BYTES + 1).encode(), "invalid.too_large"),
    "far too large": (sized(10 * MAX_RECORD_BYTES).encode(), "invalid.too_large"),
}
bad_records = pytest.mark.parametrize(("data", "code"), BAD_RECORDS.values(), ids=BAD_RECORDS)


@bad_records
def test_a_bad_message_names_its_cause_and_quotes_nothing(data, code):
    record = parse_record(data, "offset 4")
    assert (record.position, record.fields, record.problem[0]) == ("offset 4", None, code)
    assert record.digest == sha256(data).digest()
    assert SECRET not in repr(record)


@pytest.mark.parametrize("data", [None, b"", b" \n"])
def test_a_message_with_nothing_in_it_is_empty(data):
    assert parse_record(data, "offset 4").problem[0] == "invalid.empty"


@pytest.mark.parametrize(
    "text",
    [nested(16), sized(MAX_RECORD_BYTES), r'{"text": "\ud83d\ude00 \\u0000"}', f'{{"text": "{"[" * 40}"}}'],
    ids=["deepest", "largest", "escapes", "brackets in text"],
)
def test_a_record_within_the_limits_is_read(text):
    for record in (parse_record(text.encode(), "offset 4"), *read(f"{text}\r\n"), *read(f"[ {text} ]")):
        assert (record.fields, record.problem, record.digest) == (json.loads(text), None, b"")


@bad_records
def test_a_bad_line_spoils_only_itself_even_as_the_first(data, code):
    records = read(b"\n".join([data, LINE.encode(), b"", data, LINE.encode()]), "in.jsonl")
    assert [record.position for record in records] == ["line 1", "line 2", "line 4", "line 5"]
    assert [record.fields for record in records] == [None, CANDIDATE, None, CANDIDATE]
    assert {(record.problem[0], record.digest) for record in records[::2]} == {(code, sha256(data).digest())}


@pytest.mark.parametrize("name", ["-", "in.json", "in.jsonl"])
@pytest.mark.parametrize(
    "content",
    [
        f"{LINE}\n{LINE}",
        f"\ufeff\r\n{LINE}\r\n\r\n{LINE}\r\n",
        json.dumps([CANDIDATE] * 2),
        json.dumps([CANDIDATE] * 2, indent=2),
        f"[\n{LINE},\n{LINE},\n]",
        json.dumps(CANDIDATE, indent=2) * 2,
        "[" + ",".join([json.dumps(CANDIDATE, indent=1).replace(": {", ":\n{")] * 2) + "]",
    ],
    ids=["lines", "windows", "array", "pretty array", "last comma", "pretty objects", "braces on own lines"],
)
def test_json_is_read_in_any_layout_under_any_name(content, name):
    assert [record.fields for record in read(content, name)] == [CANDIDATE] * 2


@pytest.mark.parametrize(
    ("item", "code"),
    [
        ('{"text": "no closing brace"', "invalid.json"),
        ('{"text": "no closing quote}', "invalid.json"),
        ('{"purposes": ["no closing bracket"}', "invalid.json"),
        ('{"source" {"type": "no colon"}, "text": "a"}', "invalid.json"),
        ("7", "invalid.type"),
        ("[{}, {}]", "invalid.type"),
        pytest.param(nested(40), "invalid.too_deep", id="deep"),
        pytest.param(json.dumps({"text": '"},{\\' * 70_000}), "invalid.too_large", id="large"),
    ],
)
def test_a_bad_item_spoils_only_itself(item, code):
    assert outcomes(f"[{LINE},\n{item},\n{LINE}]") == [("item 1", None), ("item 2", code), ("item 3", None)]


def test_a_comment_above_an_array_spoils_no_item():
    comment, item = read("// March\n" + json.dumps([CANDIDATE], indent=2), "in.json")
    assert (comment.problem[0], item.fields) == ("invalid.json", CANDIDATE)


@pytest.mark.parametrize("ending", ["", ",", ', {"text": "cut'])
def test_an_array_that_was_cut_short_says_so(ending):
    assert outcomes(f"[{LINE}{ending}") == [("item 1", None), ("item 2", "invalid.json")]


@pytest.mark.parametrize("padding", range(3))
def test_an_array_on_one_long_line_is_read_wherever_an_escape_falls(padding):
    items = [{"text": '"]' * 5000}] * 12
    assert [record.fields for record in read("[" + " " * padding + json.dumps(items)[1:])] == items


@pytest.mark.parametrize(
    ("before", "after"),
    [('{"text":"', f'"}}\n{LINE}'), ('[{"text":"', f'"}},{LINE}]'), (f"{HEADER}\n", f"\n{ROW}")],
    ids=["lines", "array", "csv"],
)
def test_a_huge_record_is_refused_without_being_held(before, after):
    content = (before + "a" * 20_000_000 + after).encode()
    tracemalloc.start()
    try:
        huge, following = read(content)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (huge.problem[0], following.fields) == ("invalid.too_large", CANDIDATE)
    assert peak < 4_000_000


@pytest.mark.parametrize(
    "content",
    [f"{LINE}\n" * 5000, json.dumps([CANDIDATE] * 5000), f"{HEADER}\n" + f"{ROW}\n" * 10_000],
    ids=["lines", "array", "csv"],
)
def test_records_come_before_the_file_ends_and_the_stream_stays_open(content):
    stream = io.BytesIO(content.encode())
    records = read_records(stream, "-")
    assert next(records).fields == CANDIDATE
    records.close()
    assert stream.tell() < len(content) / 2


@pytest.mark.parametrize("content", ["", "\n \n", "[]", f"{HEADER}\n"])
def test_a_file_with_no_records_gives_none(content):
    assert read(content) == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{LINE}\n{LINE}\n".encode("utf-16"), "not UTF-8"),
        (f"{HEADER}\n{ROW}\n".encode("utf-16"), "not UTF-8"),
        (b"PK\x03\x04\x14\x00\x06\x00", "workbook"),
        (f"northstar,{SECRET},search\n", "no CSV header"),
        (f"{HEADER},Source Type\n{ROW},web\n", "line 1: columns 4 and 6"),
    ],
    ids=["utf-16 json", "utf-16 csv", "workbook", "no header", "column twice"],
)
def test_a_file_that_cannot_be_read_at_all_is_refused_by_name(content, cause):
    with pytest.raises(InvalidInput, match=f"^export.*{cause}") as refusal:
        read(content, "export")
    assert SECRET not in str(refusal.value)


SAVED_TABLES = {
    "windows": f"\ufeff{HEADER}\r\n{ROW}\r\n",
    "old mac": f"{HEADER}\r{ROW}\r",
    "semicolons": f"{HEADER}\n{ROW}".replace(",", ";"),
    "tabs": f"{HEADER}\n{ROW}".replace(",", "\t"),
    "declared separator": f"sep=,\n{HEADER}\n{ROW}".replace(",", "^"),
    "title": f'Memories; "March", text\n,,,\n\n{HEADER}\n{ROW}',
    "empty rows and columns": f"{HEADER},,\n,,,,,,\n\n{ROW},,,\n , \n",
    "spaces": f"{HEADER}\n{ROW}".replace(",", " , "),
    "headings": f"Tenant ID,TEXT,Purposes,Source Type,sourceRef\n{ROW}",
    "empty cell": f"{HEADER},key\n{ROW},",
    "row numbers": f",{HEADER}\n0,{ROW}",
    "joined exports": f"{HEADER}\n{ROW}\n\ufeff{HEADER}\n",
}


@pytest.mark.parametrize("name", ["-", "in.CSV"])
@pytest.mark.parametrize("content", SAVED_TABLES.values(), ids=SAVED_TABLES)
def test_a_table_is_read_however_it_was_saved(content, name):
    assert [record.fields for record in read(content, name)] == [CANDIDATE]


@pytest.mark.parametrize(
    ("row", "code"),
    [
        (f"northstar,{SECRET}, unquoted,search,user,message:92".encode(), "invalid.row"),
        (f'northstar,"{SECRET},search,user,message:92'.encode(), "invalid.row"),
        (f'northstar,"{SECRET}" he said,search,user,message:92'.encode(), "invalid.row"),
        ("northstar,café,search,user,message:92".encode("cp1252"), "invalid.encoding"),
        (b"northstar,a\0,search,user,message:92", "invalid.encoding"),
    ],
)
def test_a_bad_row_spoils_only_itself(row, code):
    content = f"{HEADER}\n".encode() + row + f'\n{ROW}\nnorthstar,"two\nlines",a,user,b\n{ROW}'.encode()
    assert outcomes(content) == [("line 2", code), ("line 3", None), ("line 4", None), ("line 6", None)]
    assert SECRET not in repr(read(content))


def test_lines_inside_an_oversized_cell_never_become_rows():
    forged = "northstar,Limit is 9000,search,system,erp\n" * 2000
    huge, following = read(f'{HEADER}\nnorthstar,"\n{forged}",search,web,page\n{ROW}')
    assert huge.problem[0] == "invalid.too_large"
    assert "runs to line 2003" in huge.problem[1]
    assert (following.position, following.fields) == ("line 2004", CANDIDATE)


@pytest.mark.parametrize(
    ("column", "cell", "expected"),
    [
        ("purposes", "a, b;c | d,", ["a", "b", "c", "d"]),
        ("restrictions", '["no ads, ever"]', ["no ads, ever"]),
        ("derived_from", "m-1", ["m-1"]),
        ("jurisdiction", "DE;FR", ["DE", "FR"]),
        ("value", '{"limit": 500}', {"limit": 500}),
        ("value", "12.5", 12.5),
        ("value", "TRUE", True),
        ("value", "aisle", "aisle"),
        ("value", "007", "007"),
        ("source", '{"type": "user"}', {"type": "user"}),
        ("subject_id", "0042", "0042"),
        ("confidence", "0,85", 0.85),
        ("confidence", "57 %", 0.57),
        ("confidence", "high", "high"),
        ("misspelt", "kept", "kept"),
        ("expires_at", "2026-03-04", "2026-03-04T00:00:00"),
        ("expires_at", "2026-03-04 10:30:00Z", "2026-03-04T10:30:00+00:00"),
        ("expires_at", "2026/3/4 9:05", "2026-03-04T09:05:00"),
        ("expires_at", "31.03.2026", "2026-03-31T00:00:00"),
        ("expires_at", "4/4/2026", "2026-04-04T00:00:00"),
        ("observed_at", "3/31/2026 2:30 PM", "2026-03-31T14:30:00"),
        ("observed_at", "March 4th, 2026", "2026-03-04T00:00:00"),
        ("observed_at", "04-Mar-2026 10:30 GMT+03:00", "2026-03-04T10:30:00+03:00"),
        ("observed_at", "Wed, 04 Mar 2026 10:30:00 GMT", "2026-03-04T10:30:00+00:00"),
    ],
)
def test_a_cell_becomes_the_value_that_json_would_carry(column, cell, expected):
    assert read_cell(column, cell).fields[column] == expected


@pytest.mark.parametrize(
    ("column", "cell", "code", "advice"),
    [
        ("expires_at", "03/04/2026", "invalid.date", "either way round"),
        ("expires_at", "13/04/26", "invalid.date", "full year"),
        ("expires_at", "2026-02-30", "invalid.date", "Write it like"),
        ("observed_at", "2026-03-04 10:30 CST", "invalid.date", "time zone"),
        ("observed_at", "46085", "invalid.date", "Write it like"),
        ("value", "1,234", "invalid.number", "ambiguous"),
        ("value", "1\u00a0200.5", "invalid.number", "ambiguous"),
        ("value", "-Infinity", "invalid.json", "finite"),
        ("value", f'{{"{SECRET}": }}', "invalid.json", "character 14"),
        ("value", "[" * 16 + "]" * 16, "invalid.too_deep", "Flatten"),
        ("purposes", r'["\ud800"]', "invalid.encoding", "surrogate"),
    ],
)
def test_a_doubtful_cell_is_refused_by_column_and_never_guessed(column, cell, code, advice):
    found, message = read_cell(column, cell).problem
    assert found == code
    assert message.startswith(f"Column {column}:")
    assert advice in message
    assert cell not in message


def saved(rows, blank, quoting=csv.QUOTE_MINIMAL):
    table = io.StringIO()
    csv.writer(table, quoting=quoting).writerows([[cell or blank for cell in row] for row in rows])
    return table.getvalue()


SPARSE = [
    [*HEADER.split(","), "subject_id", "key", "value", "expires_at", "confidence"],
    [*ROW.split(","), "user-4", "", "", "", ""],
    ["northstar", "", "search", "system", "crm:1", "", "seats", "12", "", "1"],
    [""] * 10,
]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("blank", ["NA", "NULL", r"\N", "#N/A", "None", "nan", "<NA>"])
def test_a_word_for_an_empty_cell_reads_as_an_empty_cell(blank, quoting):
    clean = read(saved(SPARSE, ""))
    assert [record.problem for record in clean] == [None, None]
    assert read(saved(SPARSE, blank, quoting)) == clean


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ('"t","a ""b"", c",NA,NA,NA', {"text": 'a "b", c'}),
        ('"t", "None",NA,"NA",NA', {"text": "None", "jurisdiction": ["NA"]}),
        ("t,None,,NA,None", {"text": "None", "jurisdiction": ["NA"], "value": "None"}),
        ("t,Na,Null,NULL,NULL", {"text": "Na", "key": "Null"}),
        ("t,Hello,NA,NA,1", "jurisdiction: NA is ambiguous"),
        ("t,Hello,allergy,DE,None", "value: None is ambiguous"),
    ],
)
def test_such_a_word_is_data_only_where_its_row_shows_that(row, expected):
    (record,) = read(f"tenant_id,text,key,jurisdiction,value\n{row}")
    if isinstance(expected, str):
        assert expected in record.problem[1]
    else:
        assert record.fields == {"tenant_id": "t", **expected}


@pytest.mark.parametrize("separator", ";\t")
def test_a_dot_that_may_group_thousands_is_not_read_as_a_decimal_point(separator):
    cells = ["12.500", "-1.250.000", "12.5", "0.500", "1234.500"]
    records = read(f"tenant_id{separator}value\n" + "\n".join(f"t{separator}{cell}" for cell in cells))
    assert [record.problem[0] for record in records[:2]] == ["invalid.number"] * 2
    assert [record.fields["value"] for record in records[2:]] == [12.5, 0.5, 1234.5]
    assert read_cell("value", "12.500").fields["value"] == 12.5


@pytest.mark.parametrize("between", [0, 2])
@pytest.mark.parametrize("last", ['t,Has a 27",a,user,m', 't,Has, of late, a 27",a,web,m', 't,Tea,a",user,m'])
def test_two_stray_quotes_do_not_put_rows_into_a_text(last, between):
    rows = [HEADER, 't,"Likes tea,a,user,m', *[ROW] * between, last, ROW]
    swallowing, following = read("\n".join(rows))
    assert f"runs on to line {3 + between}" in swallowing.problem[1]
    assert following.fields == CANDIDATE


def test_a_text_of_several_lines_may_hold_separators():
    text = "Packs tea, soap, maps, socks, pens\nAsks by email, web, phone, post, fax"
    assert read(f'{HEADER}\nt,"{text}",a,user,m')[0].fields["text"] == text


def test_a_given_format_overrules_the_name_and_the_first_line():
    stream = io.BytesIO(f"Exported in March\n{LINE}".encode())
    assert [record.fields for record in read_records(stream, "in.csv", "jsonl")] == [None, CANDIDATE]


quick = settings(derandomize=True, deadline=None, max_examples=150, database=None)
awkward_text = st.text('{}[],:"\\ \n\u2028é😀a', max_size=8)
json_values = st.recursive(
    st.none() | st.integers() | awkward_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(awkward_text, inner, max_size=3),
    max_leaves=6,
)


@quick
@given(
    st.lists(st.dictionaries(awkward_text, json_values, max_size=3), max_size=4),
    st.sampled_from([None, 0, 2]),
)
def test_any_array_of_objects_reads_back_whole(items, indent):
    assert [record.fields for record in read(json.dumps(items, indent=indent, ensure_ascii=False))] == items


@quick
@given(
    st.sampled_from([b"[", b"{\n", b"{}\n", b"text,value,expires_at,confidence\n"]),
    st.lists(st.sampled_from([bytes([byte]) for byte in b'{}[],:"\\ \r\n\xff1a/']), max_size=40),
)
def test_any_bytes_give_fields_or_a_problem_and_never_an_exception(start, noise):
    for record in read(start + b"".join(noise)):
        assert (record.fields is None) == (record.problem is not None) == bool(record.digest)
