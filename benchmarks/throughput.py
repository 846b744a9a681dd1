"""Memories for each CPU second: the pipeline from a file and from Kafka, beside its limit and the stock parts.

Usage: python -m benchmarks.throughput CASES_DIR [SPACY_PIPELINE]

The contestants take turns, so that each round sees the same machine. Start-up is left out.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""  # Or Presidio's email recognizer calls the network.

import itertools
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import qdrant_edge as edge

from benchmarks.cases import candidates, rows
from memvet.classifiers.embedding import OnnxEmbedder
from memvet.cli.main import tune_process
from memvet.formats.files import read_records
from memvet.schemas.settings import DEFAULT_MODEL, SMALL_MODEL
from memvet.services.admission.admit import admit_records
from memvet.services.projection.index import drain_index
from tests.harness import Gate, write_lines
from tests.infrastructure.kafka import any_broker
from tests.streams.fleet import ROOMY_BUDGET, Fleet

ROUNDS = 3
PASSES = 2  # Over the memories, in each round: enough that nearly every batch is full.
STOCK_SHARE = 8  # The stock parts are slow, so they get every eighth memory.
NO_SPACY = {"detection": {"spacy_pipeline": False}}


def rate(count, work):
    started = time.process_time()
    work()
    return count / (time.process_time() - started)


def limit(texts):
    embedder = OnnxEmbedder(DEFAULT_MODEL)
    return lambda batch: rate(len(batch), lambda: [embedder.embed(texts) for _ in range(PASSES)])


def stock_parts(texts, folder):
    """Presidio's default recognizers with no spaCy model, the fp32 model, and an upsert, a message at a time."""
    from presidio_analyzer import AnalyzerEngine
    from presidio_analyzer.nlp_engine import NoOpNlpEngine

    analyzer = AnalyzerEngine(nlp_engine=NoOpNlpEngine(models=[{"lang_code": "en", "model_name": ""}]))
    embedder = OnnxEmbedder(SMALL_MODEL, graphs=["onnx/model.onnx"])
    folder.mkdir()
    config = edge.EdgeConfig(vectors=edge.EdgeVectorParams(embedder.size, edge.Distance.Cosine))
    shard, ids, some = edge.EdgeShard.create(str(folder), config), itertools.count(), texts[::STOCK_SHARE]

    def work():
        for text in some:
            analyzer.analyze(text, language="en")
            point = edge.Point(next(ids), embedder.embed([text])[0].tolist(), {"text": text})
            shard.update(edge.UpdateOperation.upsert_points([point]))

    return lambda _: rate(len(some), work)


def from_file(gate, folder):
    def work(path):
        with path.open("rb") as stream:
            for _ in admit_records(gate.deployment, read_records(stream, path.name)):
                drain_index(gate.deployment)

    def run(batch):
        path = write_lines(folder / "candidates.jsonl", batch)
        return rate(len(batch), lambda: work(path))

    return run


def from_kafka(fleet):
    """The worker's CPU time, with signatures and outgoing topics. The broker's is not counted."""
    worker = psutil.Process(fleet.start_worker(is_measured=True).pid)

    def run(batch):
        expected = fleet.decided() + len(batch)
        worker.suspend()
        fleet.publish(batch)
        started = sum(worker.cpu_times()[:2])
        worker.resume()
        fleet.await_decisions(expected, 600)
        return len(batch) / (sum(worker.cpu_times()[:2]) - started)

    return run


def main(cases: Path, spacy_pipeline: str | None) -> None:
    tune_process()
    texts = [row["text"] for row in rows(cases, "memories")]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = stack.enter_context(any_broker())
        fleet = stack.enter_context(Fleet(folder, broker.address, policy=ROOMY_BUDGET | NO_SPACY, model=None))
        contestants = {
            "int8 embedding alone (the limit)": limit(texts),
            "stock parts": stock_parts(texts, folder / "stock"),
            "memvet, from a file": from_file(Gate(folder / "file", NO_SPACY), folder),
            "memvet, from Kafka": from_kafka(fleet),
        }
        if spacy_pipeline:
            gate = Gate(folder / "spacy", {"detection": {"spacy_pipeline": spacy_pipeline}})
            contestants["memvet, from a file, trained spaCy"] = from_file(gate, folder)
        size = PASSES * len(texts)
        batches = (list(candidates(cases, size, turn * size)) for turn in range(1 + ROUNDS))
        _warm_up, *rounds = ([run(batch) for run in contestants.values()] for batch in batches)

    print(f"{f'median of {ROUNDS} rounds':<36}{'a CPU second':>14}{'of the limit':>14}{'times stock':>13}")
    for column, name in enumerate(contestants):
        own, share, times = (
            statistics.median(one[column] / (1 if base is None else one[base]) for one in rounds)
            for base in (None, 0, 1)
        )
        print(f"{name:<36}{own:>14.0f}{share:>14.0%}{times:>13.1f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] if sys.argv[2:] else None)
