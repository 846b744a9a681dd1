"""The console: pages for reviewers, and each subject's own page."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from memvet.web.console.routes import (
    access,
    approvals,
    audit,
    groups,
    holds,
    incident,
    me,
    memories,
    overview,
    queue,
    receipts,
    rejections,
    report,
    session,
    subjects,
    tenants,
    trial,
)

_PAGES = (
    session,
    overview,
    queue,
    groups,
    rejections,
    memories,
    holds,
    incident,
    subjects,
    receipts,
    approvals,
    access,
    tenants,
    audit,
    report,
    trial,
    me,
)
ROUTERS = [page.router for page in _PAGES]


def mount(app: FastAPI) -> None:
    """Add the console's pages, which take the deployment from `request.app.state`."""
    for router in ROUTERS:
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
