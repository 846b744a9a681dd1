"""Time the console's pages with 100,000 items in the review queue, beside the same pages with 1,000.

Usage: python -m benchmarks.review_queue [FOLDER]

Filling the queues takes minutes. With a folder, they are kept there for the next run.
"""

import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from fastapi.testclient import TestClient

from memvet.schemas.listing import Selection
from memvet.schemas.raw import RawRecord
from memvet.schemas.settings import Settings
from memvet.services.access.sealed_links import seal_link_value
from memvet.services.access.tokens import issue_token
from memvet.services.admission.admit import admit_records
from memvet.services.bootstrap import open_deployment
from memvet.services.runtime.deployment import Deployment
from memvet.web.app import create_app
from tests.use_cases import count_waiting, list_queue

TENANT = "northstar"
SIZES = (1000, 100_000)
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


def fill(deployment: Deployment, size: int) -> None:
    for decisions in admit_records(
        deployment, map(held, range(count_waiting(deployment, TENANT, size), size))
    ):
        assert all(one.outcome == "quarantined" for one in decisions)


def paths(deployment: Deployment, size: int) -> dict[str, str]:
    source, cursor = seal_link_value(deployment, f"name {TENANT}", "message:7"), None
    for _ in range(size // 500 - 1):
        cursor = list_queue(deployment, Selection(tenant_id=TENANT), cursor, 500).next_cursor
    return {
        "first page": "/queue",
        "a page near the end": f"/queue?cursor={cursor}",
        "a reason that all have": "/queue?reason=gate.procedural",
        "a reason that none has": "/queue?reason=secret.",
        "a writer that all have": "/queue?writer=operator",
        "a writer that none has": "/queue?writer=nobody",
        "a source that few have": f"/queue?source={source}",
        "overview": "/",
    }


def signed_in(deployment: Deployment) -> TestClient:
    client = TestClient(create_app(deployment), base_url="http://127.0.0.1")
    token = issue_token(deployment, name="dpo", role="reviewer", tenants=(TENANT,)).token
    client.get("/sign-in", params={"token": token})
    return client


def cpu_ms(client: TestClient, path: str) -> float:
    """Of a whole request: the sign-in check, the query, the audit entry and the rendering."""
    started = time.process_time()
    client.get(path, follow_redirects=False).raise_for_status()
    return (time.process_time() - started) * 1000


def main(kept: str | None) -> None:
    with ExitStack() as stack:
        folder = Path(kept or stack.enter_context(tempfile.TemporaryDirectory()))
        queues = []
        for size in SIZES:
            deployment = stack.enter_context(open_deployment(Settings(data=folder / str(size))))
            fill(deployment, size)
            queues.append((signed_in(deployment), paths(deployment, size)))
        print(f"{'items in the queue':<24}" + "".join(f"{size:>11,}" for size in SIZES))
        for name in queues[0][1]:
            # The sizes take turns, so that both meet the same load on the machine.
            runs = [[cpu_ms(client, pages[name]) for client, pages in queues] for _ in range(RUNS)]
            medians = map(statistics.median, zip(*runs, strict=True))
            print(f"{name:<24}" + "".join(f"{median:>8.0f} ms" for median in medians))


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else None)
