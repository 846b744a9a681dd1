"""The calls' keyword arguments, and their checking. The names are those of the wire contracts."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from difflib import get_close_matches
from typing import Any, Literal, Required, TypedDict, TypeVar

from pydantic import BaseModel, ValidationError

from memvet.client.conversations.extraction import Extract
from memvet.errors import InvalidInput
from memvet.formats.faults import describe_faults
from memvet.schemas.candidate import Source
from memvet.schemas.vocabulary import Basis, Kind, Label, Model, Op, Scope, SourceType, Tier

M = TypeVar("M", bound=Model)

# Chat messages, or one: dicts, or an SDK's objects.
Messages = Sequence[Any] | Mapping[str, Any] | BaseModel


class _OwnerFields(TypedDict, total=False):
    subject_id: str | None
    purposes: Sequence[str]
    scope: Scope
    reservation_id: str | None
    receipt_id: str | None
    agent_id: str | None
    run_id: str | None
    session_id: str | None
    model: str | None


class ChangeFields(_OwnerFields, total=False):
    """Who asks for a change, and whose memory it is."""

    source: Required[Source | Mapping[str, str]]
    candidate_id: str | None


class ConversationFields(_OwnerFields, total=False):
    """What all of a conversation's facts can have in common."""

    metadata: Mapping[str, Any] | None
    tags: Sequence[str] | None
    kind: Kind
    derived_from: Sequence[str]
    consent: Literal["explicit", "none"] | None
    consent_ref: str | None
    category: str | None
    language: str | None
    jurisdiction: Sequence[str]
    restrictions: Sequence[str]
    confidence: float | None
    observed_at: datetime | str | None
    expires_at: datetime | str | None


class ConversationArguments(ConversationFields, total=False):
    extractor: Extract | None
    source_ref: str | None
    renew: bool


class CandidateFields(ChangeFields, ConversationFields, total=False):
    value: Any
    occurrence: int
    basis: Basis | None
    op: Op
    target: str | None
    key: str | None


class ReaderFields(TypedDict, total=False):
    subject_id: str | None
    purpose: str
    agent_id: str | None
    run_id: str | None
    role: str | None
    language: str | None
    jurisdiction: str | None
    min_tier: Tier


class FilterFields(ReaderFields, total=False):
    kind: Kind | None
    scope: Scope | None
    category: str | None
    key: str | None
    key_prefix: str | None
    tags: Sequence[str] | None
    metadata: Mapping[str, Any] | None
    memory_ids: Sequence[str] | None
    source_type: SourceType | None
    since: datetime | str | None
    until: datetime | str | None


class RecallFields(FilterFields, total=False):
    newest: bool
    rerank: bool
    include_unrelated: bool


class Ids(Model):
    """Checks an id that a call takes by itself, so that every transport gets it alike."""

    candidate_id: Label = ""
    receipt_id: Label = ""
    reservation_id: Label = ""


def checked(model: type[M], /, **fields: object) -> M:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        # The path of a fault within these is the caller's content.
        for path in (fault["loc"] for fault in error.errors()):
            if path[:1] == ("value",) or (path[:1] == ("metadata",) and path[1:]):
                raise InvalidInput(f"{path[0]}: it must be plain JSON, with strings as its keys.") from None
        if unknown := [name for name in fields if name not in model.model_fields]:
            close = get_close_matches(unknown[0], model.model_fields, n=1, cutoff=0.75)
            hint = f" Did you mean {close[0]}?" if close else ""
            raise InvalidInput(f"{unknown[0]}: no such argument.{hint}") from None
        raise InvalidInput(describe_faults(error)) from None
