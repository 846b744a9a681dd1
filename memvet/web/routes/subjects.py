"""A subject's link, and their answer to a writer."""

from fastapi import Request

from memvet.schemas.vocabulary import HOUR, TenantId
from memvet.schemas.writer import SUBJECT
from memvet.services import grants
from memvet.services.tokens import issue_token
from memvet.web.caller import Calling
from memvet.web.guard import IN_TENANT, api_routes, open_to
from memvet.web.models import DecisionBatch, GrantRequest, LinkRequest, SubjectLink

router = api_routes("subjects", f"{IN_TENANT}/subjects")

_FOR_THE_SUBJECT = open_to("subject", "operator", every_purpose=True)


@router.post("/links", openapi_extra=open_to("operator", every_purpose=True))
def issue_link(caller: Calling, tenant: TenantId, request: LinkRequest, http: Request) -> SubjectLink:
    """An expiring link to a person's own page. Whoever holds it acts as that person."""
    issued = issue_token(
        caller.core,
        name=SUBJECT.name,
        role="subject",
        tenants=[tenant],
        subject_id=request.subject_id,
        expires_in=request.hours * HOUR,
        actor=caller.identity.name,
    )
    base = http.app.state.options.public_url or str(http.base_url).rstrip("/")
    return SubjectLink(
        url=f"{base}/me/sign-in?token={issued.token}",
        token=issued.token,
        token_id=issued.token_id,
        expires_at=issued.expires_at,
    )


@router.post("/grants", openapi_extra=_FOR_THE_SUBJECT)
def answer_writer(caller: Calling, tenant: TenantId, request: GrantRequest) -> DecisionBatch:
    """Record that a subject allows or refuses a writer, and decide its waiting candidates by that."""
    subject_id, signoff = caller.subject(request.subject_id), caller.signoff(request.reason)
    decisions = grants.answer_writer(
        caller.core, tenant, subject_id, request.writer, signoff, allowed=request.allowed
    )
    caller.wrote()
    return DecisionBatch(decisions=decisions)
