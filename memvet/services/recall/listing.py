"""Governed reads that need no index: a page of memories, one by id, and its versions. Each leaves a receipt."""

from dataclasses import replace
from functools import partial

from memvet.errors import NotFound
from memvet.gate.visibility import is_visible
from memvet.ledger.queries.recall import current_page, passes
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord
from memvet.schemas.recall import Listing, ListRequest, MemoryRequest, Recall
from memvet.services.lifecycle.paging import cut_page
from memvet.services.lifecycle.versions import versions_of
from memvet.services.recall.reader import Reading, read_governed
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal


def list_current(deployment: Deployment, principal: Principal, request: ListRequest) -> Listing:
    """Give a page of all that this reader may see and that passes the filters, oldest first."""
    request = principal.require_reader(request)

    def read(tx: Transaction, reading: Reading) -> Listing:

        def shown(rows: list[MemoryRecord]) -> dict[str, MemoryRecord]:
            return {
                row.id: row for row in rows if is_visible(row, reading.audience) and passes(tx, row, request)
            }

        fetch = partial(current_page, tx, reading.audience.any_of["owner"], request)
        page = cut_page(fetch, "created_at", shown, request.cursor, request.limit)
        memories = reading.views(page.items, {})
        receipt_id = reading.leave_receipt(memories, "recalled", call="list")
        return Listing(receipt_id=receipt_id, memories=memories, next_cursor=page.next_cursor)

    return read_governed(deployment, principal, request, read)


def get_current(deployment: Deployment, principal: Principal, request: MemoryRequest) -> Recall:
    """Give one memory, if a recall by this reader could."""
    request = principal.require_reader(request)

    def read(tx: Transaction, reading: Reading) -> Recall:
        memories = reading.views(reading.visible([request.memory_id]), {})
        receipt_id = reading.leave_receipt(memories, "recalled", call="get")
        return Recall(receipt_id=receipt_id, memories=memories)

    return _found(read_governed(deployment, principal, request, read))


def history(deployment: Deployment, principal: Principal, request: MemoryRequest) -> Recall:
    """Give the versions of a memory that are, or were, open to this reader, oldest first."""
    request = principal.require_reader(request)

    def read(tx: Transaction, reading: Reading) -> Recall:

        def was_open(version: MemoryRecord) -> bool:
            in_use = replace(version, status="active", expires_at=float("inf"))
            return version.status != "erased" and is_visible(in_use, reading.audience)

        memory = tx.get(MemoryRecord, request.memory_id)
        versions = list(filter(was_open, versions_of(tx, memory))) if memory and was_open(memory) else []
        by_id = {version.id: version for version in versions}
        shown = [row if _shows_content(tx, row, by_id) else replace(row, content=None) for row in versions]
        memories = reading.views(shown, {})
        receipt_id = reading.leave_receipt(memories, "recalled", call="history")
        return Recall(receipt_id=receipt_id, memories=memories)

    return _found(read_governed(deployment, principal, request, read))


def _shows_content(tx: Transaction, version: MemoryRecord, versions: dict[str, MemoryRecord]) -> bool:
    """Whether it is in use, or leads to a version that is. What was forgotten or suspended stays out of reach."""
    if version.expires_at <= tx.now:
        return False
    for _ in versions:
        if version.status != "superseded" or version.successor not in versions:
            break
        version = versions[version.successor]
    return version.is_current(tx.now)


def _found(answer: Recall) -> Recall:
    """Raise only after the commit, so that an auditor sees the attempt."""
    if not answer.memories:
        raise NotFound("No memory of this id is open to this reader.", code="no_memory")
    return answer
