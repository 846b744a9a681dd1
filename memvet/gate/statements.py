"""How a statement bears on an earlier one, from their readings alone.

A wrong replacement is worse than a missed one, so every doubt turns `replaces` into `clashes`.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from memvet.schemas.statement import HOLDS, Reading

Bearing = Literal["repeats", "replaces", "clashes"]

# A change of one of these says what it changes. Of any other, it must share a word or a sort with what it replaces.
_SELF_CONTAINED = frozenset(
    {"home", "dwelling", "employer", "job", "study", "marital", "age", "diet", "plan", "vehicle", "name"}
)
# "I retired" and "I sold the car" name no value, and end whatever these held.
_ENDED_WITH = {
    "employer": ("employer", "job", "workplace"),
    **{attribute: (attribute,) for attribute in ("study", "marital", "plan", "vehicle")},
}
# To give a thing up also ends what was said of it under these. To sell a car does not end a love of cars.
_ALSO_ENDS = {
    "habit": {"liking", "preference", "tool", "duty", "plan", "provider", "diet", "study"},
    "liking": {"preference", "favourite"},
    "preference": {"liking", "habit", "workplace"},
    "possession": {"vehicle", "tool", "dwelling", "name", "habit"},
    "vehicle": {"possession"},
    "tool": {"possession", "habit", "plan", "preference"},
    "employer": {"job", "duty"},
    "duty": {"habit", "employer"},
    "provider": {"possession"},
    "schedule": {"other", "plan", "possession"},
}
# Brooklyn is in New York, and a class may be on Monday and on Friday. Only a word of change replaces these.
_NESTED_OR_REPEATED = frozenset({"home", "schedule"})
_BROAD = frozenset({"preference", "habit", "liking", "tool", "workplace", "possession", "vehicle"})
# An earlier statement with more words than these that the later one leaves untouched says too much to lose.
_MOST_LOST = 4
# Where one reading is unsure, two statements that differ in more words than these are left alone.
_MOST_APART = 6


def topic_of(reading: Reading) -> str:
    """Shared by a plain statement and those that it may repeat, deny or replace."""
    words = _words(reading) if HOLDS[reading.attribute] == "many" else _set(reading.about)
    return " ".join([reading.attribute, *sorted(words | _set(reading.whose))])


def reaches_past_its_topic(reading: Reading) -> bool:
    """Whether it must be compared with all of its owner's statements: "Miso died" shares no topic with the cat."""
    return reading.tells in ("change", "addition") or (reading.tells == "state" and bool(reading.denied))


def bearings(later: Reading, earlier: Sequence[Reading]) -> list[Bearing | None]:
    """Its bearing on each. "My dog died" replaces nothing where there are two dogs."""
    found = [bearing(later, reading) for reading in earlier]
    facts: dict[str, set[str]] = defaultdict(set)
    for reading, verdict in zip(earlier, found, strict=True):
        if verdict == "replaces" and not _is_named_in_full(later, reading):
            facts[reading.attribute].add(topic_of(reading))
    return [
        "clashes"
        if verdict == "replaces"
        and len(facts[reading.attribute]) > 1
        and not _is_named_in_full(later, reading)
        else verdict
        for reading, verdict in zip(earlier, found, strict=True)
    ]


def bearing(later: Reading, earlier: Reading) -> Bearing | None:
    """None when both can be true."""
    is_another_person = later.person != earlier.person
    if later.gist == earlier.gist:
        return "repeats" if later.tells == earlier.tells == "state" and not is_another_person else None
    # An agent's "she" may be the subject, but is not its "he".
    if is_another_person and not {later.person, earlier.person} & {"", "third"}:
        return None
    if later.tells == "plan" or not _is_of_the_same_holder(later, earlier):
        return None
    sure_sides = later.is_sure + earlier.is_sure
    if sure_sides < 2 and len(_words(later) ^ _words(earlier)) > _MOST_APART:
        return None
    if sure_sides == 0 and not _set(later.about) & _set(earlier.about):
        return None
    found = _denial(later, earlier) or _new_value(later, earlier) or _return(later, earlier)
    is_doubtful = (
        not (later.is_sure and later.is_plain)
        or is_another_person
        or not _set(later.unexplained) <= _words(earlier)
        or earlier.is_compound
        or len(_words(earlier) - _words(later)) > _MOST_LOST + len(_set(later.values))
        or (later.tells == "state" and (later.is_of_a_relative or later.is_compound or not earlier.is_sure))
    )
    return "clashes" if found and is_doubtful else found


def _denial(later: Reading, earlier: Reading) -> Bearing | None:
    """It denies or ends what the earlier one says."""
    denied, said = _set(later.denied), _set(earlier.values) | _set(earlier.about)
    if later.tells == "change" and not (denied or later.values):
        is_ended = earlier.attribute in _ENDED_WITH.get(later.attribute, ()) and _holds(earlier)
        return "replaces" if is_ended and _set(later.about) <= said else None
    # "No coffee" denies "coffee every morning", but "no coffee with milk" does not deny "coffee".
    if not denied or later.tells == "addition":
        return None
    ends_its_value = later.tells == "change" and _holds(earlier) and set() < _set(earlier.values) <= denied
    if not denied <= said:
        return "clashes" if ends_its_value and later.attribute == earlier.attribute else None
    if earlier.about and not _set(later.about) <= said:
        return None
    if not _holds(earlier):
        return "replaces" if later.attribute == "schedule" and earlier.tells == "plan" else None
    if later.values and _set(later.values) <= said:
        return None
    if later.attribute == earlier.attribute:
        is_exact = _set(later.about) <= said and (later.attribute != "other" or said <= _words(later))
        return "replaces" if is_exact or (later.tells == "change" and later.attribute != "other") else None
    if earlier.attribute not in _ALSO_ENDS.get(later.attribute, ()):
        if not ends_its_value or earlier.attribute == "liking":
            return None
        return "replaces" if later.values else "clashes"
    if later.tells == "state":
        return (
            "clashes" if later.attribute in ("liking", "preference") or earlier.attribute == "diet" else None
        )
    # To give up coffee does not end a love of coffee shops.
    is_whole = _set(earlier.values) <= denied or later.attribute != "habit"
    return "replaces" if is_whole else "clashes"


def _new_value(later: Reading, earlier: Reading) -> Bearing | None:
    """It gives another value where the earlier one gave one."""
    new, old = _set(later.values) - _words(earlier), _set(earlier.values) - _words(later)
    if earlier.attribute == "count" and not earlier.values:  # "No children", or French's "un enfant".
        old = {"none"}
    if (
        "addition" in (later.tells, earlier.tells)
        or later.attribute == "other"
        or not (_holds(earlier) and new and old)
    ):
        return None
    found = _changed_value(later, earlier) if later.tells == "change" else _other_value(later, earlier)
    may_be_one_more = HOLDS[earlier.attribute] == "many" and not (later.is_a_switch or later.denied)
    return "clashes" if found and (may_be_one_more or not _has_the_same_units(later, earlier)) else found


def _has_the_same_units(later: Reading, earlier: Reading) -> bool:
    """A change may leave them unsaid: "The rent went up to 900"."""
    return later.units == earlier.units or (
        later.tells == "change" and not later.units and later.attribute != "age"
    )


def _other_value(later: Reading, earlier: Reading) -> Bearing | None:
    """No word tells of a change, so the attribute must leave no room for both."""
    holds = HOLDS[later.attribute]
    if later.attribute != earlier.attribute or holds == "many" or not _is_about_the_same(later, earlier):
        return None
    shared = _set(later.sorts) & _set(earlier.sorts)
    if not shared and (_sorts(later) or _sorts(earlier) or holds == "one_of_a_sort"):
        return None
    # Two differences make two facts: an aisle seat on long flights, and a window seat on short ones.
    if later.attribute in ("preference", "plan") and len(_sorts(later) | _sorts(earlier)) > 1:
        return None
    if later.attribute == "preference" and shared == {"name"} and not later.about:
        return None
    if later.attribute in ("schedule", "amount", "count") and "name" in shared and len(shared) > 1:
        return None
    return "clashes" if holds == "usually_one" or later.attribute in _NESTED_OR_REPEATED else "replaces"


def _changed_value(later: Reading, earlier: Reading) -> Bearing | None:
    ours, theirs = _set(later.about), _set(earlier.about)
    shares_a_sort = bool(_sorts(later) & _sorts(earlier))
    is_narrower, is_wider = not ours <= _words(earlier), not theirs <= _words(later)
    if is_narrower and is_wider:
        return None
    if later.attribute != earlier.attribute:
        if shares_a_sort and ours and not (is_narrower or is_wider):
            return "replaces"
        if (
            ours
            and theirs
            and (_set(later.sorts) & _set(earlier.sorts) or not (later.sorts or earlier.sorts))
        ):
            return "clashes"
        if {later.attribute, earlier.attribute} == {"tool", "provider"} and not (
            ours or theirs or _sorts(later)
        ):
            return "clashes"
        if shares_a_sort and later.attribute == "preference" and not (is_narrower or is_wider):
            return "replaces" if earlier.attribute in _BROAD - {"liking"} else "clashes"
        is_near = shares_a_sort and not is_narrower and {later.attribute, earlier.attribute} <= _BROAD
        return "clashes" if is_near else None
    if later.attribute in _SELF_CONTAINED:
        if later.attribute in ("plan", "name") and is_narrower:
            return None
        return "clashes" if is_narrower or (is_wider and later.attribute != "plan") else "replaces"
    if (
        _sorts(later)
        and _sorts(earlier)
        and not shares_a_sort
        and "number" not in _sorts(later) | _sorts(earlier)
    ):
        return None
    shares_a_word = bool(ours & _words(earlier) or theirs & _words(later))
    if HOLDS[later.attribute] == "many" and (later.denied or not shares_a_sort):
        # It has named what it ends, or nothing shows that the two are of one kind.
        return "clashes" if shares_a_word and not later.denied else None
    if shares_a_word or (shares_a_sort and not (ours and theirs)):
        return "clashes" if is_narrower else "replaces"
    return "clashes" if not (ours or theirs or _sorts(later) or _sorts(earlier)) else None


def _return(later: Reading, earlier: Reading) -> Bearing | None:
    """It affirms what the earlier one denied or ended."""
    denied = _set(earlier.denied)
    if earlier.tells == "plan" or earlier.values:
        return None
    if not denied:
        is_new = earlier.tells == "change" and later.attribute == earlier.attribute in _ENDED_WITH
        return "replaces" if is_new and later.values and _is_about_the_same(later, earlier) else None
    if later.tells == "change" and later.values and later.attribute == earlier.attribute == "vehicle":
        return "replaces"
    if not denied <= _set(later.values) | _set(later.about) or later.denied:
        return None
    if later.attribute != earlier.attribute:
        return "replaces" if later.tells == "change" and later.attribute == "diet" else None
    if not _set(earlier.about) <= _words(later) and later.about:
        return None
    return "replaces" if _set(later.values) <= _words(earlier) else "clashes"


def _holds(reading: Reading) -> bool:
    return reading.tells != "plan" and bool(reading.values or reading.about)


def _is_named_in_full(later: Reading, earlier: Reading) -> bool:
    if later.denied:
        return _set(earlier.values) <= _set(later.denied) or later.attribute != "possession"
    return _is_about_the_same(later, earlier) and HOLDS[later.attribute] != "many"


def _is_of_the_same_holder(later: Reading, earlier: Reading) -> bool:
    """A name that opens a note may be read as its holder once, and as what it is about the next time."""
    if later.whose == earlier.whose:
        return True
    if later.is_of_a_relative or earlier.is_of_a_relative:
        return False
    ours, theirs = _set(later.whose), _set(earlier.whose)
    return ours <= theirs | _set(earlier.about) and theirs <= ours | _set(later.about)


def _is_about_the_same(later: Reading, earlier: Reading) -> bool:
    return _set(later.about) <= _words(earlier) and _set(earlier.about) <= _words(later)


def _sorts(reading: Reading) -> set[str]:
    """Its closed sorts. That a value is a name says too little."""
    return _set(reading.sorts) - {"name"}


def _words(reading: Reading) -> set[str]:
    return _set(f"{reading.whose} {reading.about} {reading.values} {reading.denied}")


def _set(words: str) -> set[str]:
    return set(words.split())
