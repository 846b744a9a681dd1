"""How another process's recall reaches the embedded index while a server holds it.

The server listens on a second, loopback port, for recalls only. A private file in the data folder has
that port's address and credential, so whoever may open the folder may use it.
"""

import json
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from fastapi import Request, Response
from filelock import FileLock, Timeout
from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp

from memvet import errors
from memvet.formats.private_files import private_file
from memvet.schemas.recall import RecallRequest
from memvet.services.recall.search import recall
from memvet.services.recall.via_server import ADDRESS_FILE, LOCK_FILE
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import operator
from memvet.web.app import bare_app
from memvet.web.auth import bearer_token, is_secret
from memvet.web.errors import answer_to
from memvet.web.server import listen, serving


@contextmanager
def index_port(deployment: Deployment) -> Iterator[None]:
    """Open the port. Of several servers on one data folder, only the first opens one."""
    folder, credential = deployment.settings.data, secrets.token_urlsafe(32)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / LOCK_FILE, timeout=1))
        except Timeout:
            pass
        else:
            listener = stack.enter_context(listen("127.0.0.1", 0))
            with private_file(folder / ADDRESS_FILE, replace=True) as stream:
                json.dump(
                    {"url": f"http://127.0.0.1:{listener.getsockname()[1]}", "token": credential}, stream
                )
            stack.enter_context(serving(_app(deployment, credential), listener))
            stack.callback((folder / ADDRESS_FILE).unlink, missing_ok=True)
        yield


def _app(deployment: Deployment, credential: str) -> ASGIApp:
    app = bare_app()

    @app.post("/recall")
    async def answer(request: Request) -> Response:
        try:
            if not is_secret(bearer_token(request), credential):
                raise errors.Denied(
                    f"This port takes only the credential in the data folder's {ADDRESS_FILE}."
                )
            asked = RecallRequest.model_validate_json(await request.body(), extra="ignore")
            found = await run_in_threadpool(
                recall, deployment, operator(request.query_params["caller"]), asked
            )
        except Exception as error:
            return answer_to(error)
        return Response(found.model_dump_json(), media_type="application/json")

    return app
