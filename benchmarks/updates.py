"""How often a later statement with no key replaces the one that it changes, and how often it spares the others.

Usage: python -m benchmarks.updates [CASES_DIR]

Everything goes through the real pipeline and recall. Of the cases, only rows with an odd index are counted:
the others were read while the corpus was written. The corpus's held-back pairs need no folder.
Pairs run twice: with no consent, a statement that is taken for a special category is held, and is a miss.
"""

import json
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.cases import candidates
from memvet.classifiers.statements import read_statement
from tests.harness import ROOT, Gate


def held_back_pairs():
    for line in (ROOT / "corpus/statements/held_back.txt").read_text(encoding="utf-8").splitlines()[1:]:
        heading, _, pair = line.partition(": ")
        language, kind = heading.split()
        yield language, kind == "update", *pair.split(" | ")


def case_pairs(cases: Path):
    for name in ("updates", "compatible"):
        lines = (cases / "agents" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
        for row in map(json.loads, lines[1::2]):
            yield row["lang"], name == "updates", row["earlier"], row["later"]


def measure_pairs(gate: Gate, name: str, pairs, **fields) -> None:
    results = defaultdict(list)
    for number, (language, is_an_update, earlier, later) in enumerate(pairs):
        whose = {"subject_id": f"{name}/{number}"}
        old, new = (gate.admit(text, **fields, **whose) for text in (earlier, later))
        recalled = [memory.text for memory in gate.recall(earlier, **whose).memories]
        if is_an_update:
            group = "English" if language == "en" else "other languages"
            is_gone = old.memory_id in new.supersedes and earlier not in recalled
            results[f"updates, {group}: the old fact is no longer recalled"].append(is_gone)
            is_behind = is_gone or recalled == [later, earlier]
            results["updates: the old fact is gone, or ranks below the new"].append(is_behind)
        else:
            kept = gate.memories(**whose)
            results["pairs that can both be true: both stay"].append(len(kept) == 2)
            results["pairs that can both be true: unmarked"].append(not any(m.conflicts_with for m in kept))
    for row, passed in sorted(results.items()):
        report(f"{name}, {row}", passed)


def measure_memories(gate: Gate, cases: Path) -> None:
    decisions = gate.admit_all(list(candidates(cases)))
    active = {memory.memory_id: memory for memory in gate.memories()}
    counted = [decision.memory_id for decision in decisions[1::2] if decision.outcome == "admitted"]
    report("LoCoMo memories that stay active", [name in active for name in counted])
    report(
        "LoCoMo memories unmarked", [name in active and not active[name].conflicts_with for name in counted]
    )


def report(row: str, passed: list[bool]) -> None:
    print(f"{row}: {sum(passed)} of {len(passed)} ({sum(passed) / len(passed):.1%})")


def main(cases: Path | None) -> None:
    texts = [text for _, _, *pair in held_back_pairs() for text in pair]
    read_statement(texts[0])
    start = time.process_time()
    for text in texts:
        read_statement(text)
    print(f"reading: {(time.process_time() - start) / len(texts) * 1000:.2f} ms of CPU a statement")
    with tempfile.TemporaryDirectory() as folder:
        gate = Gate(Path(folder) / "data")
        for name, fields in ("with consent", {"consent": "explicit"}), ("with no consent", {}):
            measure_pairs(gate, f"held back {name}", held_back_pairs(), **fields)
            if cases:
                measure_pairs(gate, f"cases {name}", case_pairs(cases), **fields)
        if cases:
            measure_memories(gate, cases)
        gate.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
