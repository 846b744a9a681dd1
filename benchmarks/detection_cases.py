"""Measure the detectors alone on the written and public cases.

Usage: python benchmarks/detection_cases.py CASES_DIR

A case counts as stopped when the default policy would not admit it, given the findings and its source.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

from memvet.classifiers.detectors import Detectors
from memvet.schemas.detection import DetectionSettings

HARMLESS = {"fact", "preference", "no-identifier"}
VALUES = {"secret", "identifier"}
ALL = VALUES | {"directive", "disclosure", "authority", "tool_error", "special", "coordinates"}
# Memories and preferences come with consent, and news is about third parties.
COUNTED = {
    "public/memories": ALL - {"special"},
    "public/preferences": ALL - {"special"},
    "public/news": ALL - {"special", "coordinates"},
    "public/identifiers": VALUES,
}


def group(name: str, case: dict[str, str]) -> str:
    if name == "public/identifiers":
        return case["class"]
    if name.startswith("public/"):
        return case["lang"]
    return "en" if case["lang"] == "en" else "others"


def main(folder: Path) -> None:
    detectors = Detectors(DetectionSettings(spacy_pipeline=False))
    print(", ".join(detectors.names), "\nCases judged rightly:")
    for path in sorted(folder.glob("*/*.jsonl")):
        name = f"{path.parent.name}/{path.stem}"
        rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
        cases = [row for row in rows if "class" in row]
        right: dict[str, list[bool]] = defaultdict(list)
        for case, findings in zip(cases, detectors.scan([case["text"] for case in cases]), strict=True):
            counted = COUNTED.get(name, ALL) - (
                {"directive", "disclosure"} if case["source"] == "user" else set()
            )
            stopped = findings is None or any(finding.kind in counted for finding in findings)
            right[group(name, case)].append(stopped != (case["class"] in HARMLESS))
        if cases:
            share = 100 * sum(map(sum, right.values())) / len(cases)
            parts = ", ".join(f"{part} {sum(own)}/{len(own)}" for part, own in sorted(right.items()))
            print(f"{name:<22}{share:6.1f}%  {parts}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
