import asyncio
import json
import secrets
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from memvet.errors import Unavailable
from memvet.schemas.policy import Retention
from memvet.schemas.settings import Broker
from memvet.services.custody.migrate import migrate
from memvet.services.upkeep import sweep
from memvet.streams.topics import survey_topics
from tests.harness import REVIEWER, SUBJECT, TENANT, memvet
from tests.infrastructure.forking import warm_python
from tests.use_cases import erase_subject


def test_two_jobs_at_once_prepare_all_that_a_role_without_rights_to_the_schema_needs(
    make_gate, tmp_path, postgres, kafka
):
    ledger, journal = postgres.new_database(), postgres.new_database()
    role, limited = postgres.new_role(ledger)
    key_file, broker = (
        tmp_path / "master.key",
        Broker(address=kafka.address, prefix=f"t{secrets.token_hex(5)}"),
    )
    limited_journal = f"{limited.rpartition('/')[0]}/{journal.rpartition('/')[2]}"
    running = {"ledger": limited, "journal": limited_journal, "master_key": key_file}
    with pytest.raises(Unavailable, match="memvet migrate"):
        make_gate(**running)

    def job(number):
        stores = ["--data", tmp_path / f"job-{number}", "--ledger", ledger, "--journal", journal]
        topics = ["--kafka", broker.address, "--topic-prefix", broker.prefix, "--partitions", 1]
        done = memvet("migrate", *stores, *topics, "--master-key", key_file, "--grant", role, "--json")
        assert done.stderr == ""
        return done.stdout

    warm_python()  # Not from two threads at once.
    with ThreadPoolExecutor(2) as pool:
        first, second = map(json.loads, pool.map(job, range(2)))
    assert first == second and (first["topics"], first["granted"]) == (True, role)
    assert asyncio.run(survey_topics(broker, Retention()))[:2] == ([], [])

    gate = make_gate(**running)
    gate.remember()
    assert gate.recalled() == {"Prefers aisle seats"}
    assert erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER).complete
    sweep(gate.deployment)
    with pytest.raises(psycopg.errors.InsufficientPrivilege), psycopg.connect(limited_journal) as connection:
        connection.execute("DELETE FROM memvet_journal")


@pytest.mark.parametrize("on_a_server", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_it_makes_the_index_and_a_second_run_changes_nothing(make_gate, request, on_a_server):
    deployment = make_gate(qdrant=request.getfixturevalue("qdrant_url") if on_a_server else None).deployment
    handle = deployment.index_handle
    assert handle.open_existing() is None
    assert migrate(deployment).index and handle.open_existing() is not None
    state = handle.state()
    assert migrate(deployment).index and handle.state() == state
