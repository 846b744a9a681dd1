from datetime import timedelta

import pytest

from memvet.schemas.writer import Writer
from memvet.services.admission.rescan import rescan
from tests.harness import REVIEWER, TENANT, candidate, codes
from tests.use_cases import get_memory, reject, release, revoke, roll_back, trace

AISLE, NOT_AISLE, WINDOW = "Prefers aisle seats", "No longer prefers aisle seats", "Prefers window seats"
PLACE = "Parks at 14.69281, -17.44670"
BOOKING = Writer(name="booking", tenants=(TENANT,), ceiling="stated")


def marks(gate):
    return {one.memory_id: one.conflicts_with for one in gate.memories()}


@pytest.mark.parametrize("by", ["key", "target"])
def test_a_correction_supersedes_and_each_version_keeps_its_writer(any_gate, by):
    old = any_gate.remember(AISLE, key="seat")
    naming = {"key": "Seat"} if by == "key" else {"op": "update", "target": old}
    assert any_gate.admit(WINDOW, writer=BOOKING, **naming).supersedes == [old]
    assert any_gate.recalled() == {WINDOW}
    versions = trace(any_gate.deployment, TENANT, old).versions
    assert [(one.text, one.writer, one.status, one.key.lower()) for one in versions] == [
        (AISLE, "operator", "superseded", "seat"),
        (WINDOW, "booking", "active", "seat"),
    ]


def test_corrections_in_one_batch_apply_in_order(any_gate):
    any_gate.admit_all([candidate(text, key="seat") for text in (AISLE, WINDOW, AISLE, "Prefers exit rows")])
    assert [one.text for one in any_gate.memories()] == ["Prefers exit rows"]


def test_a_held_or_rejected_correction_leaves_the_original_live(gate):
    original = gate.remember(AISLE, key="seat")
    lower = gate.admit(WINDOW, "web", key="seat")
    older = gate.admit(WINDOW, key="seat", observed_at=(gate.now() - timedelta(days=3)).isoformat())
    secret = gate.admit("My password is Baobab!2041", key="seat")
    assert (codes(lower), codes(older)) == (["conflict.lower_tier"], ["conflict.older"])
    assert (lower.outcome, older.outcome, secret.outcome) == ("quarantined", "quarantined", "rejected")
    assert [item.other.memory_id for item in gate.queue()] == [original, original]
    reject(gate.deployment, TENANT, lower.decision_id, REVIEWER)
    assert gate.recalled() == {AISLE}


def test_a_date_in_the_future_wins_no_argument(gate):
    gate.remember(AISLE, key="seat", observed_at="2999-01-01T00:00:00Z")
    gate.remember(WINDOW, key="seat")
    assert gate.recalled() == {WINDOW}


def test_a_correction_takes_only_the_purposes_that_it_names(gate):
    gate.remember(AISLE, key="seat", purposes=["travel", "support"])
    gate.remember(WINDOW, key="seat", purposes=["travel"])
    assert (gate.recalled(), gate.recalled(purpose="support")) == ({WINDOW}, {AISLE})


@pytest.mark.parametrize(
    ("change", "for_travel", "for_support"),
    [
        ({"op": "update", "text": "Parks at home"}, {"Parks at home"}, {PLACE}),
        ({"op": "archive"}, set(), set()),
    ],
)
def test_a_memory_that_is_held_again_and_released_stays_as_it_was_left(gate, change, for_travel, for_support):
    gate.activate({"outcomes": {"special.coordinates": "admitted"}})
    gate.remember(target=gate.remember(PLACE, purposes=["travel", "support"]), **change)
    gate.activate({})
    list(rescan(gate.deployment, TENANT, REVIEWER))
    release(gate.deployment, TENANT, gate.queue()[0].item_id, REVIEWER)
    assert (gate.recalled(), gate.recalled(purpose="support")) == (for_travel, for_support)


def test_a_keyless_contradiction_is_marked_newest_first_and_queued(any_gate):
    old = any_gate.remember(AISLE)
    new = any_gate.admit(NOT_AISLE)
    assert (new.outcome, codes(new)) == ("admitted", ["conflict.suspected"])
    recalled = any_gate.recall(AISLE, limit=1).memories
    assert [(one.text, one.conflicts_with) for one in recalled] == [
        (NOT_AISLE, [old]),
        (AISLE, [new.memory_id]),
    ]
    (item,) = any_gate.queue()
    assert (item.kind, item.text, item.other.text) == ("conflict", NOT_AISLE, AISLE)


@pytest.mark.parametrize(
    ("answer", "left"),
    [("both", {AISLE, NOT_AISLE}), ("old", {AISLE}), ("new", {NOT_AISLE}), ("reject", {AISLE})],
)
def test_a_person_settles_a_conflict(gate, answer, left):
    sides = {"old": gate.remember(AISLE), "new": gate.remember(NOT_AISLE)}
    item = gate.queue()[0].item_id
    if answer == "reject":
        reject(gate.deployment, TENANT, item, REVIEWER)
    else:
        release(gate.deployment, TENANT, item, REVIEWER, keep=sides.get(answer))
    assert (gate.recalled(), gate.queue()) == (left, [])
    assert not any(marks(gate).values())


def test_a_conflict_outlives_the_write_that_opened_it(gate):
    gate.remember(AISLE)
    gate.admit_all([candidate(NOT_AISLE, ref=ref) for ref in ("chat:1", "chat:2")])
    revoke(gate.deployment, TENANT, "source", "chat:1", REVIEWER)
    (item,) = gate.queue()
    assert item.source.ref == "chat:2"
    assert release(gate.deployment, TENANT, item.item_id, REVIEWER).outcome == "admitted"


@pytest.mark.parametrize("op", ["archive", "delete"])
def test_a_conflict_ends_when_a_side_leaves_and_returns_with_it(any_gate, op):
    old, new = any_gate.remember(AISLE), any_gate.remember(NOT_AISLE)
    since = any_gate.now()
    any_gate.remember(None, op=op, target=old, writer=BOOKING)
    assert (marks(any_gate), any_gate.queue()) == ({new: []}, [])
    roll_back(any_gate.deployment, TENANT, REVIEWER, since=since, writer="booking")
    assert (marks(any_gate), len(any_gate.queue())) == ({old: [new], new: [old]}, 1)


def test_likeness_alone_retires_nothing(gate):
    texts = {"Hamid leads the billing project", "Hamid leads the choir"}
    gate.admit_all([candidate(text) for text in texts])
    gate.remember("Hamid does not lead the choir", subject_id="user-9")
    gate.remember("Hamid does not lead the choir", purposes=["support"])
    assert (gate.recalled(), gate.queue()) == (texts, [])


def test_a_crowd_of_rivals_fills_the_queue_only_linearly(gate):
    gate.admit_all([candidate(f"Lives in Town{letter}") for letter in "abcdefghijklmnopqrst"])
    assert len(gate.queue()) == 1 + 2 + 3 * 17


@pytest.mark.parametrize("key", [None, "seat"])
def test_repeats_fold_into_one_and_a_negation_never_does(any_gate, key):
    first, again = any_gate.admit_all(
        [candidate(AISLE, key=key), candidate(" Prefers  aisle\nseats.", key=key)]
    )
    assert (again.memory_id, again.repeat, again.supersedes) == (first.memory_id, True, [])
    assert any_gate.remember("PREFERS AISLE SEATS") == first.memory_id
    assert any_gate.remember("Never prefers aisle seats", key=key) != first.memory_id


def test_a_repeat_under_other_limits_widens_nothing(gate):
    restricted = gate.remember(AISLE, restrictions=["internal use"])
    assert restricted not in (gate.remember(AISLE), gate.remember(AISLE, purposes=["travel", "support"]))


def test_the_tier_follows_the_supports_that_remain(any_gate):
    memory_id = any_gate.remember(AISLE, "web")
    any_gate.remember(AISLE, ref="chat:1")
    stated = get_memory(any_gate.deployment, TENANT, memory_id)
    assert (stated.tier, stated.source.ref, stated.outsider_lineage) == ("stated", "chat:1", False)
    assert revoke(any_gate.deployment, TENANT, "source", "chat:1", REVIEWER).weakened == [memory_id]
    (claim,) = any_gate.recall().memories
    assert (claim.tier, claim.source.type, claim.outsider_lineage) == ("claim", "web", True)
    assert (claim.expires_at - claim.created_at).days == 30
    assert any_gate.memories(source="chat:1") == []
