import pytest

from tests.client.serving import serving, writer_token
from tests.harness import PURPOSE, TENANT


@pytest.fixture
def server(gate):
    with serving(gate.deployment) as server:
        yield server


@pytest.fixture
def access(gate, server):
    """A client's arguments, for the writer `booking`."""
    return {
        "url": server.url,
        "token": writer_token(gate.deployment),
        "tenant_id": TENANT,
        "purpose": PURPOSE,
    }
