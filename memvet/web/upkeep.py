"""Beside the server: project what other processes commit, and sweep."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from memvet.errors import Unavailable
from memvet.services.core import Core
from memvet.services.projection import try_drain_index
from memvet.services.sweep import SWEEP_SECONDS, sweep

logger = logging.getLogger(__name__)

_IDLE_SECONDS = 0.25
_PAUSE_SECONDS = 5


@contextmanager
def keeping_house(core: Core) -> Iterator[None]:
    stopping = threading.Event()
    thread = threading.Thread(target=_keep_house, args=(core, stopping), name="upkeep")
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _keep_house(core: Core, stopping: threading.Event) -> None:
    pause, sweep_at = 0.0, 0.0
    while not stopping.wait(pause):
        pause = _PAUSE_SECONDS
        try:
            try_drain_index(core)
            if time.monotonic() >= sweep_at:
                sweep(core, most_rounds=4)
                sweep_at = time.monotonic() + SWEEP_SECONDS
        except Unavailable as error:
            logger.warning("paused", extra={"step": "upkeep", "cause": str(error)})
        except Exception:
            logger.exception("failed", extra={"step": "upkeep"})
        else:
            pause = _IDLE_SECONDS
