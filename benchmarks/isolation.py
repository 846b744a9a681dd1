"""By the clock: one tenant's recalls through `memvet serve`, idle and during another tenant's bulk import.

Usage: python -m benchmarks.isolation CASES_DIR [MEMORIES]

It runs on SQLite with the embedded index, and then on PostgreSQL with a Qdrant server, if the tests have those.
There it also compares two servers with one, on one tenant's recalls.
"""

import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import httpx

from benchmarks.cases import candidates, rows
from memvet.schemas.listing import batches
from memvet.services.access.tokens import issue_token
from tests.client.serving import writer_token
from tests.harness import PURPOSE, TENANT, Gate, write_lines
from tests.infrastructure.host import MissingPart
from tests.infrastructure.postgres import any_server
from tests.infrastructure.qdrant import server_url

MEMORIES = 20_000
IDLE_SECONDS = 15
PAUSE_SECONDS = 0.05
CALLERS = 8
MEMVET = [sys.executable, "-m", "memvet"]


def memvet(*arguments):
    subprocess.run([*MEMVET, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


@contextmanager
def served(stores):
    command = [*MEMVET, "serve", *stores, "--port", "0", "--rate-limit", "1000000", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()


def client(url, token):
    return httpx.Client(
        base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=600, trust_env=False
    )


def recalls_during(work, url, token, cases, pause=PAUSE_SECONDS):
    """The seconds that each recall took, for as long as `work` runs."""
    seconds, questions = [], itertools.cycle(rows(cases, "questions"))
    with client(url, token) as http, ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        while not running.done():
            row = next(questions)
            asked = {"tenant_id": TENANT, "subject_id": f"{row['subject']}/0", "purpose": PURPOSE}
            started = time.monotonic()
            http.post("/v1/recall", json=asked | {"query": row["question"]}).raise_for_status()
            seconds.append(time.monotonic() - started)
            time.sleep(pause)
        running.result()
    return seconds


def idle():
    time.sleep(IDLE_SECONDS)


def rate(urls, token, cases):
    with ThreadPoolExecutor(CALLERS) as pool:
        turns = itertools.islice(itertools.cycle(urls), CALLERS)
        runs = pool.map(lambda url: recalls_during(idle, url, token, cases, 0), turns)
        return sum(map(len, runs)) / IDLE_SECONDS


def measure(folder, cases, count, export, **settings):
    def bulk(tenant):
        return [fields | {"tenant_id": tenant} for fields in candidates(cases, count)]

    def post_batches():
        with client(url, writer) as http:
            for batch in batches(bulk("by-http"), 256):
                http.post("/v1/candidates/batch", json={"candidates": batch}).raise_for_status()

    def admit_file():
        memvet("admit", write_lines(folder.with_suffix(".jsonl"), bulk("by-file")), *stores)

    with closing(Gate(folder, {"budgets": {"hourly": 10**9}}, **settings)) as gate:
        gate.admit_all(candidates(cases))
        reader = issue_token(gate.deployment, name="reader", role="reader", tenants=(TENANT,)).token
        writer_token(gate.deployment, tenants=[TENANT, "by-http"])
        writer = issue_token(gate.deployment, name="booking", role="writer", tenants=("by-http",)).token
    stores = [f"--{name}={value}" for name, value in {"data": folder, **settings}.items()]
    loads = {
        "idle": idle,
        "batches to the same server": post_batches,
        "`memvet admit` beside it": admit_file,
        "`memvet import` beside it": lambda: memvet("import", export, *stores),
    }
    with served(stores) as url:
        recalls_during(lambda: time.sleep(2), url, reader, cases)
        print(f"{'recall, in ms':<30}{'recalls':>9}{'p50':>8}{'p99':>8}{'longest':>9}{'p99 to idle':>13}")
        for name, work in loads.items():
            ms = [1000 * seconds for seconds in recalls_during(work, url, reader, cases)]
            p50, p99 = statistics.median(ms), statistics.quantiles(ms, n=100, method="inclusive")[-1]
            if work is idle:
                at_rest = p99
            print(
                f"{name:<30}{len(ms):>9}{p50:>8.1f}{p99:>8.1f}{max(ms):>9.1f}{p99 / at_rest:>13.1f}",
                flush=True,
            )
        if settings:
            with served(stores) as second:
                recalls_during(idle, second, reader, cases)
                alone, both = rate([url], reader, cases), rate([url, second], reader, cases)
            print(
                f"recalls a second: {alone:.0f} from one server, {both:.0f} from two, {both / alone:.2f} times"
            )


def main(cases: Path, count: int) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        with closing(Gate(folder / "source")) as source:
            source.admit_all(fields | {"tenant_id": "by-export"} for fields in candidates(cases, count))
        export = folder / "export.jsonl"
        memvet("export", "--tenant", "by-export", "--data", folder / "source", "--output", export)
        print(f"SQLite and the embedded index, {count:,} memories in each import")
        measure(folder / "embedded", cases, count, export)
        try:
            postgres, qdrant = stack.enter_context(any_server()), stack.enter_context(server_url())
        except MissingPart as error:
            return print(f"The servers are not measured. {error}")
        settings = {"ledger": postgres.new_database(), "qdrant": qdrant}
        stack.callback(postgres.drop_database, settings["ledger"])
        print("PostgreSQL and a Qdrant server")
        try:
            measure(folder / "servers", cases, count, export, **settings)
        finally:
            with closing(Gate(folder / "servers", **settings)) as gate:
                store = gate.deployment.index_handle.store
                for name in store.others([]):
                    store.drop(name)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else MEMORIES)
