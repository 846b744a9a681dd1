import subprocess
import sys

import pytest

import memvet
import memvet.client

CALLS = [
    "check_copies",
    "close",
    "decision",
    "forget",
    "get",
    "history",
    "identity",
    "list",
    "list_all",
    "list_session",
    "may_authorize",
    "over",
    "purpose",
    "recall",
    "receipt",
    "record_action",
    "release",
    "remember",
    "remember_many",
    "reserve",
    "tenant_id",
    "withdraw",
]


def packages_loaded_by(code):
    program = f"{code}; import sys; print(*sys.modules)"
    names = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    return {".".join(name.split(".")[: 2 if name.startswith("memvet") else 1]) for name in names.split()}


def test_the_exports_are_these_and_no_more():
    assert memvet.__all__ == [
        "AsyncClient",
        "Client",
        "Extraction",
        "Extractor",
        "Kafka",
        "open",
        "render_prompt",
        "trace",
    ]
    assert memvet.client.__all__ == [
        "AsyncClient",
        "Client",
        "Extraction",
        "Extractor",
        "Kafka",
        "render_prompt",
        "trace",
    ]
    assert all(callable(getattr(memvet, name)) for name in memvet.__all__)
    with pytest.raises(AttributeError):
        _ = memvet.Deployment


@pytest.mark.parametrize("name", ["Client", "AsyncClient"])
def test_both_clients_have_the_same_few_calls(name):
    calls = set(dir(getattr(memvet, name))) - {"asynchronous"}
    assert sorted(call for call in calls if not call.startswith("_")) == CALLS


def test_importing_the_package_loads_nothing():
    assert not packages_loaded_by("import memvet") & {"pydantic", "httpx", "memvet.client"}


def test_importing_the_client_loads_no_model_and_no_server():
    loaded = packages_loaded_by("from memvet import Client")
    assert "memvet.client" in loaded
    heavy = {"numpy", "onnxruntime", "spacy", "sqlalchemy", "fastapi", "faust", "aiokafka", "memvet.services"}
    assert not loaded & heavy
