"""The ASGI application."""

from fastapi import FastAPI

from memvet.services.core import Core
from memvet.web import console
from memvet.web.options import Options


def create_app(core: Core, options: Options | None = None) -> FastAPI:
    app = FastAPI(docs_url=None, redoc_url=None, openapi_url=None)
    app.state.core, app.state.options = core, options or Options()
    console.mount(app)
    return app
