"""A real Qdrant server: the one that MEMVET_TEST_QDRANT names, or a container."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from tests.infrastructure.host import MissingPart, docker_answers

IMAGE = "qdrant/qdrant:v1.19.0"


@contextmanager
def server_url() -> Iterator[str]:
    if url := os.environ.get("MEMVET_TEST_QDRANT"):
        yield url
    elif docker_answers():
        from testcontainers.community.qdrant import QdrantContainer

        with QdrantContainer(IMAGE).with_env("QDRANT__TELEMETRY_DISABLED", "true") as container:
            yield f"http://{container.rest_host_address}"
    else:
        raise MissingPart("Qdrant server: start Docker, or set MEMVET_TEST_QDRANT to a test server's URL.")
