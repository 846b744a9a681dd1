"""How one reading bears on another. No classifier runs here."""

import pytest

from memvet.gate.statements import bearing, bearings, topic_of
from memvet.schemas.statement import Reading


def said(attribute, values="", tells="state", **fields):
    defaults = {"whose": "", "about": "", "denied": "", "sorts": "", "gist": repr((values, tells, fields))}
    flags = {"is_sure": True, "is_compound": False, "is_of_a_relative": False}
    return Reading(attribute=attribute, tells=tells, values=values, **defaults | flags | fields)


def changed(attribute, values="", **fields):
    return said(attribute, values, "change", **fields)


PARIS, VIM = said("home", "paris"), said("tool", "vim", sorts="editor")
LAUNCH = said("schedule", "may", about="launch")
SISTER = {"whose": "sister", "is_of_a_relative": True}
TABLE = {
    "the same gist": (PARIS, PARIS, "repeats"),
    "another value where one holds": (said("diet", "vegan"), said("diet", "keto"), "replaces"),
    "a home that may lie in the other": (PARIS, said("home", "montmartre"), "clashes"),
    "perhaps a second day": (LAUNCH, said("schedule", "june", about="launch"), "clashes"),
    "perhaps the subject": (PARIS, changed("home", "lyon", person="she"), "clashes"),
    "he and she": (PARIS._replace(person="he"), changed("home", "lyon", person="she"), None),
    "she and she": (PARIS._replace(person="she"), changed("home", "lyon", person="she"), "replaces"),
    "the same gist of another person": (PARIS, PARIS._replace(person="she"), None),
    "a limited change": (PARIS, changed("home", "lyon", is_plain=False), "clashes"),
    "an unexplained word": (PARIS, changed("home", "lyon", unexplained="refus"), "clashes"),
    "a word that the memory explains": (PARIS, changed("home", "lyon", unexplained="paris"), "replaces"),
    "other units": (said("age", "34"), said("age", "70 kg", units="kg"), "clashes"),
    "units left unsaid": (
        said("amount", "8 euro", about="rent", units="euro"),
        changed("amount", "9", about="rent"),
        "replaces",
    ),
    "perhaps one more of a sort": (VIM, changed("tool", "zed", sorts="editor"), "clashes"),
    "a change": (PARIS, changed("home", "lyon"), "replaces"),
    "a finer value": (PARIS, said("home", "france paris"), None),
    "a value of another sort": (PARIS, said("home", "france", sorts="country"), None),
    "another occasion": (PARIS, said("home", "nice", about="summer"), None),
    "another person": (PARIS, changed("home", "lyon", **SISTER), None),
    "a plan": (PARIS, said("home", "lyon", "plan"), None),
    "an addition": (PARIS, said("home", "lyon", "addition"), None),
    "an unsure reading": (PARIS, changed("home", "lyon", is_sure=False), "clashes"),
    "two unsure readings": (PARIS._replace(is_sure=False), changed("home", "lyon", is_sure=False), None),
    "a second fact at stake": (PARIS._replace(is_compound=True), changed("home", "lyon"), "clashes"),
    "too much to lose": (said("home", "a b c d e f"), changed("home", "lyon"), "clashes"),
    "perhaps two sisters": (said("home", "paris", **SISTER), said("home", "lyon", **SISTER), "clashes"),
    "a sister's move": (said("home", "paris", **SISTER), changed("home", "lyon", **SISTER), "replaces"),
    "perhaps two jobs": (said("job", "nurse"), said("job", "teacher"), "clashes"),
    "a promotion": (said("job", "nurse"), changed("job", "matron"), "replaces"),
    "retirement": (said("job", "nurse"), changed("employer"), "replaces"),
    "work after retirement": (changed("employer"), said("employer", "acme"), "replaces"),
    "two likings": (said("liking", "tea"), said("liking", "jazz"), None),
    "a denial": (said("liking", "tea"), said("liking", denied="tea"), "replaces"),
    "a narrower denial": (said("liking", "tea"), said("liking", denied="milk tea"), None),
    "a denial withdrawn": (said("liking", denied="tea"), said("liking", "tea"), "replaces"),
    "a habit given up": (said("liking", "golf"), changed("habit", denied="golf"), "replaces"),
    "a possession gone": (said("liking", "dog"), changed("possession", denied="dog"), None),
    "another verb": (
        said("habit", "golf", about="watch"),
        changed("habit", about="play", denied="golf"),
        None,
    ),
    "a switch within a sort": (VIM, changed("tool", "zed", sorts="editor", is_a_switch=True), "replaces"),
    "a switch of something else": (VIM, changed("tool", "arc", sorts="browser"), None),
    "two picks": (
        said("preference", "aisle", sorts="seat"),
        said("preference", "window", sorts="seat"),
        "replaces",
    ),
    "two open wishes": (
        said("preference", "quiet", about="room"),
        said("preference", "big", about="room"),
        None,
    ),
    "two differences": (
        said("preference", "aisle long", sorts="length seat"),
        said("preference", "short window", sorts="length seat"),
        None,
    ),
    "a new date": (LAUNCH, changed("schedule", "june", about="launch"), "replaces"),
    "another thing's date": (LAUNCH, changed("schedule", "june", about="demo"), None),
    "a plan called off": (
        said("other", "rome trip", "plan"),
        changed("schedule", denied="rome trip"),
        "replaces",
    ),
}


@pytest.mark.parametrize(("earlier", "later", "expected"), TABLE.values(), ids=TABLE)
def test_the_bearing_of_a_later_statement(earlier, later, expected):
    assert bearing(later, earlier) == expected


def test_an_end_that_fits_two_memories_replaces_neither():
    dogs = [said("possession", "dog rex"), said("possession", "dog juno")]
    assert bearings(changed("possession", denied="dog"), dogs) == ["clashes", "clashes"]
    assert bearings(changed("possession", denied="rex"), dogs) == ["replaces", None]


def test_a_topic_is_shared_by_rival_values_and_not_by_those_that_add_up():
    assert topic_of(PARIS) == topic_of(said("home", "lyon"))
    assert topic_of(said("liking", "tea")) != topic_of(said("liking", "jazz"))
