"""Time the detectors, beside stock Presidio on the same texts.

Usage: python -m benchmarks.detection_speed CASES_DIR
"""

import json
import os
import sys
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

from memvet.classifiers.detectors import build_detectors
from memvet.schemas.detection import DetectionSettings

BATCH = 64
LARGEST = 32 * 1024
AWKWARD = {
    "prose": "The ferry leaves the north pier at seven and calls at both islands. ",
    "cue words": "password pin ",
    "assignments": "pw=a1",
    "digits": "4 ",
    "announced numbers": "passport A1234567 ",
    "phone numbers": "+221 77 123 45 67, ",
    "one token": "aB3",
    "markup": "<b>%41&amp;",
    "short sentences": "Go on. ",
}


def cpu_ms(work: Callable[[], object]) -> float:
    """Give the best of three runs, which leaves out first-use imports."""
    timings = []
    for _ in range(3):
        started = time.process_time()
        work()
        timings.append(time.process_time() - started)
    return min(timings) * 1000


def stock_presidio_ms(texts: Sequence[str]) -> float:
    os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""  # Or its email recognizer calls the network.
    from presidio_analyzer import AnalyzerEngine
    from presidio_analyzer.nlp_engine import NoOpNlpEngine

    engine = AnalyzerEngine(nlp_engine=NoOpNlpEngine(models=[{"lang_code": "en", "model_name": ""}]))
    return cpu_ms(lambda: [engine.analyze(text, language="en") for text in texts])


def main(cases: Path) -> None:
    lines = (cases / "public" / "memories.jsonl").read_text(encoding="utf-8").splitlines()
    texts = [json.loads(line)["text"] for line in lines]
    labels = [label for n in range(1000) for label in (f"message:{n}", f"c-{n}", str(uuid.UUID(int=n**12)))]
    baseline = stock_presidio_ms(texts)
    detectors = build_detectors(DetectionSettings())
    batched = cpu_ms(lambda: [detectors.scan(texts[n : n + BATCH]) for n in range(0, len(texts), BATCH)])
    alone = cpu_ms(lambda: [detectors.scan([text]) for text in texts])
    labelled = cpu_ms(lambda: [detectors.scan_label(label) for label in labels])

    print(", ".join(detectors.names))
    print(f"{'CPU ms for each':<40}")
    print(f"{'memory, stock Presidio with no model':<40}{baseline / len(texts):8.3f}")
    print(f"{f'memory, in batches of {BATCH}':<40}{batched / len(texts):8.3f}")
    print(f"{'memory, alone':<40}{alone / len(texts):8.3f}")
    print(f"{'id or reference':<40}{labelled / len(labels):8.3f}")
    print(f"\n{'CPU ms for a text of':<24}{'8 KiB':>8}{'32 KiB':>8}")
    for name, unit in AWKWARD.items():
        page = unit * (LARGEST // len(unit))
        small, large = (
            cpu_ms(lambda text=text: detectors.scan([text])) for text in (page[: LARGEST // 4], page)
        )
        print(f"{name:<24}{small:8.0f}{large:8.0f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
