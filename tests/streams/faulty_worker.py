"""`memvet worker` with one fault planted: `python -m tests.streams.faulty_worker FAULT worker …`."""

import os
import signal
import sys
from pathlib import Path
from pkgutil import resolve_name

from memvet.cli.main import main
from memvet.errors import Unavailable

# The process is killed as this function returns for the second time, so with one batch behind it.
STEPS = {
    "read": ("memvet.streams.worker", "verify_signatures"),
    "screened": ("memvet.services.admission.pipeline", "_embed"),
    "written": ("memvet.ledger.transaction:Transaction", "finish"),
    "committed": ("memvet.streams.worker", "admit"),
    "announced": ("memvet.sinks.topics:TopicSink", "send"),
    "indexed": ("memvet.sinks.edge:EdgeIndex", "apply"),
}


def die_after(owner, name):
    original, calls = getattr(owner, name), []

    def dying(*args, **kwargs):
        result = original(*args, **kwargs)
        if name != "finish" or args[0].vectors:  # Of all transactions, only a batch's carries vectors.
            calls.append(name)
        if len(calls) == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    setattr(owner, name, dying)


def fail_index_while(flag):
    index = resolve_name("memvet.sinks.edge:EdgeIndex")
    original = index.apply

    def apply(self, points, deleted_ids):
        if flag.exists():
            original(self, points[: len(points) // 2], [])
            raise Unavailable("The disk is full.")
        original(self, points, deleted_ids)

    index.apply = apply


if __name__ == "__main__":
    fault = sys.argv.pop(1)
    if fault in STEPS:
        die_after(resolve_name(STEPS[fault][0]), STEPS[fault][1])
    else:
        fail_index_while(Path(fault))
    main()
