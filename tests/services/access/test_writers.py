import pytest

from memvet.errors import InvalidInput, Refused
from memvet.formats.records import candidate_json
from memvet.formats.signing import Signer
from memvet.schemas.writer import FleetWriter, unsigned_writer
from memvet.services.access.key_uses import KeyUses
from memvet.services.access.writers import (
    Message,
    list_writers,
    register_writers,
    revoke_writer,
    verify_signatures,
)
from memvet.services.admission.admit import admit
from tests.harness import TENANT, candidate, codes

BOOKING, HELPDESK, NEXT = (Signer.from_seed(bytes([number]) * 32) for number in range(3))


def register(gate, name="booking", signer=BOOKING, **bounds):
    writer = FleetWriter(**{"name": name, "tenants": (TENANT,), "public_keys": (signer.public_key,)} | bounds)
    register_writers(gate.deployment, [writer], "operator")


def send(gate, fields, signer=BOOKING, unsigned=None, headers=None):
    value = candidate_json(fields)
    headers = headers or dict(signer.headers(value) if signer else ())
    message = Message("offset 0", value, headers, gate.deployment.now())
    return admit(gate.deployment, verify_signatures(gate.deployment, [message], unsigned))[0]


def test_a_new_writer_starts_at_claim(any_gate):
    register(any_gate)
    decision = send(any_gate, candidate())
    assert (decision.writer, decision.tier, codes(decision)) == ("booking", "claim", ["provenance.ceiling"])


@pytest.mark.parametrize(
    "fields",
    [
        candidate(tenant_id="another"),
        candidate(source="system"),
        candidate(source="agent", scope="tenant"),
        candidate(purposes=["travel", "marketing"]),
    ],
)
def test_a_writer_keeps_to_its_bounds(gate, fields):
    register(gate, purposes=("travel",), ceiling="verified")
    assert codes(send(gate, fields)) == ["auth.out_of_bounds"]
    assert gate.memories(tenant_id=fields["tenant_id"]) == []


def test_nobody_can_use_up_another_writers_ids_or_budget(make_gate):
    gate = make_gate(policy={"budgets": {"run": 10, "hourly": 10}})
    register(gate, ceiling="stated")
    register(gate, "helpdesk", HELPDESK, ceiling="stated")
    first = candidate("Likes trains", candidate_id="c-1", run_id="r-1")
    assert codes(send(gate, first, signer=None)) == ["auth.unsigned"]
    assert codes(send(gate, first | {"text": "x"}, headers=dict(BOOKING.headers(b"other")))) == [
        "auth.bad_signature"
    ]
    assert send(gate, first, HELPDESK).outcome == "admitted"
    assert send(gate, candidate(candidate_id="c-1", run_id="r-1")).outcome == "admitted"
    assert "budget.run" in codes(send(gate, candidate("Likes boats", run_id="r-1")))


def test_a_rotated_key_works_through_the_overlap_and_then_stops(gate):
    register(gate)
    register(gate, signer=NEXT)
    gate.advance(hours=23)
    assert [send(gate, candidate(), signer).outcome for signer in (BOOKING, NEXT)] == ["admitted"] * 2
    gate.advance(hours=2)
    assert codes(send(gate, candidate(), BOOKING)) == ["auth.expired_key"]
    with pytest.raises(Refused, match="rotated out"):
        register(gate)
    assert send(gate, candidate(), NEXT).outcome == "admitted"


def test_a_revoked_writer_is_refused_and_a_redelivery_keeps_its_decision(gate):
    register(gate)
    before = send(gate, fields := candidate())
    revoke_writer(gate.deployment, "booking", "operator")
    assert codes(send(gate, candidate("Likes trains"))) == ["auth.revoked_writer"]
    assert send(gate, fields) == before
    with pytest.raises(Refused, match="new name"):
        register(gate)


def test_an_unsigned_record_is_a_new_claim_at_most(gate):
    anyone = unsigned_writer((TENANT,))
    memory_id = gate.remember("The suitcase came late", "document", key="bag")
    assert send(gate, candidate(None, "system", value=1), None, anyone).tier == "claim"
    assert "conflict.unsigned" in codes(
        send(gate, candidate("It came early", "web", key="bag"), None, anyone)
    )
    for fields in (candidate(None, op="delete", target=memory_id), candidate(tenant_id="another")):
        assert codes(send(gate, fields, None, anyone)) == ["auth.out_of_bounds"]


def test_a_fleet_is_registered_whole_or_not_at_all(gate):
    twins = [FleetWriter(name=name, tenants=("*",), public_keys=(BOOKING.public_key,)) for name in "ab"]
    with pytest.raises(Refused, match="already belongs"):
        register_writers(gate.deployment, twins, "operator")
    with pytest.raises(InvalidInput, match="reserved"):
        register(gate, "Operator")
    assert list_writers(gate.deployment) == []


def test_a_keys_last_use_is_kept_to_five_minutes_and_only_for_true_signatures(any_gate):
    deployment, start = any_gate.deployment, 1_800_000_000
    register(any_gate, public_keys=(BOOKING.public_key, NEXT.public_key))
    worker, other_worker = KeyUses(deployment), KeyUses(deployment)

    def used_after(uses, seconds, signer=BOOKING, value=b"signed"):
        messages = [Message("offset 0", value, dict(signer.headers(b"signed")), start + seconds)]
        uses.note(messages, verify_signatures(deployment, messages))
        times = {key.public_key: key.last_used_at for key in list_writers(deployment)[0].keys}
        return times[signer.public_key] and times[signer.public_key].timestamp() - start

    assert [used_after(worker, seconds) for seconds in (0, 299, 300)] == [0, 0, 300]
    assert used_after(other_worker, 100) == 300
    assert used_after(worker, 900, NEXT, b"changed on the way") is None
    revoke_writer(deployment, "booking", "operator")
    assert used_after(worker, 900) == 900
