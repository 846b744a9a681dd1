"""What a subject does with their own link. The token names the tenant and the person."""

from typing import Annotated

from fastapi import Depends, Query, Response

from memvet.schemas.decision import Decision
from memvet.schemas.listing import Page, Selection
from memvet.schemas.memory import Memory
from memvet.schemas.vocabulary import Label
from memvet.services import subjects
from memvet.services.reports import memories
from memvet.web.caller import Calling
from memvet.web.guard import api_routes, open_to
from memvet.web.models import Answer, Contest, Correction, DecisionBatch, Deletion, Paging, WriterStanding
from memvet.web.paging import page_of

router = api_routes("me", "/me")

_SUBJECTS = open_to("subject")


async def _person(caller: Calling) -> tuple[str, str]:
    return caller.identity.tenants[0], caller.identity.subject_id or ""


Person = Annotated[tuple[str, str], Depends(_person)]


@router.get("/memories", openapi_extra=_SUBJECTS)
def list_own_memories(caller: Calling, person: Person, paging: Annotated[Paging, Query()]) -> Page[Memory]:
    """All that is on record about the subject for the link's purposes, in any status, oldest first."""
    tenant, subject_id = person
    theirs = Selection(tenant_id=tenant, subject_id=subject_id)
    page = memories.list_memories(caller.deployment, theirs, paging.cursor, paging.limit, everything=True)
    withheld = subjects.withheld_memory_ids(caller.deployment, *person)
    shown = [
        memory
        for memory in page.items
        if caller.identity.covers(memory.purposes) and memory.memory_id not in withheld
    ]
    caller.viewed(tenant, "subjects", (memory.memory_id for memory in shown))
    return Page(items=shown, next_cursor=page.next_cursor)


@router.post("/memories/{memory_id}/confirm", openapi_extra=_SUBJECTS)
def confirm_own_memory(caller: Calling, person: Person, memory_id: Label) -> Decision:
    """Say it oneself, which is one more support for it."""
    subjects.require_shown(caller.deployment, caller.identity, memory_id)
    return subjects.confirm(caller.deployment, *person, memory_id)


@router.post("/memories/{memory_id}/correct", openapi_extra=_SUBJECTS)
def correct_own_memory(caller: Calling, person: Person, memory_id: Label, request: Correction) -> Decision:
    """Replace its text. The new words pass the gate, so they may be held or rejected."""
    subjects.require_shown(caller.deployment, caller.identity, memory_id)
    return subjects.correct(caller.deployment, *person, memory_id, request.text)


@router.post(
    "/memories/{memory_id}/contest", status_code=204, response_class=Response, openapi_extra=_SUBJECTS
)
def contest_own_memory(caller: Calling, person: Person, memory_id: Label, request: Contest) -> None:
    """Take it out of use until a reviewer has looked."""
    subjects.require_shown(caller.deployment, caller.identity, memory_id)
    subjects.contest(caller.deployment, *person, memory_id, request.note)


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
def erase_own_memory(caller: Calling, person: Person, memory_id: Label, response: Response) -> Deletion:
    """Erase it, with its versions and derivatives. If one is verified, pinned or beyond the link, contest it."""
    subjects.require_shown(caller.deployment, caller.identity, memory_id)
    erasure = subjects.delete(caller.deployment, *person, memory_id, caller.identity.covers)
    response.status_code = 200 if erasure else 202
    return Deletion(outcome="erased" if erasure else "contested", erasure=erasure)


@router.get("/writers", openapi_extra=_SUBJECTS)
def list_own_writers(
    caller: Calling, person: Person, paging: Annotated[Paging, Query()]
) -> Page[WriterStanding]:
    """The writers that have asked to write about the subject, by name."""
    found = subjects.dossier(caller.deployment, *person, caller.identity)
    standings = {
        name: WriterStanding(
            writer=name, allowed=found.answered.get(name), waiting=len(found.asking.get(name, ()))
        )
        for name in sorted({*found.asking, *found.answered})
    }
    return page_of(standings, paging)


@router.post("/writers", openapi_extra=_SUBJECTS)
def answer_own_writer(caller: Calling, request: Answer) -> DecisionBatch:
    """Allow or refuse a writer for the link's purposes, and decide its waiting candidates by that."""
    decisions = subjects.answer(caller.deployment, caller.identity, request.writer, allowed=request.allowed)
    return DecisionBatch(decisions=decisions)
