"""Take the bytes of destroyed keys out of PostgreSQL's files, a bounded step at a time.

A deleted row stays in its page after a vacuum, and `VACUUM FULL` would stop every recall. So the living keys
move to a second table in ordinary transactions, and a plain vacuum then cuts the first to no pages at all.

The log keeps a copy until its segment is written over, which on a quiet server is never. So it is padded.
All times here are the server's.
"""

from sqlalchemy import Connection, delete, func, insert, select, text, update

from memvet.ledger.data_keys import CURRENT_TABLE, MOVING, current_table
from memvet.ledger.database import Ledger
from memvet.ledger.sql import insert_missing, try_lock
from memvet.ledger.tables import destroyed_keys, meta, wrapped_keys
from memvet.schemas.vocabulary import DAY, HOUR

# What a receipt allows for the tables. A copy of the server's files made by then may still hold the key.
PURGE_SECONDS = DAY

_ROUND = 10_000
_SMALL_TABLE_BYTES = 2 * 2**20
_MOST_PADDING_BYTES = 16 * 2**20
_AGE = func.extract("epoch", func.now()) - destroyed_keys.c.at
_POSITION = text("SELECT CAST(pg_current_wal_insert_lsn() - '0/0' AS bigint)")
# A segment waits up to `max_wal_size` for its checkpoint, and is then recycled at most as far ahead.
_LOG_SPAN = text(
    "SELECT pg_size_bytes(current_setting('wal_keep_size')) + 2 * pg_size_bytes(current_setting('max_wal_size'))"
    " + 2 * pg_size_bytes(current_setting('wal_segment_size'))"
)
_HELD_FROM = text(
    "SELECT CAST(least((SELECT min(restart_lsn) - '0/0' FROM pg_replication_slots), (SELECT 0 FROM pg_stat_archiver"
    " WHERE last_failed_time > coalesce(last_archived_time, '-infinity'))) AS bigint)"
)


def purge_tables(ledger: Ledger, *, most_rounds: int | None) -> None:
    """Go on emptying the table that holds destroyed keys. With a limit, a large one is begun only once an hour."""
    rounds = 0
    while rounds != most_rounds and _purge_round(ledger, patience=HOUR if most_rounds else 0):
        rounds += 1


def purge_log(ledger: Ledger, seconds: float) -> None:
    """Pad the log if it moves too slowly to write over each destroyed key within half of `seconds`."""
    in_log, position = destroyed_keys.c.stage == "in_log", destroyed_keys.c.log_position
    with ledger.writing() as connection:
        if not (_any(connection, "in_log") and try_lock(connection, "padding the log")):
            return
        now, span = connection.execute(_POSITION).scalar_one(), connection.execute(_LOG_SPAN).scalar_one()
        connection.execute(update(destroyed_keys).where(in_log, position.is_(None)).values(log_position=now))
        held_from = connection.scalar(_HELD_FROM)
        passed = now - span if held_from is None else min(now - span, held_from)
        # A position that lies ahead is another server's, and came here in a dump.
        connection.execute(delete(destroyed_keys).where(in_log, (position <= passed) | (position > now)))
        wanted = select(func.max(position + span * func.least(1, 2 * _AGE / seconds))).where(in_log)
        padding = min(int(connection.scalar(wanted) or 0) - now, _MOST_PADDING_BYTES)
        if padding > 0:
            with connection.begin_nested() as discarded:  # So that no reader of the log is handed it.
                emit = text("SELECT pg_logical_emit_message(true, 'memvet', repeat(' ', :size))")
                connection.execute(emit, {"size": padding})
                discarded.rollback()


def overdue(connection: Connection, seconds: float) -> tuple[int, int]:
    """Count the destroyed keys that are late in leaving the tables, and those still in the log after `seconds`."""
    in_log = destroyed_keys.c.stage == "in_log"
    counts = select(
        func.count().filter(~in_log, _AGE > PURGE_SECONDS), func.count().filter(in_log, seconds < _AGE)
    )
    in_tables, late_in_log = connection.execute(counts).one()
    return in_tables, late_in_log


def _purge_round(ledger: Ledger, patience: float) -> bool:
    """False when nothing more can be done now."""
    with ledger.writing() as connection:
        if not (_any(connection, "waiting", "moving") and try_lock(connection, MOVING)):
            return False
        number = current_table(dict(connection.execute(select(meta)).all()))
        current, other = wrapped_keys[number].name, wrapped_keys[1 - number]
        if not _size(connection, other.name):
            _advance(connection, "moving", "in_log")
            patience = patience if _size(connection, current) > _SMALL_TABLE_BYTES else 0
            oldest = connection.scalar(select(func.max(_AGE)).where(destroyed_keys.c.stage == "waiting"))
            if oldest is None or (patience and oldest < patience):
                return False
            _advance(connection, "waiting", "moving")
            insert_missing(connection, meta, [{"name": CURRENT_TABLE, "value": "0"}])
            connection.execute(update(meta).where(meta.c.name == CURRENT_TABLE).values(value=str(1 - number)))
            return True
        moved = connection.exec_driver_sql(
            f"WITH moved AS (DELETE FROM {other.name} WHERE ctid = ANY(ARRAY(SELECT ctid FROM {other.name} "
            f"LIMIT {_ROUND})) RETURNING *) INSERT INTO {current} SELECT * FROM moved"
        ).rowcount
        if moved == _ROUND:
            return True
        # Only a table's owner may vacuum it. For any other role, a dead row calls autovacuum.
        with connection.begin_nested() as discarded:
            connection.execute(insert(other).values(id="", wrapped=b""))
            discarded.rollback()
    with ledger.writing(keep=False) as connection:
        connection.exec_driver_sql("ROLLBACK")  # A vacuum runs in no transaction.
        connection.exec_driver_sql(f"VACUUM (SKIP_LOCKED, INDEX_CLEANUP true, TRUNCATE true) {other.name}")
    with ledger.reading() as connection:  # An older snapshot, such as a dump's, keeps the rows for now.
        return not _size(connection, other.name)


def _any(connection: Connection, *stages: str) -> bool:
    wanted = select(destroyed_keys.c.id).where(destroyed_keys.c.stage.in_(stages)).limit(1)
    return connection.scalar(wanted) is not None


def _advance(connection: Connection, stage: str, to: str) -> None:
    connection.execute(update(destroyed_keys).where(destroyed_keys.c.stage == stage).values(stage=to))


def _size(connection: Connection, table: str) -> int:
    return int(connection.exec_driver_sql(f"SELECT pg_relation_size('{table}')").scalar_one())
