"""Create or upgrade the stores, ahead of the processes that use them."""

from contextlib import suppress

from memvet.errors import IndexBusy, InvalidInput
from memvet.ledger.database import SCHEMA_VERSION
from memvet.ledger.journal_stores import JournalDatabase
from memvet.schemas.custody import Migrated
from memvet.services.runtime.deployment import Deployment


def migrate(deployment: Deployment, *, grant: str | None = None) -> Migrated:
    """Do what opening the deployment has not: the index, and the rights of the role that runs memvet."""
    if grant:
        if deployment.ledger.file:
            raise InvalidInput("--grant is for a ledger on PostgreSQL.")
        deployment.ledger.grant(grant)
        if isinstance(store := deployment.journal.store, JournalDatabase):
            store.grant(grant)
    # A job's own data folder is gone when it ends, and a ledger would wait for an index that was made there.
    has_index = deployment.index_handle.is_shared or deployment.ledger.file is not None
    if has_index:
        with suppress(IndexBusy):  # Whoever holds it has made it.
            deployment.index_handle.index()
    return Migrated(
        ledger_format=SCHEMA_VERSION, journal=deployment.journal.store.place, index=has_index, granted=grant
    )
