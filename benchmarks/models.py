"""What each model costs in download, time and memory. Each is measured in a process of its own, in CPU time.

Usage: python -m benchmarks.models CASES_DIR
"""

import multiprocessing
import sys
import time
from pathlib import Path

import psutil

from benchmarks.cases import rows
from memvet.classifiers.embedding import OnnxEmbedder
from memvet.classifiers.model_files import TOKENIZER, find_model
from memvet.classifiers.reranking import Reranker
from memvet.schemas.settings import DEFAULT_MODEL, DEFAULT_RERANKER, SMALL_MODEL, SMALL_RERANKER
from memvet.services.recall.ranking import RERANKED

MB = 1e6


def seconds(work):
    started = time.process_time()
    result = work()
    return time.process_time() - started, result


def measure(name, kind, texts, questions):
    process = psutil.Process()
    before = process.memory_info().rss
    load, model = seconds(lambda: kind(name))
    if kind is Reranker:
        asking, _ = seconds(lambda: [model.scores(question, texts[:RERANKED]) for question in questions[:5]])
        speed = f"{asking / 5 * 1000:.0f} ms a query"
    else:
        asking, _ = seconds(lambda: [model.embed_query(question) for question in questions])
        writing, _ = seconds(lambda: model.embed(texts))
        speed = (
            f"{asking / len(questions) * 1000:.1f} ms a query, {len(texts) / writing:.0f} memories a second"
        )
    return f"load {load:.1f} s, memory {(process.memory_info().rss - before) / MB:.0f} MB, {speed}"


def main(cases: Path) -> None:
    texts = [row["text"] for row in rows(cases, "memories")[::2]]
    questions = [row["question"] for row in rows(cases, "questions")[::8]]
    models = {
        SMALL_MODEL: OnnxEmbedder,
        DEFAULT_MODEL: OnnxEmbedder,
        SMALL_RERANKER: Reranker,
        DEFAULT_RERANKER: Reranker,
    }
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name, kind in models.items():
            files = find_model(name)
            download = files.weights.stat().st_size + (files.folder / TOKENIZER).stat().st_size
            converted = (
                sum(path.stat().st_size for path in files.graph().parent.iterdir()) * files.is_converted
            )
            costs = pool.apply(measure, (name, kind, texts, questions))
            print(
                f"{name}: download {download / MB:.0f} MB, converted {converted / MB:.0f} MB, {costs}",
                flush=True,
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
