"""What outlives a removal, as things stand now. Legal holds are apart, in a receipt's `kept`."""

from collections.abc import Iterator

from memvet.ledger.transaction import STREAMING, Transaction
from memvet.records import RemovalRecord, TokenRecord, Tombstone, WriterRecord
from memvet.schemas.proof import Particulars
from memvet.schemas.removal import Remnant
from memvet.schemas.token import READERS
from memvet.schemas.vocabulary import ANY, DAY, moment
from memvet.services.removal.order import RemovalOrder


def remnants(
    tx: Transaction, record: RemovalRecord, order: RemovalOrder, said: Particulars | None
) -> list[Remnant]:
    if record.undone_at:
        return []
    return [*_access(tx, order), *_copies(tx, record, said)]


def _access(tx: Transaction, order: RemovalOrder) -> Iterator[Remnant]:
    """A revocation bars a writer's writes in one tenant, and a rollback only a period. Neither ends a token."""
    writer = order.period.writer if order.period else order.name if order.kind == "writer" else None
    if tx.is_offboarded(order.tenant):
        return
    tokens = [
        token.id
        for token in tx.find(TokenRecord, name=[writer] if writer else [])
        if token.role in READERS
        and {order.tenant, ANY} & set(token.tenants)
        and token.revoked_at is None
        and (token.expires_at is None or token.expires_at > tx.now)
    ]
    if tokens:
        yield Remnant(kind="tokens", count=len(tokens), ids=sorted(tokens))
    if order.period:
        marks = [order.period.source, writer and tx.pseudonyms.writer(order.tenant, writer)]
        registered = tx.get(WriterRecord, writer) if writer else None
        if not (tx.load(Tombstone, filter(None, marks)) or (registered and registered.revoked_at)):
            yield Remnant(kind="writes")


def _copies(tx: Transaction, record: RemovalRecord, said: Particulars | None) -> Iterator[Remnant]:
    for kind in ("recalls", "actions"):
        if said and (count := said.counts.get(kind)):
            yield Remnant(kind=kind, count=count)
    if record.memories:
        yield Remnant(kind="mirrors")
    if said is None or not any(said.counts.values()):
        return
    if STREAMING in tx.meta and (until := record.at + said.topics_days * DAY) > tx.now:
        yield Remnant(kind="topics", until=moment(until))
    # A backup also takes in what a legal hold keeps, or a rollback keeps for its undo.
    kept_for = tx.policy.rules(record.tenant).lifetimes.history_days * DAY if record.kind == "rollback" else 0
    gone_at = max(record.at + kept_for, record.released_at or 0)
    if (until := gone_at + said.backups_days * DAY) > tx.now or record.kept:
        yield Remnant(kind="backups", until=None if record.kept else moment(until))
