"""Exports. A tenant's has a route of its own, so that a missing subject cannot ask for everybody."""

from io import BytesIO
from typing import Any

from fastapi import Response
from pydantic_core import to_json

from memvet.schemas.token import Role
from memvet.schemas.vocabulary import TenantId
from memvet.services.export import export_lines
from memvet.web.caller import Caller, Calling
from memvet.web.guard import IN_TENANT, api_routes, open_to
from memvet.web.models import AboutSubject
from memvet.web.routes.me import Person

router = api_routes("exports")

_JSON_LINES = "application/x-ndjson"


def _export_for(role: Role) -> dict[str, Any]:
    return {
        "response_class": Response,
        "responses": {200: {"content": {_JSON_LINES: {}}, "description": "As `memvet export` writes it."}},
        "openapi_extra": open_to(role, every_purpose=True),
    }


@router.post(f"{IN_TENANT}/export", **_export_for("operator"))
def export_tenant(caller: Calling, tenant: TenantId) -> Response:
    """The tenant's records, provenance, policies and deletion history."""
    return _export(caller, tenant, None)


@router.post(f"{IN_TENANT}/subjects/export", **_export_for("operator"))
def export_subject(caller: Calling, tenant: TenantId, request: AboutSubject) -> Response:
    """One person's records, fit to give to them."""
    return _export(caller, tenant, request.subject_id)


@router.post("/me/export", **_export_for("subject"))
def export_own_records(caller: Calling, person: Person) -> Response:
    """The subject's own records."""
    return _export(caller, *person)


def _export(caller: Caller, tenant: str, subject_id: str | None) -> Response:
    """Read whole first: a slow download must not hold a transaction, which would delay every erasure."""
    body = BytesIO()
    for line in export_lines(caller.core, tenant, subject_id, actor=caller.identity.name):
        body.write(to_json(line) + b"\n")
    return Response(body.getvalue(), media_type=_JSON_LINES)
