from datetime import timedelta

from sqlalchemy import text

from memvet.schemas.listing import Selection, every_item
from memvet.services.upkeep import sweep
from tests.harness import REVIEWER, TENANT, candidate, codes
from tests.use_cases import get_case, get_memory, list_memories, revoke

AISLE, WINDOW = "Prefers aisle seats", "Prefers window seats"


def contents_stored(gate):
    with gate.deployment.read() as tx:
        return [
            tx.connection.scalar(text(f"SELECT count(content) FROM {table}"))
            for table in ("memories", "submissions")
        ]


def believed(gate, **fields):
    return [memory.text for memory in gate.memories(**fields)]


def test_each_life_ends_at_recall_without_a_sweep(gate):
    lives = {"Is comparing fares": 0.5, "Had a late bag": 30, AISLE: 180, "Holds gold status": 365}
    gate.remember("Is comparing fares", kind="working", run_id="r-1")
    gate.remember("Had a late bag", "document", expires_at="2999-01-01T00:00:00Z")
    gate.remember(AISLE)
    gate.remember("Holds gold status", "system")
    day = 0
    for days in lives.values():
        for moment in (days - 0.01, days + 0.01):
            gate.advance(days=moment - day)
            day = moment
            assert (
                gate.recalled(run_id="r-1")
                == set(believed(gate))
                == {one for one in lives if lives[one] > day}
            )


def test_a_sweep_drops_each_content_when_its_time_is_up(any_gate):
    gate = any_gate
    claim = gate.remember("Had a late bag", "document")
    gate.admit_all([candidate(AISLE, key="seat"), candidate(WINDOW, key="seat")])
    held = gate.admit("Books the taxi first", kind="procedural").decision_id
    gate.admit("My password is Baobab!2041")
    assert (sum(sweep(gate.deployment).values()), contents_stored(gate)) == (0, [3, 2])

    gate.advance(days=31)
    assert sweep(gate.deployment) == {"expired": 1, "lapsed": 1, "dropped": 1}
    assert (contents_stored(gate), len(gate.indexed())) == ([3, 0], 1)
    assert codes(get_case(gate.deployment, TENANT, held).decision)[0] == "gate.review_expired"
    gate.advance(days=60)
    assert (sweep(gate.deployment)["dropped"], contents_stored(gate)) == (1, [2, 0])
    gate.advance(days=30)
    assert get_memory(gate.deployment, TENANT, claim).text is None
    assert (sweep(gate.deployment)["dropped"], contents_stored(gate)) == (1, [1, 0])
    assert get_memory(gate.deployment, TENANT, claim).source.type == "document"


def test_the_subject_s_reaffirmation_renews_and_a_stranger_s_or_an_echo_does_not(any_gate):
    texts = ["Plays the kora", "Owns a kayak", "Grows tomatoes"]
    any_gate.admit_all([candidate(one) for one in texts])
    any_gate.advance(days=170)
    seen = any_gate.recall(run_id="r-1").receipt_id
    any_gate.remember(texts[0], run_id="r-1")
    any_gate.remember(texts[1], "web")
    any_gate.remember(texts[2], receipt_id=seen)
    any_gate.advance(days=20)
    (renewed,) = any_gate.recall().memories
    assert (renewed.text, (renewed.confirmed_at - renewed.created_at).days) == (texts[0], 170)


def test_an_expired_memory_does_not_return_on_a_lesser_support(gate):
    gate.remember(AISLE, ref="chat:1")
    gate.advance(days=170)
    gate.remember(AISLE, "web")
    gate.advance(days=15)
    revoke(gate.deployment, TENANT, "source", "chat:1", REVIEWER)
    assert gate.recalled() == set()


def test_as_of_gives_what_was_believed_then(any_gate):
    gate, moments = any_gate, []

    def a_week_passes():
        moments.append(gate.now() + timedelta(days=1))
        gate.advance(days=7)

    a_week_passes()
    gate.remember(AISLE, "web", key="seat")
    a_week_passes()
    gate.remember(AISLE)
    a_week_passes()
    window = gate.remember(WINDOW, key="seat")
    a_week_passes()
    gate.remember(None, op="delete", target=window)
    a_week_passes()
    assert [[(one.text, one.tier) for one in gate.memories(as_of=then)] for then in moments] == [
        [],
        [(AISLE, "claim")],
        [(AISLE, "stated")],
        [(WINDOW, "stated")],
        [],
    ]
    gate.advance(days=90)
    assert believed(gate, as_of=moments[2]) == [None]


def test_as_of_shows_what_has_expired_since_but_not_what_was_revoked(gate):
    gate.admit_all([candidate("Had a late bag", "document"), candidate(AISLE, ref="chat:1")])
    then = gate.now()
    gate.advance(days=42)
    sweep(gate.deployment)
    revoke(gate.deployment, TENANT, "source", "chat:1", REVIEWER)
    assert believed(gate, as_of=then) == ["Had a late bag"]
    assert believed(gate, as_of=then + timedelta(days=31)) == []


def test_a_source_s_writes_in_a_period_include_the_replaced(any_gate):
    start = any_gate.now()
    for one in (AISLE, WINDOW, "Prefers exit rows"):
        any_gate.remember(one, ref="chat:1", key="seat")
        any_gate.remember(f"{one} on trains")
        any_gate.advance(days=10)
    period = {"since": start + timedelta(days=5), "until": start + timedelta(days=15)}
    assert believed(any_gate, source="chat:1", **period) == [WINDOW]


def test_pages_give_each_memory_once(any_gate):
    texts = [f"Visited museum {number}" for number in range(7)]
    any_gate.admit_all([candidate(one) for one in texts])
    pages = every_item(lambda at: list_memories(any_gate.deployment, Selection(tenant_id=TENANT), at, 3))
    assert [memory.text for memory in pages] == texts
