"""A real PostgreSQL server: the one that MEMVET_TEST_POSTGRES names, or one that we start."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from tests.infrastructure.host import LOOPBACK, MissingPart, free_port, is_root, launch, run

DEBIAN_VERSIONS = Path("/usr/lib/postgresql")


class Databases:
    """Makes empty databases on a server, given the URL of a role that may create them."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._urls: list[str] = []
        self._roles: list[str] = []

    def new_database(self, copy_of: str | None = None) -> str:
        """The postgresql:// URL of a new database, which is empty unless it copies the one at a URL."""
        name = f"memvet_test_{secrets.token_hex(8)}"
        self._execute(f"CREATE DATABASE {name} TEMPLATE {_name(copy_of) if copy_of else 'template1'}")
        self._urls.append(urlsplit(self.url)._replace(path=f"/{name}").geturl())
        return self._urls[-1]

    def new_role(self, url: str) -> tuple[str, str]:
        """The name of a new role that may only log in, and `url` with its credentials."""
        role, password, parts = f"memvet_test_{secrets.token_hex(8)}", secrets.token_hex(16), urlsplit(url)
        self._execute(f"CREATE ROLE {role} LOGIN PASSWORD '{password}'")
        self._roles.append(role)
        return role, parts._replace(netloc=f"{role}:{password}@{parts.netloc.rpartition('@')[2]}").geturl()

    def drop_database(self, url: str) -> None:
        self._execute(f"DROP DATABASE {_name(url)} WITH (FORCE)")
        self._urls.remove(url)

    def drop_databases(self) -> None:
        while self._urls:
            self.drop_database(self._urls[-1])
        while self._roles:
            self._execute(f"DROP ROLE {self._roles.pop()}")

    def _execute(self, statement: str) -> None:
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(statement)


class Server(Databases):
    """A server of our own, on loopback, behind a password."""

    def __init__(self, folder: Path) -> None:
        self._programs = _programs()
        self._port = free_port()
        self.data = folder / "data"
        self._process: subprocess.Popen | None = None
        self._as_owner: dict[str, object] = {"cwd": folder}
        self.log_file = folder / "server.log"
        password = secrets.token_hex(16)
        super().__init__(f"postgresql://memvet:{password}@{LOOPBACK}:{self._port}/postgres")

        password_file = folder / "password"
        password_file.write_text(password)
        if is_root():  # PostgreSQL refuses to run as root.
            for path in (folder, password_file):
                shutil.chown(path, "nobody")
            self._as_owner |= {"user": "nobody", "group": 65534, "extra_groups": []}
        account = ["--username=memvet", f"--pwfile={password_file}", "--auth=scram-sha-256"]
        storage = [f"--pgdata={self.data}", "--encoding=UTF8", "--no-locale", "--no-sync"]
        run([self._programs / "initdb", *account, *storage], **self._as_owner)

    def start(self) -> None:
        """Start on the same port and data, unless already running."""
        if self._process is None:
            # Durability settings stay at their defaults, so that benchmarks pay for their commits.
            listen = ["-h", LOOPBACK, "-p", str(self._port), "-c", "unix_socket_directories="]
            self._process = launch(
                [self._programs / "postgres", "-D", self.data, *listen],
                self.log_file,
                lambda: b"ready to accept connections" in self.log_file.read_bytes(),
                **self._as_owner,
            )

    def stop(self, *, kill: bool = False) -> None:
        """Drop every connection and shut down; with `kill`, without a checkpoint, as a crash would."""
        if self._process is not None:
            self._process.send_signal(signal.SIGQUIT if kill else signal.SIGINT)
            self._process.wait()
            self._process = None


@contextmanager
def private_server() -> Iterator[Server]:
    """A new, running server, which the caller may stop and start."""
    with tempfile.TemporaryDirectory(prefix="memvet-postgres-") as folder:
        server = Server(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop(kill=True)


@contextmanager
def any_server() -> Iterator[Databases]:
    if url := os.environ.get("MEMVET_TEST_POSTGRES"):
        databases = Databases(url)
        try:
            yield databases
        finally:
            databases.drop_databases()
    else:
        with private_server() as server:
            yield server


def _name(url: str) -> str:
    return urlsplit(url).path.removeprefix("/")


def _programs() -> Path:
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().parent
    if installed := list(DEBIAN_VERSIONS.glob("*/bin/initdb")):
        return max(installed, key=lambda path: float(path.parents[1].name)).parent
    raise MissingPart("PostgreSQL: `initdb` is not on PATH. Install the server (apt-get install postgresql).")
