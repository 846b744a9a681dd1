"""A governed read of one subject's own memories, by key, by id or all, for stores that work that way."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from memvet.errors import InvalidInput
from memvet.gate.visibility import is_visible
from memvet.records import MemoryRecord
from memvet.schemas.memory import Memory
from memvet.schemas.recall import Reader, Recall
from memvet.services.projection.index import drain_index
from memvet.services.recall.reader import Reading, check_reader
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal
from memvet.sinks.index import Index

if TYPE_CHECKING:
    from memvet.classifiers.embedding import Embedder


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

    def read(similarities: Callable[[list[str]], dict[str, float]]) -> Recall:
        with deployment.write() as tx:
            reading = Reading(tx, reader, principal.name)
            subject = tx.pseudonyms.subject(reader.tenant_id, subject_id)
            owner = tx.pseudonyms.owner("user", reader.tenant_id, subject, None, None)
            audience = replace(reading.audience, any_of=reading.audience.any_of | {"owner": [owner]})
            if ids is not None:
                found = list(tx.load(MemoryRecord, ids).values())
            elif key is not None:
                found = tx.find(
                    MemoryRecord, slot=tx.pseudonyms.slot(reader.tenant_id, owner, key), status="active"
                )
            else:
                found = tx.find(MemoryRecord, subject=subject, status="active")
            records = [record for record in found if is_visible(record, audience)]
            scores = similarities([record.id for record in records])
            records.sort(key=lambda record: (-scores.get(record.id, -1), record.created_at))
            memories = choose(reading.views(records, scores))
            return Recall(receipt_id=reading.leave_receipt(memories, "recalled"), memories=memories)

    def search(index: Index, embedder: "Embedder") -> Recall:
        drain_index(deployment)
        meaning = embedder.embed_query(query or "")

        def similarities(ids: list[str]) -> dict[str, float]:
            cosines = [(float(meaning @ near.meaning), near.id.memory_id) for near in index.meanings(ids)]
            return {memory_id: cosine for cosine, memory_id in sorted(cosines)}  # The best passage is last.

        return read(similarities)

    return deployment.index_handle.search(search, wait=wait) if query else read(lambda *_: {})
