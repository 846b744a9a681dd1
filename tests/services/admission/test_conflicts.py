from datetime import timedelta

import pytest

from memvet.errors import Refused
from memvet.schemas.writer import Writer
from memvet.services.admission.rescan import rescan
from tests.harness import REVIEWER, SUBJECT, TENANT, candidate, codes
from tests.use_cases import (
    bring_back,
    erase_memory,
    get_memory,
    promote,
    reject,
    release,
    revoke,
    roll_back,
    trace,
)

AISLE, NOT_AISLE, WINDOW = "Prefers aisle seats", "No longer prefers aisle seats", "Prefers window seats"
# Somebody may have two jobs, so neither of these replaces the other.
NURSE, TEACHER = "Is a nurse", "Is a teacher"
PARIS, LYON = "I live in Paris", "I moved to Lyon"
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


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I work at Acme", "I just started a new job at Globex"),
        ("I'm on the Pro plan", "I downgraded to Basic"),
        ("I prefer aisle seats", "I no longer prefer aisle seats"),
        ("J'habite à Paris", "J'ai déménagé à Lyon"),
        ("I have a parrot named Kiwi", "Kiwi passed away"),
    ],
)
@pytest.mark.parametrize("in_one_batch", [False, True])
def test_a_plain_change_replaces_with_no_key_and_no_person(any_gate, earlier, later, in_one_batch):
    pair = [candidate(earlier), candidate(later)]
    old, new = any_gate.admit_all(pair) if in_one_batch else (any_gate.admit_all([row])[0] for row in pair)
    assert (new.outcome, codes(new), new.supersedes) == ("admitted", ["conflict.replaces"], [old.memory_id])
    assert (any_gate.recalled(earlier), any_gate.queue()) == ({later}, [])
    kept = get_memory(any_gate.deployment, TENANT, old.memory_id)
    assert (kept.text, kept.status, kept.superseded_by) == (earlier, "superseded", new.memory_id)


def test_a_change_of_mind_and_back_leaves_the_last_word(gate):
    gate.admit_all([candidate(text) for text in (AISLE, NOT_AISLE, AISLE, WINDOW)])
    assert gate.recalled() == {WINDOW}


def test_a_rollback_brings_back_what_was_replaced(gate):
    gate.remember(PARIS)
    since = gate.now()
    gate.remember(LYON, writer=BOOKING)
    roll_back(gate.deployment, TENANT, REVIEWER, since=since, writer="booking")
    assert gate.recalled() == {PARIS}


def test_the_subject_brings_back_what_was_replaced_and_it_stays(any_gate):
    old, new = any_gate.remember(PARIS), any_gate.remember(LYON)
    assert bring_back(any_gate.deployment, TENANT, SUBJECT, old).memory_id == old
    assert [memory.memory_id for memory in any_gate.recall(LYON).memories] == [old, new]
    any_gate.remember(LYON)
    assert (any_gate.recalled(), any_gate.queue()) == ({PARIS, LYON}, [])


@pytest.mark.parametrize("how", ["key", "target", "withdrawn"])
def test_the_subject_brings_back_nothing_that_was_taken_away_on_purpose(gate, how):
    key = "home" if how == "key" else None
    old = gate.remember(PARIS, key=key, ref="chat:1")
    gate.remember(LYON, key=key, **({"op": "update", "target": old} if how == "target" else {}))
    if how == "withdrawn":
        revoke(gate.deployment, TENANT, "source", "chat:1", REVIEWER)
    with pytest.raises(Refused):
        bring_back(gate.deployment, TENANT, SUBJECT, old)
    assert gate.recalled() == {LYON}


def test_erasing_an_inferred_replacement_leaves_the_earlier_fact_to_bring_back(gate):
    old, new = gate.remember(PARIS), gate.remember(LYON)
    assert erase_memory(gate.deployment, TENANT, new, REVIEWER).memory_ids == [new]
    assert gate.recalled() == set()
    bring_back(gate.deployment, TENANT, SUBJECT, old)
    assert gate.recalled() == {PARIS}


@pytest.mark.parametrize(
    ("fields", "days", "replaces"),
    [
        ({"basis": "hypothesis"}, None, False),
        ({"confidence": 0.3}, None, False),
        ({}, 2, False),
        ({"confidence": 0.9}, 3000, True),
    ],
)
def test_a_tentative_change_only_marks(gate, fields, days, replaces):
    old = gate.remember(PARIS, "agent")
    expiry = {"expires_at": (gate.now() + timedelta(days=days)).isoformat()} if days else {}
    decision = gate.admit(LYON, "agent", **fields, **expiry)
    assert (decision.outcome, decision.supersedes) == ("admitted", [old] * replaces)
    assert ("conflict.suspected" in codes(decision)) != replaces


def test_a_change_takes_only_its_own_purposes(gate):
    gate.remember(PARIS, purposes=["travel", "support"])
    gate.remember(LYON)
    assert (gate.recalled(), gate.recalled(purpose="support")) == ({LYON}, {PARIS})


@pytest.mark.parametrize(("earlier", "later"), [("user", "web"), ("user", "agent"), ("system", "user")])
def test_a_lower_tier_waits_for_a_person_before_it_replaces(gate, earlier, later):
    gate.remember(PARIS, earlier)
    held = gate.admit(LYON, later)
    assert (held.outcome, held.supersedes, gate.recalled()) == ("quarantined", [], {PARIS})
    (item,) = gate.queue()
    assert (item.text, item.other.text) == (LYON, PARIS)
    release(gate.deployment, TENANT, item.item_id, REVIEWER)
    assert gate.recalled() == {LYON}


def test_a_higher_tier_replaces_a_lower(gate):
    gate.remember(PARIS, "web")
    gate.remember(LYON)
    assert (gate.recalled(), gate.queue()) == ({LYON}, [])


@pytest.mark.parametrize(
    ("supports", "left"),
    [(["page:1"], {LYON}), (["page:2"], {PARIS, LYON}), (["page:1", "page:2"], {PARIS, LYON})],
)
def test_an_outsider_retires_only_what_rests_on_its_own_source(gate, supports, left):
    gate.admit_all([*(candidate(PARIS, "web", ref) for ref in supports), candidate(LYON, "web", "page:1")])
    assert (gate.recalled(), gate.queue()) == (left, [])


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ({"value": {"city": "Paris"}}, {}),
        ({"kind": "semantic"}, {"observed_at": "2020-01-01T00:00:00Z"}),
        ({"scope": "agent", "agent_id": "a", "source": "agent"},) * 2,
    ],
    ids=["typed value", "observed earlier", "no subject"],
)
def test_what_words_cannot_settle_is_only_marked(gate, earlier, later):
    old, new = gate.remember(PARIS, **earlier), gate.remember(LYON, **later)
    assert (marks(gate), gate.queue()) == ({old: [new], new: [old]}, [])


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ({"kind": "episodic"},) * 2,
        ({"key": "home"}, {"key": "second"}),
        ({"jurisdiction": "FR"}, {"jurisdiction": "DE"}),
    ],
)
def test_episodes_keys_and_jurisdictions_keep_statements_apart(gate, earlier, later):
    old, new = gate.remember(PARIS, **earlier), gate.remember(LYON, **later)
    assert marks(gate) == {old: [], new: []}


def test_a_statement_never_replaces_its_own_parent(gate):
    parent = gate.remember(PARIS, "agent")
    gate.remember(LYON, "inference", derived_from=[parent])
    assert gate.recalled() == {PARIS, LYON}


def test_a_rewording_is_one_more_support(gate):
    first = gate.remember(PARIS, ref="chat:1")
    again = gate.admit("The user resides in Paris.")
    assert (again.memory_id, again.repeat) == (first, True)
    assert gate.remember("I live in Paris, France") != first
    assert gate.remember("The user resides in Paris.", restrictions=["internal use"]) != first
    assert revoke(gate.deployment, TENANT, "source", "chat:1", REVIEWER).weakened == [first]


def test_a_reading_is_never_stored_in_the_clear(gate):
    gate.remember("I work at Zorblatt")
    assert gate.files_holding("zorblat") == gate.files_holding("employer") == []


def test_a_doubt_within_a_tier_is_marked_newest_first_and_not_queued(any_gate):
    old = any_gate.remember(NURSE)
    new = any_gate.admit(TEACHER)
    assert (new.outcome, codes(new), any_gate.queue()) == ("admitted", ["conflict.suspected"], [])
    recalled = any_gate.recall(NURSE, limit=1).memories
    assert [(memory.text, memory.conflicts_with) for memory in recalled] == [
        (TEACHER, [old]),
        (NURSE, [new.memory_id]),
    ]


@pytest.mark.parametrize(("earlier", "later"), [("web", "user"), ("user", "web"), ("system", "system")])
def test_a_doubt_across_tiers_or_with_a_verified_fact_is_queued(gate, earlier, later):
    gate.admit_all([candidate(NURSE, earlier), candidate(TEACHER, later)])
    (item,) = gate.queue()
    assert (item.kind, item.text, item.other.text) == ("conflict", TEACHER, NURSE)


def test_a_marked_pair_is_queued_once_a_side_is_promoted(gate):
    old, _ = gate.remember(NURSE), gate.remember(TEACHER)
    promote(gate.deployment, TENANT, old, REVIEWER)
    assert [item.kind for item in gate.queue()] == ["conflict"]


@pytest.mark.parametrize(
    ("answer", "left"),
    [("both", {NURSE, TEACHER}), ("old", {NURSE}), ("new", {TEACHER}), ("reject", {NURSE})],
)
def test_a_person_settles_a_conflict(gate, answer, left):
    sides = {"old": gate.remember(NURSE), "new": gate.remember(TEACHER, "web")}
    item = gate.queue()[0].item_id
    if answer == "reject":
        reject(gate.deployment, TENANT, item, REVIEWER)
    else:
        release(gate.deployment, TENANT, item, REVIEWER, keep=sides.get(answer))
    assert (gate.recalled(), gate.queue()) == (left, [])
    assert not any(marks(gate).values())


def test_a_conflict_outlives_the_write_that_opened_it(gate):
    gate.remember(NURSE, "web")
    gate.admit_all([candidate(TEACHER, ref=ref) for ref in ("chat:1", "chat:2")])
    revoke(gate.deployment, TENANT, "source", "chat:1", REVIEWER)
    (item,) = gate.queue()
    assert item.source.ref == "chat:2"
    assert release(gate.deployment, TENANT, item.item_id, REVIEWER).outcome == "admitted"


@pytest.mark.parametrize("op", ["archive", "delete"])
@pytest.mark.parametrize(("source", "items"), [("user", 0), ("web", 1)])
def test_a_conflict_ends_when_a_side_leaves_and_returns_with_it(any_gate, op, source, items):
    old, new = any_gate.remember(NURSE), any_gate.remember(TEACHER, source)
    since = any_gate.now()
    any_gate.remember(None, op=op, target=old, writer=BOOKING)
    assert (marks(any_gate), any_gate.queue()) == ({new: []}, [])
    roll_back(any_gate.deployment, TENANT, REVIEWER, since=since, writer="booking")
    assert (marks(any_gate), len(any_gate.queue())) == ({old: [new], new: [old]}, items)


def test_what_returns_is_marked_against_a_change_that_came_meanwhile(gate):
    old = gate.remember("I play tennis")
    gate.remember(None, op="archive", target=old)
    new = gate.remember("I no longer play tennis")
    gate.remember(None, op="restore", target=old)
    assert marks(gate) == {old: [new], new: [old]}


def test_likeness_alone_retires_nothing(gate):
    texts = {"Hamid leads the billing project", "Hamid leads the choir"}
    gate.admit_all([candidate(text) for text in texts])
    gate.remember("Hamid does not lead the choir", subject_id="user-9")
    gate.remember("Hamid does not lead the choir", purposes=["support"])
    assert (gate.recalled(), gate.queue()) == (texts, [])


def test_a_crowd_of_rivals_is_marked_only_linearly(gate):
    gate.admit_all([candidate(f"Lives in Town{letter}", "web") for letter in "abcdefghijklmnopqrst"])
    assert sum(map(len, marks(gate).values())) == 2 * (1 + 2 + 3 * 17)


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
