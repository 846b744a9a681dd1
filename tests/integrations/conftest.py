import pytest

import memvet
from tests.harness import PURPOSE, TENANT


@pytest.fixture
def client(gate):
    """In-process, on the folder of `gate`, which plays the operator."""
    with memvet.open(gate.settings.data, tenant_id=TENANT, purpose=PURPOSE) as client:
        yield client
