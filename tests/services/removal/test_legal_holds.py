"""A legal hold keeps, out of recall, whatever any path would have dropped."""

from itertools import cycle

import pytest
from sqlalchemy import select

from memvet.errors import ApprovalNeeded, Denied, NotFound, Refused
from memvet.ledger.tables import data_keys
from memvet.schemas.holds import HoldRequest
from memvet.schemas.review import Reasoned
from memvet.services.access.tokens import identify, issue_token
from memvet.services.admission.rescan import rescan
from memvet.services.approvals import approve
from memvet.services.removal import holds
from memvet.services.upkeep import sweep
from tests.harness import PURPOSE, REVIEWER, SUBJECT, TENANT, candidate
from tests.services.removal.holding import (
    BOT,
    DPO,
    WHY,
    all_kept,
    backed_up,
    kept_texts,
    lift,
    place,
    replay,
    roll_back_bot,
)
from tests.use_cases import (
    contest,
    delete,
    erase_memory,
    erase_subject,
    get_removal,
    list_entries,
    reject,
    release,
    revoke,
)

WORDS, REF = "Likes blue orchid", "message:orchid"
TARGETS = {"subject": SUBJECT, "source": REF, "purpose": PURPOSE}


def let_time_pass(gate):
    gate.advance(days=400)
    sweep(gate.deployment)


def find_a_secret(gate):
    term = {"kind": "secret", "label": "codename", "terms": ["blue orchid"], "sure": True}
    gate.activate({"detection": {"terms": [term]}})
    return gate.deployment


WAYS = {
    "erasure": lambda gate, _: erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER),
    "erasure of a memory": lambda gate, memory: erase_memory(gate.deployment, TENANT, memory, REVIEWER),
    "revocation": lambda gate, _: revoke(gate.deployment, TENANT, "source", REF, REVIEWER),
    "withdrawn purpose": lambda gate, _: revoke(gate.deployment, TENANT, "purpose", PURPOSE, REVIEWER),
    "rollback": lambda gate, _: (roll_back_bot(gate), let_time_pass(gate)),
    "sweep": lambda gate, _: let_time_pass(gate),
    "own delete": lambda gate, memory: delete(gate.deployment, TENANT, SUBJECT, memory),
    "rescan": lambda gate, _: list(rescan(find_a_secret(gate), TENANT, REVIEWER)),
    "replay": lambda gate, _: replay(find_a_secret(gate), candidate(WORDS, ref=REF)),
}


def holders(gate):
    """The keys of the subject, and of what is kept."""
    with gate.deployment.read() as tx:
        subject, names = (
            tx.pseudonyms.subject(TENANT, SUBJECT),
            tx.connection.scalars(select(data_keys.c.holder)),
        )
        return [name for name in names if name.startswith("kept") or name == subject]


@pytest.mark.parametrize(("way", "target"), list(zip(WAYS, cycle(TARGETS), strict=False)))
def test_a_hold_keeps_what_would_have_gone_until_it_is_lifted(gate, way, target):
    memory_id = gate.remember(WORDS, ref=REF, writer=BOT)
    hold = place(gate, "legal", target, TARGETS[target])
    assert gate.recalled(WORDS) == {WORDS} and not all_kept(gate)

    WAYS[way](gate, memory_id)
    assert not gate.recalled(WORDS) and not gate.indexed()
    assert not any(memory.text for memory in gate.memories(everything=True))
    assert WORDS in kept_texts(gate, hold.hold_id)

    assert lift(gate, hold).dropped
    assert not all_kept(gate) and not any(name.startswith("kept") for name in holders(gate))


def test_the_receipt_says_what_is_kept_and_the_last_hold_finishes_the_erasure(any_gate):
    gate = any_gate
    gate.remember(WORDS, ref=REF)
    gate.remember("Prefers aisle seats")
    gate.recall(WORDS)
    of_subject, of_source = place(gate, "legal", "subject", SUBJECT), place(gate, "legal", "source", REF)

    for dry_run in (True, False):
        receipt = erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER, dry_run=dry_run)
        kept = {(item.hold_id, item.reason, item.memories, item.records) for item in receipt.kept}
        assert kept == {(of_subject.hold_id, WHY, 2, 5), (of_source.hold_id, WHY, 1, 2)}
        assert not receipt.complete and not receipt.key_destroyed
    assert [hold.name for hold in holds.list_holds(gate.deployment, DPO, TENANT)] == [REF, SUBJECT]

    assert lift(gate, of_subject).dropped == 3
    assert all_kept(gate) == {WORDS} and not get_removal(gate.deployment, TENANT, receipt.removal_id).complete
    lifted = lift(gate, of_source)
    finished = get_removal(gate.deployment, TENANT, receipt.removal_id)
    assert finished.complete and not finished.kept and finished.completed_at >= lifted.lifted_at
    assert not holders(gate)
    assert [hold.name for hold in holds.list_holds(gate.deployment, DPO, TENANT, everything=True)] == [
        REF,
        None,
    ]
    with pytest.raises(Refused, match="already"):
        lift(gate, of_source)


def test_what_a_hold_does_not_name_goes_with_the_subjects_key(gate):
    gate.remember(WORDS, ref=REF)
    gate.remember("Prefers aisle seats")
    place(gate, "legal", "source", REF)
    assert erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER).key_destroyed
    assert all_kept(gate) == {WORDS}


def test_an_erasure_names_what_the_sweep_had_left_to_the_hold(gate):
    gate.remember(WORDS)
    place(gate, "legal", "subject", SUBJECT)
    let_time_pass(gate)
    assert erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER).kept[0].memories == 1


def test_a_rejected_candidate_and_its_reviewers_reason_are_kept_and_a_released_one_needs_no_keeping(gate):
    first, second = (
        gate.admit(text, kind="procedural") for text in ("Book trains first", "Ask for a quiet room")
    )
    hold = place(gate, "legal", "subject", SUBJECT)
    release(gate.deployment, TENANT, first.decision_id, REVIEWER)
    reject(gate.deployment, TENANT, second.decision_id, REVIEWER)
    assert all_kept(gate) == {"Ask for a quiet room"}

    def reasons():
        return [entry.reason for entry in list_entries(gate.deployment, TENANT, event="revised").items]

    erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    assert reasons() == [REVIEWER.reason]
    lift(gate, hold)
    assert reasons() == [None]


def test_a_purpose_stays_held_after_it_is_withdrawn_from_a_memory_that_has_another(gate):
    memory_id = gate.remember(WORDS, purposes=[PURPOSE, "gifts"])
    place(gate, "legal", "purpose", "gifts")
    revoke(gate.deployment, TENANT, "purpose", "gifts", REVIEWER)
    erase_memory(gate.deployment, TENANT, memory_id, REVIEWER)
    assert all_kept(gate) == {WORDS}


@pytest.mark.usefixtures("real_model")
def test_a_restore_repeats_holds_removals_and_lifts_in_their_order(gate):
    gate.remember(WORDS, ref=REF)
    gate.remember("Prefers aisle seats")
    restore = backed_up(gate)
    first = place(gate, "legal", "subject", SUBJECT)
    erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    second = place(gate, "legal", "source", REF)
    lift(gate, first)
    restore()
    assert all_kept(gate) == kept_texts(gate, second.hold_id) == {WORDS}
    assert [hold.reason for hold in holds.list_holds(gate.deployment, DPO, TENANT)] == [WHY]
    assert not gate.files_holding(SUBJECT)


def test_a_mistyped_name_is_refused_and_each_kind_needs_its_role(gate):
    gate.remember(WORDS)
    for arguments in (
        ("legal", "subject", "user-5"),
        ("legal", "source", REF, "nordstar"),
        ("pause", "writer", "bto"),
    ):
        with pytest.raises(NotFound, match="spelt"):
            place(gate, *arguments)
    officer = DPO.model_copy(update={"role": "officer"})
    request = HoldRequest(kind="legal", target="subject", name=SUBJECT, reason=f"For {SUBJECT}")
    assert holds.place_hold(gate.deployment, officer, TENANT, request).reason == "For subject"
    with pytest.raises(Denied):
        pause = HoldRequest(kind="pause", target="tenant", name=TENANT, reason=WHY)
        holds.place_hold(gate.deployment, officer, TENANT, pause)


def test_a_lift_that_destroys_content_waits_for_a_second_person_if_an_erasure_does(gate):
    gate.remember(WORDS)
    hold = place(gate, "legal", "subject", SUBJECT)
    erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    ana, bo = (
        identify(
            gate.deployment, issue_token(gate.deployment, name=name, role="officer", tenants=[TENANT]).token
        )
        for name in ("ana", "bo")
    )
    gate.activate({"approvals": {"required": ["erasure"]}})
    with pytest.raises(ApprovalNeeded) as waiting:
        holds.lift_hold(gate.deployment, ana, TENANT, hold.hold_id, Reasoned(reason=WHY))
    assert all_kept(gate) == {WORDS}
    approve(gate.deployment, bo, waiting.value.approval_id, Reasoned(reason=WHY))
    assert not all_kept(gate)


@pytest.mark.parametrize("way", ["erasure", "erasure of a memory"])
def test_a_copy_is_the_record_as_it_was_with_its_recalls_and_the_subjects_objection(gate, way):
    memory_id = gate.remember(WORDS)
    gate.recall(WORDS)
    contest(gate.deployment, TENANT, SUBJECT, memory_id, "I never said so")
    place(gate, "legal", "subject", SUBJECT)
    erasure = WAYS[way](gate, memory_id)
    kept = {
        item.kind: item for item in holds.list_kept(gate.deployment, DPO, TENANT, erasure.removal_id).items
    }
    assert {
        "decision": kept["decision"].record["outcome"],
        "receipt": "receipt" in kept and [item["memory_id"] for item in kept["receipt"].record["memories"]],
        "contest": "contest" in kept and kept["contest"].text,
    } == {"decision": "admitted", "receipt": [memory_id], "contest": "I never said so"}
