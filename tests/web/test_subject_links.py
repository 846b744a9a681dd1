"""What a subject's link shows, and what it may erase by itself."""

from datetime import datetime, timedelta

import pytest

from tests.harness import PURPOSE, REVIEWER, SUBJECT, TENANT
from tests.use_cases import erase_subject, release
from tests.web.scene import NEWCOMER, TEXT, Site, ok, refusal

POLICY = {"purposes": {PURPOSE: {}, "fraud_review": {"roles": ["analyst"]}}}
FLAG = "Made three refund requests in a week"


@pytest.fixture
def tenant(gate):
    gate.activate(POLICY)
    return Site(gate).tenant(TENANT)


def link(tenant, **asked):
    return tenant.bearer("operator").post("subjects/links", {"subject_id": SUBJECT} | asked)


def person(tenant, **asked):
    bearer = tenant.bearer("subject")
    bearer.headers = {"Authorization": f"Bearer {ok(link(tenant, **asked))['token']}"}
    return bearer


def shown(bearer):
    return {memory["text"] for memory in ok(bearer.get("/v1/me/memories"))["items"]}


def erase(bearer, memory_id):
    return bearer.post(f"/v1/me/memories/{memory_id}/erase")


def test_a_link_leaves_out_purposes_kept_for_a_role_unless_they_are_chosen(gate, tenant):
    gate.remember(TEXT)
    flag = gate.remember(FLAG, "agent", purposes=["fraud_review"])
    by_default = person(tenant)
    assert shown(by_default) == {TEXT}
    refusal(erase(by_default, flag), 404)
    refusal(by_default.post("/v1/me/export"), 403)
    assert shown(person(tenant, purposes=["fraud_review"])) == {FLAG}
    assert shown(person(tenant, purposes=[PURPOSE, "fraud_review"])) == {TEXT, FLAG}
    refusal(link(tenant, purposes=[]), 422)


def test_a_link_says_its_purposes_and_lasts_a_week(gate, tenant):
    made = ok(link(tenant))
    assert made["purposes"] == [PURPOSE]
    assert round((datetime.fromisoformat(made["expires_at"]) - gate.now()) / timedelta(hours=1)) == 168
    gate.activate({})
    assert ok(link(tenant))["purposes"] == ["*"]
    gate.activate({"purposes": {PURPOSE: {"roles": []}}})
    assert "at least one purpose" in refusal(link(tenant), 400)


def test_a_narrowed_link_answers_a_writer_and_learns_nothing_of_other_purposes(gate, tenant):
    seen = gate.admit(TEXT, writer=NEWCOMER)
    gate.admit(FLAG, writer=NEWCOMER, purposes=["fraud_review"])
    answer = ok(person(tenant).post("/v1/me/writers", {"writer": NEWCOMER.name, "allowed": True}))
    assert [one["decision_id"] for one in answer["decisions"]] == [seen.decision_id]
    assert gate.recalled() == {TEXT}


def verified(gate):
    return gate.remember("Holds silver status", "system")


def pinned(gate):
    memory_id = gate.remember()
    gate.admit(None, op="pin", target=memory_id)
    release(gate.deployment, TENANT, gate.queue()[0].item_id, REVIEWER)
    return memory_id


def in_place_of_a_verified_one(gate):
    gate.admit("Holds gold status", op="update", target=verified(gate))
    return release(gate.deployment, TENANT, gate.queue()[0].item_id, REVIEWER).memory_id


def in_place_of_an_unseen_one(gate):
    both = {"key": "note", "purposes": [PURPOSE, "fraud_review"]}
    gate.remember(FLAG, **both)
    later = gate.remember(TEXT, **both)
    gate.remember("Likes night trains", key="note", purposes=["fraud_review"])
    return later


@pytest.mark.parametrize("make", [verified, pinned, in_place_of_a_verified_one, in_place_of_an_unseen_one])
def test_deleting_what_the_organisation_relies_on_contests_it(gate, tenant, make):
    memory_id = make(gate)
    texts = [one.text for one in gate.memories(everything=True)]
    for _ in range(2):
        answer = erase(person(tenant), memory_id)
        assert (answer.status_code, answer.json()) == (202, {"outcome": "contested", "erasure": None})
    (item,) = gate.queue()
    assert (item.kind, item.memory.memory_id, item.note) == ("contested", memory_id, "Please delete this.")
    assert [one.text for one in gate.memories(everything=True)] == texts
    assert gate.recalled() == set()
    release(gate.deployment, TENANT, item.item_id, REVIEWER)
    assert gate.recalled() == {item.memory.text}


def test_a_verified_record_that_is_out_of_use_stays_on_record(gate, tenant):
    earlier = gate.remember("Holds silver status", "system", key="status")
    gate.remember("Holds gold status", "system", key="status")
    assert "kept on record" in refusal(erase(person(tenant), earlier), 409)
    assert "Holds silver status" in shown(person(tenant))


def test_a_request_to_delete_keeps_the_note_of_an_earlier_contest(gate, tenant):
    memory_id, subject = verified(gate), person(tenant)
    subject.post(f"/v1/me/memories/{memory_id}/contest", {"note": "See my letter."})
    for _ in range(2):
        erase(subject, memory_id)
    assert gate.queue()[0].note == "Please delete this. See my letter."


def test_an_erased_person_gets_no_link_until_they_write_again(gate, tenant):
    gate.remember()
    erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    assert "erased" in refusal(link(tenant), 409)
    gate.remember("Likes night trains")
    assert ok(link(tenant))["token"]
