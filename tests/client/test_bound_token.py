"""A token for one subject reaches nothing of another, though both have the same writer."""

import httpx
import pytest

import memvet
from memvet.errors import Denied, InvalidInput, NotFound
from memvet.services.access.tokens import issue_token
from tests.harness import PURPOSE, REVIEWER, SUBJECT, TENANT, candidate, codes
from tests.use_cases import erase_subject

SAID = {"source": {"type": "user", "ref": "message:1"}}
OTHER = "user-5"


def bound_token(gate, subject_id=SUBJECT, **fields):
    fields = {"name": "booking", "role": "writer", "tenants": [TENANT]} | fields
    return issue_token(gate.deployment, subject_id=subject_id, **fields).token


@pytest.fixture
def bound(gate, access):
    return access | {"token": bound_token(gate)}


def http_of(access):
    return httpx.Client(base_url=access["url"], headers={"Authorization": f"Bearer {access['token']}"})


def test_the_subject_comes_from_the_token(gate, bound):
    shared = gate.remember("The lounge opens at six", "system", scope="tenant")
    with memvet.Client(**bound) as client, http_of(bound) as http:
        own = client.remember("Likes soup", candidate_id="c-1", **SAID)
        raw = http.post("/v1/candidates", json=candidate("Flies from Oslo", subject_id=None)).json()
        assert [memory.memory_id for memory in client.list_all()] == [shared, own.memory_id, raw["memory_id"]]
        assert client.get(raw["memory_id"]).subject_id == client.identity().subject_id == SUBJECT
        assert client.decision("c-1") == own
        recall = client.recall("soup", subject_id=SUBJECT)
        assert own.memory_id in client.record_action("order", receipt_id=recall.receipt_id).memory_ids


def test_nothing_of_another_subject_is_reached(gate, access, bound):
    with memvet.Client(**access) as unbound:
        theirs = unbound.remember("Likes soup", subject_id=OTHER, candidate_id="c-1", **SAID)
        receipt_id = unbound.recall(subject_id=OTHER).receipt_id
    memory_id = theirs.memory_id
    with memvet.Client(**bound) as client, http_of(bound) as http:
        for call in (
            lambda: client.recall("soup", subject_id=OTHER),
            lambda: client.list(subject_id=OTHER),
            lambda: client.get(memory_id, subject_id=OTHER),
            lambda: client.history(memory_id, subject_id=OTHER),
            lambda: client.may_authorize(memory_id, subject_id=OTHER),
            lambda: client.remember("Likes soup", subject_id=OTHER, candidate_id="c-1", **SAID),
            lambda: client.remember("Everyone likes soup", scope="tenant", **SAID),
            lambda: client.remember_many(
                [{"text": "Tea", **SAID}, {"text": "Tea", "subject_id": OTHER, **SAID}]
            ),
        ):
            with pytest.raises(Denied, match="subject"):
                call()
        assert client.check_copies([memory_id]).active_ids == []
        for call in (
            lambda: client.get(memory_id),
            lambda: client.history(memory_id),
            lambda: client.decision("c-1"),
            lambda: client.record_action("order", receipt_id=receipt_id),
        ):
            with pytest.raises(NotFound):
                call()
        assert client.may_authorize(memory_id).memory is None
        assert client.list_all(memory_ids=[memory_id]) == []
        assert codes(client.forget(memory_id, **SAID)) == ["conflict.target_unknown"]
        assert codes(client.remember("Eats", derived_from=[memory_id], **SAID)) == [
            "provenance.parent_subject"
        ]
        for path in (f"decisions/{theirs.decision_id}", f"receipts/{receipt_id}"):
            assert http.get(f"/v1/tenants/{TENANT}/{path}").status_code == 404
        promotion = http.post(f"/v1/tenants/{TENANT}/memories/{memory_id}/promote", json={"reason": "sure"})
        assert promotion.json()["error"]["code"] == "subject"
    assert [memory.memory_id for memory in gate.memories()] == [memory_id]


def test_the_subjects_id_is_sealed_and_their_erasure_ends_the_token(gate, access):
    person = "quokka@example.org"
    with memvet.Client(**access | {"token": bound_token(gate, person, name="faq", role="reader")}) as client:
        gate.remember(subject_id=person)
        assert len(client.list_all(purpose=PURPOSE)) == 1
        assert gate.files_holding(person) == []
        erase_subject(gate.deployment, TENANT, person, REVIEWER)
        gate.remember("Likes soup", subject_id=person)
        with pytest.raises(Denied):
            client.list_all()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"role": "operator"}, "writer's or a reader's"),
        ({"role": "reader", "tenants": ["*"]}, "one tenant"),
        ({"role": "reader", "name": SUBJECT}, "audit log"),
        ({"role": "reader", "subject_id": ""}, "subject"),
    ],
)
def test_a_token_that_could_not_keep_to_its_subject_is_not_issued(gate, fields, cause):
    with pytest.raises((InvalidInput, ValueError), match=cause):
        bound_token(gate, **fields)
