import functools
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from memvet.cli.main import tune_process
from memvet.ledger.database import Ledger
from memvet.schemas.settings import Settings
from memvet.services.bootstrap import SHIPPED, Adapters
from tests.harness import Gate

pytest_plugins = ["tests.infrastructure.fixtures", "tests.infrastructure.tiers"]

IN_MEMORY = Path("/dev/shm")


def pytest_configure():
    tune_process()
    # On a disk, most of the time goes to fsync and to the index's many files. No test cuts the power.
    if "TMPDIR" not in os.environ and IN_MEMORY.is_dir() and shutil.disk_usage(IN_MEMORY).free > 3 * 2**30:
        os.environ["TMPDIR"] = tempfile.tempdir = str(IN_MEMORY)


@pytest.fixture(autouse=True)
def _no_settings_from_the_shell(monkeypatch):
    for name in list(os.environ):
        if name.startswith("MEMVET_") and not name.startswith("MEMVET_TEST_"):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True, scope="session")
def _load_models_once(request):
    from memvet.classifiers import embedding
    from tests.infrastructure.fake_embedder import FakeEmbedder

    loaded = {}

    def load_detectors(settings):
        if settings.weights:  # A test may change that file.
            return SHIPPED.load_detectors(settings)
        if (key := settings.model_dump_json()) not in loaded:
            loaded[key] = SHIPPED.load_detectors(settings)
        return loaded[key]

    def refuse(*_):
        pytest.fail("This test loads the embedding model. Give it the fixture `real_model`.")

    is_fast = request.config.getoption("fast")
    Gate.adapters = Adapters(load_detectors, FakeEmbedder if is_fast else SHIPPED.load_embedder)
    with pytest.MonkeyPatch.context() as patch:  # Commands that run in this process do their own wiring.
        patch.setattr(
            embedding, "OnnxEmbedder", refuse if is_fast else functools.cache(embedding.OnnxEmbedder)
        )
        yield


@pytest.fixture(scope="session")
def _empty_ledger(tmp_path_factory):
    """A data folder with nothing but a migrated ledger, which is quicker to copy than to migrate."""
    settings = Settings(data=tmp_path_factory.mktemp("empty"))
    Ledger(settings.ledger_file).close()
    return settings.data


@pytest.fixture(scope="session")
def _empty_postgres_ledger(postgres):
    url = postgres.new_database()
    Ledger(url).close()
    return url


@pytest.fixture
def make_gate(tmp_path, _empty_ledger):
    """Opens deployments in this test's folder, and closes them afterwards."""
    gates = []

    def make(name="data", **options):
        if not (options.get("ledger") or (tmp_path / name).exists()):
            shutil.copytree(_empty_ledger, tmp_path / name)
        gates.append(Gate(tmp_path / name, **options))
        return gates[-1]

    yield make
    for gate in gates:
        gate.close()


@pytest.fixture
def gate(make_gate):
    """A deployment on SQLite."""
    return make_gate()


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def any_gate(request, make_gate):
    """A deployment on each ledger in turn."""
    if request.param == "sqlite":
        yield make_gate()
        return
    postgres = request.getfixturevalue("postgres")
    gate = make_gate(ledger=postgres.new_database(request.getfixturevalue("_empty_postgres_ledger")))
    yield gate
    gate.close()
    postgres.drop_database(gate.settings.ledger)
