"""Imports memvet's libraries once, and forks a process for each `fork_client`. It ends with its standard input."""

import gc
import marshal
import os
import runpy
import select
import signal
import socket
import sys
from importlib import import_module

PRELOADED = (
    "alembic.command",
    "memvet.cli.main",
    "memvet.classifiers.embedding",
    "memvet.services.bootstrap",
    "memvet.sinks.edge",
    "memvet.streams.worker",
    "memvet.web.app",
    "presidio_analyzer",
    "psycopg",
)


def next_client(listener):
    """Return only in a forked process, with its client."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while listener in select.select([listener, sys.stdin], [], [])[0]:
        client, _ = listener.accept()
        if not os.fork():
            listener.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return client
        client.close()
    os._exit(0)


def supervise(client, pid):
    """Tell the client how the process ended. If the client is killed, so is the process."""
    client.send(str(pid).encode())
    if client in select.select([client, os.pidfd_open(pid)], [], [])[0]:
        os.kill(pid, signal.SIGKILL)
    else:
        client.send(str(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])).encode())
    os._exit(0)


def run(request, streams):
    (flag, program, *arguments), folder, environment = marshal.loads(request)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = [flag, *arguments]
    if flag == "-m":
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        exec(program, {"__name__": "__main__"})


if __name__ == "__main__":
    for name in PRELOADED:
        import_module(name)
    gc.freeze()
    client = next_client(socket.socket(fileno=int(sys.argv[1])))
    request, streams, *_ = socket.recv_fds(client, 2**18, 3)
    if pid := os.fork():
        for stream in streams:
            os.close(stream)
        supervise(client, pid)
    client.close()
    run(request, streams)
