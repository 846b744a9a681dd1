"""What admitting, recalling and erasing cost at 100,000 stored memories, beside 10,000 in the same run.

Usage: python -m benchmarks.scale CASES_DIR

One tenant holds them all, about 250 to a subject. Times are CPU time, and the two stores take turns.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import numpy as np
import qdrant_edge as edge

from benchmarks.cases import candidates, rows
from memvet.cli.main import tune_process
from memvet.schemas.listing import batches
from memvet.services.admission.admit import BATCH
from memvet.sinks.index import MEANING
from tests.harness import REVIEWER, TENANT, Gate
from tests.use_cases import erase_subject

SIZES = (10_000, 100_000)
ROUNDS = 7
QUESTIONS = 100


def filled(folder, cases, size):
    """Through the whole pipeline, but each text is embedded only once."""
    gate = Gate(folder, {"detection": {"spacy_pipeline": False}})
    texts = [row["text"] for row in rows(cases, "memories")]
    known = dict(zip(texts, gate.deployment.index_handle.embedder().embed(texts), strict=True))
    with patch.object(
        gate.deployment.index_handle.embedder(), "embed", lambda some: np.array([known[one] for one in some])
    ):
        for batch in batches(candidates(cases, size), 4 * BATCH):
            gate.admit_all(batch)
    return gate


def bare_search(gate, subject):
    """Give a call that embeds and searches the same index once, for ten of the subject's memories.

    Whatever reads the ledger is done here, outside the time.
    """
    handle, marks = gate.deployment.index_handle, gate.deployment.pseudonyms
    embedder, shard = handle.embedder(), handle.index()._shard
    owner = marks.owner("user", TENANT, marks.subject(TENANT, subject), None, None)

    def search(question):
        own = edge.Filter(must=[edge.FieldCondition("owner", match=edge.MatchValue(owner))])
        query = edge.Query.Nearest(embedder.embed_query(question).tolist(), MEANING)
        return shard.query(edge.QueryRequest(10, query=query, filter=own, with_payload=True))

    return search


def cpu_ms(work, *arguments, **options):
    started = time.process_time()
    answer = work(*arguments, **options)
    assert answer
    return (time.process_time() - started) * 1000


def one_round(gate, cases, turn):
    memories, every_question = rows(cases, "memories"), rows(cases, "questions")
    new = list(candidates(cases, BATCH, start=(100 + turn) * len(memories)))
    asked = [
        (row["question"], f"{row['subject']}/{turn}")
        for row in every_question[turn :: len(every_question) // QUESTIONS]
    ]
    pairs = [
        (cpu_ms(bare_search(gate, whose), text), cpu_ms(gate.recall, text, subject_id=whose))
        for text, whose in asked
    ]
    bare, governed = map(statistics.mean, zip(*pairs, strict=True))
    return {
        "bare embed and search": bare,
        "governed recall": governed,
        "admit, for each memory": cpu_ms(gate.admit_all, new) / len(new),
        "erase one subject": cpu_ms(erase_subject, gate.deployment, TENANT, new[0]["subject_id"], REVIEWER),
    }


def main(cases: Path) -> None:
    tune_process()
    costs = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as folder:
        gates = {size: filled(Path(folder, str(size)), cases, size) for size in SIZES}
        for turn in range(ROUNDS):
            for size, gate in gates.items():
                for name, cost in one_round(gate, cases, turn).items():
                    costs[name][size].append(cost)
        for gate in gates.values():
            gate.close()

    small, large = SIZES
    medians = {name: {size: statistics.median(own[size]) for size in SIZES} for name, own in costs.items()}
    print(f"{f'CPU ms, median of {ROUNDS} rounds':<30}{small:>10,}{large:>10,}{'ratio':>8}")
    for name, own in medians.items():
        print(f"{name:<30}{own[small]:>10.2f}{own[large]:>10.2f}{own[large] / own[small]:>8.2f}")
    overhead = medians["governed recall"][large] / medians["bare embed and search"][large]
    print(f"governed recall at {large:,}: {overhead:.2f} times the bare search")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
