"""A real PgBouncer in transaction mode, in front of a PostgreSQL server."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from tests.infrastructure.host import LOOPBACK, MissingPart, free_port, is_root, launch


@contextmanager
def pooled(url: str) -> Iterator[str]:
    """The URL of the same database through a new pooler, which hands out its sessions in turn."""
    if not (program := shutil.which("pgbouncer")):
        raise MissingPart("PgBouncer: `pgbouncer` is not on PATH.")
    server, port = urlsplit(url), free_port()
    with tempfile.TemporaryDirectory(prefix="memvet-pgbouncer-") as name:
        users, settings, log = (Path(name) / part for part in ("users", "pgbouncer.ini", "log"))
        users.write_text(f'"{server.username}" "{server.password}"\n')
        settings.write_text(
            f"[databases]\n* = host={server.hostname} port={server.port or 5432}\n"
            f"[pgbouncer]\nlisten_addr = {LOOPBACK}\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = {users}\npool_mode = transaction\nserver_round_robin = 1\n"
        )
        if is_root():  # PgBouncer refuses to run as root.
            shutil.chown(name, "nobody")
        account = ["--user=nobody"] if is_root() else []
        process = launch([program, *account, settings], log, lambda: "process up" in log.read_text())
        try:
            yield server._replace(netloc=f"{server.username}:{server.password}@{LOOPBACK}:{port}").geturl()
        finally:
            process.kill()
            process.wait()
