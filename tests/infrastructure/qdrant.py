"""A real Qdrant server: the one that MEMVET_TEST_QDRANT names, the program on PATH, or a container."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.infrastructure.host import LOOPBACK, MissingPart, docker_answers, free_port, launch

IMAGE = "qdrant/qdrant:v1.19.0"


class Server:
    """The `qdrant` program, on loopback and without telemetry."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._port = folder, free_port()
        self.url = f"http://{LOOPBACK}:{self._port}"
        self._process: subprocess.Popen | None = None

    def start(self) -> None:
        """Start on the same port and data, unless already running."""
        if self._process is None:
            settings = {
                "SERVICE__HOST": LOOPBACK,
                "SERVICE__HTTP_PORT": self._port,
                "SERVICE__GRPC_PORT": free_port(),
            }
            self._process = launch(
                ["qdrant", "--disable-telemetry"],
                self._folder / "server.log",
                self._is_ready,
                cwd=self._folder,
                env=os.environ | {f"QDRANT__{name}": str(value) for name, value in settings.items()},
            )

    def stop(self, *, kill: bool = False) -> None:
        """Shut down in order or, with `kill`, as a crash would."""
        if self._process is not None:
            self._process.kill() if kill else self._process.terminate()
            self._process.wait()
            self._process = None

    def _is_ready(self) -> bool:
        try:
            return httpx.get(f"{self.url}/readyz", trust_env=False).is_success
        except httpx.TransportError:
            return False


@contextmanager
def private_qdrant() -> Iterator[Server]:
    """A new, running server, which the caller may stop and start."""
    if not shutil.which("qdrant"):
        raise MissingPart("Qdrant server: `qdrant` is not on PATH.")
    with tempfile.TemporaryDirectory(prefix="memvet-qdrant-") as folder:
        server = Server(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop(kill=True)


@contextmanager
def server_url() -> Iterator[str]:
    if url := os.environ.get("MEMVET_TEST_QDRANT"):
        yield url
    elif shutil.which("qdrant"):
        with private_qdrant() as server:
            yield server.url
    elif docker_answers():
        from testcontainers.community.qdrant import QdrantContainer

        with QdrantContainer(IMAGE).with_env("QDRANT__TELEMETRY_DISABLED", "true") as container:
            yield f"http://{container.rest_host_address}"
    else:
        raise MissingPart("Qdrant server: start Docker, or set MEMVET_TEST_QDRANT to a test server's URL.")
