"""Python processes that start at once, where importing memvet's libraries would take four seconds each time."""

import atexit
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent


@cache
def warm_python() -> tuple[str, ...]:
    """Give the command to put before `-m` or `-c`. To test start-up or imports, use `sys.executable`."""
    if sys.platform != "linux":
        return (sys.executable,)
    address = str(_folder() / "socket")
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(address)
        listener.listen()
        server = subprocess.Popen(
            [sys.executable, "-m", "tests.infrastructure.fork_server", str(listener.fileno())],
            cwd=HERE.parents[1],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,  # As a test's would be: the forks inherit its buffering.
            pass_fds=[listener.fileno()],
        )
    atexit.register(server.terminate)
    return (sys.executable, "-I", "-S", str(HERE / "fork_client.py"), address)


def crash(process: subprocess.Popen) -> None:
    """Kill what `warm_python` started, and wait until it is gone. After `kill()`, it outlives its stand-in."""
    process.send_signal(signal.SIGUSR1 if sys.platform == "linux" else signal.SIGKILL)
    process.wait()


@cache
def warm_commands() -> Path:
    """Give a folder for `PATH`, whose `memvet` starts that way."""
    command = _folder() / "memvet"
    command.write_text(f'#!/bin/sh\nexec {shlex.join(warm_python())} -m memvet "$@"\n')
    command.chmod(0o700)
    return command.parent


@cache
def _folder() -> Path:
    folder = tempfile.mkdtemp(prefix="memvet-fork-")
    atexit.register(shutil.rmtree, folder)
    return Path(folder)
