"""Follow an audit chain, and read the deployment's own."""

import asyncio
import time
from typing import Annotated

from fastapi import Query, Request
from starlette.concurrency import run_in_threadpool

from memvet.schemas.audit import AuditEntry, Continuation
from memvet.schemas.listing import Page
from memvet.schemas.token import AUDITORS
from memvet.schemas.vocabulary import NO_TENANT, TenantId
from memvet.services.reports import audit
from memvet.web.caller import Caller, Calling
from memvet.web.guard import IN_TENANT, api_routes, open_to
from memvet.web.models import AuditFilters, Following

router = api_routes("audit")

_AUDITING_ALL = open_to(*AUDITORS, every_purpose=True, every_tenant=True)
_PAUSE_SECONDS = 0.5


@router.get(f"{IN_TENANT}/audit/follow", openapi_extra=open_to(*AUDITORS, every_purpose=True))
async def follow_audit(
    caller: Calling, tenant: TenantId, asked: Annotated[Following, Query()], http: Request
) -> Continuation:
    """The tenant's entries after a given one, oldest first."""
    return await _follow(caller, tenant, asked, http)


@router.get("/audit", openapi_extra=_AUDITING_ALL)
def list_deployment_audit(caller: Calling, filters: Annotated[AuditFilters, Query()]) -> Page[AuditEntry]:
    """The deployment's own entries, newest first: sign-ins, tokens, writers, policies and keys."""
    return audit.list_entries(*caller, NO_TENANT, **dict(filters))


@router.get("/audit/follow", openapi_extra=_AUDITING_ALL)
async def follow_deployment_audit(
    caller: Calling, asked: Annotated[Following, Query()], http: Request
) -> Continuation:
    """The deployment's own entries after a given one, oldest first."""
    return await _follow(caller, NO_TENANT, asked, http)


async def _follow(caller: Caller, tenant: str, asked: Following, http: Request) -> Continuation:
    deadline = time.monotonic() + asked.wait
    while True:
        found = await run_in_threadpool(audit.follow, *caller, tenant, asked.after, asked.limit)
        left = deadline - time.monotonic()
        if found.items or left <= 0 or http.app.state.options.is_stopping() or await http.is_disconnected():
            return found
        await asyncio.sleep(min(_PAUSE_SECONDS, left))
