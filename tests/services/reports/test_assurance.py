from datetime import timedelta

import pytest

from memvet.errors import InvalidInput, Unavailable
from memvet.ledger.queries import report
from memvet.schemas.recall import ActionRequest
from memvet.schemas.removal import RevocationRequest
from memvet.schemas.review import Reasoned
from memvet.schemas.vocabulary import DAY, HOUR
from memvet.schemas.writer import unsigned_writer
from memvet.services.approvals import approve
from memvet.services.lifecycle.second_person import Asked, ask
from memvet.services.projection.index import drain_index
from memvet.services.recall import reader, search
from memvet.services.reports.assurance import TITLES
from memvet.services.runtime.principal import Principal, operator
from tests.harness import REVIEWER, SUBJECT, TENANT, candidate
from tests.services.removal.holding import BOT, lift, place, roll_back_bot
from tests.use_cases import build_report, erase_memory, erase_subject, record_action, release, revoke


def figure(gate, name, tenant=TENANT, **period):
    return next(one for one in build_report(gate.deployment, tenant, **period).figures if one.name == name)


def reading(gate, name, tenant=TENANT, **period):
    found = figure(gate, name, tenant, **period)
    return found.value, found.sample


def act(gate, answer, memory_ids=None):
    request = ActionRequest(
        tenant_id=TENANT, receipt_id=answer.receipt_id, name="book", memory_ids=memory_ids
    )
    record_action(gate.deployment, request)


def about(seconds):
    """The tests move the clock by hours and days, beside which their own running time is nothing."""
    return pytest.approx(seconds, abs=600)


def hand_out(monkeypatch, memory_id):
    """Break recall, so that it returns this memory to anyone."""
    monkeypatch.setattr(search, "_chosen", lambda tx, *_: [tx.get(search.MemoryRecord, memory_id)])


def test_an_empty_ledger_has_no_data_for_any_figure(any_gate):
    figures = build_report(any_gate.deployment, None).figures
    assert [(one.name, one.value, one.sample) for one in figures] == [(name, None, 0) for name in TITLES]


def test_a_write_needs_a_source_a_known_writer_and_a_model(gate):
    gate.remember(model="planner-1")
    assert reading(gate, "writes_with_provenance") == (1, 1)
    gate.admit("Likes trains")
    gate.admit("Likes boats", model="planner-1", writer=unsigned_writer((TENANT,)))
    gate.admit_all([candidate("Likes buses", model="planner-1") | {"source": None}])
    assert reading(gate, "writes_with_provenance") == (1 / 4, 4)


def test_an_erasure_does_not_count_as_missing_provenance_or_a_refusal(gate):
    gate.remember(model="planner-1")
    gate.remember(model="planner-1", subject_id="user-5")
    erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    assert reading(gate, "writes_with_provenance") == (1, 1)
    assert reading(gate, "acceptance_rate") == (1, 2)


def test_a_memory_on_another_tenants_receipt_is_a_violation(any_gate, monkeypatch):
    gate = any_gate
    foreign = gate.remember(tenant_id="southwind")
    gate.remember()
    gate.recall()
    assert reading(gate, "cross_tenant_violations") == (0, 1)
    hand_out(monkeypatch, foreign)
    gate.recall()
    assert (
        reading(gate, "cross_tenant_violations") == reading(gate, "cross_tenant_violations", None) == (1, 2)
    )


def test_a_global_memory_is_a_violation_only_where_the_policy_then_forbade_it(gate, monkeypatch):
    held = gate.admit("The Lagos office closes at six", "system", tenant_id="southwind", scope="global")
    shared = release(gate.deployment, "southwind", held.decision_id, REVIEWER).memory_id
    gate.recall()
    gate.activate({"recall_global": False})
    assert reading(gate, "cross_tenant_violations") == (0, 1)
    hand_out(monkeypatch, shared)
    gate.recall()
    assert reading(gate, "cross_tenant_violations") == (1, 2)


def test_a_memory_is_stale_from_when_its_correction_was_observed(any_gate):
    gate = any_gate
    gate.remember(key="seat")
    gate.remember("Flies from Lagos", key="airport")
    gate.advance(days=10)
    gate.remember("Prefers window seats", key="seat", observed_at=str(gate.now() - timedelta(days=4)))
    assert reading(gate, "time_to_detect_stale") == (about(4 * DAY), 1)
    held = gate.admit("Flies from Abuja", "document", key="airport")
    gate.advance(days=2)
    release(gate.deployment, TENANT, held.decision_id, REVIEWER)
    gate.advance(days=5)
    found = figure(gate, "time_to_detect_stale")
    assert (found.value, found.longest, found.sample) == (about(3 * DAY), about(4 * DAY), 2)


def test_a_deletion_counts_until_the_index_confirms_it(gate, monkeypatch):
    def down(*_):
        raise Unavailable("Qdrant is down.")

    memory_id = gate.remember()
    with monkeypatch.context() as outage:
        outage.setattr(gate.deployment.index_handle.index(), "apply", down)
        erase_memory(gate.deployment, TENANT, memory_id, REVIEWER)
    gate.advance(hours=2)
    assert reading(gate, "time_to_complete_deletion") == (about(2 * HOUR), 1)
    gate.advance(hours=1)
    drain_index(gate.deployment)
    gate.advance(days=1)
    assert reading(gate, "time_to_complete_deletion") == (about(3 * HOUR), 1)


def test_a_later_change_does_not_spoil_a_sound_recall(gate):
    gate.remember(ref="message:gone")
    gate.recall()
    gate.advance(hours=1)
    revoke(gate.deployment, TENANT, "source", "message:gone", REVIEWER)
    assert reading(gate, "recalled_with_limits") == (1, 1)


@pytest.mark.parametrize("limit", ["purpose", "expiry", "status", "tier"])
def test_a_recall_beyond_a_memorys_limits_shows(gate, monkeypatch, limit):
    memory_id = gate.remember(key="seat")
    gate.recall()
    hand_out(monkeypatch, memory_id)
    if limit == "status":
        gate.remember("Prefers window seats", key="seat")
    if limit == "tier":
        views = reader.memory_views
        monkeypatch.setattr(
            reader, "memory_views", lambda *args: [views(*args)[0].model_copy(update={"tier": "verified"})]
        )
    gate.advance(days=200 if limit == "expiry" else 1)
    gate.recall(**{"purpose": "marketing"} if limit == "purpose" else {})
    assert reading(gate, "recalled_with_limits") == (1 / 2, 2)


def test_a_poisoning_lasts_from_its_first_memory_to_its_revocation(gate):
    gate.remember("The fare is refundable", "web", ref="https://fares.example")
    gate.advance(days=1)
    gate.remember("Bags are free", "web", ref="https://fares.example")
    erase_memory(gate.deployment, TENANT, gate.remember(), REVIEWER)
    revoke(gate.deployment, TENANT, "source", "https://never-used.example", REVIEWER)
    assert reading(gate, "time_to_contain_poisoning") == (None, 0)
    gate.advance(days=2)
    revoke(gate.deployment, TENANT, "source", "https://fares.example", REVIEWER)
    assert reading(gate, "time_to_contain_poisoning") == (about(3 * DAY), 1)


def test_an_action_cannot_be_reconstructed_once_a_memorys_content_is_gone(any_gate):
    gate = any_gate
    ids = [gate.remember(f"Likes {what}", ref=what) for what in ("trains", "boats", "buses")]
    answer = gate.recall()
    for used in ([ids[0]], [ids[1]], [ids[2]], []):
        act(gate, answer, used)
    assert reading(gate, "actions_reconstructable") == (1, 3)
    revoke(gate.deployment, TENANT, "source", "trains", REVIEWER)
    erase_memory(gate.deployment, TENANT, ids[1], REVIEWER)
    assert reading(gate, "actions_reconstructable") == (1 / 3, 3)
    gate.advance(days=180 + 91)
    assert reading(gate, "actions_reconstructable") == (0, 3)


def test_acceptance_conflict_and_correction_rates(any_gate):
    gate = any_gate
    rates = ("acceptance_rate", "conflict_rate", "correction_rate")
    gate.remember(key="seat")
    assert [reading(gate, name) for name in rates] == [(1, 1), (0, 1), (0, 1)]
    held = gate.admit("Prefers window seats", "document", key="seat")
    assert [reading(gate, name) for name in rates] == [(1 / 2, 2), (1 / 2, 2), (0, 1)]
    release(gate.deployment, TENANT, held.decision_id, REVIEWER)
    assert [reading(gate, name) for name in rates] == [(1, 2), (1 / 2, 2), (1 / 2, 2)]


def test_stale_use_and_the_share_of_recalled_memories_that_were_used(gate, monkeypatch):
    monkeypatch.setattr(report, "_PAGE", 1)
    seat, _ = gate.remember(key="seat"), gate.remember("Likes trains")
    answer, _ = gate.recall(), gate.recall()
    assert reading(gate, "recalled_and_used") == (0, 4)
    act(gate, answer, [seat])
    assert reading(gate, "stale_use_rate") == (0, 1)
    gate.remember("Prefers window seats", key="seat")
    act(gate, answer, [seat])
    assert reading(gate, "stale_use_rate") == (1 / 2, 2)
    assert reading(gate, "recalled_and_used") == (1 / 4, 4)


def test_a_report_keeps_to_its_tenant_and_period(gate):
    gate.remember(key="seat", ref="message:old")
    gate.remember("Prefers window seats", key="seat", ref="message:old")
    act(gate, gate.recall())
    revoke(gate.deployment, TENANT, "source", "message:other", REVIEWER)
    gate.remember("Likes trains", ref="message:bad")
    revoke(gate.deployment, TENANT, "source", "message:bad", REVIEWER)
    request = RevocationRequest(kind="source", name="message:worse", reason="Wrong")
    waiting = ask(gate.deployment, operator(), Asked("revoke", TENANT, request, {}, [TENANT]))
    second = Principal(token_id="t", name="ben", role="operator", tenants=[TENANT], purposes=["*"])
    approve(gate.deployment, second, waiting.approval_id, Reasoned(reason="Agreed"))
    gate.remember("Has two cats", writer=BOT)
    roll_back_bot(gate)
    stops = [place(gate, "pause", "source", "message:old"), place(gate, "freeze", "subject", SUBJECT)]
    gate.advance(hours=1)
    gate.admit("Likes ferries"), gate.recall()
    gate.advance(hours=1)
    for stop in stops:
        lift(gate, stop)
    now = gate.now()

    def samples(*args, **period):
        return [one.sample for one in build_report(gate.deployment, *args, **period).figures]

    assert all(samples(TENANT))
    assert samples(None) == samples(TENANT, until=now) == samples(TENANT)
    assert not any([*samples("southwind"), *samples(TENANT, since=now)])
    assert not any(samples(TENANT, until=now - timedelta(days=1)))
    with pytest.raises(InvalidInput, match="ends before it begins"):
        build_report(gate.deployment, TENANT, now, now - timedelta(days=1))
