"""The real app on a loopback port, with a switch that makes it lose or refuse requests."""

import socket
import threading
from contextlib import contextmanager

import uvicorn

from memvet.schemas.writer import FleetWriter
from memvet.services.access.tokens import issue_token
from memvet.services.access.writers import register_writers
from memvet.web.app import create_app
from tests.harness import TENANT, eventually


class Flaky:
    """Each entry of `faults` meets one request: a status to answer with, or "lost" to act and drop the answer."""

    def __init__(self, app):
        self._app, self.faults, self.requests, self.url = app, [], 0, ""

    async def __call__(self, scope, receive, send):
        self.requests += scope["type"] == "http"
        if scope["type"] != "http" or not self.faults:
            return await self._app(scope, receive, send)
        fault = self.faults.pop(0)

        async def nowhere(_):
            pass

        if fault == "lost":
            await self._app(scope, receive, nowhere)
        await send({"type": "http.response.start", "status": 502 if fault == "lost" else fault})
        return await send({"type": "http.response.body", "body": b"<html>"})


@contextmanager
def serving(deployment):
    app = Flaky(create_app(deployment))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        app.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = uvicorn.Server(uvicorn.Config(app, log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            eventually(lambda: server.started)
            yield app
        finally:
            server.should_exit = True
            thread.join()


def writer_token(deployment, name="booking", **bounds):
    register_writers(
        deployment, [FleetWriter(**{"name": name, "tenants": [TENANT], "ceiling": "stated"} | bounds)], "dpo"
    )
    return issue_token(deployment, name=name, role="writer", tenants=(TENANT,)).token
