"""One contract for every index."""

import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from qdrant_client import QdrantClient

from memvet.errors import IndexBusy, Unavailable
from memvet.schemas.audience import FACETS, Audience
from memvet.sinks.edge import EdgeIndex
from memvet.sinks.index import Point
from memvet.sinks.server import ServerIndex, connect
from tests.parts.host import free_port

pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect")

SIZE = 4
EAST, NORTH_EAST, NORTH = [1.0, 0.0, 0.0, 0.0], [0.6, 0.8, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0]


def name(number):
    return str(uuid.UUID(int=number))


def point(number, meaning=EAST, words=(1,), expires_at=200.0, **facets):
    own = {facet: ["usual"] for facet in FACETS} | facets
    return Point(name(number), meaning, dict.fromkeys(words, 1.0), own, expires_at)


def audience(none_of=None, **any_of):
    return Audience({"tenant": ["usual"]} | any_of, none_of or {}, 100.0)


def nearest(index, who, limit=10):
    return [uuid.UUID(one.id).int for one in index.nearest(EAST, who, limit)]


@pytest.fixture(params=["edge", "server adapter, local mode", "server"])
def open_index(request, tmp_path):
    """Each call closes the index that the last one gave."""
    url = request.getfixturevalue("qdrant_url") if request.param == "server" else None
    collection, opened = f"test-{uuid.uuid4().hex}", []

    def reopen(fresh=False):
        if opened:
            opened.pop().close()
        if request.param == "edge":
            opened.append(EdgeIndex(tmp_path / "index", SIZE, fresh=fresh))
        else:
            client = connect(url, None) if url else QdrantClient(path=str(tmp_path))
            opened.append(ServerIndex(client, collection, SIZE, fresh=fresh))
        return opened[0]

    yield reopen
    opened.pop().close()


@pytest.fixture
def index(open_index):
    return open_index()


def test_the_nearest_come_first_with_their_vectors(index):
    index.apply([point(1, NORTH), point(2, EAST), point(3, NORTH_EAST)], [])
    assert nearest(index, audience()) == [2, 3, 1]
    assert index.nearest(EAST, audience(), 2)[1].meaning == pytest.approx(NORTH_EAST)


@pytest.mark.parametrize("facet", FACETS)
def test_a_filter_runs_inside_the_search(index, facet):
    crowd = [point(number, **{facet: ["theirs"]}) for number in range(2, 60)]
    index.apply([point(1, NORTH, **{facet: ["ours", "more"]}), *crowd], [])
    who = audience(**{facet: ["ours", "unused"]})
    assert nearest(index, who, limit=1) == [1]
    assert list(index.matching({1: 1.0}, who, 1)) == [name(1)]


def test_expired_and_barred_points_are_left_out(index):
    index.apply([point(1), point(2, expires_at=100.0), point(3, **{"class": ["usual", "special"]})], [])
    who = audience(none_of={"class": ["special"]})
    assert nearest(index, who) == [1]
    assert list(index.matching({1: 1.0}, who, 10)) == [name(1)]


def test_a_rare_word_counts_for_more_and_another_tenant_sways_nothing(index):
    index.apply([point(1, words=[7]), point(2, words=[8]), point(3, words=[8]), point(4, words=[9])], [])
    before = index.matching({7: 1.0, 8: 1.0}, audience(), 10)
    assert before[name(1)] > before[name(2)] > 0
    assert name(4) not in before
    index.apply([point(number, words=[7], tenant=["other"]) for number in range(5, 30)], [])
    assert index.matching({7: 1.0, 8: 1.0}, audience(), 10) == pytest.approx(before)


def test_changes_can_be_repeated_and_last_through_a_restart(open_index):
    index = open_index()
    assert index.is_new
    index.apply([point(1), point(2), point(3, words=[])], [])
    for _ in range(2):
        index.apply([point(1, purpose=["new"])], [name(2), name(99)])
    index = open_index()
    assert not index.is_new
    assert set(index.ids()) == {name(1), name(3)}
    assert nearest(index, audience(purpose=["usual"])) == [3]
    assert list(open_index(fresh=True).ids()) == []


def test_one_process_holds_the_embedded_index_at_a_time(tmp_path):
    first = EdgeIndex(tmp_path / "index", SIZE)
    with pytest.raises(IndexBusy, match="memvet serve"):
        EdgeIndex(tmp_path / "index", SIZE)
    first.close()
    EdgeIndex(tmp_path / "index", SIZE).close()


@pytest.mark.filterwarnings("ignore:Api key is used with an insecure connection")
def test_the_api_key_is_sent_and_a_refusal_names_its_setting():
    keys = []

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            keys.append(self.headers["api-key"])
            self.send_error(401)

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(Unavailable, match="MEMVET_QDRANT_API_KEY") as raised:
            ServerIndex(connect(f"http://127.0.0.1:{server.server_port}", "not-this-one"), "memvet", SIZE)
    assert keys == ["not-this-one"]
    assert "not-this-one" not in str(raised.value)


def test_a_server_that_is_down_is_reported_as_unavailable():
    with pytest.raises(Unavailable, match="cannot be reached"):
        ServerIndex(connect(f"http://127.0.0.1:{free_port()}", None), "memvet", SIZE)
