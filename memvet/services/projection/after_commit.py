"""What follows a commit: deleted bytes leave the ledger's log, and the index catches up."""

import logging

from memvet.errors import MemvetError
from memvet.ledger.transaction import Transaction
from memvet.services.projection.index import try_drain_index
from memvet.services.projection.reindex import rotate_index
from memvet.services.runtime.deployment import Deployment

logger = logging.getLogger(__name__)


def follow_commit(deployment: Deployment, tx: Transaction) -> None:
    """Scrub and drain, if the transaction calls for it. It never raises: the outbox keeps what is left."""
    try:
        if tx.dropped_content:
            deployment.ledger.scrub()
        if tx.has_index_work:
            try_drain_index(deployment)
            rotate_index(deployment)
    except Exception as error:
        # Only our own messages are known to quote no memory.
        cause = str(error) if isinstance(error, MemvetError) else type(error).__name__
        logger.warning("The change is stored, and reaches the index once that works again. %s", cause)
