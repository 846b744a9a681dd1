import functools
import os

import pytest

from tests.harness import Gate

pytest_plugins = ["tests.infrastructure.fixtures"]

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def _no_settings_from_the_shell(monkeypatch):
    for name in list(os.environ):
        if name.startswith("MEMVET_") and not name.startswith("MEMVET_TEST_"):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True, scope="session")
def _load_the_real_model_once():
    from memvet.classifiers import embedding

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(embedding, "OnnxEmbedder", functools.cache(embedding.OnnxEmbedder))
        yield


@pytest.fixture
def make_gate(tmp_path):
    """Opens deployments in this test's folder, and closes them afterwards."""
    gates = []

    def make(name="data", **options):
        gates.append(Gate(tmp_path / name, **options))
        return gates[-1]

    yield make
    for gate in gates:
        gate.close()


@pytest.fixture
def gate(make_gate):
    """A deployment on SQLite."""
    return make_gate()


@pytest.fixture(params=["sqlite", "postgres"])
def any_gate(request, make_gate):
    """A deployment on each ledger in turn."""
    if request.param == "sqlite":
        return make_gate()
    return make_gate(ledger=request.getfixturevalue("postgres").new_database())
