"""What the ledger's `meta` table records about the index."""

from sqlalchemy import Connection, delete, insert

from memvet.ledger.sql import take_locks
from memvet.ledger.tables import meta

PLACE = "index"
MODEL = "model"


def record(connection: Connection, place: str, model: str) -> None:
    take_locks(connection, ["meta"])
    connection.execute(delete(meta).where(meta.c.name.in_([PLACE, MODEL])))
    connection.execute(insert(meta), [{"name": PLACE, "value": place}, {"name": MODEL, "value": model}])
