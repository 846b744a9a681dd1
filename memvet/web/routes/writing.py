"""Admit candidates, read their decisions, and reserve a budget."""

import asyncio
import time
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from memvet.errors import NotFound, Unavailable
from memvet.formats.records import parse_record
from memvet.formats.tracing import TRACEPARENT, valid_traceparent
from memvet.schemas.budget import BudgetRequest, Reservation
from memvet.schemas.conversation import ConversationRequest, PreparedConversation
from memvet.schemas.decision import Decision, DecisionBatch
from memvet.schemas.raw import RawRecord
from memvet.schemas.token import AUDITORS, WRITERS
from memvet.schemas.vocabulary import Label, TenantId
from memvet.schemas.writer import SealingKey
from memvet.services.access import sealing
from memvet.services.access.writers import writer_of
from memvet.services.admission import budgets, conversations
from memvet.services.admission.admit import admit_records
from memvet.services.review import queue, withdrawal
from memvet.web.bodies import batch_records
from memvet.web.caller import Caller, Calling
from memvet.web.guard import IN_TENANT, api_routes, open_to
from memvet.web.models import Awaiting, Withdrawal

router = api_routes("writing")

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.02, 0.5


async def _raw_body(request: Request) -> bytes:
    return await request.body()


# FastAPI must not validate a candidate: a bad one gets a decision, like any other.
RawBody = Annotated[bytes, Depends(_raw_body)]


async def _traceparent(request: Request) -> str | None:
    return valid_traceparent(",".join(request.headers.getlist(TRACEPARENT)))  # Two of them are not valid.


Traceparent = Annotated[str | None, Depends(_traceparent)]


def _documented_as(model: str) -> dict[str, Any]:
    schema = {"$ref": f"#/components/schemas/{model}"}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


@router.post("/candidates", openapi_extra=open_to(*WRITERS) | _documented_as("Candidate"))
def admit(caller: Calling, body: RawBody, traceparent: Traceparent) -> Decision:
    """Decide one candidate. One that is broken, or beyond the token's bounds, gets a rejection."""
    return _decide(caller, [parse_record(body, "request")], traceparent)[0]


@router.post(
    "/candidates/batch", openapi_extra=open_to(*WRITERS, most_mib=9) | _documented_as("CandidateBatch")
)
def admit_batch(caller: Calling, body: RawBody, traceparent: Traceparent) -> DecisionBatch:
    """Decide candidates in order, in one transaction."""
    return DecisionBatch(decisions=_decide(caller, batch_records(body), traceparent))


@router.post("/conversations/prepare", openapi_extra=open_to(*WRITERS, most_mib=4))
def prepare_conversation(caller: Calling, request: ConversationRequest) -> PreparedConversation:
    """Mask a conversation's turns for an extractor, and give the caller's earlier decisions on them."""
    return conversations.prepare_conversation(*caller, request)


@router.get(f"{IN_TENANT}/candidates/decision", openapi_extra=open_to(*WRITERS))
async def await_decision(
    caller: Calling, tenant: TenantId, asked: Annotated[Awaiting, Query()], http: Request
) -> Decision:
    """The current decision on one of the caller's own candidates, by whichever entrance it came."""
    deadline, pause = time.monotonic() + asked.wait, _FIRST_PAUSE_SECONDS
    # Any process may decide it, so only the ledger can tell. Waiting holds no thread.
    while not (decision := await run_in_threadpool(queue.find_decision, *caller, tenant, asked.candidate_id)):
        if (left := deadline - time.monotonic()) <= 0 or await http.is_disconnected():
            raise NotFound("This writer has no decision under this candidate_id yet.")
        if http.app.state.options.is_stopping():
            raise Unavailable("The server is stopping. Ask again.")
        await asyncio.sleep(min(pause, left))
        pause = min(1.25 * pause, _LONGEST_PAUSE_SECONDS)
    return decision


@router.post(f"{IN_TENANT}/candidates/withdrawal", openapi_extra=open_to(*WRITERS))
def withdraw(caller: Calling, tenant: TenantId, request: Withdrawal) -> Decision:
    """Take back one of the caller's own candidates that is held for want of consent."""
    return withdrawal.withdraw(*caller, tenant, request.candidate_id)


@router.get(f"{IN_TENANT}/decisions/{{decision_id}}", openapi_extra=open_to("writer", *AUDITORS))
def get_decision(caller: Calling, tenant: TenantId, decision_id: Label) -> Decision:
    """A decision as it stands. A writer sees only its own."""
    return queue.get_decision(*caller, tenant, decision_id)


@router.get(f"{IN_TENANT}/sealing-key", openapi_extra=open_to(*WRITERS))
def get_sealing_key(caller: Calling, tenant: TenantId) -> SealingKey:
    """What a writer needs to seal its Kafka records. A token that is bound to a subject is refused."""
    return sealing.get_sealing_key(*caller, tenant)


@router.post("/reservations", openapi_extra=open_to(*WRITERS))
def reserve(caller: Calling, request: BudgetRequest) -> Reservation:
    """Set risk points aside for writes to come."""
    return budgets.reserve(caller.deployment, writer_of(*caller), request)


@router.delete(
    f"{IN_TENANT}/reservations/{{reservation_id}}",
    status_code=204,
    response_class=Response,
    openapi_extra=open_to(*WRITERS),
)
def release_reservation(caller: Calling, tenant: TenantId, reservation_id: Label) -> None:
    """Give back the points that were not used."""
    budgets.release_reservation(caller.deployment, writer_of(*caller), tenant, reservation_id)


def _decide(caller: Caller, records: list[RawRecord], traceparent: str | None) -> list[Decision]:
    return [
        decision
        for batch in admit_records(caller.deployment, records, writer_of(*caller), traceparent=traceparent)
        for decision in batch
    ]
