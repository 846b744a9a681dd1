"""Headless Chromium, driven by Playwright."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tests.infrastructure.host import MissingPart

if TYPE_CHECKING:
    from playwright.sync_api import Browser

PATIENCE_MS = 15_000
# The headless shell opens a page at a fraction of the whole browser's cost.
PROGRAM_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
# Left to itself, Chromium calls its maker's servers at every start.
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@contextmanager
def chromium() -> Iterator["Browser"]:
    """While this is open, Playwright holds the thread's event loop and `asyncio.run` fails."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)  # A context's timeout does not apply to assertions.
    named = os.environ.get("MEMVET_TEST_CHROMIUM")
    program = next(filter(None, map(shutil.which, [named] if named else PROGRAM_NAMES)), None)
    if program is None:
        raise MissingPart(
            "Chromium: install it (apt-get install chromium), or set MEMVET_TEST_CHROMIUM to its path."
        )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)
