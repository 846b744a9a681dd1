"""How the API answers when it will not do as asked. No answer repeats what was sent."""

import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import Field
from starlette.exceptions import HTTPException

from memvet.errors import ApprovalNeeded, InvalidInput, MemvetError, error_for
from memvet.schemas.vocabulary import Model

logger = logging.getLogger(__name__)

_FROM_ROUTING = {
    "Not Found": "No route has this address.",
    "Method Not Allowed": "This address takes another method. See Allow.",
}
_MOST_FAULTS = 12
# A field's name is the caller's text too, and could be a pasted secret.
_LIKE_OUR_NAMES = re.compile(r"[a-z]{1,13}(_[a-z]{1,13}){0,2}")


class Problem(Model):
    type: str = Field(description="The name of a class in `memvet.errors`.")
    message: str = Field(description="Names the cause, and never repeats a value. It may be reworded.")
    code: str = Field(description="Names the condition. It stays when the message is reworded.")
    approval_id: str | None = Field(
        default=None, exclude_if=lambda given: given is None, description="Of a request that now waits."
    )


class Failure(Model):
    error: Problem = Field(description="What went wrong.")


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {"model": Failure, "description": description}
    for status, description in {
        400: "The request cannot be read, or its parts disagree.",
        401: "The token is missing, unknown, expired or revoked.",
        403: "The token's role, tenants or purposes do not allow it.",
        404: "The tenant has no such record.",
        409: "A rule forbids it, or it now waits for a second person.",
        413: "The request is over a size limit.",
        422: "A field is wrong. The message names it.",
        429: "The token is over its rate limit. See Retry-After.",
        503: "A store is down. See Retry-After.",
    }.items()
}


def answer_to(error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        message = _FROM_ROUTING.get(error.detail, error.detail)
        return _answer(
            error.status_code,
            (InvalidInput if error.status_code == 405 else error_for(error.status_code))(message),
            error.headers,
        )
    if isinstance(error, RequestValidationError):
        return _answer(422, InvalidInput(_describe(error.errors())))
    if isinstance(error, MemvetError):
        return _answer(error.status, error, {"Retry-After": "1"} if error.status == 503 else None)
    logger.error("failed", exc_info=error)
    return _answer(500, MemvetError("memvet failed; the server's log says where."))


def _answer(status: int, error: MemvetError, headers: Mapping[str, str] | None = None) -> JSONResponse:
    waiting = error.approval_id if isinstance(error, ApprovalNeeded) else None
    problem = Problem(type=type(error).__name__, message=str(error), code=error.code, approval_id=waiting)
    return JSONResponse(Failure(error=problem).model_dump(), status, headers)


def _describe(faults: Sequence[Any]) -> str:
    return "; ".join(f"{_field(fault['loc'])}: {_fault(fault)}" for fault in faults[:_MOST_FAULTS]) + "."


def _field(location: Sequence[str | int]) -> str:
    parts = location[1:] or location  # The first is `body`, `query` or `path`.
    return ".".join(
        str(part)
        if isinstance(part, int) or _LIKE_OUR_NAMES.fullmatch(part)
        else "(a name that is not shown)"
        for part in parts
    )


def _fault(fault: Mapping[str, Any]) -> str:
    plainer = {
        "extra_forbidden": "no such field",
        "model_attributes_type": "send a JSON object, as application/json",
        "string_pattern_mismatch": "a BCP 47 tag is needed"
        if "language" in fault["loc"]
        else "one plain line is needed",
    }
    return plainer.get(fault["type"]) or str(fault["msg"]).removeprefix("Value error, ")
