"""Update the index after a commit, without making the committed change look failed."""

import logging

from memvet.errors import MemvetError
from memvet.services.core import Core
from memvet.services.projection import try_drain_index

logger = logging.getLogger(__name__)


def update_index(core: Core) -> bool:
    """Drain the outbox, and say whether that was done. It never raises: the outbox keeps what is left."""
    try:
        return try_drain_index(core)
    except Exception as error:
        # Only our own messages are known to quote no memory.
        cause = str(error) if isinstance(error, MemvetError) else type(error).__name__
        logger.warning("The change is stored, and reaches the index once that works again. %s", cause)
        return False
