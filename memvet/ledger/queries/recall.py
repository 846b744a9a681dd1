"""The memories that pass a reader's filters. The index holds nothing of their keys, tags, sources or dates."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Select, select

from memvet.ledger.queries.listings import paged
from memvet.ledger.sql import among
from memvet.ledger.tables import memories, submissions
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord
from memvet.schemas.recall import FilteredReader


def filtered_ids(tx: Transaction, owners: Sequence[str], request: FilteredReader) -> list[str]:
    """List these owners' current memories that serve the purpose and pass the filters, the newest first."""
    columns = ["id", "purposes", "categories", *(["content"] if _reads_content(request) else [])]
    wanted = _narrowed(tx, select(*(memories.c[name] for name in columns)), owners, request)
    rows = tx.connection.execute(wanted.order_by(memories.c.observed_at.desc(), memories.c.created_at.desc()))
    return [row.id for row in rows.all() if passes(tx, row, request)]


def current_page(
    tx: Transaction, owners: Sequence[str], request: FilteredReader, cursor: str | None, limit: int
) -> list[MemoryRecord]:
    """Give these owners' current memories, oldest first, by the filters that SQL can apply. `passes` has the rest."""
    wanted = _narrowed(tx, select(memories), owners, request)
    return tx.query(MemoryRecord, paged(wanted, memories.c.created_at, memories.c.id, cursor, limit))


def passes(tx: Transaction, row: Any, request: FilteredReader) -> bool:
    """Apply the filters on a row's lists, and on its sealed content, of which nothing else is stored."""
    if request.purpose not in row.purposes or (request.category and request.category not in row.categories):
        return False
    if not _reads_content(request):
        return True
    content = tx.vault.unseal(row.content) or {}
    return (
        (content.get("key") or "").casefold().startswith((request.key_prefix or "").casefold())
        and set(request.tags or ()) <= set(content.get("tags") or ())
        and _has_fields(content.get("metadata") or {}, request.metadata or {})
    )


def _reads_content(request: FilteredReader) -> bool:
    return bool(request.key_prefix or request.tags or request.metadata)


def _has_fields(metadata: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    return all(
        name in metadata
        and metadata[name] == part
        and isinstance(metadata[name], bool) == isinstance(part, bool)
        for name, part in wanted.items()
    )


def _narrowed(
    tx: Transaction, wanted: Select[Any], owners: Sequence[str], request: FilteredReader
) -> Select[Any]:
    wanted = wanted.where(
        among(memories.c.owner, owners), memories.c.status == "active", memories.c.expires_at > tx.now
    )
    if request.memory_ids is not None:
        wanted = wanted.where(among(memories.c.id, request.memory_ids))
    if request.kind:
        wanted = wanted.where(memories.c.kind == request.kind)
    if request.scope:
        wanted = wanted.where(memories.c.scope == request.scope)
    if request.key:
        slots = [tx.pseudonyms.slot(request.tenant_id, owner, request.key) for owner in owners]
        wanted = wanted.where(among(memories.c.slot, slots))
    if request.source_type:
        wanted = wanted.join(submissions, submissions.c.id == memories.c.lead)
        wanted = wanted.where(submissions.c.source_type == request.source_type)
    if request.since:
        wanted = wanted.where(memories.c.observed_at >= request.since.timestamp())
    if request.until:
        wanted = wanted.where(memories.c.observed_at <= request.until.timestamp())
    return wanted
