"""The ledger under a server's own settings, failovers and roles."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import psycopg
import pytest

from memvet.errors import InvalidInput, Unavailable
from memvet.ledger import outbox
from memvet.ledger.database import Ledger
from memvet.records import WriterRecord
from tests.harness import TENANT
from tests.infrastructure.fixtures import provide
from tests.infrastructure.pgbouncer import pooled
from tests.use_cases import verify


@pytest.fixture
def url(postgres, _empty_postgres_ledger):
    url = postgres.new_database(_empty_postgres_ledger)
    yield url
    postgres.drop_database(url)


def execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("SET default_transaction_read_only = off")
        connection.execute(statement)


def set_default(url, setting):
    execute(url, f"ALTER DATABASE {urlsplit(url).path[1:]} SET {setting}")


def shown(ledger, name):
    with ledger.writing() as connection:
        return connection.exec_driver_sql(f"SHOW {name}").scalar()


def test_a_read_only_server_is_an_outage_that_ends_with_it(make_gate, url):
    gate = make_gate(ledger=url)
    ledger = gate.deployment.ledger
    with ledger.writing() as connection:  # As a reload does to the sessions that are open.
        connection.exec_driver_sql("SET default_transaction_read_only = on")
    set_default(url, "default_transaction_read_only = on")
    for attempt in (ledger.require_writable, gate.admit, gate.deployment.policy):
        with pytest.raises(Unavailable, match="read-only"):
            attempt()
    set_default(url, "default_transaction_read_only = off")
    ledger.require_writable()
    gate.remember()


def test_a_claim_outlasts_the_servers_idle_timeout_and_a_timeout_is_an_outage(make_gate, url):
    set_default(url, "idle_in_transaction_session_timeout = '500ms'")
    with closing(Ledger(url)) as ledger:
        with outbox.claim(ledger, "index", 1):
            time.sleep(0.7)
        with pytest.raises(Unavailable), ledger.reading() as connection:
            time.sleep(0.7)
            connection.exec_driver_sql("SELECT 1")
        ledger.require_writable()


def test_the_servers_defaults_weaken_nothing(make_gate, url):
    set_default(url, "default_transaction_isolation = 'repeatable read'")
    set_default(url, "synchronous_commit = off")
    set_default(url, "extra_float_digits = 0")
    deployment = make_gate(ledger=url).deployment

    def write(number):
        with deployment.write() as tx:
            tx.add(WriterRecord(str(number), {}, 1_790_000_000.123456))
            tx.audit(TENANT, "swept", "operator")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, range(30)))
    assert verify(deployment).intact
    with deployment.read() as tx:
        assert tx.get(WriterRecord, "0").created_at == 1_790_000_000.123456
    expected = {"synchronous_commit": "on", "lock_timeout": "1min", "tcp_keepalives_idle": "30"}
    assert {name: shown(deployment.ledger, name) for name in expected} == expected


def test_a_stricter_commit_and_the_urls_parameters_stand(url):
    set_default(url, "synchronous_commit = remote_apply")
    with closing(Ledger(f"{url}?connect_timeout=17")) as ledger, ledger.reading() as connection:
        assert shown(ledger, "synchronous_commit") == "remote_apply"
        assert connection.connection.driver_connection.info.get_parameters()["connect_timeout"] == "17"


def test_connections_that_died_in_the_pool_fail_no_request(make_gate, url):
    gate = make_gate(ledger=url)
    gate.remember()
    others = "datname = current_database() AND pid <> pg_backend_pid()"
    execute(url, f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}")
    assert gate.recalled() == {"Prefers aisle seats"}


@pytest.fixture
def pooled_url(url):
    yield from provide(pooled(url))


def test_a_pooler_in_transaction_mode_needs_no_setting(make_gate, pooled_url):
    deployment = make_gate(ledger=pooled_url).deployment

    def write(number):
        with deployment.write() as tx:
            tx.vault.seal(TENANT, f"subject {number}", "text")
            tx.audit(TENANT, "swept", "operator")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, range(30)))
    assert verify(deployment).intact


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_database_holds_every_name_or_is_refused(make_gate, postgres, encoding):
    name = f"memvet_test_{secrets.token_hex(8)}"
    execute(postgres.url, f"CREATE DATABASE {name} TEMPLATE template0 ENCODING '{encoding}' LOCALE 'C'")
    url = urlsplit(postgres.url)._replace(path=f"/{name}").geturl()
    try:
        if encoding == "LATIN1":
            with pytest.raises(InvalidInput, match="UTF8"):
                Ledger(url)
        else:
            gate = make_gate(ledger=url)
            gate.remember(tenant_id="ሰላም", purposes=["ጉዞ"])
            assert gate.recalled(tenant_id="ሰላም", purpose="ጉዞ") == {"Prefers aisle seats"}
    finally:
        execute(postgres.url, f"DROP DATABASE {name} WITH (FORCE)")


def test_a_role_that_cannot_change_the_schema_is_told_what_to_run_and_then_works(make_gate, postgres):
    url = postgres.new_database()
    role, limited = postgres.new_role(url)
    with pytest.raises(Unavailable, match="memvet migrate --grant"):
        Ledger(limited)
    with closing(Ledger(url)) as ledger:
        with pytest.raises(Unavailable, match="memvet migrate --grant"):
            Ledger(limited)
        with pytest.raises(InvalidInput, match="no role"):
            ledger.grant("nobody's %s")
        ledger.grant(role)
    gate = make_gate(ledger=limited)
    gate.remember()
    assert gate.recalled() == {"Prefers aisle seats"}
