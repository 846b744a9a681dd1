"""Health, readiness and metrics. The two probes need no token, and answer with a bare status."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from memvet.schemas.token import OPERATORS
from memvet.schemas.vocabulary import ANY
from memvet.services.reports.health import exposition, is_ready
from memvet.web.auth import bearer_token, is_secret
from memvet.web.guard import authenticated

router = APIRouter(include_in_schema=False)


@router.get("/healthz")
async def health() -> Response:
    """200 while the process runs. It needs no token."""
    return Response()


@router.get("/readyz")
def readiness(request: Request) -> Response:
    """200, or 503 while the ledger, the index or the worker is not ready. It needs no token."""
    state = request.app.state
    return Response(status_code=200 if state.options.is_ready() and is_ready(state.deployment) else 503)


@router.get("/metrics")
def metrics(request: Request) -> Response:
    """Prometheus text. It needs the metrics token, or an operator's for every tenant."""
    # The metrics token needs no ledger, so it still works while that is down.
    if not is_secret(bearer_token(request), request.app.state.options.metrics_token):
        # The metrics span every tenant.
        authenticated(request).acting_as(OPERATORS, ANY).require(OPERATORS, ANY)
    return Response(exposition(request.app.state.deployment), media_type=CONTENT_TYPE_LATEST)
