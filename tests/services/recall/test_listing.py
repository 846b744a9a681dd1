"""The reads that need no index, on each ledger."""

from memvet.ledger.tables import audit
from memvet.schemas.recall import ListRequest, MemoryRequest, SessionRequest
from memvet.services.recall.listing import get_current, history, list_current
from memvet.services.reports.mirrors import session_page
from memvet.services.runtime.principal import operator
from tests.harness import PURPOSE, SUBJECT, TENANT, candidate

READER = {"tenant_id": TENANT, "purpose": PURPOSE, "subject_id": SUBJECT}


def test_pages_filters_and_versions(any_gate):
    gate, caller = any_gate, operator()
    rows = [
        candidate(f"Booking {row}", key=f"b:{row}", tags=[f"t{row % 2}"], metadata={"n": row})
        for row in range(7)
    ]
    ids = [decision.memory_id for decision in gate.admit_all(rows)]
    other = gate.remember("Booking 9", subject_id="user-5", tags=["t0"])

    def listed(**filters):
        found, cursor = [], None
        while True:
            request = ListRequest(**READER, limit=2, cursor=cursor, **filters)
            page = list_current(gate.deployment, caller, request)
            found += [memory.memory_id for memory in page.memories]
            if not (cursor := page.next_cursor):
                return found

    assert listed() == listed(key_prefix="B:", scope="user", source_type="user", since="2020-01-01") == ids
    assert listed(tags=["t0"]) == ids[::2]
    assert listed(metadata={"n": 3}) == listed(key="b:3") == listed(memory_ids=[ids[3], other]) == [ids[3]]
    assert listed(memory_ids=[]) == listed(kind="episodic") == []
    assert gate.recalled("booking", tags=["t1"], metadata={"n": 1}) == {"Booking 1"}

    about = MemoryRequest(**READER, memory_id=gate.remember("Booking 8", key="b:0"))
    assert get_current(gate.deployment, caller, about).memories[0].text == "Booking 8"
    versions = history(gate.deployment, caller, about).memories
    assert [version.text for version in versions] == ["Booking 0", "Booking 8"]


def test_a_long_history_is_whole_by_any_of_its_ids(make_gate):
    gate = make_gate(policy={"budgets": {"hourly": 10**9}})
    texts = [f"Has {points} loyalty points" for points in range(120)]
    ids = [one.memory_id for one in gate.admit_all([candidate(text, key="points") for text in texts])]
    for memory_id in (ids[0], ids[60], ids[-1]):
        versions = history(gate.deployment, operator(), MemoryRequest(**READER, memory_id=memory_id)).memories
        assert [version.text for version in versions] == texts


def test_a_listing_of_a_sessions_subjects_is_audited(any_gate):
    gate = any_gate
    memory_id = gate.remember(session_id="s-1")
    gate.remember("Likes soup", session_id="s-2")
    request = SessionRequest(tenant_id=TENANT, purpose=PURPOSE, session_id="s-1")
    (item,) = session_page(gate.deployment, operator(), request).items
    assert (item.memory_id, item.subject_id) == (memory_id, SUBJECT)
    with gate.deployment.read() as tx:
        (entry,) = tx.connection.execute(audit.select().where(audit.c.event == "viewed"))
    assert memory_id in str(entry)
