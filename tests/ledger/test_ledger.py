"""One contract for SQLite and PostgreSQL."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from memvet.errors import InvalidInput, Unavailable
from memvet.ledger import database, outbox, tables
from memvet.records import Grant, Tombstone, WriterRecord
from tests.harness import Gate, eventually


def test_the_migrations_build_exactly_the_tables(any_gate):
    with any_gate.deployment.ledger.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_rows_come_back_as_they_were_stored(any_gate):
    bounds = {"text": "ሰላም 'quoted' %s ?", "nested": [1, None, {"a": 2.5}]}
    with any_gate.deployment.write() as tx:
        tx.add(WriterRecord("o'brien %s", bounds, 1_790_000_000.123456))
        tx.add(Grant("g", "t", "s", "w", allowed=False))
    with any_gate.deployment.read() as tx:
        writer = tx.get(WriterRecord, "o'brien %s")
        assert (writer.bounds, writer.created_at, writer.revoked_at) == (bounds, 1_790_000_000.123456, None)
        assert tx.get(Grant, "g").allowed is False


def test_a_list_of_ids_may_be_of_any_length(any_gate):
    with any_gate.deployment.write() as tx:
        tx.add(Tombstone("69999", "revoked.source"))
    with any_gate.deployment.read() as tx:
        assert list(tx.load(Tombstone, map(str, range(70_000)))) == ["69999"]
        assert tx.find(Tombstone, code=[]) == []


def test_a_failure_of_sqlite_s_driver_is_an_outage(gate):
    with pytest.raises(Unavailable, match="interrupted"), gate.deployment.read() as tx:
        driver = tx.connection.connection.driver_connection
        driver.set_progress_handler(lambda: True, 1)
        try:
            tx.get(Tombstone, "any")
        finally:
            driver.set_progress_handler(None, 1)


def test_a_failed_or_dry_transaction_leaves_nothing(any_gate):
    with pytest.raises(ZeroDivisionError), any_gate.deployment.write() as tx:
        tx.add(Tombstone("failed", "revoked.source"))
        tx.flush()
        raise ZeroDivisionError
    with any_gate.deployment.write(keep=False) as tx:
        tx.add(Tombstone("dry", "revoked.source"))
        assert len(tx.find(Tombstone)) == 1
    with any_gate.deployment.read() as tx:
        assert tx.find(Tombstone) == []


def test_an_outbox_item_stays_until_its_projection_succeeds(any_gate):
    ledger = any_gate.deployment.ledger
    with any_gate.deployment.write() as tx:
        tx.project("one")
    with pytest.raises(ZeroDivisionError), outbox.claim(ledger, "index", 10):
        raise ZeroDivisionError
    with outbox.claim(ledger, "index", 10) as items:
        assert [item.record_id for item in items] == ["one"]
    assert not outbox.has_work(ledger, "index")


def test_a_scrub_waits_for_the_checkpoint_of_another_process(gate, monkeypatch):
    """A worker confirms a removal at the same moment as whoever asked for it."""
    monkeypatch.setattr(database, "_SCRUB_SECONDS", 60)
    ledger = gate.deployment.ledger

    def connect():
        return closing(sqlite3.connect(ledger.file, timeout=60, check_same_thread=False))

    def is_refused(connection, mode):
        return connection.execute(f"PRAGMA wal_checkpoint({mode})").fetchone()[0]

    with ThreadPoolExecutor() as threads, connect() as other, connect() as probe, connect() as reader:
        # A reader on the log keeps the other's checkpoint going.
        reader.executescript("BEGIN; SELECT * FROM meta")
        with gate.deployment.write() as tx:
            tx.add(Tombstone("any", "revoked.source"))
        checkpoint = threads.submit(eventually, lambda: not is_refused(other, "FULL"))
        eventually(lambda: is_refused(probe, "PASSIVE"))
        threading.Timer(0.1, reader.rollback).start()

        is_scrubbed = ledger.scrub()
        checkpoint.result()
        assert is_scrubbed and Path(f"{ledger.file}-wal").stat().st_size == 0


def test_a_scrub_gives_up_on_a_reader_that_stays(gate, monkeypatch):
    monkeypatch.setattr(database, "_SCRUB_SECONDS", 0.05)
    with gate.deployment.ledger.reading() as connection:
        connection.execute(text("SELECT * FROM meta")).all()
        with gate.deployment.ledger.writing() as writer:
            writer.execute(text("INSERT INTO meta (name, value) VALUES ('any', 'thing')"))
        assert not gate.deployment.ledger.scrub()
    assert gate.deployment.ledger.scrub()


def test_destroying_a_subjects_key_makes_only_their_content_unreadable(any_gate):
    with any_gate.deployment.write() as tx:
        sealed = [tx.vault.seal("t", whose, {"text": "private"}) for whose in ("one", "two", None)]
        assert not any(b"private" in value for value in sealed)
        tx.vault.destroy("one")
    with any_gate.deployment.read() as tx:
        assert [tx.vault.unseal(value) for value in sealed] == [None, *[{"text": "private"}] * 2]


def test_a_ledger_from_a_later_release_is_refused(any_gate):
    with any_gate.deployment.ledger.writing() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InvalidInput, match="Upgrade memvet"):
        any_gate.reopen()


def test_a_missing_or_foreign_key_file_is_named(make_gate):
    gate, other = make_gate(), make_gate("other")
    with pytest.raises(InvalidInput, match="is not this ledger's key file"):
        Gate(gate.settings.data, master_key=other.settings.key_file)
    gate.settings.key_file.unlink()
    with pytest.raises(InvalidInput, match="is missing"):
        Gate(gate.settings.data)
    assert not gate.settings.key_file.exists()


def test_a_bad_url_or_file_is_named_without_its_password(tmp_path):
    with pytest.raises(InvalidInput, match="postgresql://") as raised:
        Gate(tmp_path / "one", ledger="mysql://user:hunter2@127.0.0.1/ledger")
    assert "hunter2" not in str(raised.value)
    (tmp_path / "ledger.sqlite").write_text("not a database " * 100)
    with pytest.raises(InvalidInput, match="Restore a backup"):
        Gate(tmp_path)
