"""What a person's link shows them, and that its actions do no more than they were told."""

import pytest

from memvet.errors import Denied, InvalidInput, NotFound, Refused
from memvet.schemas.policy import Policy
from memvet.schemas.raw import RawRecord
from memvet.schemas.writer import Writer
from memvet.services.access.tokens import identify, issue_link, list_links, revoke_token
from memvet.services.admission.admit import admit
from memvet.services.admission.entries import Arrival
from memvet.services.admission.replay import replay_batch
from memvet.services.custody.backup import back_up
from memvet.services.runtime.principal import operator
from memvet.services.subjects.contests import contest
from memvet.services.subjects.deletion import delete, preview_deletion
from memvet.services.subjects.dossier import dossier, list_own_memories
from memvet.services.subjects.statements import bring_back, confirm, correct
from memvet.services.subjects.waiting import withdraw_held
from memvet.services.subjects.writers import answer
from tests.harness import PURPOSE, REVIEWER, SUBJECT, TENANT, candidate, codes
from tests.services.custody.story import exported, load
from tests.services.custody.test_stays_away import restore
from tests.services.removal.holding import place
from tests.use_cases import reject, release, revoke

AISLE, WINDOW, BOTH = "Prefers aisle seats", "Prefers window seats", [PURPOSE, "billing"]
NEWCOMER = Writer(
    name="calendar", tenants=(TENANT,), ask_subject=True, source_types=("user",), ceiling="stated"
)


def link(gate, *purposes):
    issued = issue_link(gate.deployment, operator(), TENANT, SUBJECT, purposes or ["*"], hours=720)
    return gate.deployment, identify(gate.deployment, issued.token)


def page(caller):
    return dossier(*caller, TENANT, SUBJECT)


def ids(memories):
    return [memory.memory_id for memory in memories]


def test_a_link_for_one_purpose_shows_what_is_recalled_for_it_and_names_nothing_else(gate):
    shared = gate.remember(AISLE, purposes=BOTH, key="seat")
    other = gate.remember("Pays late", purposes=["billing"])
    earlier = gate.remember("Eats fish", purposes=BOTH, key="meal")
    later = gate.remember("Eats no fish", purposes=BOTH, key="meal")
    gate.remember("Eats anything", purposes=[PURPOSE], key="meal")
    travel = link(gate, PURPOSE)
    assert {memory.text for memory in page(travel).memories} == gate.recalled() == {AISLE, "Eats anything"}
    listed = list_own_memories(*travel, None, 10)
    assert {shared, earlier} < set(ids(listed.items))
    assert [word for word in ("billing", other, later) if word in listed.model_dump_json()] == []


def test_a_link_for_one_purpose_confirms_and_corrects_nothing_for_another(gate):
    shared = gate.remember(AISLE, "inference", purposes=BOTH, key="seat")
    before, travel = gate.memories(), link(gate, PURPOSE)
    assert confirm(*travel, shared).outcome == "admitted"
    assert gate.memories() == before and page(travel).memories[0].subject_confirmed_at
    correct(*travel, shared, WINDOW)
    assert (gate.recalled(), gate.recalled(purpose="billing")) == ({WINDOW}, {AISLE})


def test_a_link_for_one_purpose_neither_erases_nor_brings_back_for_another(gate):
    replaced = gate.remember("I live in Paris", purposes=BOTH)
    shared, travel = gate.remember("I moved to Lyon", purposes=BOTH), link(gate, PURPOSE)
    assert page(travel).returnable == set() and page(link(gate)).returnable == {replaced}
    with pytest.raises(Refused):
        bring_back(*travel, replaced)
    assert preview_deletion(*travel, shared).outcome == "contested" and delete(*travel, shared) is None
    own = gate.remember(AISLE)
    gate.admit(AISLE, purposes=["billing"], kind="procedural")
    assert delete(*travel, own) is None
    assert sorted(item.kind for item in gate.queue()) == ["contested", "contested", "held"]


@pytest.mark.parametrize(
    "names_it", [{"op": "delete", "text": None}, {"op": "archive", "text": None}, {"op": "update"}, {}]
)
def test_allowing_a_writer_changes_only_the_memories_that_were_shown(gate, names_it):
    seat, meal = gate.remember(AISLE, key="seat"), gate.remember("Eats fish", key="meal")
    for target, key, text in (seat, "seat", WINDOW), (meal, "meal", "Eats no fish"):
        fields = names_it | {"target": target} if names_it else {"key": key}
        gate.admit(**{"text": text} | fields, writer=NEWCOMER)
    own = link(gate)
    assert [ids(case.changes) for case in page(own).asking[NEWCOMER.name]] == [[seat], [meal]]
    shown, unseen = answer(*own, NEWCOMER.name, allowed=True, may_change=[seat])
    assert (shown.outcome, codes(unseen)) == ("admitted", ["gate.unseen_change"])
    assert gate.recalled() - {WINDOW} == {"Eats fish"}
    assert release(gate.deployment, TENANT, unseen.decision_id, REVIEWER).outcome == "admitted"
    assert "Eats fish" not in gate.recalled()


def test_allowing_a_writer_for_one_purpose_deletes_nothing_of_another(gate):
    shared = gate.remember(AISLE, purposes=BOTH)
    gate.admit(None, op="delete", target=shared, writer=NEWCOMER)
    for text in ("Eats fish", "Eats no fish"):  # The second replaces only what is on the same card.
        gate.admit(text, key="meal", writer=NEWCOMER)
    answer(*link(gate, PURPOSE), NEWCOMER.name, allowed=True, may_change=[shared])
    assert (gate.recalled(), gate.recalled(purpose="billing")) == ({AISLE, "Eats no fish"}, {AISLE})


@pytest.mark.parametrize("backup", [None, "before", "waiting"])
@pytest.mark.usefixtures("real_model")
def test_a_replay_does_not_carry_out_a_change_that_the_subject_was_not_shown(gate, tmp_path, backup):
    fields = candidate(None, op="delete", target=gate.remember(AISLE))
    arrivals = [Arrival(RawRecord("offset 0", fields), NEWCOMER, gate.deployment.now())]
    back_up(gate.deployment, tmp_path / "before", "operator")
    admit(gate.deployment, arrivals)
    back_up(gate.deployment, tmp_path / "waiting", "operator")
    answer(*link(gate), NEWCOMER.name, allowed=True)
    if backup:
        restore(gate, tmp_path / backup)
    replay_batch(gate.deployment, arrivals, REVIEWER)
    assert [memory.text for memory in gate.memories()] == [AISLE]
    if backup == "waiting":  # That ledger still asks them.
        answer(*link(gate), NEWCOMER.name, allowed=True)
    release(gate.deployment, TENANT, gate.queue()[0].item_id, REVIEWER)
    assert gate.memories() == []


def test_an_old_version_takes_one_that_derives_from_it_only_when_that_is_confirmed(gate):
    old = gate.remember(AISLE)
    current, own = gate.remember(WINDOW, op="update", target=old, derived_from=[old]), link(gate)
    assert ids(preview_deletion(*own, old).goes) == [old, current]
    with pytest.raises(Refused):
        delete(*own, old)
    assert gate.recalled() == {WINDOW} and len(gate.memories(everything=True)) == 2
    assert delete(*own, old, preview=preview_deletion(*own, old).preview).memory_count == 2


@pytest.mark.parametrize("kind", ["semantic", "procedural"])  # It is admitted, or held.
def test_a_deletion_takes_nothing_that_came_after_its_preview(gate, kind):
    memory_id, own = gate.remember(AISLE), link(gate)
    seen = preview_deletion(*own, memory_id)
    gate.admit("Books the seat first, then the meal", kind=kind, derived_from=[memory_id])
    with pytest.raises(Refused, match="has changed"):
        delete(*own, memory_id, preview=seen.preview)
    assert AISLE in gate.recalled()


def test_the_first_write_stays_a_memorys_origin_whoever_repeats_it(gate):
    gate.remember(AISLE, basis="inference")
    gate.advance(days=3)
    gate.remember(AISLE)
    (memory,) = page(link(gate)).memories
    assert (memory.tier, memory.subject_confirmed_at) == ("stated", None)
    assert (memory.first_heard.source_type, memory.first_heard.at) == ("inference", memory.created_at)


def test_a_correction_has_its_own_language_and_says_when_it_drops_a_value(gate):
    memory_id, own = gate.remember(AISLE, value="aisle", language="en"), link(gate)
    kept = correct(*own, memory_id, "Préfère le couloir", keep_value=True, language="fr")
    assert codes(kept) == [] and gate.recall(language="fr").memories[0].value == "aisle"
    assert gate.recalled(language="en") == set()
    assert codes(correct(*own, kept.memory_id, WINDOW)) == ["conflict.value_dropped"]
    assert gate.recalled(language="en") == {WINDOW}
    for say in (correct, contest):
        with pytest.raises(InvalidInput):
            say(*own, memory_id, "  ")


def test_each_end_of_a_contest_is_told_and_an_open_one_is_not(gate):
    made = {
        name: gate.remember(None, "inference", value=True, key=name)
        for name in ("kept", "removed", "replaced", "expired")
    }
    own = link(gate)
    for memory_id in made.values():
        contest(*own, memory_id, "Not so")
    assert page(own).results == []
    release(gate.deployment, TENANT, gate.queue()[0].item_id, REVIEWER)
    reject(gate.deployment, TENANT, gate.queue()[0].item_id, REVIEWER)
    correct(*own, made["replaced"], WINDOW)
    gate.advance(days=31)
    assert {result.outcome: result.memory.memory_id for result in page(link(gate)).results} == made


@pytest.mark.parametrize("move", ["export", "restore"])
@pytest.mark.usefixtures("real_model")
def test_a_contests_end_is_told_after_a_move_or_a_restore(gate, make_gate, tmp_path, move):
    def settle_first(settle):
        item = next(item for item in gate.queue() if item.kind == "contested")
        settle(gate.deployment, TENANT, item.item_id, REVIEWER)

    gate.remember(ref="poisoned")
    made = {name: gate.remember(None, value=True, key=name) for name in ("kept", "removed")}
    made["open"] = gate.remember("Eats fish", "agent", receipt_id=gate.recall().receipt_id)
    revoke(gate.deployment, TENANT, "source", "poisoned", REVIEWER)  # So that one is suspended already.
    back_up(gate.deployment, tmp_path / "backup", "operator")
    for memory_id in made.values():
        contest(*link(gate), memory_id, "Not so")
    settle_first(release)
    settle_first(reject)
    gate.remember(None, value=False, key="kept")  # That it was replaced later changes nothing.
    if move == "restore":
        restore(gate, tmp_path / "backup")
    else:
        lines, gate = exported(gate, SUBJECT), make_gate("elsewhere")
        load(gate, lines)
    settle_first(release)
    assert [(result.memory.memory_id, result.outcome) for result in page(link(gate)).results] == [
        (made["open"], "kept"),
        (made["removed"], "removed"),
        (made["kept"], "kept"),
    ]


def test_a_contest_of_a_tainted_memory_holds_its_replay_after_a_restore(gate, tmp_path, real_model):
    gate.remember(ref="poisoned")
    back_up(gate.deployment, tmp_path / "backup", "operator")
    sent = candidate("Eats fish", "agent", receipt_id=gate.recall().receipt_id)
    memory_id = gate.admit_all([sent])[0].memory_id
    revoke(gate.deployment, TENANT, "source", "poisoned", REVIEWER)
    contest(*link(gate), memory_id, "Not so")
    restore(gate, tmp_path / "backup")
    assert codes(gate.admit_all([sent])[0]) == ["gate.set_aside"]
    assert gate.recalled() == set() and page(link(gate)).results == []


@pytest.mark.parametrize("is_released", [False, True])
@pytest.mark.parametrize("text", ["Eats fish", "Eats fish daily"], ids=["repeat", "change"])
@pytest.mark.usefixtures("real_model")
def test_what_a_contest_held_is_held_again_after_a_restore(gate, tmp_path, text, is_released):
    gate.remember(AISLE)
    back_up(gate.deployment, tmp_path / "backup", "operator")
    sent = [candidate(words, "agent", key="diet") for words in ("Eats fish", text)]
    contest(*link(gate), gate.admit_all(sent[:1])[0].memory_id, "Not so")
    (held,) = gate.admit_all(sent[1:])
    assert "gate.contested_target" in codes(held)
    if is_released:
        release(gate.deployment, TENANT, held.decision_id, REVIEWER)
    was_in_use = gate.recalled()
    restore(gate, tmp_path / "backup")
    gate.admit_all(sent)
    assert gate.recalled() == was_in_use


def test_a_correction_that_a_reviewer_turns_down_is_told(gate):
    memory_id, own = gate.remember("Holds silver status", "system"), link(gate)
    reject(gate.deployment, TENANT, correct(*own, memory_id, "Holds gold status").decision_id, REVIEWER)
    assert [(result.kind, result.memory.memory_id) for result in page(own).results] == [
        ("correction", memory_id)
    ]


def test_a_link_withdraws_only_what_it_shows_and_no_systems_record(gate):
    def held(*source, **fields):
        return gate.admit(
            "Books the seat first, then the meal", *source, kind="procedural", **fields
        ).decision_id

    travel = link(gate, PURPOSE)
    for decision_id in held(subject_id="user-5"), held(purposes=BOTH):
        with pytest.raises(NotFound):
            withdraw_held(*travel, decision_id)
    for decision_id in held("system"), gate.remember():
        with pytest.raises(Refused):
            withdraw_held(*travel, decision_id)
    assert codes(withdraw_held(*travel, held()))[0] == "gate.subject_withdrew"
    assert len(gate.queue()) == 3
    place(gate, "pause", "tenant", TENANT)
    with pytest.raises(Refused):
        withdraw_held(*travel, gate.admit(WINDOW).decision_id)


def test_an_officer_ends_links_of_their_tenant_and_no_other_token(gate):
    officer = operator("privacy").model_copy(
        update={"role": "officer", "tenants": (TENANT,), "token_id": "t"}
    )
    first, second = (link(gate)[1].token_id for _ in range(2))
    with pytest.raises(Denied):
        revoke_token(gate.deployment, officer, first)
    revoke_token(gate.deployment, officer, first, link_in=TENANT)
    assert [token.token_id for token in list_links(gate.deployment, officer, TENANT, SUBJECT)] == [second]
    assert list_links(gate.deployment, officer, TENANT, "user-5") == []


def test_labels_enter_only_the_version_of_a_policy_that_has_them():
    plain = Policy.model_validate({})
    labelled = Policy.model_validate({"purpose_labels": {PURPOSE: {"fr": "Voyages"}}})
    assert "labels" not in plain.model_dump_json() and plain.version != labelled.version
    assert Policy.model_validate(labelled.document).version == labelled.version
