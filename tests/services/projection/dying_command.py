"""Run a command that is killed inside an index write. Arguments: the signal, a file for the vectors, the command."""

import json
import os
import runpy
import signal
import sys
from pathlib import Path

from memvet.sinks.edge import EdgeIndex


class Unflushed:
    def __init__(self, shard, name):
        self._shard, self._name = shard, name

    def __getattr__(self, name):
        return getattr(self._shard, name)

    def flush(self):
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.kill(os.getpid(), getattr(signal, self._name))


if __name__ == "__main__":
    name, vectors = sys.argv.pop(1), Path(sys.argv.pop(1))
    original = EdgeIndex.apply

    def apply(self, points, deleted_ids):
        vectors.write_text(json.dumps([point.meaning for point in points]))
        self._shard = Unflushed(self._shard, name)
        original(self, points, deleted_ids)

    EdgeIndex.apply = apply
    runpy.run_module("memvet", run_name="__main__")
