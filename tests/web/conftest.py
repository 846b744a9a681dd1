from contextlib import closing

import pytest

from tests.harness import PURPOSE, Gate
from tests.web.scene import Site

_POLICY = {"tenants": {"listed": {"purposes": {PURPOSE: {"owner": "sales"}, "billing": {}, "support": {}}}}}


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory):
    """One deployment for a module's tests, each of which keeps to tenants of its own."""
    with closing(Gate(tmp_path_factory.mktemp("site") / "data", policy=_POLICY)) as gate:
        site = Site(gate)
        with site.http:
            yield site


@pytest.fixture
def tenant(shared_site):
    return shared_site.tenant()
