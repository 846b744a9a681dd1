"""What admitting, recalling and erasing cost at 100,000 stored memories, beside 10,000 in the same run.

Usage: python -m benchmarks.scale CASES_DIR [MEMORIES]

One tenant holds them all, about 250 to a subject. Times are CPU time, and the two stores take turns.
`benchmarks.fault_run` ends with the same comparison for a million, on servers and by the clock.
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

SMALL = 10_000
ROUNDS = 7
QUESTIONS = 100
BARE, GOVERNED = "bare embed and search", "governed recall"


def filled(folder, cases, size, **stores):
    """Through the whole pipeline, but each text is embedded only once."""
    gate = Gate(folder, {"detection": {"spacy_pipeline": False}}, **stores)
    texts = [row["text"] for row in rows(cases, "memories")]
    known = dict(zip(texts, gate.deployment.index_handle.embedder().embed(texts), strict=True))
    with patch.object(
        gate.deployment.index_handle.embedder(),
        "embed",
        lambda some: np.array([known[text] for text in some]),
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


def one_round(gate, cases, turn, clock):
    def milliseconds(work, *arguments, **options):
        started = clock()
        answer = work(*arguments, **options)
        assert answer
        return (clock() - started) * 1000

    memories, every_question = rows(cases, "memories"), rows(cases, "questions")
    costs = defaultdict(list)
    for row in every_question[turn :: len(every_question) // QUESTIONS]:
        text, whose = row["question"], f"{row['subject']}/{turn}"
        if not gate.settings.qdrant:
            costs[BARE].append(milliseconds(bare_search(gate, whose), text))
        costs[GOVERNED].append(milliseconds(gate.recall, text, subject_id=whose))
    new = list(candidates(cases, BATCH, start=(10**6 + turn) * len(memories)))
    return {name: statistics.mean(own) for name, own in costs.items()} | {
        "admit, for each memory": milliseconds(gate.admit_all, new) / len(new),
        "erase one subject": milliseconds(
            erase_subject, gate.deployment, TENANT, new[0]["subject_id"], REVIEWER
        ),
    }


def compare(gates, cases, clock):
    """Print the costs in two stores, which are given by their sizes."""
    costs = defaultdict(lambda: defaultdict(list))
    for turn in range(ROUNDS):
        for size, gate in gates.items():
            for name, cost in one_round(gate, cases, turn, clock).items():
                costs[name][size].append(cost)
    small, large = gates
    medians = {name: {size: statistics.median(own[size]) for size in gates} for name, own in costs.items()}
    print(f"{f'ms, median of {ROUNDS} rounds':<30}{small:>10,}{large:>10,}{'ratio':>8}")
    for name, own in medians.items():
        print(f"{name:<30}{own[small]:>10.2f}{own[large]:>10.2f}{own[large] / own[small]:>8.2f}")
    if BARE in medians:
        print(
            f"governed recall at {large:,}: {medians[GOVERNED][large] / medians[BARE][large]:.2f} times the bare search"
        )


def main(cases: Path, large: int = 100_000) -> None:
    tune_process()
    with tempfile.TemporaryDirectory() as folder:
        gates = {size: filled(Path(folder, str(size)), cases, size) for size in (SMALL, large)}
        compare(gates, cases, time.process_time)
        for gate in gates.values():
            gate.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
