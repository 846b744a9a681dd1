"""Alembic migrations. A released one is never edited; add the next to `versions/`."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from memvet.errors import InvalidInput


def upgrade(connection: Connection, stored_version: str | None) -> None:
    """Bring the schema up to date, inside the caller's transaction."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if stored_version is not None and stored_version not in known:
        raise InvalidInput(f"The ledger has format {stored_version}, from a later memvet. Upgrade memvet.")
    command.upgrade(config, "head")
