"""The console: pages for reviewers, and each subject's own page."""

from fastapi import FastAPI


def mount(app: FastAPI) -> None:
    """Add the console's pages to an application that holds `app.state.core`."""
