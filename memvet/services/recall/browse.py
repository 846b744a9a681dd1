"""A governed read of one subject's own memories, by key, by id or all, for stores that work that way."""

from collections.abc import Callable, Sequence

from memvet.errors import InvalidInput
from memvet.gate.visibility import is_visible
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord
from memvet.schemas.memory import Memory
from memvet.schemas.recall import Reader, Recall
from memvet.services.recall.lookup import Lookup, Query, searching
from memvet.services.recall.reader import Reading, check_reader, read_governed
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal


def browse(
    deployment: Deployment,
    principal: Principal,
    reader: Reader,
    *,
    key: str | None = None,
    ids: Sequence[str] | None = None,
    query: str | None = None,
    choose: Callable[[list[Memory]], list[Memory]] = list,
    wait: float = 0,
) -> Recall:
    """Read a subject's memories, oldest first or, with a query, by cosine similarity.

    The receipt names those that `choose` keeps.
    """
    if reader.subject_id is None:
        raise InvalidInput("Name the subject whose memories to read.")
    subject_id = reader.subject_id
    check_reader(deployment, principal, reader)

    def read(embedded: Query | None) -> Recall:
        def look(tx: Transaction, reading: Reading) -> Recall:
            subject = tx.pseudonyms.subject(reader.tenant_id, subject_id)
            owner = tx.pseudonyms.owner("user", reader.tenant_id, subject, None, None)
            audience = reading.audience.of_owner(owner)
            if ids is not None:
                found = list(tx.load(MemoryRecord, ids).values())
            elif key is not None:
                found = tx.find(
                    MemoryRecord, slot=tx.pseudonyms.slot(reader.tenant_id, owner, key), status="active"
                )
            else:
                found = tx.find(MemoryRecord, subject=subject, status="active")
            records = [record for record in found if is_visible(record, audience)]
            visible = [record.id for record in records]
            scores = Lookup(tx, reading, embedded).cosines(owner, visible) if embedded else {}
            records.sort(key=lambda record: (-scores.get(record.id, -1), record.created_at))
            memories = choose(reading.views(records, scores))
            return Recall(receipt_id=reading.leave_receipt(memories, "recalled"), memories=memories)

        return read_governed(deployment, principal, reader, look)

    return searching(deployment, query, read, wait=wait) if query else read(None)
