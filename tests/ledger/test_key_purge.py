"""A destroyed key leaves the files of a PostgreSQL server. The tests search those files for its bytes."""

import secrets
from contextlib import closing, suppress

import psycopg
import pytest
from alembic import command

from memvet.ledger import key_purge
from memvet.ledger.data_keys import DataKeys
from memvet.ledger.database import Ledger
from memvet.services.custody.keys import rotate_master_key
from memvet.services.upkeep import sweep
from memvet.tools.doctor.custody import check_destroyed_keys
from tests.harness import REVIEWER, SUBJECT, TENANT, candidate, eventually, written_bytes
from tests.infrastructure.fixtures import provide
from tests.infrastructure.postgres import private_server
from tests.use_cases import erase_subject

OTHERS = [f"other-{number}" for number in range(5)]


@pytest.fixture(scope="module")
def server():
    for running in provide(private_server()):
        for setting in ("min_wal_size = '32MB'", "max_wal_size = '32MB'", "autovacuum_naptime = 1"):
            execute(running.url, f"ALTER SYSTEM SET {setting}")
        execute(running.url, "SELECT pg_reload_conf()")
        yield running


@pytest.fixture
def url(server):
    url = server.new_database()
    yield url
    server.drop_database(url)


def execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def populated(gate):
    gate.admit_all([candidate(subject_id=subject) for subject in [*OTHERS[:2], SUBJECT, *OTHERS[2:]]])
    return gate


def wrapped_key(gate, subject=SUBJECT):
    with gate.deployment.read() as tx:
        (row,) = DataKeys(tx.connection, lambda: tx.meta).find(
            "holder", [tx.pseudonyms.subject(TENANT, subject)]
        )
    return row.wrapped


def folders_holding(server, needle):
    execute(server.url, "CHECKPOINT")
    found = set()
    for path in server.data.rglob("*"):
        with suppress(FileNotFoundError):
            if path.is_file() and needle in written_bytes(path):
                found.add(path.relative_to(server.data).parts[0])
    return found


def texts(gate):
    return [memory.text for memory in gate.memories()]


def complaints(gate):
    return [check.detail for check in check_destroyed_keys(gate.deployment) if check.status != "ok"]


def test_a_destroyed_key_leaves_the_tables_at_the_next_sweep_and_the_log_by_the_receipts_date(
    make_gate, server, url
):
    gate = populated(make_gate(ledger=url))
    before_rotation = wrapped_key(gate)
    rotate_master_key(gate.deployment, "operator")
    key = wrapped_key(gate)
    execute(url, "ANALYZE")  # Which samples a column's values into the catalogue.
    receipt = erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    assert receipt.key_copies == ["database_files", "database_log", "backups"]
    assert (receipt.key_forgotten_by - receipt.at).days == 36
    assert "base" in folders_holding(server, key)

    sweep(gate.deployment, most_rounds=4)
    # One of the two may be cut in half by a page's header, and so not be found.
    assert folders_holding(server, key) | folders_holding(server, before_rotation) == {"pg_wal"}
    assert "base" in folders_holding(server, wrapped_key(gate, OTHERS[0]))
    assert texts(gate) == ["Prefers aisle seats"] * 5

    for _ in range(10):  # Twenty days of a server on which nothing else happens.
        execute(url, "UPDATE destroyed_keys SET at = at - 2 * 86400")
        sweep(gate.deployment, most_rounds=4)
        execute(url, "CHECKPOINT")
    assert folders_holding(server, key) == folders_holding(server, before_rotation) == set()
    assert execute(url, "SELECT * FROM destroyed_keys") == []


def test_keys_are_used_and_destroyed_while_they_move_and_an_older_snapshot_loses_none(
    make_gate, server, url, monkeypatch
):
    monkeypatch.setattr(key_purge, "_ROUND", 2)
    gate = populated(make_gate(ledger=url))
    keys = [wrapped_key(gate, subject) for subject in (SUBJECT, OTHERS[0], OTHERS[4])]
    with gate.deployment.write() as tx:
        sealed = tx.vault.seal(TENANT, "a subject's mark", "kept")
    erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    with gate.deployment.read() as older:
        sweep(gate.deployment, most_rounds=2)
        assert all(execute(url, f"SELECT 1 FROM wrapped_keys_{number}") for number in (0, 1))
        gate.remember(subject_id="new")
        assert texts(gate) == ["Prefers aisle seats"] * 6
        for subject in (OTHERS[0], OTHERS[4]):  # The first has moved, and the second has not.
            erase_subject(gate.deployment, TENANT, subject, REVIEWER)
        sweep(gate.deployment)
        assert older.vault.unseal(sealed) == "kept"
        assert execute(url, "SELECT count(*) FROM destroyed_keys WHERE stage = 'in_log'") == [(0,)]
    sweep(gate.deployment)
    assert not any("base" in folders_holding(server, key) for key in keys)
    assert texts(gate) == ["Prefers aisle seats"] * 4


def test_the_upgrade_keeps_the_living_keys_and_leaves_the_destroyed_behind(server, url, monkeypatch):
    living, destroyed = secrets.token_bytes(60), secrets.token_bytes(60)
    with monkeypatch.context() as patch:
        patch.setattr(command, "upgrade", lambda config, _, upgrade=command.upgrade: upgrade(config, "0002"))
        Ledger(url).close()
    for name, key in ("living", living), ("destroyed", destroyed):
        execute(url, f"INSERT INTO data_keys VALUES ('{name}', '{name}', 'master', '\\x{key.hex()}')")
    execute(url, "DELETE FROM data_keys WHERE id = 'destroyed'")
    assert "base" in folders_holding(server, destroyed)
    with closing(Ledger(url)) as ledger, ledger.reading() as connection:
        assert [row.wrapped for row in DataKeys(connection, dict).find("id", ["living"])] == [living]
    assert "base" not in folders_holding(server, destroyed)


def test_a_role_that_may_not_vacuum_purges_too(make_gate, server, url):
    role, limited = server.new_role(url)
    with closing(Ledger(url)) as ledger:
        ledger.grant(role)
    gate = populated(make_gate(ledger=limited))
    key = wrapped_key(gate)
    erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    logged = "SELECT 1 FROM destroyed_keys WHERE log_position IS NOT NULL"
    eventually(lambda: sweep(gate.deployment) and execute(url, logged))
    assert "base" not in folders_holding(server, key)


def test_the_doctor_fails_a_key_that_outstays_its_date(make_gate, url):
    gate = populated(make_gate(ledger=url))
    execute(url, "SELECT pg_create_physical_replication_slot('forgotten', true)")
    erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    assert complaints(gate) == []
    execute(url, "UPDATE destroyed_keys SET at = at - 40 * 86400")
    assert "tables" in complaints(gate)[0]
    for _ in range(9):
        sweep(gate.deployment)
    assert "log" in complaints(gate)[0]
    execute(url, "SELECT pg_drop_replication_slot('forgotten')")
    sweep(gate.deployment)
    assert complaints(gate) == []


def test_on_sqlite_only_backups_keep_a_key(gate):
    gate.remember()
    receipt = erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    assert (receipt.key_copies, receipt.key_forgotten_by) == (["backups"], receipt.backups_forget_by)
