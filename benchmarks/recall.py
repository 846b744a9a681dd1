"""How often an answering memory is among the first ten: governed recall, beside a plain vector search.

Usage: python -m benchmarks.recall CASES_DIR

The memories go through a real broker and worker. The plain search sees every memory of the subject.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.cases import candidates, rows
from tests.infrastructure.kafka import any_broker
from tests.streams.fleet import Fleet

FIRST = 10


def main(cases: Path) -> None:
    memories, questions = rows(cases, "memories"), rows(cases, "questions")
    with (
        tempfile.TemporaryDirectory() as folder,
        any_broker() as broker,
        Fleet(Path(folder), broker.address) as fleet,
    ):
        worker = fleet.start_worker()
        fleet.publish(candidates(cases))
        fleet.await_decisions(len(memories), 600)
        fleet.stop(worker)
        embedder, subjects = (
            fleet.gate.deployment.index_handle.embedder(),
            np.array([row["subject"] for row in memories]),
        )
        vectors = embedder.embed([row["text"] for row in memories])
        plain = governed = strangers = 0
        for question in questions:
            own = np.flatnonzero(subjects == question["subject"])
            nearest = own[np.argsort(-vectors[own] @ embedder.embed([question["question"]])[0])]
            answer = fleet.gate.recall(question["question"], subject_id=f"{question['subject']}/0")
            recalled = [int(one.source.ref.removeprefix("row:")) for one in answer.memories]
            answering = {row for row in own if set(memories[row]["turns"]) & set(question["turns"])}
            plain += not answering.isdisjoint(nearest[:FIRST])
            governed += not answering.isdisjoint(recalled[:FIRST])
            strangers += len(set(recalled) - set(own))
        kept, queued = len(fleet.gate.memories()), len(fleet.gate.queue())

    print(f"{len(memories)} candidates, {kept} memories, {queued} for review, {len(questions)} questions")
    print(f"plain vector search         {plain / len(questions):.1%}")
    print(f"governed recall             {governed / len(questions):.1%}")
    print(f"another subject's memories  {strangers}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
