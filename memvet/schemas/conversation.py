"""What a client asks the server about a conversation, before it makes candidates of it."""

import re
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from memvet.schemas.decision import Decision
from memvet.schemas.recall import Reader
from memvet.schemas.vocabulary import Model, SourceType

MOST_FACTS = 128  # In one turn.
LONGEST_LEAD_IN = 1000
_CANDIDATE_ID = re.compile(r"(?P<turn_id>[0-9a-f]{32}-\d+)-\d+")
_MOST_TURNS = 2000
_MOST_CHARACTERS = 500_000


class ConversationTurn(Model):
    source_type: SourceType = Field(description="Whose words these are.")
    text: Annotated[str, StringConstraints(min_length=1)] = Field(description="The words.")
    lead_in: str = Field(
        default="",
        max_length=LONGEST_LEAD_IN,
        description="What gives it its meaning: the words before a quotation, or a short answer's question.",
    )


class ConversationRequest(Reader):
    name: str = Field(
        default="", max_length=65536, description="Sets it apart from others with the same words."
    )
    turns: tuple[ConversationTurn, ...] = Field(
        max_length=_MOST_TURNS, description="The turns, in order: at most 500,000 characters in all."
    )
    renew: bool = Field(default=False, description="Take turns anew whose memories have all ended.")

    @model_validator(mode="after")
    def _is_within_limit(self) -> Self:
        if sum(len(turn.text) for turn in self.turns) > _MOST_CHARACTERS:
            raise ValueError(
                f"a conversation is at most {_MOST_CHARACTERS:,} characters: send its later messages"
            )
        return self


class PreparedTurn(Model):
    digest: str = Field(description="A keyed hash of the turn, for its source ref.")
    turn_id: str = Field(
        description="Its candidates' ids are this, a hyphen, and a number that counts down to 0."
    )
    masked: str = Field(description="The text, with a label in place of each secret and identity number.")
    has_named_secret: bool = Field(description="One of them can be found without the other turns.")
    decisions: list[Decision] = Field(description="Those made when this writer sent the turn before.")

    def candidate_id(self, number: int) -> str:
        return candidate_id_in(self.turn_id, number)


class PreparedConversation(Model):
    turns: list[PreparedTurn] = Field(description="One for each turn of the request, in order.")


def candidate_id_in(turn_id: str, number: int) -> str:
    return f"{turn_id}-{number}"


def turn_id_of(candidate_id: str | None) -> str | None:
    """Name the turn that a candidate came from. None if it is not of a conversation."""
    found = _CANDIDATE_ID.fullmatch(candidate_id or "")
    return found["turn_id"] if found else None
