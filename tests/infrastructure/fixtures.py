"""The real parts as fixtures. A missing part skips its tests by name; with CI=true it fails them."""

import os
import shutil
from contextlib import ExitStack, contextmanager

import pytest

from tests.infrastructure import oidc
from tests.infrastructure.axe import axe
from tests.infrastructure.browser import chromium
from tests.infrastructure.host import MissingPart
from tests.infrastructure.kafka import Broker, any_broker, private_broker
from tests.infrastructure.postgres import any_server, private_server
from tests.infrastructure.qdrant import server_url
from tests.infrastructure.vault import private_vault


def provide(part, *, required_in_ci=True):
    with ExitStack() as stack:
        try:
            running = stack.enter_context(part)
        except MissingPart as missing:
            if required_in_ci and os.environ.get("CI") == "true":
                raise
            pytest.skip(f"needs {missing}")
        yield running


@pytest.fixture(scope="session")
def kafka():
    """The shared broker, at `.address`. Give each test its own topics and groups."""
    yield from provide(any_broker())


@pytest.fixture(scope="session")
def secure_kafka(kafka):
    """A shared broker with `.secure_address`, `.ca_file`, `.username` and `.password`."""
    if isinstance(kafka, Broker):
        yield kafka
    else:
        yield from provide(private_broker())


@pytest.fixture
def private_kafka():
    """A broker for this test alone, to `.stop()` and `.start()`."""
    yield from provide(private_broker())


@pytest.fixture(scope="session")
def postgres():
    """The shared server. `.new_database()` gives the URL of an empty database."""
    yield from provide(any_server())


@pytest.fixture
def private_postgres():
    """A server for this test alone, to `.stop()` and `.start()`."""
    yield from provide(private_server())


@pytest.fixture(scope="session")
def qdrant_url():
    yield from provide(server_url(), required_in_ci=False)


@pytest.fixture(scope="session")
def identity_provider():
    """The shared OpenID Connect provider, at `.issuer`."""
    yield from provide(oidc.identity_provider())


@pytest.fixture(scope="session")
def vault():
    yield from provide(private_vault())


@contextmanager
def _promtool():
    if not (path := shutil.which("promtool")):
        raise MissingPart("promtool, which comes with Prometheus.")
    yield path


@pytest.fixture
def promtool():
    yield from provide(_promtool())


@pytest.fixture(scope="session")
def real_model():
    """Keeps a test out of `--fast`: it judges meaning, or opens a deployment through a command or a restore."""


@pytest.fixture(scope="module")
def browser():
    """Closed with its module, because no later test could call `asyncio.run` while it is open."""
    yield from provide(chromium())


@pytest.fixture(scope="session")
def accessibility():
    yield from provide(axe())
