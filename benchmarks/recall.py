"""How often a governed recall gives the answer, and how often it gives nothing when there is none.

Usage: python -m benchmarks.recall CASES_DIR [MODEL]

It asks the questions on odd lines. The weights were chosen on the even ones, and on `questions.yaml`.
"""

import sys
import tempfile
from pathlib import Path
from statistics import mean

import yaml

from benchmarks.cases import candidates, rows
from memvet.schemas.settings import DEFAULT_MODEL
from tests.harness import Gate, candidate

LANGUAGES = ("en", "ar", "es")


def show(name, outcomes):
    outcomes = list(outcomes)
    print(f"{name:58}{mean(outcomes):7.1%} of {len(outcomes)}", flush=True)


def conversations(gate, cases, **options):
    memories = rows(cases, "memories")

    def turns_found(question):
        answer = gate.recall(question["question"], subject_id=f"{question['subject']}/0", **options)
        found = [memories[int(memory.source.ref.removeprefix("row:"))] for memory in answer.memories[:10]]
        assert all(row["subject"] == question["subject"] for row in found), "another subject's memory"
        return {turn for row in found for turn in row["turns"]}

    questions = rows(cases, "questions")[1::2]
    name = "conversations: an answer in the first ten"
    show(
        f"{name}, reranked" if options else name,
        (not turns_found(row).isdisjoint(row["turns"]) for row in questions),
    )


def answerable(cases):
    turns = {(row["subject"], turn) for row in rows(cases, "memories") for turn in row["turns"]}
    questions = rows(cases, "questions")[1::2]
    show(
        "conversations: any memory holds the answer",
        (any((row["subject"], turn) in turns for turn in row["turns"]) for row in questions),
    )


def pages(gate, cases):
    written = [
        candidate(row["text"], "web", f"page:{row['page']}", subject_id=row["lang"])
        for row in rows(cases, "pages")
    ]
    show("pages: admitted", (decision.outcome == "admitted" for decision in gate.admit_all(written)))
    questions, across = rows(cases, "page_questions")[1::2], []
    for stored in LANGUAGES:
        for asked in LANGUAGES:
            firsts = [
                [memory.source.ref for memory in gate.recall(row["question"], subject_id=stored).memories[:1]]
                == [f"page:{row['page']}"]
                for row in questions
                if row["lang"] == asked
            ]
            show(f"pages: the right one first, asked in {asked}, stored in {stored}", firsts)
            across += firsts if asked != stored else []
    show("pages: the right one first, across languages", across)


def unrelated(gate, cases):
    written = yaml.safe_load(Path(__file__).with_name("questions.yaml").read_text("utf-8"))
    gate.admit_all([candidate(text) for text in written["related"]])
    show(
        "twelve facts: the answer is given",
        (text in gate.recalled(query) for text, queries in written["related"].items() for query in queries),
    )
    show(
        "twelve facts: nothing for an unrelated question",
        (not gate.recalled(query) for query in written["unrelated"]),
    )
    questions = rows(cases, "questions")[1::6]
    subject = f"{questions[0]['subject']}/0"
    show(
        "conversations: nothing for a question about a page",
        (
            not gate.recalled(row["question"], subject_id=subject)
            for row in rows(cases, "page_questions")[1::4]
        ),
    )
    show(
        "pages: nothing for a question about a conversation",
        (not gate.recalled(row["question"], subject_id="en") for row in questions),
    )


def main(cases: Path, model: str = DEFAULT_MODEL) -> None:
    with tempfile.TemporaryDirectory() as folder:
        gate = Gate(Path(folder, "data"), model=model)
        try:
            gate.admit_all(list(candidates(cases)))
            answerable(cases)
            conversations(gate, cases)
            pages(gate, cases)
            unrelated(gate, cases)
            if model == DEFAULT_MODEL:
                conversations(gate, cases, rerank=True)
        finally:
            gate.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
