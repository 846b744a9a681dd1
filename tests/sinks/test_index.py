"""One contract for every index."""

import json
import struct
import subprocess
import sys
import threading
import uuid
from contextlib import closing
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from qdrant_client import QdrantClient, models

from memvet.errors import IndexBusy, InvalidInput, Unavailable
from memvet.schemas.audience import EXPIRES, FACETS, Audience
from memvet.sinks import server
from memvet.sinks.edge import EdgeIndex
from memvet.sinks.edge_store import EdgeStore
from memvet.sinks.index import MEMORY, IndexLost, PassageId, Point, PointsRefused
from memvet.sinks.server_store import ServerStore
from tests.harness import eventually
from tests.infrastructure.host import free_port

pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect", "ignore:Local mode performs")

SIZE = 4
EAST, NORTH_EAST, NORTH = [1.0, 0.0, 0.0, 0.0], [0.6, 0.8, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0]
TO_EAST = dict.fromkeys(["usual", "ours"], EAST)


def name(number):
    return str(uuid.UUID(int=number))


def point(number, meaning=EAST, words=(1,), expires_at=200.0, passage=0, **facets):
    own = {facet: ["usual"] for facet in FACETS} | facets
    return Point(PassageId(name(number), passage), meaning, dict.fromkeys(words, 1.0), own, expires_at)


def audience(none_of=None, **any_of):
    return Audience({"tenant": ["usual"]} | any_of, none_of or {}, 100.0)


def nearest(index, who, limit=10):
    return [uuid.UUID(near.id.memory_id).int for near in index.nearest(TO_EAST, who, limit)]


@pytest.fixture(params=["edge", "server adapter, local mode", "server"])
def store(request, tmp_path, monkeypatch):
    if request.param == "edge":
        store = EdgeStore(tmp_path / "index", "embedded")
    elif request.param == "server":
        store = ServerStore(request.getfixturevalue("qdrant_url"), None, f"test-{uuid.uuid4().hex}")
    else:
        monkeypatch.setattr(server, "connect", lambda *_: QdrantClient(path=str(tmp_path)))
        store = ServerStore("http://127.0.0.1", None, "test")
    yield store
    for other in store.others([]):
        store.drop(other)
    store.close()


@pytest.fixture
def index(store):
    with closing(store.create("", SIZE)) as index:
        yield index


def test_the_nearest_come_first_with_their_vectors(index):
    index.apply([point(1, NORTH), point(2, EAST), point(3, NORTH_EAST)], [])
    assert nearest(index, audience()) == [2, 3, 1]
    second = index.nearest(TO_EAST, audience(), 2)[1]
    assert second.score == pytest.approx(0.6)
    assert index.vectors([second.id, PassageId(name(9))]) == {second.id: pytest.approx(NORTH_EAST)}
    index.probe()


def test_each_owner_is_searched_with_a_query_of_its_own(index):
    owned = [("a", EAST), ("a", NORTH), ("b", NORTH_EAST), ("b", EAST), ("c", EAST)]
    index.apply([point(row, meaning, owner=[owner]) for row, (owner, meaning) in enumerate(owned)], [])
    hits = index.nearest({"a": EAST, "b": NORTH}, audience(), 2)
    assert [(hit.id.memory_id, hit.owner) for hit in hits] == [(name(0), "a"), (name(2), "b")]


def test_a_small_owner_is_found_beside_a_large_one_s_graph(qdrant_url):
    """The server's thresholds are lowered, so that 400 shared points get the graph that 8,000 would."""
    random, size = np.random.default_rng(1), 16
    topics = random.standard_normal((20, size))
    shared = 3 * random.standard_normal(size) + random.standard_normal((400, size))
    personal = np.tile(topics, (25, 1)) + 0.2 * random.standard_normal((500, size))
    vectors = [(row / np.linalg.norm(row)).tolist() for row in (*shared, *personal)]
    owners = ["shared"] * 400 + [f"person {row // 20}" for row in range(500)]
    collection, client = f"test-{uuid.uuid4().hex}", server.connect(qdrant_url, None)
    index = server.Server(client).create(collection, size)
    try:
        index.apply([point(row, vectors[row], owner=[owner]) for row, owner in enumerate(owners)], [])
        client.update_collection(
            collection,
            hnsw_config=models.HnswConfigDiff(full_scan_threshold=10, ef_construct=16),
            optimizers_config=models.OptimizersConfigDiff(indexing_threshold=1, default_segment_number=1),
        )
        eventually(lambda: client.get_collection(collection).indexed_vectors_count >= 2 * len(owners))
        for row in range(400, 900, 23):
            asked = dict.fromkeys(["shared", owners[row]], vectors[row])
            assert index.nearest(asked, audience(owner=list(asked)), 10)[0].id.memory_id == name(row)
    finally:
        client.delete_collection(collection)
        client.close()


@pytest.mark.parametrize("facet", FACETS)
def test_a_filter_runs_inside_the_search(index, facet):
    crowd = [point(number, **{facet: ["theirs"]}) for number in range(2, 60)]
    index.apply([point(1, NORTH, **{facet: ["ours", "more"]}), *crowd], [])
    who = audience(**{facet: ["ours", "unused"]})
    assert nearest(index, who, limit=1) == [1]
    assert list(index.matching({1: 1.0}, who, 1)) == [(name(1), 0)]


def test_expired_and_barred_points_are_left_out(index):
    index.apply([point(1), point(2, expires_at=100.0), point(3, **{"class": ["usual", "special"]})], [])
    who = audience(none_of={"class": ["special"]})
    assert nearest(index, who) == [1]
    assert list(index.matching({1: 1.0}, who, 10)) == [(name(1), 0)]


def test_a_rare_word_counts_for_more_and_another_tenant_sways_nothing(index):
    index.apply([point(1, words=[7]), point(2, words=[8]), point(3, words=[8]), point(4, words=[9])], [])
    before = index.matching({7: 1.0, 8: 1.0}, audience(), 10)
    assert before[name(1), 0] > before[name(2), 0] > 0
    assert (name(4), 0) not in before
    index.apply([point(number, words=[7], tenant=["other"]) for number in range(5, 30)], [])
    assert index.matching({7: 1.0, 8: 1.0}, audience(), 10) == pytest.approx(before)


def test_changes_can_be_repeated_and_last_through_a_restart(store, index):
    index.apply([point(1), point(2), point(3, NORTH, words=[])], [])
    for _ in range(2):
        index.apply([point(1, purpose=["new"])], [name(2), name(99)])
    index.close()
    store.close()
    with closing(store.open("")) as index:
        assert set(index.ids()) == {name(1), name(3)}
        assert nearest(index, audience(purpose=["usual"])) == [3]
        assert index.meanings([name(3), name(2)]) == [((name(3), 0), NORTH)]


def long_memory(number, *meanings):
    return [point(number, meaning, words=[row], passage=row) for row, meaning in enumerate(meanings)]


def test_a_later_passage_is_found_under_its_memory_s_id(index):
    index.apply([*long_memory(1, NORTH, NORTH_EAST, EAST), point(2, NORTH)], [])
    assert index.nearest(TO_EAST, audience(), 1)[0].id == (name(1), 2)
    assert list(index.matching({2: 1.0}, audience(), 10)) == [(name(1), 2)]
    assert [near.id.number for near in index.meanings([name(1)])] == [0, 1, 2]
    assert set(index.ids()) == {name(1), name(2)}
    assert nearest(index, audience(tenant=["other"])) == []


def test_a_shorter_text_and_a_delete_leave_no_passage_behind(index):
    index.apply(
        [*long_memory(1, NORTH, EAST, EAST), *long_memory(2, NORTH, EAST), *long_memory(3, EAST, EAST)], []
    )
    index.apply(long_memory(1, NORTH, NORTH), [name(2)])
    assert sorted(index.ids()) == [name(1), name(1), name(3), name(3)]
    index.apply([], [name(1), name(3)])
    assert list(index.ids()) == []


def test_a_search_among_some_memories_or_besides_them_covers_every_passage(index):
    index.apply([*long_memory(1, NORTH, NORTH), *long_memory(2, EAST, EAST), point(3, NORTH_EAST)], [])
    among, besides = replace(audience(), among=[name(1)]), replace(audience(), besides=[name(2)])
    assert (nearest(index, among, 2), nearest(index, besides, 2)) == ([1, 1], [3, 1])
    unnarrowed = index.matching({1: 1.0}, audience(), 10)[name(1), 1]
    assert index.matching({1: 1.0}, among, 10) == {(name(1), 1): pytest.approx(unnarrowed)}
    assert nearest(index, replace(among, any_of={"tenant": ["other"]})) == []


def test_no_passage_s_vector_stays_on_disk_even_after_a_failed_write(tmp_path):
    vectors = [[0.11 * row, 0.22, 0.33, 0.44] for row in range(1, 6)]
    with closing(EdgeIndex(tmp_path, SIZE)) as index:
        index.apply(long_memory(1, *vectors[:4]), [])
        with pytest.raises(Unavailable):
            index.apply([point(4, [1.0])], [])
        index.apply(long_memory(1, vectors[0], vectors[4]), [])
        assert len(index.meanings([name(1)])) == 2
        index.apply([], [name(1)])
    stored = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(struct.pack("<4f", *vector) in content for vector in vectors for content in stored)


def test_generations_stand_side_by_side_until_one_is_dropped(store, index):
    index.apply([point(1)], [])
    assert store.open("-next") is None
    with closing(store.create("-next", SIZE)) as second:
        second.apply([point(number) for number in range(2, 202)], [])
        index.close()
        (old,) = store.others(["-next"])
        store.drop(old)
        assert (store.has(""), store.has("-next"), len(list(second.ids()))) == (False, True, 200)


def test_one_process_holds_the_embedded_index_at_a_time_and_none_deletes_it_meanwhile(tmp_path):
    first, second = (EdgeStore(tmp_path / "index", "embedded") for _ in range(2))
    with first.held(0), closing(first.create("", SIZE)):
        with pytest.raises(IndexBusy, match="memvet serve"), second.held(0):
            pass
        with pytest.raises(IndexBusy, match="still has"):
            second.drop(*second.others([]))
    with second.held(0):
        second.open("").close()


def test_a_failed_write_changes_no_answer_and_leaves_no_vector_that_a_delete_would_miss(tmp_path):
    stray = [0.11, 0.22, 0.33, 0.44]
    with closing(EdgeIndex(tmp_path, SIZE)) as index:
        index.apply([point(1, NORTH, words=[7], purpose=["a", "b"]), point(2, words=[])], [])
        with pytest.raises(Unavailable):
            index.apply([point(3, stray), point(4, [1.0])], [])
        index.apply([], [name(3)])
        assert nearest(index, audience()) == [2, 1]
        assert list(index.matching({7: 1.0}, audience(purpose=["b"]), 10)) == [(name(1), 0)]
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(struct.pack("<4f", *stray) in path.read_bytes() for path in files)


def test_a_collection_that_was_half_made_or_made_by_another_is_finished(qdrant_url):
    collection, client = f"test-{uuid.uuid4().hex}", server.connect(qdrant_url, None)
    store = ServerStore(qdrant_url, None, collection)
    store.create("", SIZE)
    for reach in (lambda: store.open(""), lambda: store.create("", SIZE)):
        client.delete_payload_index(collection, "owner")
        reach()
        assert set(client.get_collection(collection).payload_schema) == {*FACETS, EXPIRES, MEMORY}
    store.drop(collection)
    store.close()
    client.close()


def test_an_older_server_is_refused(monkeypatch):
    monkeypatch.setattr(QdrantClient, "info", lambda _: SimpleNamespace(version="1.18.3"))
    with pytest.raises(InvalidInput, match=r"version 1\.18\.3"):
        server.Server(QdrantClient(":memory:"))


@pytest.mark.filterwarnings("ignore:Api key is used with an insecure connection")
def test_the_api_key_is_sent_and_a_refusal_names_its_setting():
    keys = []

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            keys.append(self.headers["api-key"])
            self.send_error(401)

    with HTTPServer(("127.0.0.1", 0), Refusing) as refusing:
        threading.Thread(target=refusing.handle_request, daemon=True).start()
        with pytest.raises(Unavailable, match="MEMVET_QDRANT_API_KEY") as raised:
            ServerStore(f"http://127.0.0.1:{refusing.server_port}", "not-this-one", "memvet").open("")
    assert keys == ["not-this-one"]
    assert "not-this-one" not in str(raised.value)


@pytest.mark.parametrize(
    ("status", "said", "kind", "words"),
    [
        (400, "Bad request: upsert limit of 8 exceeded", PointsRefused, "limit of 8"),
        (404, "Not found: Collection `test` doesn't exist!", IndexLost, "lost the collection"),
        (404, "no such route", Unavailable, "Check its URL"),
        (429, "Rate limiting exceeded", Unavailable, "limiting"),
        (507, "Out of memory", Unavailable, "quota.*Out of memory"),
    ],
)
def test_deletes_go_first_and_a_refusal_gives_the_server_s_reason(status, said, kind, words):
    paths = []

    class Refusing(BaseHTTPRequestHandler):
        def do_POST(self):
            self.answer(200, {"result": {"status": "completed"}, "status": "ok"})

        def do_PUT(self):
            self.answer(status, {"status": {"error": said}})

        def answer(self, code, body):
            paths.append(self.path.partition("?")[0].rpartition("/")[2])
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(code)
            self.send_header("Retry-After", "1")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with HTTPServer(("127.0.0.1", 0), Refusing) as refusing:
        threading.Thread(target=lambda: [refusing.handle_request() for _ in range(2)], daemon=True).start()
        client = server.connect(f"http://127.0.0.1:{refusing.server_port}", None)
        with closing(client), pytest.raises(Unavailable, match=words) as raised:
            server.ServerIndex(client, "test").apply([point(1)], [name(2)])
    assert (type(raised.value), paths) == (kind, ["delete", "points"])


@pytest.mark.parametrize(
    ("url", "reached"),
    [("https://localhost", "https://localhost"), ("http://localhost", "http://localhost:6333")],
)
def test_an_https_url_keeps_its_own_port(url, reached):
    with closing(server.connect(url, None)) as client:
        assert client._client.rest_uri == reached


def test_a_library_s_warning_is_a_line_of_the_json_log():
    program = (
        "import warnings; from memvet.formats.logs import log_as_json; "
        "log_as_json(); warnings.warn('Api key is used with an insecure connection.')"
    )
    logged = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stderr
    assert "insecure" in str(json.loads(logged))


def test_a_server_that_is_down_is_reported_as_unavailable():
    with pytest.raises(Unavailable, match="cannot be reached"):
        ServerStore(f"http://127.0.0.1:{free_port()}", None, "memvet").open("")
