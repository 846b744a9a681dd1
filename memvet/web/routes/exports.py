"""Exports. A tenant's has a route of its own, so that a missing subject cannot ask for everybody."""

from io import BytesIO
from typing import Any

from fastapi import Response
from pydantic_core import to_json

from memvet.schemas.token import OFFICERS, Role
from memvet.schemas.vocabulary import TenantId
from memvet.services.custody.export import Export, export_lines
from memvet.services.subjects.reach import person_of
from memvet.web.caller import Calling
from memvet.web.guard import IN_TENANT, api_routes, open_to
from memvet.web.models import SubjectExportRequest

router = api_routes("exports")

_JSON_LINES = "application/x-ndjson"


def _export_for(*roles: Role) -> dict[str, Any]:
    return {
        "response_class": Response,
        "responses": {200: {"content": {_JSON_LINES: {}}, "description": "As `memvet export` writes it."}},
        "openapi_extra": open_to(*roles, every_purpose=True),
    }


@router.post(f"{IN_TENANT}/export", **_export_for("operator"))
def export_tenant(caller: Calling, tenant: TenantId) -> Response:
    """The tenant's records, provenance, policies and deletion history.

    The server builds it in memory, so export a large tenant with `memvet export` and no `--url`.
    """
    return _download(export_lines(*caller, tenant))


@router.post(f"{IN_TENANT}/subjects/export", **_export_for(*OFFICERS))
def export_subject(caller: Calling, tenant: TenantId, request: SubjectExportRequest) -> Response:
    """One person's records, fit to give to them. `Memvet-Left-Out` counts those that are kept for a role."""
    export = export_lines(*caller, tenant, request.subject_id, everything=request.all)
    return _download(export, {"Memvet-Left-Out": str(sum(export.left_out.values()))})


@router.post("/me/export", **_export_for("subject"))
def export_own_records(caller: Calling) -> Response:
    """The subject's own records, without what the policy keeps for a role."""
    return _download(export_lines(*caller, *person_of(caller.principal)))


def _download(export: Export, headers: dict[str, str] | None = None) -> Response:
    """Read whole first: a slow download must not hold a transaction, which would delay every erasure."""
    body = BytesIO()
    for line in export:
        body.write(to_json(line) + b"\n")
    return Response(body.getvalue(), headers=headers, media_type=_JSON_LINES)
