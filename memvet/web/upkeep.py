"""Beside the server: project what other processes commit, and sweep."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from memvet.errors import Unavailable
from memvet.services.projection.index import try_drain_index
from memvet.services.runtime.deployment import Deployment
from memvet.services.upkeep import Upkeep

logger = logging.getLogger(__name__)

_IDLE_SECONDS = 0.25
_PAUSE_SECONDS = 5


@contextmanager
def keeping_house(deployment: Deployment) -> Iterator[None]:
    stopping = threading.Event()
    thread = threading.Thread(target=_keep_house, args=(deployment, stopping), name="upkeep")
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _keep_house(deployment: Deployment, stopping: threading.Event) -> None:
    pause, upkeep = 0.0, Upkeep(deployment)
    while not stopping.wait(pause):
        pause = _PAUSE_SECONDS
        try:
            try_drain_index(deployment)
            upkeep.sweep_if_due()
        except Unavailable as error:
            logger.warning("paused", extra={"step": "upkeep", "cause": str(error)})
        except Exception:
            logger.exception("failed", extra={"step": "upkeep"})
        else:
            pause = _IDLE_SECONDS
