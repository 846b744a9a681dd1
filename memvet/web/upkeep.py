"""Beside the server: project what other processes commit, and sweep."""

import logging
import threading
from collections.abc import Callable, Iterator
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
        # Each goes on while the other fails: a full index needs the sweep to make room.
        done = [_attempt(lambda: try_drain_index(deployment)), _attempt(upkeep.sweep_if_due)]
        pause = _IDLE_SECONDS if all(done) else _PAUSE_SECONDS


def _attempt(chore: Callable[[], object]) -> bool:
    try:
        chore()
    except Unavailable as error:
        logger.warning("paused", extra={"step": "upkeep", "cause": str(error)})
    except Exception:
        logger.exception("failed", extra={"step": "upkeep"})
    else:
        return True
    return False
