"""The memories that pass a recall's filters. The index holds nothing of their keys, sources or dates."""

from collections.abc import Sequence

from sqlalchemy import select

from memvet.ledger.sql import among
from memvet.ledger.tables import memories, submissions
from memvet.ledger.transaction import Transaction
from memvet.schemas.recall import RecallRequest


def filtered_ids(tx: Transaction, owners: Sequence[str], request: RecallRequest) -> list[str]:
    """List these owners' current memories that serve the purpose and pass the filters, the newest first."""
    wanted = select(memories.c.id, memories.c.purposes, memories.c.categories).where(
        among(memories.c.owner, owners), memories.c.status == "active", memories.c.expires_at > tx.now
    )
    if request.kind:
        wanted = wanted.where(memories.c.kind == request.kind)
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
    rows = tx.connection.execute(wanted.order_by(memories.c.observed_at.desc(), memories.c.created_at.desc()))
    return [
        row.id
        for row in rows
        if request.purpose in row.purposes and (not request.category or request.category in row.categories)
    ]
