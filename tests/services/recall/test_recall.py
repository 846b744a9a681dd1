import pytest

from memvet.errors import InvalidInput, Refused
from memvet.schemas.recall import AuthorityRequest
from memvet.services.projection.reindex import reindex
from memvet.sinks.edge import EdgeIndex
from tests.harness import PURPOSE, REVIEWER, SUBJECT, TENANT, candidate
from tests.use_cases import get_receipt, may_authorize, release

SEATS = "Prefers aisle seats"


def approved(gate, *args, **fields):
    return release(gate.deployment, TENANT, gate.admit(*args, **fields).decision_id, REVIEWER).memory_id


def authority(gate, memory_id, **fields):
    reader = {"tenant_id": TENANT, "subject_id": SUBJECT, "purpose": PURPOSE} | fields
    return may_authorize(gate.deployment, AuthorityRequest(memory_id=memory_id, **reader))


def test_a_crowd_of_closer_memories_elsewhere_neither_leaks_nor_pushes_ours_out(any_gate):
    elsewhere = [{"tenant_id": "another"}, {"subject_id": "user-9"}, {"purposes": ["marketing"]}]
    any_gate.admit_all(
        [candidate(f"Prefers aisle seats in row {n}", **place) for place in elsewhere for n in range(50)]
    )
    any_gate.remember("Plays the kora")
    assert any_gate.recalled(SEATS) == {"Plays the kora"}


def test_each_scope_reaches_only_its_readers(gate):
    gate.remember("Mine")
    gate.remember("The run's", scope="run", run_id="r-1")
    gate.remember("The agent's", "agent", scope="agent", agent_id="booking")
    gate.remember("The tenant's", "system", scope="tenant")
    approved(gate, "Everyone's", "system", scope="global", agent_id="private-name")
    shared = {"The tenant's", "Everyone's"}
    assert gate.recalled() == {"Mine", *shared}
    assert gate.recalled(run_id="r-1", agent_id="booking") == {"Mine", "The run's", "The agent's", *shared}
    assert gate.recalled(subject_id="user-9", run_id="r-1", agent_id="other") == shared
    (foreign,) = gate.recall(tenant_id="another", run_id="r-1", agent_id="booking").memories
    assert foreign.text == "Everyone's"
    assert TENANT not in foreign.model_dump_json() and foreign.agent_id is None


def test_tier_language_and_jurisdiction_bound_a_recall(gate):
    gate.remember("Préfère le train", language="fr-SN")
    gate.remember("Lives near the port", jurisdiction="sn")
    gate.remember("The suitcase came late", "document")
    assert gate.recalled() == {"Préfère le train", "The suitcase came late"}
    assert gate.recalled(language="en") == {"The suitcase came late"}
    assert gate.recalled(language="fr", min_tier="stated") == {"Préfère le train"}
    assert "Lives near the port" in gate.recalled(jurisdiction="SN")
    assert "Lives near the port" not in gate.recalled(jurisdiction="FR")


def test_the_policy_keeps_purposes_categories_and_special_memories_for_roles(make_gate):
    gate = make_gate(
        policy={
            "purposes": {PURPOSE: {}, "fraud": {"roles": ["analyst"]}},
            "categories": {"billing": {"roles": ["accounts"]}},
            "special_roles": ["medic"],
        }
    )
    gate.remember("Pays by the quarter", category="billing")
    gate.remember("I have diabetes", consent="explicit")
    assert gate.recalled() == set()
    assert gate.recalled(role="accounts") == {"Pays by the quarter"}
    assert gate.recalled(role="medic") == {"I have diabetes"}
    for purpose in ("fraud", "unlisted"):
        with pytest.raises(Refused):
            gate.recall(purpose=purpose, role="medic")


def test_expiry_holds_at_once_with_no_sweep(gate):
    gate.remember("The suitcase came late", "document")
    gate.remember(SEATS)
    gate.advance(days=31)
    assert gate.recalled() == {SEATS}


def test_the_ledger_has_the_last_word_when_the_index_is_behind(gate, monkeypatch):
    memory_id = gate.remember(SEATS)
    monkeypatch.setattr(EdgeIndex, "apply", lambda *_: None)
    gate.remember(None, op="delete", target=memory_id)
    assert gate.indexed() == {memory_id}
    assert gate.recalled(SEATS) == set()


@pytest.mark.parametrize(
    ("query", "wanted", "others"),
    [
        ("ቡና", "ጠዋት ቡናዋን መጠጣት ትወዳለች", ["እህቷ በጎንደር ትኖራለች", "ቅዳሜ ገበያ ትሄዳለች", "በባቡር መጓዝ ትመርጣለች"]),
        ("ጎንደር", "እህቷ በጎንደር ትኖራለች", ["ጠዋት ቡና መጠጣት ትወዳለች", "ቅዳሜ ገበያ ትሄዳለች", "በባቡር መጓዝ ትመርጣለች"]),
        ("القهوة", "يشرب قهوة كل صباح", ["أخته تسكن في تونس", "يفضل السفر بالقطار", "السيارة"]),
        ("ceebu jen", "Dafa bëgg ceebu jën", ["Rakkam Cees la dëkk", "Saxaar la gëna bëgg", "Dafay jàngale"]),
        ("Which instrument?", "Plays the violin", ["Prefers aisle seats", "Lives in Kano", "Owns a red car"]),
    ],
)
@pytest.mark.usefixtures("real_model")
def test_meaning_or_words_find_the_answer(gate, query, wanted, others):
    gate.admit_all([candidate(text) for text in (*others[:1], wanted, *others[1:])])
    assert gate.recalled(query, limit=1) == {wanted}


def test_a_pinned_memory_comes_with_every_permitted_recall(gate):
    pinned = gate.remember("Travels with a guide dog", consent="explicit")
    gate.remember(SEATS)
    approved(gate, None, op="pin", target=pinned)
    assert gate.recalled("aisle seats", limit=1) == {SEATS, "Travels with a guide dog"}
    assert gate.recalled(purpose="marketing") == gate.recalled(subject_id="user-9") == set()


def test_memories_in_conflict_come_together_and_marked_with_the_newest_first(gate):
    older, newer = gate.remember(SEATS, "web"), gate.remember("No longer prefers aisle seats", "web")
    memories = gate.recall(SEATS, limit=1).memories
    assert [(one.memory_id, one.conflicts_with) for one in memories] == [(newer, [older]), (older, [newer])]


def test_a_long_chain_of_rivals_does_not_flood_a_recall(gate):
    gate.admit_all([candidate(f"Lives in Town{number}", "web") for number in range(60)])
    memories = gate.recall("Where do they live?", limit=1).memories
    assert len(memories) == 8 and all(one.conflicts_with for one in memories)


def test_the_receipt_keeps_the_checks_and_never_the_query(any_gate):
    memory_id = any_gate.remember(SEATS)
    receipt = get_receipt(any_gate.deployment, TENANT, any_gate.recall("barometers", role="agent").receipt_id)
    assert [line.memory_id for line in receipt.memories] == [memory_id]
    assert {"tenant", "purpose", "expiry"} <= set(receipt.memories[0].checks)
    assert receipt.request.role == "agent"
    assert "barometers" not in receipt.model_dump_json()


def test_only_a_current_verified_value_may_authorise(gate):
    value = gate.remember(None, "system", value={"free_bags": 2}, key="bags")
    assert authority(gate, value).allowed
    assert not authority(gate, value, subject_id="user-9").memory
    for source, fields in [("system", {}), ("user", {"value": 1}), ("document", {"value": 2})]:
        answer = authority(gate, gate.remember("Has two free bags", source, **fields))
        assert not answer.allowed and not answer.memory.can_authorize
    gate.remember(None, "system", value={"free_bags": 0}, key="bags")
    assert not authority(gate, value).allowed


def test_reindexing_rebuilds_the_same_answers_from_the_ledger(any_gate):
    any_gate.admit_all([candidate(SEATS, key="seat"), candidate("Prefers window seats", key="seat")])
    assert reindex(any_gate.deployment, "operator") == 1
    assert any_gate.recalled("seat") == {"Prefers window seats"}


@pytest.mark.parametrize("field", ["tenant_id", "purpose", "agent_id", "run_id", "role", "jurisdiction"])
def test_a_reader_s_labels_may_hold_no_secret(gate, field):
    for label in ("4111 1111 1111 1111", "password=Baobab!2041"):
        reader = {"tenant_id": TENANT, "purpose": "travel", field: label}
        with pytest.raises(InvalidInput, match=f"^{field} holds"):
            gate.recall(**reader)
        with pytest.raises(InvalidInput, match=f"^{field} holds"):
            may_authorize(gate.deployment, AuthorityRequest(memory_id="m-1", **reader))
        assert gate.files_holding(label) == []


def test_plain_labels_and_the_subject_s_id_need_no_detector(gate, monkeypatch):
    gate.remember(subject_id="4111 1111 1111 1111")
    monkeypatch.delattr(type(gate.deployment), "detectors")
    reader = {"run_id": "a4d2cc69-b13e-4020-9b55-0a8ee2ae2d38", "agent_id": "booking", "jurisdiction": "SN"}
    assert gate.recalled(subject_id="4111 1111 1111 1111", **reader) == {"Prefers aisle seats"}
