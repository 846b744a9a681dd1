"""A subject's link, and the answer to a writer that they gave elsewhere."""

from typing import Annotated

from fastapi import Query, Request, Response

from memvet.schemas.decision import DecisionBatch
from memvet.schemas.listing import Page
from memvet.schemas.review import GrantRequest
from memvet.schemas.token import OFFICERS, Token
from memvet.schemas.vocabulary import Label, TenantId
from memvet.services.access import tokens
from memvet.services.subjects.writers import record_answer
from memvet.web.caller import Calling
from memvet.web.guard import IN_TENANT, api_routes, open_to
from memvet.web.models import LinkRequest, SubjectLink, WhoseLinks
from memvet.web.paging import page_of

router = api_routes("subjects", f"{IN_TENANT}/subjects")

_OPERATORS = open_to("operator", every_purpose=True)
_OFFICERS = open_to(*OFFICERS, every_purpose=True)


@router.post("/links", openapi_extra=_OPERATORS)
def issue_link(caller: Calling, tenant: TenantId, request: LinkRequest, http: Request) -> SubjectLink:
    """An expiring link to a person's own page. Whoever holds it acts as that person."""
    issued = tokens.issue_link(*caller, tenant, request.subject_id, request.purposes, hours=request.hours)
    base = http.app.state.options.public_url or str(http.base_url).rstrip("/")
    return SubjectLink(
        url=f"{base}/me/sign-in?token={issued.token}",
        token=issued.token,
        token_id=issued.token_id,
        purposes=list(issued.purposes),
        expires_at=issued.expires_at,
    )


@router.get("/links", openapi_extra=_OFFICERS)
def list_links(caller: Calling, tenant: TenantId, query: Annotated[WhoseLinks, Query()]) -> Page[Token]:
    """A person's links that still work, without their secrets."""
    links = tokens.list_links(*caller, tenant, query.subject_id)
    return page_of({link.token_id: link for link in links}, query)


@router.delete("/links/{token_id}", status_code=204, response_class=Response, openapi_extra=_OFFICERS)
def revoke_link(caller: Calling, tenant: TenantId, token_id: Label) -> None:
    """End a link before its time, as when it went to the wrong person."""
    tokens.revoke_token(*caller, token_id, link_in=tenant)


@router.post("/grants", openapi_extra=_OPERATORS)
def answer_writer(caller: Calling, tenant: TenantId, request: GrantRequest) -> DecisionBatch:
    """Record that a subject allows or refuses a writer, and decide its waiting candidates by that.

    One that would replace or delete a memory goes to a reviewer.
    """
    return DecisionBatch(decisions=record_answer(*caller, tenant, request))
