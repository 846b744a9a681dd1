"""What a subject does with their own link. The token names the tenant and the person."""

from typing import Annotated

from fastapi import Query, Response

from memvet.schemas.decision import Decision, DecisionBatch
from memvet.schemas.listing import Page
from memvet.schemas.memory import Memory
from memvet.schemas.review import Answer
from memvet.schemas.vocabulary import Label
from memvet.services import subjects
from memvet.web.caller import Calling
from memvet.web.guard import api_routes, open_to
from memvet.web.models import Contest, Correction, Deletion, Paging, WriterStanding
from memvet.web.paging import page_of

router = api_routes("me", "/me")

_SUBJECTS = open_to("subject")


@router.get("/memories", openapi_extra=_SUBJECTS)
def list_own_memories(caller: Calling, paging: Annotated[Paging, Query()]) -> Page[Memory]:
    """All that is on record about the subject for the link's purposes, in any status, oldest first."""
    return subjects.list_own_memories(*caller, paging.cursor, paging.limit)


@router.post("/memories/{memory_id}/confirm", openapi_extra=_SUBJECTS)
def confirm_own_memory(caller: Calling, memory_id: Label) -> Decision:
    """Say it oneself, which is one more support for it."""
    return subjects.confirm(*caller, memory_id)


@router.post("/memories/{memory_id}/bring-back", openapi_extra=_SUBJECTS)
def bring_back_own_memory(caller: Calling, memory_id: Label) -> Decision:
    """Say that it is still true, after a later statement replaced it with no key. Both then stay."""
    return subjects.bring_back(*caller, memory_id)


@router.post("/memories/{memory_id}/correct", openapi_extra=_SUBJECTS)
def correct_own_memory(caller: Calling, memory_id: Label, request: Correction) -> Decision:
    """Replace its text. The new words pass the gate, so they may be held or rejected."""
    return subjects.correct(*caller, memory_id, request.text)


@router.post(
    "/memories/{memory_id}/contest", status_code=204, response_class=Response, openapi_extra=_SUBJECTS
)
def contest_own_memory(caller: Calling, memory_id: Label, request: Contest) -> None:
    """Take it out of use until a reviewer has looked."""
    subjects.contest(*caller, memory_id, request.note)


@router.post(
    "/memories/{memory_id}/erase",
    responses={
        202: {
            "model": Deletion,
            "description": "Nothing is erased: it is contested, and waits for a reviewer.",
        }
    },
    openapi_extra=_SUBJECTS,
)
def erase_own_memory(caller: Calling, memory_id: Label, response: Response) -> Deletion:
    """Erase it, with its versions and derivatives. If one is verified, pinned or beyond the link, contest it."""
    erasure = subjects.delete(*caller, memory_id)
    response.status_code = 200 if erasure else 202
    return Deletion(outcome="erased" if erasure else "contested", erasure=erasure)


@router.get("/writers", openapi_extra=_SUBJECTS)
def list_own_writers(caller: Calling, paging: Annotated[Paging, Query()]) -> Page[WriterStanding]:
    """The writers that have asked to write about the subject, by name."""
    writers = subjects.list_own_writers(*caller).items()
    return page_of(
        {
            name: WriterStanding(writer=name, allowed=allowed, waiting=waiting)
            for name, (allowed, waiting) in writers
        },
        paging,
    )


@router.post("/writers", openapi_extra=_SUBJECTS)
def answer_own_writer(caller: Calling, request: Answer) -> DecisionBatch:
    """Allow or refuse a writer for the link's purposes, and decide its waiting candidates by that."""
    decisions = subjects.answer(*caller, request.writer, allowed=request.allowed)
    return DecisionBatch(decisions=decisions)
