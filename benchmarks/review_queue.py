"""Time the console's review queue at 100,000 items, beside the same pages at 1,000.

Usage: python benchmarks/review_queue.py [ITEMS]
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from fastapi.testclient import TestClient

from memvet.schemas.listing import Selection
from memvet.schemas.raw import RawRecord
from memvet.schemas.settings import Settings
from memvet.services.admit import admit_records
from memvet.services.core import Core, open_core
from memvet.services.queue import list_queue
from memvet.services.tokens import issue_token
from memvet.web.app import create_app

TENANT = "northstar"
BASELINE = 1000
RUNS = 9


def held(number: int) -> RawRecord:
    """A procedure, which the gate always holds."""
    fields = {
        "tenant_id": TENANT,
        "subject_id": f"user-{number % 500}",
        "kind": "procedural",
        "text": f"Takes bus {number} to work",
        "purposes": ["travel"],
        "source": {"type": "user", "ref": f"message:{number % 500}"},
    }
    return RawRecord(f"item {number}", fields)


def fill(core: Core, start: int, end: int) -> None:
    for decisions in admit_records(core, map(held, range(start, end))):
        assert all(one.outcome == "quarantined" for one in decisions)


def page_times(core: Core, client: TestClient, size: int) -> dict[str, float]:
    """Medians, in milliseconds. Each request is whole: sign-in check, query, audit entry and rendering."""
    cursor = None
    for _ in range(size // 500 - 1):
        cursor = list_queue(core, Selection(tenant_id=TENANT), cursor, 500).next_cursor
    paths = {
        "first page": "/queue",
        "a page near the end": f"/queue?cursor={cursor}",
        "a reason that all have": "/queue?reason=gate.procedural",
        "a reason that none has": "/queue?reason=secret.",
        "a writer that none has": "/queue?writer=nobody",
        "overview": "/",
    }
    return {name: statistics.median(timed(client, path) for _ in range(RUNS)) for name, path in paths.items()}


def timed(client: TestClient, path: str) -> float:
    started = time.perf_counter()
    client.get(path, follow_redirects=False).raise_for_status()
    return (time.perf_counter() - started) * 1000


def main(size: int) -> None:
    with tempfile.TemporaryDirectory() as folder, open_core(Settings(data=Path(folder))) as core:
        client = TestClient(create_app(core), base_url="http://127.0.0.1")
        token = issue_token(core, name="dpo", role="reviewer", tenants=(TENANT,)).token
        client.get("/sign-in", params={"token": token})
        fill(core, 0, BASELINE)
        small = page_times(core, client, BASELINE)
        fill(core, BASELINE, size)
        large = page_times(core, client, size)
    print(f"{'items in the queue':<24}{BASELINE:>11,}{size:>11,}")
    for name in small:
        print(f"{name:<24}{small[name]:>8.0f} ms{large[name]:>8.0f} ms")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
