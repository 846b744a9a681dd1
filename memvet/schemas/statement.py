"""What a short statement says, in the form by which two statements are compared."""

from typing import Literal, NamedTuple

# `change` includes an end. `plan` is whatever is not so yet: a wish, a doubt, a thing that nearly happened.
Tells = Literal["state", "change", "addition", "plan"]
# How many values an attribute holds at a time. `one_of_a_sort`: one colour, and one size beside it.
Holds = Literal["one", "one_of_a_sort", "usually_one", "many"]

_ATTRIBUTES: dict[Holds, str] = {
    "one": "home marital age name diet plan contact person favourite schedule amount count",
    "one_of_a_sort": "employer workplace location status detail preference",
    "usually_one": "dwelling job study vehicle provider",
    "many": "tool liking possession habit condition duty other",
}
HOLDS = {attribute: holds for holds, listing in _ATTRIBUTES.items() for attribute in listing.split()}


class Reading(NamedTuple):
    """Words are stems, joined by spaces. It is stored as a list, so a new field goes last, with a default."""

    attribute: str
    tells: Tells
    whose: str  # Empty for the memory's own subject.
    about: str  # What narrows the attribute: "work" email, favourite "film", the "launch".
    values: str
    denied: str  # What it says is not so, or no longer.
    sorts: str  # Those of its values: "day", "number", "name".
    gist: str  # A hash that rewordings share.
    is_sure: bool
    is_compound: bool  # It may hold a second fact, which a replacement would lose.
    is_of_a_relative: bool  # "My sister" may be one of several.
    person: str = ""  # "he", "she", "they", "you" or "third". Empty for "I", "we", "the user" and no pronoun.
    units: str = ""  # Those of its numbers.
    is_plain: bool = True  # No word denies, weakens or limits it.
    is_a_switch: bool = False  # It says that one thing has taken another's place.
    unexplained: str = ""  # Words with no role that are not usual for its attribute: "applied", "refused".
