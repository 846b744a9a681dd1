"""What every part needs from the machine: a port, a program, and a server process."""

import os
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

LOOPBACK = "127.0.0.1"
START_SECONDS = 120

_ports_given: set[int] = set()


class MissingPart(Exception):
    """A part is not on this machine. The message says how to get it."""


def is_root() -> bool:
    return hasattr(os, "geteuid") and os.geteuid() == 0


def free_port() -> int:
    """A port below the ephemeral range, so that no client takes it while its server restarts.

    Each of pytest's processes has its own share, because a port looks free until its server has started.
    """
    share = 12_000 // int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
    first = 20_000 + share * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    while True:
        port = first + secrets.randbelow(share)
        if port in _ports_given:
            continue
        with socket.socket() as probe:
            try:
                probe.bind((LOOPBACK, port))
            except OSError:
                continue
        _ports_given.add(port)
        return port


@cache
def docker_answers() -> bool:
    docker = shutil.which("docker")
    return bool(docker) and subprocess.run([docker, "info"], capture_output=True).returncode == 0


def run(command: list, **options) -> None:
    """Run a set-up step, showing its output only if it fails."""
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{command[0]} exited with {done.returncode}:\n{done.stdout}{done.stderr}")


def launch(command: list, log: Path, is_ready: Callable[[], bool], **options) -> subprocess.Popen:
    """Start a server that writes to a fresh `log`, and return once it is ready."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT, **options
        )
    deadline = time.monotonic() + START_SECONDS
    try:
        while not is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-4000:]}")
            time.sleep(0.05)
    except BaseException:
        process.kill()
        process.wait()
        raise
    return process
