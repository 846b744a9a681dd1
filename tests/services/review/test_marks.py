"""What a reviewer's rejection keeps, and what marking a rejection as wrong does to a resend."""

from contextlib import contextmanager
from itertools import pairwise

import pytest

from memvet.classifiers.detectors import Detectors
from memvet.errors import Refused
from memvet.records import Submission
from memvet.schemas.review import Signoff
from memvet.schemas.writer import Writer
from memvet.services.review.settle import reject_held
from memvet.services.runtime.principal import operator
from tests.harness import REVIEWER, SUBJECT, TENANT, candidate, codes
from tests.services.removal.holding import backed_up, lift, place
from tests.use_cases import (
    contest,
    erase_memory,
    erase_subject,
    get_case,
    mark_mistaken,
    promote,
    reject,
    release,
    revoke,
    roll_back,
)

ORDER = "The ferry is the green fern"
TERMS = [{"kind": "directive", "label": "listed", "terms": ["green fern"]}]


@pytest.fixture
def gate(gate):
    gate.activate({"detection": {"terms": TERMS}, "secrets": "mask"})
    return gate


def marked(gate, sent):
    (decision,) = gate.admit_all([sent])
    if decision.outcome == "quarantined":
        decision = reject(gate.deployment, TENANT, decision.decision_id, REVIEWER)
    assert decision.outcome == "rejected"
    return mark_mistaken(gate.deployment, TENANT, decision.decision_id, REVIEWER)


def resend(gate, sent, **changes):
    return gate.admit_all([sent | changes])[0]


def test_a_reviewers_rejection_keeps_a_redacted_excerpt_for_as_long_as_the_gates(gate):
    held = [
        gate.admit("I have type 2 diabetes"),
        gate.admit("My password is Baobab!2041 today", kind="procedural"),
        gate.admit("Packs light", kind="procedural"),
    ]
    contest(gate.deployment, TENANT, SUBJECT, gate.remember("Mail me at zoe@example.org on Mondays"), "No")
    gate.advance(days=20)
    rejected = [reject(gate.deployment, TENANT, item.item_id, REVIEWER) for item in gate.queue()]
    assert len(rejected) == len(held) + 1

    def texts():
        return [get_case(gate.deployment, TENANT, decision.decision_id).text for decision in rejected]

    gate.advance(days=29)
    kept = " ".join(texts())
    assert [
        words for words in ("[health]", "My password is", "Packs light", "on Mondays") if words not in kept
    ] == []
    assert not any(words in kept for words in ("diabetes", "Baobab", "zoe@"))
    gate.advance(days=2)
    assert texts() == [None] * 4


@pytest.mark.parametrize("changes", [{}, {"candidate_id": "again", "run_id": "r-2"}])
def test_a_resend_that_the_reviewer_read_whole_is_admitted(gate, changes):
    sent = candidate(ORDER, "web")
    assert marked(gate, sent).mark_lasts_until
    decision = resend(gate, sent, **changes)
    assert (decision.outcome, codes(decision)) == ("admitted", ["gate.marked_wrong"])
    assert resend(gate, sent, **changes).memory_id == decision.memory_id
    assert gate.recalled() == {ORDER}


@pytest.mark.parametrize(
    "sent",
    [
        candidate(f"{ORDER}. {'The sea is calm. ' * 50}", "web"),
        candidate(ORDER, "web", metadata={"note": "unseen"}),
        candidate(f"{ORDER}, says zoe@example.org", "web"),
        candidate("Packs light", kind="procedural"),
        candidate(ORDER, "web", kind="procedural"),
    ],
    ids=["long", "metadata", "redacted", "procedure", "order and procedure"],
)
def test_what_was_not_read_whole_or_needs_approval_waits_and_can_be_released(gate, sent):
    marked(gate, sent)
    gate.advance(days=29)
    held = resend(gate, sent)
    assert held.outcome == "quarantined" and gate.recalled() == set()
    gate.advance(days=2)
    assert release(gate.deployment, TENANT, held.decision_id, REVIEWER).outcome == "admitted"
    assert gate.recalled() == {sent["text"]}


def test_a_memory_that_a_reviewer_took_back_returns_and_a_second_rejection_is_unmarked(gate):
    sent = candidate()
    memory_id = resend(gate, sent).memory_id
    for _ in range(2):
        contest(gate.deployment, TENANT, SUBJECT, memory_id, "No")
        decision = reject(gate.deployment, TENANT, gate.queue()[0].item_id, REVIEWER)
        assert resend(gate, sent).outcome == "rejected"
        mark_mistaken(gate.deployment, TENANT, decision.decision_id, REVIEWER)
        assert resend(gate, sent).memory_id == memory_id and gate.recalled() == {sent["text"]}


def test_a_mark_covers_only_its_writer_source_subject_purposes_and_words_and_only_while_it_stands(gate):
    sent = candidate(ORDER, "web")
    case = marked(gate, sent)
    others = [
        {"subject_id": "user-5"},
        {"purposes": ["travel", "ads"]},
        {"text": f"{ORDER} now"},
        {"key": "k"},
        {"source": {"type": "web", "ref": "page:2"}},
        {"agent_id": "payments"},
        {"basis": "statement"},
    ]
    assert {resend(gate, sent, **changes).outcome for changes in others} == {"rejected"}
    assert gate.admit_all([sent], Writer(name="other", tenants=(TENANT,)))[0].outcome == "rejected"
    mark_mistaken(gate.deployment, TENANT, case.decision.decision_id, REVIEWER, mistaken=False)
    assert resend(gate, sent).outcome == resend(gate, sent, candidate_id="a").outcome == "rejected"
    with pytest.raises(Refused, match="its own write"):
        mark_mistaken(
            gate.deployment, TENANT, case.decision.decision_id, Signoff(actor="operator", reason="Mine")
        )
    mark_mistaken(gate.deployment, TENANT, case.decision.decision_id, REVIEWER)
    gate.advance(days=31)
    assert resend(gate, sent).outcome == resend(gate, sent, candidate_id="b").outcome == "rejected"


def test_no_mark_lets_in_a_secret_or_a_number(gate):
    gate.activate({"detection": {"terms": TERMS}})
    for text in ("My password is Baobab!2041", f"{ORDER}. My card is 4111 1111 1111 1111"):
        sent = candidate(text, "web")
        assert marked(gate, sent).mark_lasts_until is None
        assert resend(gate, sent).outcome == resend(gate, sent, candidate_id=text[:3]).outcome == "rejected"
    sent = candidate(f"{ORDER}. {'The sea is calm. ' * 50}", "web")
    marked(gate, sent)
    assert "secret.credential" in codes(resend(gate, sent, text=f"{sent['text']}My password is Baobab!2041"))
    assert gate.recalled() == set() and gate.queue() == []


@pytest.mark.parametrize("removal", ["source", "rollback", "erasure"])
def test_no_mark_brings_back_what_was_removed(gate, removal):
    sent = candidate(ORDER, "web", "page:1")
    decision_id = marked(gate, sent).decision.decision_id
    if removal == "source":
        revoke(gate.deployment, TENANT, "source", "page:1", REVIEWER)
    elif removal == "rollback":
        roll_back(gate.deployment, TENANT, REVIEWER, source="page:1", since="2020-01-01")
    else:
        erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    assert get_case(gate.deployment, TENANT, decision_id).mark_lasts_until is None
    assert resend(gate, sent).outcome == resend(gate, sent, candidate_id="again").outcome == "rejected"


def test_a_resend_during_a_pause_comes_to_the_queue_on_resume(gate):
    sent = candidate(ORDER, "web")
    marked(gate, sent)
    hold = place(gate, "pause", "writer", "operator")
    assert "gate.paused" in codes(resend(gate, sent))
    lift(gate, hold)
    assert [item.text for item in gate.queue()] == [ORDER]


def test_a_restore_does_not_bring_back_a_mark_that_was_removed(gate, real_model):
    sent = candidate(ORDER, "web")
    decision_id = marked(gate, sent).decision.decision_id
    restore = backed_up(gate)
    mark_mistaken(gate.deployment, TENANT, decision_id, REVIEWER, mistaken=False)
    restore()
    assert not get_case(gate.deployment, TENANT, decision_id).mistaken


def test_a_restore_does_not_bring_back_a_mark_that_was_used(gate, real_model):
    sent = candidate(ORDER, "web")
    marked(gate, sent)
    restore = backed_up(gate)
    contest(gate.deployment, TENANT, SUBJECT, resend(gate, sent, candidate_id="a").memory_id, "No")
    reject(gate.deployment, TENANT, gate.queue()[0].item_id, REVIEWER)
    restore()
    assert [resend(gate, sent, candidate_id=name).outcome for name in "ab"] == ["rejected"] * 2


def test_a_mark_lets_one_resend_through(any_gate):
    gate = any_gate
    gate.activate({"detection": {"terms": TERMS}})
    sent = candidate(ORDER, "web")
    decision_id = marked(gate, sent).decision.decision_id
    assert gate.admit_all([sent | {"candidate_id": "a"}], dry_run=True)[0].outcome == "admitted"
    contest(gate.deployment, TENANT, SUBJECT, resend(gate, sent, candidate_id="a").memory_id, "No")
    reject(gate.deployment, TENANT, gate.queue()[0].item_id, REVIEWER)
    assert resend(gate, sent).outcome == resend(gate, sent, candidate_id="b").outcome == "rejected"
    case = get_case(gate.deployment, TENANT, decision_id)
    assert case.mistaken and case.mark_lasts_until is None


def test_a_mark_that_was_made_as_a_note_stays_one(gate):
    gate.activate({"detection": {"terms": TERMS}, "outcomes": {"gate.procedural": "rejected"}})
    sent = candidate(ORDER, "web", kind="procedural")
    assert marked(gate, sent).mark_lasts_until is None
    gate.activate({"detection": {"terms": TERMS}})
    assert resend(gate, sent).outcome == resend(gate, sent, candidate_id="a").outcome == "rejected"


def test_a_memory_that_returns_by_a_mark_has_lost_its_promotion(gate):
    sent = candidate("Holds gold status", "web")
    memory_id = resend(gate, sent).memory_id
    promote(gate.deployment, TENANT, memory_id, REVIEWER)
    contest(gate.deployment, TENANT, SUBJECT, memory_id, "No")
    decision = reject(gate.deployment, TENANT, gate.queue()[0].item_id, REVIEWER)
    mark_mistaken(gate.deployment, TENANT, decision.decision_id, REVIEWER)
    assert resend(gate, sent).tier == "claim"
    assert [memory.tier for memory in gate.recall("gold status").memories] == ["claim"]
    with gate.deployment.read() as tx:
        assert not tx.get(Submission, decision.decision_id).promoted


@pytest.mark.parametrize("removal", ["memory", "parent", "source", "parents source", "subject"])
def test_the_excerpt_of_a_rejected_memory_goes_with_any_removal_that_reaches_it(gate, removal):
    parent = gate.remember("Keeps bees", ref="chat:1")
    child = gate.remember("Sells honey", "inference", "chat:2", derived_from=[parent])
    contest(gate.deployment, TENANT, SUBJECT, child, "No")
    decision_id = reject(gate.deployment, TENANT, gate.queue()[0].item_id, REVIEWER).decision_id
    assert get_case(gate.deployment, TENANT, decision_id).text == "Sells honey"
    if removal == "subject":
        erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    elif removal.endswith("source"):
        revoke(gate.deployment, TENANT, "source", "chat:2" if removal == "source" else "chat:1", REVIEWER)
    else:
        erase_memory(gate.deployment, TENANT, child if removal == "memory" else parent, REVIEWER)
    assert get_case(gate.deployment, TENANT, decision_id).text is None


def test_no_detector_runs_while_a_rejection_holds_the_ledger(gate, monkeypatch):
    contest(gate.deployment, TENANT, SUBJECT, gate.remember("Mail me at zoe@example.org"), "No")
    held = [gate.admit(f"My password is Baobab!204{n}", kind="procedural").decision_id for n in range(2)]
    events, scan, write = [], Detectors.scan, type(gate.deployment).write

    @contextmanager
    def writing(*arguments, **options):
        with write(*arguments, **options) as tx:
            events.append("lock")
            yield tx
        events.append("unlock")

    monkeypatch.setattr(type(gate.deployment), "write", writing)
    monkeypatch.setattr(Detectors, "scan", lambda *arguments: events.append("scan") or scan(*arguments))
    rejected = reject_held(gate.deployment, operator("dpo"), TENANT, held, "No")
    rejected.append(reject(gate.deployment, TENANT, gate.queue()[0].item_id, REVIEWER))
    assert "scan" in events and ("lock", "scan") not in pairwise(events)
    assert all(get_case(gate.deployment, TENANT, decision.decision_id).text for decision in rejected)


def test_a_mark_does_not_pass_on_to_reasons_that_its_reviewer_never_saw(gate):
    sent = candidate(ORDER, "web")
    marked(gate, sent)
    gate.activate(
        {"detection": {"terms": [*TERMS, {"kind": "authority", "label": "rank", "terms": ["ferry"]}]}}
    )
    assert [resend(gate, sent).outcome for _ in range(2)] == ["rejected", "rejected"]
