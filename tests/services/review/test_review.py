import pytest

from memvet.errors import InvalidInput, NotFound, Refused
from memvet.schemas.review import Signoff
from memvet.schemas.writer import FleetWriter, Writer
from memvet.services.access.writers import register_writers
from memvet.services.review.grants import answer_writer
from memvet.services.review.queue import find_item_id, find_memory_id
from tests.harness import REVIEWER, SUBJECT, TENANT, candidate, codes
from tests.use_cases import (
    contest,
    correct,
    erase_subject,
    get_item,
    list_entries,
    promote,
    reject,
    reject_named,
    release,
    revoke,
    roll_back,
)

BOOKING = Writer(name="booking", tenants=(TENANT,), ceiling="stated")


def hold(gate, text="Books the taxi after the hotel", **fields):
    decision = gate.admit(text, kind="procedural", **fields)
    assert decision.outcome == "quarantined"
    return decision.decision_id


def test_a_release_is_a_signed_revision_that_redelivery_finds(any_gate):
    fields = candidate("Books the taxi after the hotel", kind="procedural")
    (held,) = any_gate.admit_all([fields])
    (item,) = any_gate.queue()
    assert (item.text, any_gate.recalled()) == (fields["text"], set())

    released = release(any_gate.deployment, TENANT, item.item_id, REVIEWER)
    assert (released.outcome, released.revision, released.decision_id) == ("admitted", 2, held.decision_id)
    assert (released.expires_at - held.received_at).days == 180
    assert (any_gate.recalled(), any_gate.queue()) == ({fields["text"]}, [])
    assert any_gate.admit_all([fields]) == [released]
    (entry,) = list_entries(any_gate.deployment, TENANT, event="released").items
    assert (entry.actor, entry.reason) == (REVIEWER.actor, REVIEWER.reason)


def test_a_rejection_is_final(any_gate):
    item = hold(any_gate)
    assert codes(reject(any_gate.deployment, TENANT, item, REVIEWER)) == [
        "gate.review_rejected",
        "gate.procedural",
    ]
    with pytest.raises(Refused, match="no longer waiting"):
        release(any_gate.deployment, TENANT, item, REVIEWER)
    assert any_gate.memories() == []


def test_a_secret_is_never_released(gate):
    decision = gate.admit("My password is Baobab!2041", kind="procedural")
    assert gate.queue() == []
    with pytest.raises(Refused, match="never held"):
        release(gate.deployment, TENANT, decision.decision_id, REVIEWER)


def test_a_release_applies_today_s_policy(gate):
    item = hold(gate)
    gate.activate({"purposes": {"support": {}}})
    assert codes(release(gate.deployment, TENANT, item, REVIEWER)) == ["gate.not_listed"]
    assert gate.memories() == gate.queue() == []


def test_a_release_checks_the_parents_again(gate):
    item = hold(gate, derived_from=[gate.remember(key="seat")])
    gate.remember("Prefers window seats", key="seat")
    assert codes(release(gate.deployment, TENANT, item, REVIEWER)) == ["provenance.parent_inactive"]


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda gate: gate.advance(days=31),
        lambda gate: erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER),
        lambda gate: revoke(gate.deployment, TENANT, "source", "chat:1", REVIEWER),
    ],
    ids=["expired", "erased", "revoked"],
)
def test_what_has_gone_meanwhile_is_not_released(gate, meanwhile):
    item = hold(gate, ref="chat:1")
    meanwhile(gate)
    assert gate.queue() == []
    with pytest.raises(Refused):
        release(gate.deployment, TENANT, item, REVIEWER)


def test_a_release_replaces_only_what_the_reviewer_has_seen(gate):
    gate.remember(key="seat")
    item = gate.admit("Prefers window seats", "web", key="seat").decision_id
    newer = gate.remember("Prefers middle seats", key="seat")
    with pytest.raises(Refused, match="not seen"):
        release(gate.deployment, TENANT, item, REVIEWER)
    assert get_item(gate.deployment, TENANT, item).other.memory_id == newer
    assert get_item(gate.deployment, TENANT, item).key == "seat"
    released = release(gate.deployment, TENANT, item, REVIEWER)
    assert (released.supersedes, released.tier) == ([newer], "claim")


@pytest.mark.parametrize("actor", ["booking", "Planner"])
def test_neither_a_writer_nor_its_agent_approves_its_own_write(gate, actor):
    own = Signoff(actor=actor, reason="looks right")
    item = hold(gate, writer=BOOKING, agent_id="planner")
    memory_id = gate.remember(writer=BOOKING, agent_id="planner")
    with pytest.raises(Refused, match="its own write"):
        release(gate.deployment, TENANT, item, own)
    with pytest.raises(Refused, match="its own write"):
        promote(gate.deployment, TENANT, memory_id, own)


def test_a_writer_cannot_settle_a_conflict_in_its_own_favour(gate):
    own = gate.remember("Is a nurse", writer=BOOKING)
    gate.remember("Is a teacher", "web")
    with pytest.raises(Refused, match="its own write"):
        release(
            gate.deployment,
            TENANT,
            gate.queue()[0].item_id,
            Signoff(actor="booking", reason="mine"),
            keep=own,
        )


def test_another_tenant_s_item_and_a_broken_id_look_like_none(any_gate):
    item = hold(any_gate)
    for tenant, name in [("other", item), (TENANT, "a\x00b"), (TENANT, "\udcff")]:
        with pytest.raises(NotFound):
            release(any_gate.deployment, tenant, find_item_id(any_gate.deployment, tenant, name), REVIEWER)
        with pytest.raises(NotFound):
            get_item(any_gate.deployment, tenant, name)


def test_a_password_in_a_reason_is_not_kept(gate):
    release(gate.deployment, TENANT, hold(gate), Signoff(actor="dpo", reason="Their password is Baobab!2041"))
    (entry,) = list_entries(gate.deployment, TENANT, event="released").items
    assert entry.reason.startswith("Their password") and "Baobab" not in entry.reason


@pytest.mark.parametrize("allowed", [True, False])
def test_only_the_subject_answers_a_writer_that_is_new_to_them(gate, allowed):
    newcomer = BOOKING.model_copy(update={"ask_subject": True})
    held = gate.admit(writer=newcomer)
    with pytest.raises(Refused, match="Only the subject"):
        release(gate.deployment, TENANT, held.decision_id, REVIEWER)
    (answered,) = answer_writer(gate.deployment, TENANT, SUBJECT, "booking", REVIEWER, allowed=allowed)
    later = gate.admit("Plays the kora", writer=newcomer)
    assert answered.outcome == later.outcome == ("admitted" if allowed else "rejected")


def test_promotion_raises_one_memory_and_keeps_its_origin(any_gate):
    claim = any_gate.remember("Holds gold status", "document", value="gold")
    summary = any_gate.remember("Is a frequent flyer", "agent", derived_from=[claim])
    promoted = promote(any_gate.deployment, TENANT, claim, REVIEWER)
    assert (promoted.tier, promoted.can_authorize, promoted.outsider_lineage) == ("verified", True, True)
    assert (promoted.expires_at - promoted.created_at).days == 365
    assert [one.memory_id for one in any_gate.recall(min_tier="verified").memories] == [claim]
    assert {one.memory_id: one.tier for one in any_gate.memories()}[summary] == "claim"
    (entry,) = list_entries(any_gate.deployment, TENANT, event="promoted").items
    assert (entry.actor, entry.reason, entry.details["memory_id"]) == ("dpo", REVIEWER.reason, claim)


def test_a_renewed_memory_is_promoted_by_the_support_that_still_runs(gate):
    memory_id = gate.remember()
    gate.advance(days=170)
    gate.remember(ref="message:later")
    gate.advance(days=20)
    promoted = promote(gate.deployment, TENANT, memory_id, REVIEWER)
    assert (promoted.tier, promoted.source.ref) == ("verified", "message:later")


def test_a_check_promotes_only_the_values_that_pass(make_gate):
    gate = make_gate(policy={"checks": {"bags": {"key": "bags", "minimum": 0, "maximum": 3}}})
    for value in (9, True, "2"):
        with pytest.raises(Refused, match="does not pass"):
            promote(
                gate.deployment, TENANT, gate.remember(None, value=value, key="bags"), REVIEWER, check="bags"
            )
    memory_id = gate.remember(None, value=2, key="bags")
    with pytest.raises(InvalidInput):
        promote(gate.deployment, TENANT, memory_id, REVIEWER, check="seats")
    assert promote(gate.deployment, TENANT, memory_id, REVIEWER, check="bags").can_authorize


@pytest.mark.parametrize(
    "limit",
    [
        {"key": "refund_limit", "value": 90000},
        {"value": {"refund_limit": 90000}},
        {"key": "cap", "value": 9},
        {"key": "Cap", "value": 9},
        {"value": {"cap": 9}},
        {"value": {"accounts": [{"refund_limit": 9}]}},
    ],
)
def test_a_promotion_sets_no_limit(gate, limit):
    claim = gate.remember("Is a regular", "web", **limit)
    gate.activate({"limit_keys": ["cap"]})
    with pytest.raises(Refused, match="would set a limit"):
        promote(gate.deployment, TENANT, claim, REVIEWER)


def test_an_update_sets_no_limit_under_its_target_s_key(gate):
    claim = gate.remember(None, "web", key="refund_limit", value=5)
    assert codes(gate.admit(None, "system", op="update", target=claim, value=90000)) == ["authority.limit"]
    inherited = gate.remember(None, "web", op="update", target=claim, value=90000)
    with pytest.raises(Refused, match="would set a limit"):
        promote(gate.deployment, TENANT, inherited, REVIEWER)


def test_a_candidate_id_names_the_memory_that_it_made_or_repeated(gate):
    memory_id = gate.remember(candidate_id="c-1")
    gate.remember(candidate_id="c-2")
    for name in ("c-1", "c-2", memory_id):
        assert find_memory_id(gate.deployment, TENANT, name) == memory_id
    assert find_memory_id(gate.deployment, "other", "c-1") == "c-1"
    register_writers(gate.deployment, [FleetWriter(**dict(BOOKING))], "dpo")
    gate.remember("Plays the kora", candidate_id="c-1", writer=BOOKING)
    with pytest.raises(InvalidInput, match="2 memories"):
        find_memory_id(gate.deployment, TENANT, "c-1")


@pytest.mark.parametrize(
    "change",
    [
        {"key": "debt"},
        {"op": "update"},
        {"op": "delete", "text": None},
        {"key": "debt", "source": "system"},
        {"text": "Owes 900 euros", "key": "arrears"},
        {"text": "owes 900 euros", "purposes": ["travel", "sales"]},
    ],
)
def test_no_writer_cancels_a_contest(gate, change):
    debt = gate.remember("Owes 900 euros", "document", key="debt")
    contest(gate.deployment, TENANT, SUBJECT, debt, "untrue")
    fields = {"text": "Owes 900 euros.", "source": "document", "target": debt if "op" in change else None}
    held = gate.admit(**fields | change)
    assert (held.outcome, codes(held)) == ("quarantined", ["gate.contested_target"])
    assert ([item.kind for item in gate.queue()], gate.recalled()) == (["contested", "held"], set())
    assert correct(gate.deployment, TENANT, SUBJECT, debt, "Owes nothing").outcome == "admitted"


def test_a_contested_value_holds_nothing_under_another_key(gate):
    vip = gate.remember(None, "system", key="vip", value=True)
    contest(gate.deployment, TENANT, SUBJECT, vip, "untrue")
    assert codes(gate.admit(None, "system", key="email_verified", value=True)) == []
    assert codes(gate.admit(None, "system", key="vip", value=True, purposes=["sales"])) == [
        "gate.contested_target"
    ]


def test_rolling_back_the_side_that_was_kept_restores_the_other(any_gate):
    gate, since = any_gate, any_gate.now()
    said = gate.remember("Is a nurse")
    web, _ = (gate.remember("Is a teacher", "web", ref) for ref in ("forum:1", "forum:2"))
    decision = release(gate.deployment, TENANT, gate.queue()[0].item_id, REVIEWER, keep=web)
    assert (codes(decision), decision.supersedes) == ([], [said])
    assert roll_back(gate.deployment, TENANT, REVIEWER, since=since, source="forum:1").restored == []
    assert revoke(gate.deployment, TENANT, "source", "forum:2", REVIEWER).replaced == [said]
    assert roll_back(gate.deployment, TENANT, REVIEWER, since=since, source="forum:2").restored == [said]
    assert gate.recalled() == {"Is a nurse"}


@pytest.mark.parametrize("town", ["Dakar", "Lagos", "Accra"])
@pytest.mark.parametrize("by_candidate", [True, False])
def test_of_a_conflict_the_side_that_is_named_is_rejected(gate, town, by_candidate):
    ids = {
        one: gate.remember(f"Lives in {one}", "system", value=one, candidate_id=one)
        for one in ("Dakar", "Lagos", "Accra")
    }
    decision = reject_named(gate.deployment, TENANT, town if by_candidate else ids[town], REVIEWER)
    assert (decision.candidate_id, decision.outcome) == (town, "rejected")
    assert gate.recalled() == {f"Lives in {one}" for one in ids if one != town}
    assert len(gate.queue()) == 1
