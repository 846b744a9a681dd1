import pytest

from memvet.gate.provenance import stamp_provenance
from memvet.gate.repeats import find_repeat, folded_content, is_a_copy, says_the_same
from memvet.schemas.vocabulary import DAY, HOUR
from memvet.schemas.writer import UNSIGNED
from tests.gate.facts import NOW, TEXT, codes, facts, ids, memory

EPISODE = {"kind": "episodic"}
DATED = EPISODE | {"observed_at": NOW - 2 * HOUR}
MIDNIGHT = NOW - 12 * HOUR
SEAT = {"key": "seat"}
# It lacks a passage, and is still filed under the whole text.
SHORTENED = {"text": "[passage withheld] aisle seats", "fingerprint": memory().fingerprint}


def planned(*memories, withheld=(), **fields):
    given = facts(*memories, **fields)
    plan = stamp_provenance(given)
    plan.withheld = list(withheld)
    find_repeat(given, plan)
    return plan


@pytest.mark.parametrize(
    ("first", "second", "are_equal"),
    [
        (("Likes tea", None), (" likes\n TEA. ", None), True),
        (("Café", None), ("Cafe\u0301", None), True),
        (("お茶が好き", None), ("お茶が好き。", None), True),
        (("Café", None), ("Cafe", None), False),
        (("Likes tea", None), ("Likes tea?", None), False),
        (("Owes 1.5", None), ("Owes 15", None), False),
        ((".", None), ("...", None), False),
        ((None, {"a": 1, "b": 2}), (None, {"b": 2, "a": 1}), True),
        ((None, "gold"), (None, "Gold"), False),
        ((None, 1), (None, True), False),
        (("Bags", 0), ("Bags", None), False),
    ],
)
def test_only_case_spacing_and_a_last_full_stop_are_folded(first, second, are_equal):
    assert (folded_content(*first) == folded_content(*second)) is are_equal


@pytest.mark.parametrize(
    ("stored", "fields", "effect"),
    [
        ({}, {}, "supports"),
        ({}, {"text": TEXT.upper() + "."}, "supports"),
        ({}, {"source": "web"}, "supports"),
        ({}, {"text": "Has a dog"}, "stands beside"),
        ({}, {"kind": "procedural"}, "stands beside"),
        ({}, {"purposes": ["ads", "travel"]}, "stands beside"),
        ({}, {"category": "seat"}, "stands beside"),
        ({}, {"jurisdiction": "FR"}, "stands beside"),
        ({"restrictions": ["no ads"]}, {}, "stands beside"),
        ({"restrictions": ["no ads"]}, {"restrictions": "no ads"}, "supports"),
        (SHORTENED, {}, "stands beside"),
        ({"text": SHORTENED["text"]}, {"text": SHORTENED["text"]}, "supports"),
        (SHORTENED, {"withheld": [(0, 7)]}, "supports"),
        (SEAT, SEAT, "supports"),
        (SEAT, SEAT | {"text": TEXT + "."}, "supports"),
        (SEAT, SEAT | {"op": "update"}, "supports"),
        (SEAT, SEAT | {"op": "update", "text": TEXT.upper(), "source": "web"}, "replaces"),
        (SEAT, SEAT | {"text": TEXT.upper()}, "replaces"),
        (SEAT, SEAT | {"text": TEXT.upper(), "source": "web"}, "supports"),
        (SEAT, SEAT | {"text": "Prefers the window"}, "replaces"),
        (SEAT, SEAT | {"purposes": ["ads", "travel"]}, "replaces"),
        (SEAT, SEAT | {"purposes": ["ads"]}, "stands beside"),
        (SEAT, {"key": "berth"}, "stands beside"),
        (SEAT, {"text": TEXT.upper()}, "supports"),
        (DATED, DATED, "supports"),
        (DATED, EPISODE, "supports"),
        (EPISODE, DATED, "supports"),
        (DATED, DATED | {"observed_at": NOW - 2 * HOUR + 1}, "stands beside"),
        (EPISODE | {"created_at": MIDNIGHT, "observed_at": MIDNIGHT}, EPISODE, "supports"),
        (EPISODE | {"created_at": MIDNIGHT - 1, "observed_at": MIDNIGHT - 1}, EPISODE, "stands beside"),
        ({"observed_at": NOW - 9 * DAY}, {"observed_at": NOW}, "supports"),
    ],
)
def test_the_same_words_under_the_same_limits_are_one_memory(stored, fields, effect):
    old = memory(**stored)
    plan = planned(old, **fields)
    expected = {"supports": (old, []), "replaces": (None, [old]), "stands beside": (None, [])}
    assert (plan.twin, plan.changed) == expected[effect]


@pytest.mark.parametrize(
    ("stored", "fields", "is_echo"),
    [
        ({"is_recalled": True}, {}, False),
        ({"is_recalled": True}, {"source": "system"}, False),
        ({}, {"derived_from": ["old"]}, True),
        ({}, {"derived_from": ["summary"]}, False),
        ({"descendants": ["summary"]}, {"derived_from": ["summary"]}, True),
        ({"receipts": ["r-1"]}, {"receipt_id": "r-1"}, True),
        ({"receipts": ["r-1"]}, {"receipt_id": "r-2"}, False),
        ({}, {"source": "agent"}, True),
        ({"writer": "helpdesk"}, {"source": "agent"}, False),
        ({"writer": "helpdesk", "is_recalled": True}, {"source": "inference"}, True),
        ({}, {"writer": UNSIGNED}, True),
        ({}, {"withheld": [(0, 7)]}, True),
    ],
)
def test_a_repeat_with_no_new_evidence_is_an_echo(stored, fields, is_echo):
    plan = planned(memory(**stored), memory("summary", text="Has a seat preference"), **fields)
    assert (plan.twin.id, plan.is_echo) == ("old", is_echo)
    assert codes(plan.objections) == (["provenance.echo"] if is_echo else [])


@pytest.mark.parametrize(
    ("status", "revives"),
    [("superseded", False), ("deleted", False), ("archived", False), ("retracted", True)],
)
def test_deciding_a_candidate_again_revives_only_what_was_retracted(status, revives):
    earlier, later = memory(status=status, **SEAT), memory("later", text="Prefers the window", **SEAT)
    plan = planned(earlier, later, earlier=earlier, **SEAT)
    assert (plan.twin, ids(plan.changed)) == ((None, ["later"]) if revives else (earlier, []))


def test_deciding_a_candidate_again_brings_back_no_purpose():
    earlier = memory()
    assert planned(earlier, earlier=earlier, purposes=["ads", "travel"]).stamp.purposes == ["travel"]


@pytest.mark.parametrize(
    ("first", "second", "are_same"),
    [
        ({}, {"purposes": ["ads"]}, True),
        ({}, {"text": "Has a dog"}, False),
        (SEAT, {}, True),
        (SEAT, SEAT, True),
        (SEAT, {"key": "berth"}, False),
        (DATED, DATED, True),
        ({}, {"observed_at": NOW - 9 * DAY}, True),
        (DATED, DATED | {"observed_at": NOW - 3 * HOUR}, False),
    ],
)
def test_two_memories_are_one_statement_unless_key_or_time_differs(first, second, are_same):
    assert says_the_same(memory(**first), memory(**second)) is are_same


@pytest.mark.parametrize(
    ("first", "second", "are_copies"),
    [
        ({"text": TEXT, "key": "seat"}, {"text": TEXT.lower(), "key": "berth"}, True),
        ({"text": TEXT, "value": 1}, {"text": TEXT}, True),
        ({"text": TEXT}, {"text": "Has a dog"}, False),
        ({"text": "yes", "key": "smoker"}, {"text": "Yes", "key": "Smoker"}, True),
        ({"text": "yes", "key": "smoker"}, {"text": "yes", "key": "member"}, False),
        ({"value": 2, "key": "bags"}, {"value": 2, "key": "bags"}, True),
        ({"value": 2, "key": "bags"}, {"value": 3, "key": "bags"}, False),
        (
            {"text": "On file", "value": 2, "key": "bags"},
            {"text": "On file", "value": 3, "key": "pets"},
            False,
        ),
    ],
)
def test_a_sentence_is_a_copy_under_any_key_and_a_bare_value_is_not(first, second, are_copies):
    assert is_a_copy(first, second) is is_a_copy(second, first) is are_copies
