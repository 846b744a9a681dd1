"""The ledger's side of export, import, key rotation and the doctor: whole tables, a page at a time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from sqlalchemy import Connection, delete, func, insert, select, union

from memvet.ledger import tables
from memvet.ledger.sql import among, is_sqlite
from memvet.ledger.transaction import Transaction
from memvet.ledger.unit_of_work import Row

R = TypeVar("R", bound=Row)

PAGE = 500


@contextmanager
def step(tx: Transaction, *, writes: bool = False) -> Iterator[Transaction]:
    """Open a part of `tx` that forgets its rows when it ends, so that a long job stays linear and small."""
    part = Transaction(tx.connection, tx.keyring, lambda: tx.now)
    part.policy, part.journal_lines, part.clean_actor = tx.policy, tx.journal_lines, tx.clean_actor
    yield part
    if writes:
        part.finish()
        tx.has_index_work |= part.has_index_work
        tx.dropped_content |= part.dropped_content


def pages(
    connection: Connection, kind: type[R], tenant: str, subject: str | None, order: str
) -> Iterator[list[R]]:
    """Page through a tenant's or a subject's rows, which are only to be read."""
    table = tables.TABLE_OF[kind]
    wanted = select(table).where(*_within(table, tenant, subject)).order_by(table.c[order], table.c.id)
    with connection.execute(wanted, execution_options={"yield_per": PAGE}) as result:
        for rows in result.partitions():
            yield [kind(*row) for row in rows]


def policy_versions_used(connection: Connection, tenant: str, subject: str | None) -> set[str]:
    named = (
        select(table.c.policy_version).where(*_within(table, tenant, subject))
        for table in (tables.submissions, tables.receipts)
    )
    return set(connection.scalars(union(*named)))


def handles_of(connection: Connection, subject: str) -> set[str]:
    submissions = tables.submissions
    return set(connection.scalars(select(submissions.c.handle).where(submissions.c.subject == subject)))


def replace_history(connection: Connection, states: dict[str, list[dict[str, Any]]]) -> None:
    """Replace memories' earlier states. `states` is by memory id, as `past_states` gives them."""
    connection.execute(delete(tables.history).where(among(tables.history.c.memory_id, states)))
    rows = [
        {
            "memory_id": memory_id,
            "since": state["since"],
            "until": state["until"],
            "state": {name: value for name, value in state.items() if name not in ("since", "until")},
        }
        for memory_id, past in states.items()
        for state in past
    ]
    if rows:
        connection.execute(insert(tables.history), rows)


def keys_by_master(connection: Connection) -> dict[str, int]:
    """How many data keys each master key wraps."""
    master = tables.data_keys.c.master_id
    return dict(connection.execute(select(master, func.count()).group_by(master)).all())


def freeze_keys(connection: Connection) -> None:
    """Wait for every uncommitted data key, and let none be made until this transaction ends."""
    if not is_sqlite(connection):
        connection.exec_driver_sql("LOCK TABLE data_keys IN SHARE ROW EXCLUSIVE MODE")


def active_ids(connection: Connection) -> set[str]:
    return set(connection.scalars(select(tables.memories.c.id).where(tables.memories.c.status == "active")))


def unexplained(connection: Connection, indexed: set[str], ids: Iterable[str]) -> set[str]:
    """Pick the memories on which the ledger and the index differ with nothing in the outbox to say why."""
    memories, outbox = tables.memories, tables.outbox
    queued = set(connection.scalars(select(outbox.c.record_id).where(outbox.c.channel == "index")))
    wanted = set(ids) - queued
    active = select(memories.c.id).where(memories.c.status == "active")
    in_use = set(connection.scalars(active.where(among(memories.c.id, wanted))))
    return in_use ^ (indexed & wanted)


def journalled_count(connection: Connection) -> int:
    """Count the entries that the journal must have."""
    counts = (select(func.count()).select_from(table) for table in (tables.removals, tables.state_changes))
    return sum(connection.execute(count).scalar_one() for count in counts)


def decided_count(connection: Connection) -> int:
    return connection.scalar(select(func.count()).select_from(tables.submissions)) or 0


def damage(connection: Connection) -> str | None:
    """Give SQLite's first complaint about its file. PostgreSQL looks after its own."""
    verdict = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() if is_sqlite(connection) else "ok"
    return None if verdict == "ok" else str(verdict)


def _within(table: Any, tenant: str, subject: str | None) -> list[Any]:
    return [table.c.subject == subject] if subject else [table.c.tenant == tenant]
