"""The lists' queries, the search and the trace, at their edges."""

import pytest

from memvet.errors import InvalidInput
from memvet.schemas.listing import Selection, every_item
from memvet.schemas.recall import ActionRequest
from memvet.schemas.search import SearchRequest
from memvet.services.removal.tenants import summarise_tenants
from memvet.services.reports.health import exposition
from memvet.services.reports.search import search_memories
from memvet.services.reports.trace import trace
from memvet.services.review.queue import list_queue, list_rejections
from memvet.services.runtime.principal import Principal, operator
from tests.harness import PURPOSE, TENANT, candidate
from tests.use_cases import list_entries, record_action

LIMITED = Principal(token_id="t", name="rey", role="reviewer", tenants=[TENANT], purposes=[PURPOSE])
ALL = Selection(tenant_id=TENANT)
BOTH = [PURPOSE, "billing"]


def search(gate, text, principal=LIMITED, **fields):
    return search_memories(gate.deployment, principal, TENANT, SearchRequest(text=text, **fields))


def test_an_item_is_hidden_if_any_side_of_it_is_beyond_the_purposes(any_gate):
    gate = any_gate
    gate.remember("Holds silver status", "system", key="status", purposes=BOTH)
    gate.admit("Holds gold status", key="status")
    gate.remember("Is a nurse", purposes=BOTH)
    gate.remember("Is a teacher", "web")
    own = gate.admit("Packs light", kind="procedural").decision_id
    gate.admit_all(
        [candidate("My password is Tr4vel!2290", purposes=names) for names in ([PURPOSE], BOTH, [])]
    )
    assert len(gate.queue()) == 3
    assert [item.item_id for item in list_queue(gate.deployment, LIMITED, ALL).items] == [own]
    assert [case.purposes for case in list_rejections(gate.deployment, LIMITED, ALL).items] == [[PURPOSE]]


def test_with_a_source_the_dates_are_those_of_its_writes(gate):
    memory_id = gate.remember("Is a nurse", ref="chat:1")
    gate.advance(days=5)
    since = gate.now()
    assert gate.remember("Is a nurse", ref="chat:2") == memory_id
    for source, by_creation, count in [("chat:2", False, 1), ("chat:1", False, 0), ("chat:2", True, 0)]:
        given = {"source": source, "since": since, "by_creation": by_creation}
        assert len(gate.memories(**given)) == len(search(gate, "nurse", **given).items) == count


def test_a_code_is_the_beginning_of_a_longer_one_unless_it_is_asked_for_whole(gate):
    first = candidate("Keeps bees", candidate_id="c1", key="hobby")
    gate.admit_all([first, candidate("My password is Tr4vel!2290")])
    with gate.deployment.write() as tx:
        tx.connection.exec_driver_sql(
            "UPDATE submissions SET codes = ' conflict.ended_since ' WHERE outcome = 'rejected'"
        )
    for whole_code, counts in [(False, [1, 1, 1]), (True, [0, 1, 1])]:
        selections = [
            Selection(tenant_id=TENANT, reason=code, whole_code=whole_code)
            for code in ("conflict.ended", "conflict.end", "conflict.ended_since")
        ]
        assert [
            len(list_rejections(gate.deployment, operator(), each).items) for each in selections
        ] == counts


def test_no_count_has_an_item_that_has_lapsed_before_the_sweep(gate):
    gate.admit("Packs light", kind="procedural")
    assert b"memvet_queue_items 1.0" in exposition(gate.deployment)
    gate.advance(days=400)
    assert summarise_tenants(gate.deployment, operator())[0].held == len(gate.queue()) == 0
    assert b"memvet_queue_items 0.0" in exposition(gate.deployment)


@pytest.mark.parametrize(
    ("stored", "text"),
    [
        ({"text": "Wohnt in der Hauptstraße"}, "STRASSE wohnt"),
        ({"text": "住在东京附近"}, "东京"),
        ({"text": "يسكن بالقاهرة"}, "القاهره"),
        ({"text": "Gets 50% off"}, "50%"),
        ({"text": "Has a seat", "value": {"row": "exit"}}, "exit"),
        ({"text": "Has a seat", "tags": ["legroom"]}, "legroom"),
    ],
)
def test_a_search_reads_all_of_a_content_in_any_script(gate, stored, text):
    gate.remember("Keeps 50 bees")
    memory_id = gate.remember(**stored)
    assert [memory.memory_id for memory in search(gate, text).items] == [memory_id]


def test_a_search_pages_through_every_match_and_counts_nothing_hidden(gate):
    gate.admit_all([candidate(f"Takes bus {n}", purposes=BOTH if n % 3 else [PURPOSE]) for n in range(12)])
    found = every_item(lambda at: search(gate, "bus", cursor=at, limit=3))
    assert [memory.text for memory in found] == [f"Takes bus {n}" for n in (0, 3, 6, 9)]
    assert search(gate, "bus", limit=4).next_cursor is None
    nothing = search(gate, "tram")
    assert (nothing.items, nothing.searched) == ([], 4)
    logged = list_entries(gate.deployment, TENANT, event="viewed").items[0]
    assert logged.details == {"what": "search", "record_ids": []}


@pytest.mark.parametrize("text", [None, " ", "\u200b"])
def test_a_search_for_nothing_is_refused(gate, text):
    with pytest.raises(InvalidInput, match="Give words"):
        search(gate, text)


def test_a_traces_totals_count_nothing_of_other_purposes(gate):
    memory_id = gate.remember(key="seat", purposes=BOTH)
    gate.remember("Pays for seats", "inference", derived_from=[memory_id], purposes=["billing"])
    for purpose in BOTH:
        receipt_id = gate.recall("aisle seats", purpose=purpose).receipt_id
        record_action(gate.deployment, ActionRequest(tenant_id=TENANT, receipt_id=receipt_id, name="refund"))
    gate.remember("Sits anywhere", key="seat", purposes=["billing"])
    for principal, totals in [(operator(), [2, 2, 1, 1]), (LIMITED, [1, 1, 0, 0])]:
        traced = trace(gate.deployment, principal, TENANT, memory_id, whole_lineage=True)
        assert [traced.totals[name] for name in ("recalls", "actions", "lineage", "replacements")] == totals
