"""What a subject does with their own link. The token names the tenant and the person."""

from typing import Annotated

from fastapi import Query, Response

from memvet.schemas.decision import Decision, DecisionBatch
from memvet.schemas.listing import Page
from memvet.schemas.subject import ContestResult, DeletionPreview, OwnMemory, Waiting
from memvet.schemas.vocabulary import Label
from memvet.services.subjects import contests, deletion, dossier, statements, waiting, writers
from memvet.web.caller import Calling
from memvet.web.guard import api_routes, open_to
from memvet.web.models import (
    ConfirmedDeletion,
    Contest,
    Correction,
    Deletion,
    OwnAnswer,
    Paging,
    WriterStanding,
)
from memvet.web.paging import page_of

router = api_routes("me", "/me")

_SUBJECTS = open_to("subject")


@router.get("/memories", openapi_extra=_SUBJECTS)
def list_own_memories(caller: Calling, paging: Annotated[Paging, Query()]) -> Page[OwnMemory]:
    """All that is on record about the subject for any of the link's purposes, in any status, oldest first."""
    return dossier.list_own_memories(*caller, paging.cursor, paging.limit)


@router.post("/memories/{memory_id}/confirm", openapi_extra=_SUBJECTS)
def confirm_own_memory(caller: Calling, memory_id: Label) -> Decision:
    """Say it oneself, which is one more support for it."""
    return statements.confirm(*caller, memory_id)


@router.post("/memories/{memory_id}/bring-back", openapi_extra=_SUBJECTS)
def bring_back_own_memory(caller: Calling, memory_id: Label) -> Decision:
    """Say that it is still true, after a later statement replaced it with no key. Both then stay."""
    return statements.bring_back(*caller, memory_id)


@router.post("/memories/{memory_id}/correct", openapi_extra=_SUBJECTS)
def correct_own_memory(caller: Calling, memory_id: Label, request: Correction) -> Decision:
    """Replace its text, for the link's purposes. The new words pass the gate, so they may be held or rejected."""
    return statements.correct(
        *caller, memory_id, request.text, keep_value=request.keep_value, language=request.language
    )


@router.post(
    "/memories/{memory_id}/contest", status_code=204, response_class=Response, openapi_extra=_SUBJECTS
)
def contest_own_memory(caller: Calling, memory_id: Label, request: Contest) -> None:
    """Take it out of use, for every purpose, until a reviewer has looked."""
    contests.contest(*caller, memory_id, request.note)


@router.get("/contests", openapi_extra=_SUBJECTS)
def list_own_contests(caller: Calling, paging: Annotated[Paging, Query()]) -> Page[ContestResult]:
    """How each contest ended, and the corrections that a reviewer did not accept."""
    results = contests.list_own_results(*caller)
    return page_of(
        {f"{result.asked_at.timestamp():.6f} {result.memory.memory_id}": result for result in results}, paging
    )


@router.get("/memories/{memory_id}/erasure", openapi_extra=_SUBJECTS)
def preview_own_erasure(caller: Calling, memory_id: Label) -> DeletionPreview:
    """What erasing it would take, and what would stay."""
    return deletion.preview_deletion(*caller, memory_id)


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
def erase_own_memory(
    caller: Calling, memory_id: Label, response: Response, request: ConfirmedDeletion | None = None
) -> Deletion:
    """Erase it, with its versions and derivatives. If one is verified, pinned or beyond the link, contest it."""
    erasure = deletion.delete(*caller, memory_id, preview=request.preview if request else None)
    response.status_code = 200 if erasure else 202
    return Deletion(outcome="erased" if erasure else "contested", erasure=erasure)


@router.get("/held", openapi_extra=_SUBJECTS)
def list_own_held(caller: Calling, paging: Annotated[Paging, Query()]) -> Page[Waiting]:
    """What waits for a reviewer or for the subject's answer, with the memories that each would change."""
    return page_of({case.decision.decision_id: case for case in waiting.list_own_waiting(*caller)}, paging)


@router.post("/held/{decision_id}/withdraw", openapi_extra=_SUBJECTS)
def withdraw_own_held(caller: Calling, decision_id: Label) -> Decision:
    """Reject a held candidate about oneself, and drop its content."""
    return waiting.withdraw_held(*caller, decision_id)


@router.get("/writers", openapi_extra=_SUBJECTS)
def list_own_writers(caller: Calling, paging: Annotated[Paging, Query()]) -> Page[WriterStanding]:
    """The writers that have asked to write about the subject, by name."""
    standings = writers.list_own_writers(*caller).items()
    return page_of(
        {
            name: WriterStanding(writer=name, allowed=allowed, waiting=count)
            for name, (allowed, count) in standings
        },
        paging,
    )


@router.post("/writers", openapi_extra=_SUBJECTS)
def answer_own_writer(caller: Calling, request: OwnAnswer) -> DecisionBatch:
    """Allow or refuse a writer for the link's purposes, and decide its waiting candidates by that."""
    decisions = writers.answer(
        *caller, request.writer, allowed=request.allowed, may_change=request.may_change
    )
    return DecisionBatch(decisions=decisions)
