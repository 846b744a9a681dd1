"""Searching the memories on record for words."""

from datetime import datetime
from typing import Annotated

from pydantic import Field, StrictBool, StringConstraints

from memvet.schemas.listing import LONGEST_PAGE, Page, Period
from memvet.schemas.memory import Memory
from memvet.schemas.vocabulary import Label, Reference


class SearchRequest(Period):
    text: Annotated[str, StringConstraints(strip_whitespace=True, max_length=256)] | None = Field(
        default=None,
        description="Words, or parts of words, that must all stand in the memory, whatever their case and accents.",
    )
    subject_id: Label | None = Field(default=None, description="Only about this person.")
    source: Reference | None = Field(default=None, description="Only from this source.")
    writer: Label | None = Field(default=None, description="Only by this writer.")
    by_creation: StrictBool = Field(
        default=False,
        description="With a source or a writer, dates mean a memory's creation, and not their writes.",
    )
    in_use: StrictBool = Field(default=False, description="Leave out the memories that are not in use.")
    cursor: Label | None = Field(default=None, description="The `next_cursor` of the page before.")
    limit: int = Field(default=100, ge=1, le=LONGEST_PAGE, description="The most matches on a page.")


class Matches(Page[Memory]):
    """A page of matches, oldest first. It can be short, or empty, without being the last."""

    searched: int = Field(description="How many memories were looked at for this page.")
    without_content: int = Field(
        description="Of those, how many no longer have content, so no word can match."
    )
    searched_until: datetime | None = Field(
        description="When the last of those was created, if later ones are left for the next page."
    )
