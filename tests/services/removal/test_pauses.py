"""A pause or a freeze makes records wait, and may take memories out of recall. It destroys nothing."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from sqlalchemy import select, text

import memvet
from memvet.errors import Denied, Refused, Unavailable
from memvet.integrations.local import LocalStores
from memvet.ledger.tables import outbox
from memvet.ledger.transaction import STREAMING
from memvet.records import HoldRecord
from memvet.schemas.writer import FleetWriter
from memvet.services.access.tokens import identify, issue_token
from memvet.services.access.writers import register_writers, revoke_writer
from memvet.services.admission import admit, resume
from memvet.services.admission.rescan import rescan
from memvet.services.removal import holds
from memvet.services.upkeep import sweep
from tests.harness import PURPOSE, REVIEWER, SUBJECT, TENANT, candidate, codes, eventually
from tests.services.removal.holding import BOT, DPO, backed_up, lift, place, replay, roll_back_bot, undo
from tests.use_cases import get_case, release

WORDS, REF = "Likes blue orchid", "message:orchid"
CARD = "My card is 4111 1111 1111 1111"


def decided(gate, decision):
    return get_case(gate.deployment, TENANT, decision.decision_id).decision


def night(gate, archived):
    rows = [
        candidate("Prefers window seats", ref=REF, key="seat"),
        candidate("Prefers middle seats", ref=REF, key="seat"),
        candidate(None, ref=REF, op="archive", target=archived),
        candidate(None, ref=REF, op="restore", target=archived),
        candidate("Book trains first", ref=REF, kind="procedural"),
        candidate(CARD, ref=REF),
    ]
    return gate.admit_all(rows, BOT)


@pytest.mark.parametrize(("target", "name"), [("writer", "bot"), ("source", REF), ("tenant", TENANT)])
def test_records_wait_out_of_the_queue_and_then_end_as_they_would_have(gate, make_gate, target, name):
    twin = make_gate("twin")
    expected = night(twin, twin.remember(WORDS, writer=BOT))
    earlier = gate.remember(WORDS, writer=BOT)
    pause = place(gate, "pause", target, name)
    *waiting, secret = decisions = night(gate, earlier)
    assert {tuple(codes(decision)) for decision in waiting} == {
        ("gate.paused",)
    } and secret.outcome == "rejected"
    with pytest.raises(Refused, match="pause"):
        release(gate.deployment, TENANT, waiting[0].decision_id, REVIEWER)

    gate.advance(days=45)
    sweep(gate.deployment)
    assert not any(changes for _, changes in rescan(gate.deployment, TENANT, REVIEWER))
    assert not gate.queue() and gate.recalled(WORDS) == {WORDS}
    assert holds.list_holds(gate.deployment, DPO, TENANT)[0].waiting == 5

    lifted = lift(gate, pause)
    assert (lifted.admitted, lifted.quarantined, lifted.rejected, lifted.waiting) == (4, 1, 0, 0)
    assert [codes(decided(gate, decision)) for decision in decisions] == list(map(codes, expected))
    assert [memory.text for memory in gate.memories()] == [memory.text for memory in twin.memories()]
    sweep(gate.deployment)
    assert [item.text for item in gate.queue()] == ["Book trains first"]


def test_its_memories_leave_recall_with_their_derivatives_and_keep_their_keys(any_gate):
    gate = any_gate
    theirs = gate.remember("Prefers aisle seats", key="seat", writer=BOT)
    derived = gate.remember("Sits near the aisle", "agent", derived_from=[theirs])
    shared = gate.remember(WORDS, writer=BOT)
    gate.remember(WORDS)
    elsewhere = gate.remember(WORDS, tenant_id="southstar", writer=BOT)
    pause = place(gate, "pause", "writer", "bot", hide=True, every_tenant=True)
    assert gate.indexed() == {shared}
    assert codes(gate.admit("Prefers middle seats", "web", key="seat")) == ["conflict.lower_tier"]
    lift(gate, pause)
    assert gate.indexed() == {theirs, derived, shared, elsewhere}


def test_a_freeze_and_a_pause_overlap_and_the_last_lets_in(gate):
    frozen, bystander = gate.remember(WORDS, writer=BOT), gate.remember(WORDS, subject_id="user-5")
    freeze, pause = place(gate, "freeze", "subject", SUBJECT), place(gate, "pause", "writer", "bot")
    waiting = gate.admit("Plays the cello", writer=BOT)
    assert lift(gate, pause).admitted == 0 and gate.indexed() == {bystander}
    assert [
        (memory.status, memory.text) for memory in gate.memories(everything=True, subject_id=SUBJECT)
    ] == [("frozen", WORDS)]
    assert lift(gate, freeze).admitted == 1 and gate.indexed() == {frozen, bystander, waiting.decision_id}


def test_what_waits_pays_once_asks_the_subject_and_falls_with_a_revoked_writer(make_gate):
    gate = make_gate(policy={"budgets": {"hourly": 10}})
    register_writers(gate.deployment, [FleetWriter(name="stolen", tenants=[TENANT], ceiling="stated")], "dpo")
    gate.remember(WORDS)
    pause = place(gate, "pause", "tenant", TENANT)
    writers = [
        BOT,
        BOT.model_copy(update={"name": "new", "ask_subject": True}),
        BOT.model_copy(update={"name": "stolen"}),
    ]
    waiting = [gate.admit("Plays the cello", writer=writer) for writer in writers]
    revoke_writer(gate.deployment, "stolen", "dpo")
    lift(gate, pause)
    assert [codes(decided(gate, decision)) for decision in waiting] == [
        [],
        ["gate.first_write"],
        ["auth.revoked_writer"],
    ]


def test_new_records_queue_behind_an_interrupted_resume_which_the_sweep_finishes(gate, monkeypatch):
    gate.remember(WORDS, writer=BOT)
    pause = place(gate, "pause", "writer", "bot")
    gate.admit("Prefers window seats", key="seat", writer=BOT)

    def fail(*_):
        raise Unavailable("The ledger is unavailable.")

    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(resume, "run_pipeline", fail)
        lift(gate, pause)
    assert codes(gate.admit("Prefers middle seats", key="seat", writer=BOT)) == ["gate.paused"]
    sweep(gate.deployment)
    assert {memory.text for memory in gate.memories()} == {WORDS, "Prefers middle seats"}
    assert not holds.list_holds(gate.deployment, DPO, TENANT)


def test_a_replay_waits_too_and_a_rollback_takes_what_waits_and_its_undo_lets_that_in(gate):
    gate.remember(WORDS, writer=BOT)
    pause = place(gate, "pause", "writer", "bot", hide=True)
    waiting = candidate("Plays the cello")
    assert [change.after for _ in range(2) for change in replay(gate.deployment, waiting)] == ["quarantined"]
    rollback = roll_back_bot(gate)
    assert lift(gate, pause).admitted == 0 and not gate.indexed()
    undo(gate, rollback)
    assert {memory.text for memory in gate.memories()} == {WORDS, "Plays the cello"}


@pytest.mark.usefixtures("real_model")
def test_a_restore_keeps_a_freeze_and_finishes_a_resume(gate):
    gate.remember(WORDS)
    gate.remember(WORDS, subject_id="user-5", writer=BOT)
    pause = place(gate, "pause", "writer", "bot")
    gate.admit("Plays the cello", subject_id="user-5", writer=BOT)
    restore = backed_up(gate)
    lift(gate, pause)
    place(gate, "freeze", "subject", SUBJECT)
    restore()
    sweep(gate.deployment)
    assert [memory.subject_id for memory in gate.memories()] == ["user-5", "user-5"]


def test_a_paused_agents_token_stops_there_alone_and_a_persons_does_not(gate):
    register_writers(gate.deployment, [FleetWriter(name="bot", tenants=["*"])], "dpo")
    gate.remember(WORDS, writer=BOT)
    own, wide, reader, reviewer = (
        issue_token(gate.deployment, name=name, role=role, tenants=[tenant]).token
        for name, role, tenant in [
            ("bot", "writer", TENANT),
            ("bot", "writer", "*"),
            ("helpdesk", "reader", TENANT),
            ("dpo", "reviewer", TENANT),
        ]
    )

    def working(tenant=TENANT):
        found = set()
        for token in (own, wide, reader, reviewer):
            with suppress(Denied):
                principal = identify(gate.deployment, token)
                principal.require((principal.role,), tenant)
                found.add(token)
        return found

    pause = place(gate, "pause", "writer", "bot")
    assert (working(), working("southstar")) == ({reader, reviewer}, {wide})
    lift(gate, pause)
    pause = place(gate, "pause", "tenant", TENANT)
    assert (working(), working("southstar")) == ({reviewer}, {wide})
    lift(gate, pause)
    assert len(working()) == 4
    place(gate, "pause", "writer", "bot", every_tenant=True)
    assert not working("southstar")


def test_a_process_with_the_stores_open_cannot_read_while_paused_and_its_writes_wait(gate):
    register_writers(gate.deployment, [FleetWriter(name="bot", tenants=["*"])], "dpo")
    memory_id, stores = gate.remember(WORDS), LocalStores(gate.deployment)
    bot, unnamed = (memvet.Client.over(stores.client(name, TENANT, PURPOSE)) for name in ("bot", None))

    def can_read(client):
        with suppress(Denied):
            return bool(client.recall(WORDS, subject_id=SUBJECT).memories)
        with suppress(Denied):
            return bool(client.get(memory_id, subject_id=SUBJECT))
        return False

    pause = place(gate, "pause", "writer", "bot", every_tenant=True)
    assert (can_read(bot), can_read(unnamed)) == (False, True)
    said = bot.remember("Plays the cello", subject_id=SUBJECT, source={"type": "user", "ref": REF})
    assert codes(said) == ["gate.paused"]
    assert lift(gate, pause).admitted == 1 and can_read(bot)
    place(gate, "pause", "tenant", TENANT)
    assert (can_read(bot), can_read(unnamed)) == (False, False)
    with stores.in_use():  # Or they may let go of the index in the middle of this recall.
        assert gate.recalled(WORDS)
    stores.close()


def test_what_waited_is_held_to_the_bounds_that_its_writer_has_on_resume(gate):
    def register(**bounds):
        register_writers(gate.deployment, [FleetWriter(name="bot", **bounds)], "dpo")

    register(tenants=["*"], ceiling="stated")
    pause = place(gate, "pause", "writer", "bot", every_tenant=True)
    waiting = [gate.admit(WORDS, tenant_id=tenant, writer=BOT) for tenant in (TENANT, "southstar")]
    register(tenants=[TENANT], ceiling="claim")
    lifted = lift(gate, pause)
    assert (lifted.admitted, lifted.rejected, decided(gate, waiting[0]).tier) == (1, 1, "claim")


def test_a_record_that_cannot_be_scanned_waits_on_and_stops_neither_the_others_nor_the_sweep(
    gate, monkeypatch
):
    gate.remember(WORDS, writer=BOT)
    pause = place(gate, "pause", "writer", "bot")
    gate.admit_all([candidate("Plays the cello"), candidate("Keeps bees")], BOT)
    detectors = type(gate.deployment.detectors(gate.deployment.policy()))
    scan = detectors.scan

    def fail_on_one(self, fields):
        found = zip(fields, scan(self, fields), strict=True)
        return [None if "cello" in str(field) else findings for field, findings in found]

    with monkeypatch.context() as patch:
        patch.setattr(detectors, "scan", fail_on_one)
        with pytest.raises(Unavailable, match="still wait"):
            lift(gate, pause)
        sweep(gate.deployment)
        gate.remember("Owns a red bicycle", writer=BOT)
        assert len(gate.memories()) == 3
    sweep(gate.deployment)
    assert len(gate.memories()) == 4 and not holds.list_holds(gate.deployment, DPO, TENANT)


def test_another_writer_can_still_act_on_a_hidden_memory(gate):
    memory_id = gate.remember(WORDS, writer=BOT)
    place(gate, "pause", "writer", "bot", hide=True)
    assert gate.admit(None, op="pin", target=memory_id).outcome == "quarantined"
    assert gate.admit(None, op="archive", target=memory_id).outcome == "admitted"


def test_the_quarantined_topic_is_told_when_a_record_has_stopped_waiting(gate):
    gate.remember(WORDS, writer=BOT)
    with gate.deployment.write() as tx:
        tx.set_meta(STREAMING, "1")
    pause = place(gate, "pause", "writer", "bot")
    gate.admit("Plays the cello", writer=BOT)
    lift(gate, pause)
    with gate.deployment.read() as tx:
        events = tx.connection.scalars(select(outbox.c.event).where(outbox.c.channel == "topics"))
        assert sorted(events) == ["decided", "released", "settled"]


@pytest.mark.parametrize("any_gate", [pytest.param("postgres", marks=pytest.mark.slow)], indirect=True)
@pytest.mark.parametrize("is_half_lifted", [False, True])
def test_a_resume_in_every_tenant_waits_for_the_batch_that_still_saw_the_pause(
    any_gate, monkeypatch, is_half_lifted
):
    gate = any_gate
    gate.remember(WORDS, writer=BOT)
    pause = place(gate, "pause", "writer", "bot", every_tenant=True)
    if is_half_lifted:
        with gate.deployment.write() as tx:
            tx.get(HoldRecord, pause.hold_id).stage = "lifting"
    has_judged, may_commit, store = threading.Event(), threading.Event(), admit.store

    def store_and_wait(*arguments):
        store(*arguments)
        has_judged.set()
        may_commit.wait()

    def is_blocked():
        with gate.deployment.ledger.reading() as connection:
            own = "database = (SELECT oid FROM pg_database WHERE datname = current_database())"
            return connection.scalar(text(f"SELECT count(*) FROM pg_locks WHERE NOT granted AND {own}"))

    monkeypatch.setattr(admit, "store", store_and_wait)
    with ThreadPoolExecutor() as threads:
        try:
            sending = threads.submit(gate.admit, WORDS, tenant_id="southstar", writer=BOT)
            eventually(has_judged.is_set)
            resuming = threads.submit(*(sweep, gate.deployment) if is_half_lifted else (lift, gate, pause))
            eventually(lambda: resuming.done() or is_blocked())
        finally:
            may_commit.set()
    resuming.result()
    assert codes(sending.result()) == ["gate.paused"] and gate.memories(tenant_id="southstar")
