"""The ASGI application, and its OpenAPI document."""

import asyncio
import warnings
from functools import cache
from typing import Any

from fastapi import FastAPI, Request, Response
from pydantic.warnings import UnsupportedFieldAttributeWarning
from starlette.exceptions import HTTPException
from starlette.routing import BaseRoute

from memvet.errors import MemvetError
from memvet.services.access.refusals import Refusals
from memvet.services.runtime.deployment import Deployment
from memvet.web import console
from memvet.web.access_log import AccessLog
from memvet.web.bodies import MIB
from memvet.web.console.visit import missing_page
from memvet.web.errors import answer_to
from memvet.web.guard import OTHER_CALLS, RateLimit
from memvet.web.models import CandidateBatch
from memvet.web.options import Options
from memvet.web.routes import (
    approvals,
    audit,
    exports,
    following,
    holds,
    listing,
    management,
    me,
    memories,
    monitoring,
    proof,
    reading,
    removal,
    review,
    subjects,
    writing,
)

_DESCRIPTION = (
    "Decide what AI agents may remember, recall it, and review or remove it. An operation's `x-roles` lists the "
    "roles that may call it, and `x-needs-every-purpose` and `x-needs-every-tenant` say whether the token "
    "must be for all of those."
)


def create_app(deployment: Deployment, options: Options | None = None) -> FastAPI:
    app = _attached(bare_app(max_body_size=MIB), deployment, options or Options())
    app.routes.extend(_routes())
    app.add_exception_handler(404, _answer_unknown_address)
    app.add_middleware(AccessLog)
    return app


def monitoring_app(deployment: Deployment, options: Options) -> FastAPI:
    """Make the application of a worker, which has only the probes and the metrics."""
    app = _attached(bare_app(), deployment, options)
    app.include_router(monitoring.router)
    return app


def _attached(app: FastAPI, deployment: Deployment, options: Options) -> FastAPI:
    app.state.deployment, app.state.options = deployment, options
    app.state.refusals = Refusals(deployment)
    app.state.turns = asyncio.Semaphore(OTHER_CALLS)
    app.state.rate_limit = RateLimit(options.requests_per_minute)
    return app


def openapi_document() -> dict[str, Any]:
    """Give the API's contract. It opens no store."""
    document = _api().openapi()
    components = document["components"]
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    # The routes that admit read their own bodies, so FastAPI has not seen these models.
    batch = CandidateBatch.model_json_schema(ref_template="#/components/schemas/{model}")
    schemas = batch.pop("$defs") | {"CandidateBatch": batch} | components["schemas"]
    components["schemas"] = dict(sorted(schemas.items()))
    return document


def bare_app(**more: Any) -> FastAPI:
    """Make an application with no route, and with errors in the API's form."""
    return FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        # FastAPI's own telemetry would hand requests to any exporter that the process has.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={HTTPException: _answer, MemvetError: _answer},
        **more,
    )


@cache
def _routes() -> tuple[BaseRoute, ...]:
    """Give the API's and the console's routes. They are slow to build and hold no state, so applications share them."""
    app = _api()
    console.mount(app)
    return tuple(app.routes)


def _api() -> FastAPI:
    # FastAPI silences this while it builds a route, but our models are built later, at their first use.
    warnings.filterwarnings("ignore", "The 'alias' attribute", UnsupportedFieldAttributeWarning)
    app = bare_app(title="memvet", version="1", description=_DESCRIPTION, max_body_size=MIB)
    for routes in (
        writing,
        reading,
        listing,
        review,
        memories,
        removal,
        holds,
        subjects,
        me,
        exports,
        proof,
        audit,
        following,
        approvals,
        management,
        monitoring,
    ):
        app.include_router(routes.router)
    return app


async def _answer(_: Request, error: Exception) -> Response:
    return answer_to(error)


def _answer_unknown_address(request: Request, error: Exception) -> Response:
    is_browsing = "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/v1/")
    return missing_page(request) if is_browsing else answer_to(error)
