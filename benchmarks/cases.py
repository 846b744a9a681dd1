"""The public memories and their questions, read from a cases folder, as candidates.

The folder's `public/` holds `memories.jsonl` (text, subject, turns, observed_at) and `questions.jsonl` (question,
subject, turns). Recall quality also needs `pages.jsonl` (text, lang, page) and `page_questions.jsonl` (question,
lang, page).
"""

import itertools
import json
from pathlib import Path

from tests.harness import candidate


def rows(cases: Path, name: str) -> list[dict]:
    lines = (cases / "public" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def candidates(cases: Path, count: int | None = None, start: int = 0):
    """Each memory once, or `count` of them. Every further pass over the file has subjects of its own."""
    memories = rows(cases, "memories")
    for number in itertools.islice(itertools.count(start), count or len(memories)):
        copy, row = number // len(memories), memories[number % len(memories)]
        yield candidate(
            row["text"],
            ref=f"row:{number}",
            candidate_id=f"c-{number}",
            subject_id=f"{row['subject']}/{copy}",
            consent="explicit",
            observed_at=row["observed_at"],
        )
