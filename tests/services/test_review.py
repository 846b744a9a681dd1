import pytest

from memvet.errors import InvalidInput, NotFound, Refused
from memvet.schemas.review import Signoff
from memvet.schemas.writer import Writer
from memvet.services import audit_log
from memvet.services.erase import erase_subject
from memvet.services.grants import answer_writer
from memvet.services.promote import promote
from memvet.services.queue import find_item_id, get_item
from memvet.services.review import reject, release
from memvet.services.revoke import revoke
from tests.harness import REVIEWER, SUBJECT, TENANT, candidate, codes

BOOKING = Writer(name="booking", tenants=(TENANT,), ceiling="stated")
CRM = Writer(name="crm", tenants=(TENANT,), source_types=("system", "tool"), ceiling="verified")


def hold(gate, text="Books the taxi after the hotel", **fields):
    decision = gate.admit(text, kind="procedural", **fields)
    assert decision.outcome == "quarantined"
    return decision.decision_id


def test_a_release_is_a_signed_revision_that_redelivery_finds(any_gate):
    fields = candidate("Books the taxi after the hotel", kind="procedural")
    (held,) = any_gate.admit_all([fields])
    (item,) = any_gate.queue()
    assert (item.text, any_gate.recalled()) == (fields["text"], set())

    released = release(any_gate.core, TENANT, item.item_id, REVIEWER)
    assert (released.outcome, released.revision, released.decision_id) == ("admitted", 2, held.decision_id)
    assert (released.expires_at - held.received_at).days == 180
    assert (any_gate.recalled(), any_gate.queue()) == ({fields["text"]}, [])
    assert any_gate.admit_all([fields]) == [released]
    (entry,) = audit_log.list_entries(any_gate.core, TENANT, event="released").items
    assert (entry.actor, entry.reason) == (REVIEWER.actor, REVIEWER.reason)


def test_a_rejection_is_final(any_gate):
    item = hold(any_gate)
    assert codes(reject(any_gate.core, TENANT, item, REVIEWER)) == ["gate.review_rejected", "gate.procedural"]
    with pytest.raises(Refused, match="no longer waiting"):
        release(any_gate.core, TENANT, item, REVIEWER)
    assert any_gate.memories() == []


def test_a_secret_is_never_released(gate):
    decision = gate.admit("My password is Baobab!2041", kind="procedural")
    assert gate.queue() == []
    with pytest.raises(Refused, match="never held"):
        release(gate.core, TENANT, decision.decision_id, REVIEWER)


def test_a_release_applies_today_s_policy(gate):
    item = hold(gate)
    gate.activate({"purposes": {"support": {}}})
    assert codes(release(gate.core, TENANT, item, REVIEWER)) == ["gate.not_listed"]
    assert gate.memories() == gate.queue() == []


def test_a_release_checks_the_parents_again(gate):
    item = hold(gate, derived_from=[gate.remember(key="seat")])
    gate.remember("Prefers window seats", key="seat")
    assert codes(release(gate.core, TENANT, item, REVIEWER)) == ["provenance.parent_inactive"]


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda gate: gate.advance(days=31),
        lambda gate: erase_subject(gate.core, TENANT, SUBJECT, REVIEWER),
        lambda gate: revoke(gate.core, TENANT, "source", "chat:1", REVIEWER),
    ],
    ids=["expired", "erased", "revoked"],
)
def test_what_has_gone_meanwhile_is_not_released(gate, meanwhile):
    item = hold(gate, ref="chat:1")
    meanwhile(gate)
    assert gate.queue() == []
    with pytest.raises(Refused):
        release(gate.core, TENANT, item, REVIEWER)


def test_a_release_replaces_only_what_the_reviewer_has_seen(gate):
    gate.remember(key="seat")
    item = gate.admit("Prefers window seats", "web", key="seat").decision_id
    newer = gate.remember("Prefers middle seats", key="seat")
    with pytest.raises(Refused, match="not seen"):
        release(gate.core, TENANT, item, REVIEWER)
    assert get_item(gate.core, TENANT, item).other.memory_id == newer
    released = release(gate.core, TENANT, item, REVIEWER)
    assert (released.supersedes, released.tier) == ([newer], "claim")


@pytest.mark.parametrize("actor", ["booking", "Planner"])
def test_neither_a_writer_nor_its_agent_approves_its_own_write(gate, actor):
    own = Signoff(actor=actor, reason="looks right")
    item = hold(gate, writer=BOOKING, agent_id="planner")
    memory_id = gate.remember(writer=BOOKING, agent_id="planner")
    with pytest.raises(Refused, match="its own write"):
        release(gate.core, TENANT, item, own)
    with pytest.raises(Refused, match="its own write"):
        promote(gate.core, TENANT, memory_id, own)


def test_a_writer_cannot_settle_a_conflict_in_its_own_favour(gate):
    own = gate.remember(writer=BOOKING)
    gate.remember("No longer prefers aisle seats")
    with pytest.raises(Refused, match="its own write"):
        release(gate.core, TENANT, gate.queue()[0].item_id, Signoff(actor="booking", reason="mine"), keep=own)


def test_another_tenant_s_item_and_a_broken_id_look_like_none(any_gate):
    item = hold(any_gate)
    for tenant, name in [("other", item), (TENANT, "a\x00b"), (TENANT, "\udcff")]:
        with pytest.raises(NotFound):
            release(any_gate.core, tenant, find_item_id(any_gate.core, tenant, name), REVIEWER)
        with pytest.raises(NotFound):
            get_item(any_gate.core, tenant, name)


def test_a_password_in_a_reason_is_not_kept(gate):
    release(gate.core, TENANT, hold(gate), Signoff(actor="dpo", reason="Their password is Baobab!2041"))
    (entry,) = audit_log.list_entries(gate.core, TENANT, event="released").items
    assert entry.reason.startswith("Their password") and "Baobab" not in entry.reason


@pytest.mark.parametrize("allowed", [True, False])
def test_only_the_subject_answers_a_writer_that_is_new_to_them(gate, allowed):
    newcomer = BOOKING.model_copy(update={"ask_subject": True})
    held = gate.admit(writer=newcomer)
    with pytest.raises(Refused, match="Only the subject"):
        release(gate.core, TENANT, held.decision_id, REVIEWER)
    (answered,) = answer_writer(gate.core, TENANT, SUBJECT, "booking", REVIEWER, allowed=allowed)
    later = gate.admit("Plays the kora", writer=newcomer)
    assert answered.outcome == later.outcome == ("admitted" if allowed else "rejected")


def test_promotion_raises_one_memory_and_keeps_its_origin(any_gate):
    claim = any_gate.remember("Holds gold status", "document", value="gold")
    summary = any_gate.remember("Is a frequent flyer", "agent", derived_from=[claim])
    promoted = promote(any_gate.core, TENANT, claim, REVIEWER)
    assert (promoted.tier, promoted.can_authorize, promoted.outsider_lineage) == ("verified", True, True)
    assert (promoted.expires_at - promoted.created_at).days == 365
    assert [one.memory_id for one in any_gate.recall(min_tier="verified").memories] == [claim]
    assert {one.memory_id: one.tier for one in any_gate.memories()}[summary] == "claim"
    (entry,) = audit_log.list_entries(any_gate.core, TENANT, event="promoted").items
    assert (entry.actor, entry.reason, entry.details["memory_id"]) == ("dpo", REVIEWER.reason, claim)


def test_a_renewed_memory_is_promoted_by_the_support_that_still_runs(gate):
    memory_id = gate.remember()
    gate.advance(days=170)
    gate.remember(ref="message:later")
    gate.advance(days=20)
    promoted = promote(gate.core, TENANT, memory_id, REVIEWER)
    assert (promoted.tier, promoted.source.ref) == ("verified", "message:later")


def test_a_check_promotes_only_the_values_that_pass(make_gate):
    gate = make_gate(policy={"checks": {"bags": {"key": "bags", "minimum": 0, "maximum": 3}}})
    for value in (9, True, "2"):
        with pytest.raises(Refused, match="does not pass"):
            promote(gate.core, TENANT, gate.remember(None, value=value, key="bags"), REVIEWER, check="bags")
    memory_id = gate.remember(None, value=2, key="bags")
    with pytest.raises(InvalidInput):
        promote(gate.core, TENANT, memory_id, REVIEWER, check="seats")
    assert promote(gate.core, TENANT, memory_id, REVIEWER, check="bags").can_authorize


def test_a_system_attests_only_its_equal_value_about_the_same_subject(gate):
    claim = gate.remember("Says they hold gold status", value="gold", writer=BOOKING)

    def record(value, source="system", **fields):
        return gate.remember(None, source, value=value, writer=CRM, **fields)

    for wrong in (record("silver"), record("gold", subject_id="user-9"), record("gold", "tool", key="other")):
        with pytest.raises(Refused, match="attesting"):
            promote(gate.core, TENANT, claim, REVIEWER, attested_by=wrong)
    assert promote(gate.core, TENANT, claim, REVIEWER, attested_by=record("gold", key="status")).can_authorize
