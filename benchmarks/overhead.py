"""A worker's CPU time for each record, without the embedding, beside that of an earlier commit.

Usage: python -m benchmarks.overhead CASES_DIR [COMMIT]

Both workers get random vectors in place of a model's, and take turns on one broker. Each is driven by this
file, run in its own tree.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks.cases import candidates
from tests.harness import ROOT, eventually
from tests.streams.fleet import ROOMY_BUDGET, Fleet

ROUNDS = 5
RECORDS = 2566
WORKER = """
import numpy
from memvet.classifiers import embedding
from memvet.cli.main import main
vectors = numpy.random.default_rng(0).normal(size=(4096, 384)).astype("float32")
vectors /= numpy.linalg.norm(vectors, axis=1, keepdims=True)
getattr(embedding, "OnnxEmbedder", embedding.Embedder).embed = lambda self, texts: vectors[: len(texts)]
main()
"""


def contend(cases: Path, address: str) -> None:
    """For each line of input, have a worker decide one round, and print its milliseconds a record."""
    policy = ROOMY_BUDGET | {"detection": {"spacy_pipeline": False}}
    with tempfile.TemporaryDirectory() as folder, Fleet(Path(folder), address, policy=policy) as fleet:
        command = [sys.executable, "-c", WORKER, "worker", *fleet.options, "--session-timeout", "60"]
        with (log := Path(folder, "log")).open("w") as output:
            worker = psutil.Popen(command, stderr=output)
        try:
            eventually(lambda: '"ready"' in log.read_text(), 300)
            for turn, _ in enumerate(sys.stdin):
                worker.suspend()
                fleet.publish(candidates(cases, RECORDS, turn * RECORDS))
                started = sum(worker.cpu_times()[:2])
                worker.resume()
                fleet.await_decisions((turn + 1) * RECORDS, 600)
                print((sum(worker.cpu_times()[:2]) - started) / RECORDS * 1000, flush=True)
        finally:
            worker.kill()


def main(cases: Path, commit: str = "bd8bd40") -> None:
    from tests.infrastructure.kafka import any_broker  # The earlier tree keeps it elsewhere.

    with ExitStack() as stack:
        earlier, broker = (
            stack.enter_context(tempfile.TemporaryDirectory()),
            stack.enter_context(any_broker()),
        )
        subprocess.run(
            ["tar", "-x"],
            input=subprocess.check_output(["git", "archive", commit], cwd=ROOT),
            cwd=earlier,
            check=True,
        )
        contestants = [
            stack.enter_context(
                subprocess.Popen(
                    [sys.executable, __file__, "--contend", cases.resolve(), broker.address],
                    cwd=tree,
                    env=os.environ | {"PYTHONPATH": str(tree)},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    bufsize=0,
                )
            )
            for tree in (earlier, ROOT)
        ]
        _warm_up, *rounds = ([take_turn(contestant) for contestant in contestants] for _ in range(1 + ROUNDS))
    then, now = map(statistics.median, zip(*rounds, strict=True))
    ratios = sorted(new / old for old, new in rounds)
    print(f"CPU ms a record, median of {ROUNDS} rounds: {then:.2f} at {commit}, {now:.2f} now")
    print(f"{statistics.median(ratios):.2f} times, from {ratios[0]:.2f} to {ratios[-1]:.2f}")


def take_turn(contestant) -> float:
    contestant.stdin.write(b"\n")
    return float(contestant.stdout.readline())


if __name__ == "__main__":
    if sys.argv[1] == "--contend":
        contend(Path(sys.argv[2]), sys.argv[3])
    else:
        main(Path(sys.argv[1]), *sys.argv[2:])
