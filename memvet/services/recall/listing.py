"""Governed reads that need no index: a page of memories, one by id, and its versions. Each leaves a receipt."""

from collections import defaultdict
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
        readable = _with_content(versions, tx.now)
        shown = [row if row.id in readable else replace(row, content=None) for row in versions]
        memories = reading.views(shown, {})
        receipt_id = reading.leave_receipt(memories, "recalled", call="history")
        return Recall(receipt_id=receipt_id, memories=memories)

    return _found(read_governed(deployment, principal, request, read))


def _with_content(versions: list[MemoryRecord], now: float) -> set[str]:
    """Find the versions that are in use, or lead to one that is. What was forgotten or suspended stays out of reach."""
    replaced_by: dict[str | None, list[MemoryRecord]] = defaultdict(list)
    for version in versions:
        if version.status == "superseded":
            replaced_by[version.successor].append(version)
    found, wave = set(), [version for version in versions if version.is_current(now)]
    while wave:
        found |= {version.id for version in wave if version.expires_at > now}
        wave = [earlier for version in wave for earlier in replaced_by.pop(version.id, ())]
    return found


def _found(answer: Recall) -> Recall:
    """Raise only after the commit, so that an auditor sees the attempt."""
    if not answer.memories:
        raise NotFound("No memory of this id is open to this reader.", code="no_memory")
    return answer
