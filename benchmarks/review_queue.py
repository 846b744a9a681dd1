"""Time the console's pages with 100,000 items in the review queue, beside the same pages with 1,000.

Usage: python -m benchmarks.review_queue [FOLDER] [--sizes N ...]

The tenant also has a fifth as many memories, for the search. Filling it takes minutes. With a folder, it is kept
for the next run.
"""

import argparse
import statistics
import tempfile
import time
import uuid
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from fastapi.testclient import TestClient

from memvet.schemas.groups import GroupVerdict
from memvet.schemas.listing import Selection
from memvet.schemas.raw import RawRecord
from memvet.schemas.settings import Settings
from memvet.services.access.sealed_links import seal_link_value
from memvet.services.access.tokens import issue_token
from memvet.services.admission.admit import admit_records
from memvet.services.bootstrap import open_deployment
from memvet.services.review.groups import list_groups, settle_group
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import operator
from memvet.web.app import create_app
from tests.use_cases import count_waiting, list_queue

TENANT = "northstar"
SIZES = (1000, 100_000)
RUNS = 9
FLOOD = 500


def held(number: int, **changes: object) -> RawRecord:
    """A procedure, which the gate always holds."""
    fields = {
        "tenant_id": TENANT,
        "subject_id": f"user-{number % 500}",
        "kind": "procedural",
        "text": f"Takes bus {number} to work",
        "purposes": ["travel"],
        "source": {"type": "user", "ref": f"message:{number % 500}"},
    }
    return RawRecord(f"item {number}", fields | changes)


def fill(deployment: Deployment, size: int) -> None:
    for decisions in admit_records(
        deployment, map(held, range(count_waiting(deployment, TENANT, size), size))
    ):
        assert all(decision.outcome == "quarantined" for decision in decisions)
    remembered = (held(number, kind="episodic", text=f"Took train {number}") for number in range(size // 5))
    for decisions in admit_records(deployment, remembered):
        assert all(decision.outcome == "admitted" for decision in decisions)


def paths(deployment: Deployment, size: int) -> dict[str, str]:
    sealed, cursor = partial(seal_link_value, deployment, f"name {TENANT}"), None
    for _ in range(size // 500 - 1):
        cursor = list_queue(deployment, Selection(tenant_id=TENANT), cursor, 500).next_cursor
    return {
        "first page": "/queue",
        "a page near the end": f"/queue?cursor={cursor or ''}",
        "a reason that all have": "/queue?reason=gate.procedural",
        "a reason that none has": "/queue?reason=secret.",
        "a writer that all have": "/queue?writer=operator",
        "a writer that none has": "/queue?writer=nobody",
        "a source that few have": f"/queue?source={sealed('message:7')}",
        "the groups": "/queue/groups",
        "a word that all have": f"/memories?view=all&text={sealed('train')}",
        "a word that none has": f"/memories?view=all&text={sealed('zeppelin')}",
        "a person's memories": f"/memories?view=all&subject={sealed('user-7')}",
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


def rejection_ms(deployment: Deployment) -> float:
    """Of one verdict on a new flood from one source, by the clock."""
    source = {"type": "user", "ref": f"flood:{uuid.uuid4().hex[:8]}"}
    list(admit_records(deployment, (held(number, source=source) for number in range(FLOOD))))
    (group,) = list_groups(deployment, operator(), Selection(tenant_id=TENANT, source=source["ref"])).items
    verdict = GroupVerdict(group_id=group.group_id, verdict="reject", reason="A flood")
    started = time.perf_counter()
    result = settle_group(deployment, operator("dpo"), TENANT, verdict)
    assert result.done == FLOOD
    return (time.perf_counter() - started) * 1000


def main(kept: str | None, sizes: list[int]) -> None:
    with ExitStack() as stack:
        folder = Path(kept or stack.enter_context(tempfile.TemporaryDirectory()))
        queues, deployments = [], []
        for size in sizes:
            deployment = stack.enter_context(open_deployment(Settings(data=folder / str(size))))
            fill(deployment, size)
            deployments.append(deployment)
            queues.append((signed_in(deployment), paths(deployment, size)))
        print(f"{'items in the queue':<24}" + "".join(f"{size:>11,}" for size in sizes))
        for name in queues[0][1]:
            # The sizes take turns, so that both meet the same load on the machine.
            runs = [[cpu_ms(client, pages[name]) for client, pages in queues] for _ in range(RUNS)]
            medians = map(statistics.median, zip(*runs, strict=True))
            print(f"{name:<24}" + "".join(f"{median:>8.0f} ms" for median in medians))
        verdicts = map(rejection_ms, deployments)
        print(f"{f'rejecting a group of {FLOOD}':<24}" + "".join(f"{taken:>8.0f} ms" for taken in verdicts))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    arguments = parser.parse_args()
    main(arguments.folder, arguments.sizes)
