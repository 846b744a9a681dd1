"""What a subject does with their own link. The token names the tenant and the person."""

from typing import Annotated

from fastapi import Depends, Query, Response

from memvet.schemas.decision import Decision
from memvet.schemas.listing import Page, Selection
from memvet.schemas.memory import Memory
from memvet.schemas.removal import Erasure
from memvet.schemas.vocabulary import Label
from memvet.services import memories, subject_page
from memvet.web.caller import Calling
from memvet.web.guard import api_routes, open_to
from memvet.web.models import Answer, Contest, Correction, DecisionBatch, Paging, WriterStanding
from memvet.web.paging import page_of

router = api_routes("me", "/me")

_SUBJECTS = open_to("subject", every_purpose=True)


async def _person(caller: Calling) -> tuple[str, str]:
    return caller.identity.tenants[0], caller.identity.subject_id or ""


Person = Annotated[tuple[str, str], Depends(_person)]


@router.get("/memories", openapi_extra=_SUBJECTS)
def list_own_memories(caller: Calling, person: Person, paging: Annotated[Paging, Query()]) -> Page[Memory]:
    """All that is on record about the subject, in any status, oldest first."""
    tenant, subject_id = person
    theirs = Selection(tenant_id=tenant, subject_id=subject_id)
    page = memories.list_memories(caller.core, theirs, paging.cursor, paging.limit, everything=True)
    caller.viewed(tenant, "subjects", (memory.memory_id for memory in page.items))
    return page


@router.post("/memories/{memory_id}/confirm", openapi_extra=_SUBJECTS)
def confirm_own_memory(caller: Calling, person: Person, memory_id: Label) -> Decision:
    """Say it oneself, which is one more support for it."""
    decision = subject_page.confirm(caller.core, *person, memory_id)
    caller.wrote()
    return decision


@router.post("/memories/{memory_id}/correct", openapi_extra=_SUBJECTS)
def correct_own_memory(caller: Calling, person: Person, memory_id: Label, request: Correction) -> Decision:
    """Replace its text. The new words pass the gate, so they may be held or rejected."""
    decision = subject_page.correct(caller.core, *person, memory_id, request.text)
    caller.wrote()
    return decision


@router.post(
    "/memories/{memory_id}/contest", status_code=204, response_class=Response, openapi_extra=_SUBJECTS
)
def contest_own_memory(caller: Calling, person: Person, memory_id: Label, request: Contest) -> None:
    """Take it out of use until a reviewer has looked."""
    subject_page.contest(caller.core, *person, memory_id, request.note)
    caller.wrote()


@router.post("/memories/{memory_id}/erase", openapi_extra=_SUBJECTS)
def erase_own_memory(caller: Calling, person: Person, memory_id: Label) -> Erasure:
    """Erase it, with its earlier versions and all that derives from it."""
    return subject_page.delete(caller.core, *person, memory_id)


@router.get("/writers", openapi_extra=_SUBJECTS)
def list_own_writers(
    caller: Calling, person: Person, paging: Annotated[Paging, Query()]
) -> Page[WriterStanding]:
    """The writers that have asked to write about the subject, by name."""
    found = subject_page.dossier(caller.core, *person)
    standings = {
        name: WriterStanding(
            writer=name, allowed=found.answered.get(name), waiting=len(found.asking.get(name, ()))
        )
        for name in sorted({*found.asking, *found.answered})
    }
    return page_of(standings, paging)


@router.post("/writers", openapi_extra=_SUBJECTS)
def answer_own_writer(caller: Calling, person: Person, request: Answer) -> DecisionBatch:
    """Allow or refuse a writer that has asked, and decide its waiting candidates by that."""
    decisions = subject_page.answer(caller.core, *person, request.writer, allowed=request.allowed)
    caller.wrote()
    return DecisionBatch(decisions=decisions)
