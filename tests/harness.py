"""A deployment with real stores and a clock that tests can move, and the command line as a user runs it."""

import errno
import itertools
import json
import os
import subprocess
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import yaml

from memvet.formats.records import parse_record
from memvet.ledger.queries.listings import items_in, review_page
from memvet.schemas.listing import Selection, every_item
from memvet.schemas.policy import Policy
from memvet.schemas.recall import RecallRequest
from memvet.schemas.review import Signoff
from memvet.schemas.settings import Settings
from memvet.schemas.writer import OPERATOR
from memvet.services.access import policies
from memvet.services.admission.admit import admit_records
from memvet.services.bootstrap import SHIPPED, open_deployment
from memvet.services.projection.index import drain_index, try_drain_index
from memvet.services.reports.memories import memory_page
from memvet.services.review.queue import item_views
from tests.infrastructure.forking import warm_python
from tests.use_cases import recall

ROOT = Path(__file__).parent.parent
TENANT, SUBJECT, PURPOSE = "northstar", "user-4", "travel"
REVIEWER = Signoff(actor="dpo", reason="checked with the customer")

_numbers = itertools.count(1)


def candidate(text="Prefers aisle seats", source="user", ref=None, **fields):
    """A valid candidate's fields. Each gets a source ref of its own, unless one is given."""
    defaults = {"tenant_id": TENANT, "purposes": [PURPOSE], "text": text}
    if fields.get("scope", "user") in ("user", "run"):
        defaults["subject_id"] = SUBJECT
    return defaults | {"source": {"type": source, "ref": ref or f"message:{next(_numbers)}"}} | fields


def codes(decision):
    return [reason.code for reason in decision.reasons]


class Gate:
    adapters = SHIPPED  # conftest.py chooses others for a test run.

    def __init__(self, data, policy=None, days_ahead=0.0, **settings):
        if policy is not None:
            settings["policy"] = data.with_name(f"{data.name}-policy.yaml")
            settings["policy"].write_text(yaml.safe_dump(policy))
        self.settings = Settings(data=data, **settings)
        self._ahead = days_ahead * 86400
        self.deployment = open_deployment(self.settings, clock=self._clock, adapters=self.adapters)

    def _clock(self):
        return time.time() + self._ahead

    def advance(self, days=0.0, hours=0.0):
        self._ahead += days * 86400 + hours * 3600

    def advance_to_next(self, period):
        """Go to the start of the next `HOUR` or `DAY`, so that none ends in the middle of a test."""
        self._ahead += period - self._clock() % period

    def now(self):
        return datetime.fromtimestamp(self.deployment.now(), UTC)

    def close(self):
        self.deployment.close()

    def reopen(self):
        self.close()
        self.deployment = open_deployment(self.settings, clock=self._clock, adapters=self.adapters)

    def activate(self, policy):
        return policies.activate(self.deployment, Policy.model_validate(policy), REVIEWER)

    def admit_all(self, candidates, writer=OPERATOR, dry_run=False):
        records = [parse_record(json.dumps(one).encode(), f"item {n}") for n, one in enumerate(candidates, 1)]
        batches = list(admit_records(self.deployment, records, writer, dry_run=dry_run))
        try_drain_index(self.deployment)
        return [decision for batch in batches for decision in batch]

    def admit(self, *args, writer=OPERATOR, **fields):
        """Admit `candidate(...)`, and give its decision."""
        return self.admit_all([candidate(*args, **fields)], writer)[0]

    def remember(self, *args, **fields):
        """Like `admit`, for what must be admitted. Gives the memory's id."""
        decision = self.admit(*args, **fields)
        assert decision.outcome == "admitted", decision.reasons
        return decision.memory_id

    def recall(self, query="anything", caller=OPERATOR.name, **fields):
        request = {"tenant_id": TENANT, "subject_id": SUBJECT, "purpose": PURPOSE, "query": query} | fields
        return recall(self.deployment, RecallRequest(**request), actor=caller)

    def recalled(self, *args, **fields):
        """The texts of a recall, as a set."""
        return {memory.text for memory in self.recall(*args, **fields).memories}

    def memories(self, as_of=None, everything=False, **fields):
        selection = Selection(**{"tenant_id": TENANT} | fields)
        with self.deployment.read() as tx:  # Not through the use case, which would log a viewing.
            return list(
                every_item(
                    lambda at: memory_page(tx, selection, bool, at, as_of=as_of, everything=everything)
                )
            )

    def queue(self, **fields):
        with self.deployment.read() as tx:
            listed = items_in(tx, Selection(**{"tenant_id": TENANT} | fields))
            return item_views(tx, review_page(tx, listed, None, 10**6))

    def indexed(self):
        drain_index(self.deployment)
        return set(self.deployment.index_handle.index().ids())

    def files_holding(self, needle):
        """The files of the data folder in which these bytes stand."""
        needle = needle.encode() if isinstance(needle, str) else needle
        found = []
        for path in self.settings.data.rglob("*"):
            with suppress(FileNotFoundError):  # A running server deletes a spooled receipt in its own time.
                if path.is_file() and needle in written_bytes(path):
                    found.append(path)
        return found


def written_bytes(path):
    """A file's bytes, with each hole cut to a few zeros. The index's files are over 100 MB of holes."""
    parts, end = [], 0
    with path.open("rb") as stream:
        while True:
            try:
                start = os.lseek(stream.fileno(), end, os.SEEK_DATA)
            except OSError as error:
                assert error.errno == errno.ENXIO  # No data follows.
                return bytes(64).join(parts)
            end = os.lseek(stream.fileno(), start, os.SEEK_HOLE)
            parts.append(os.pread(stream.fileno(), end - start, start))


def memvet(*arguments, stdin=None, status=0, python=None, **options):
    """Run the command in a process of its own."""
    command = [*(python or warm_python()), "-m", "memvet", *map(str, arguments)]
    result = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=180, **options)
    assert result.returncode == status, result.stderr
    return result


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def eventually(check, seconds=60):
    """Poll until `check` gives something true, and give that."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return result
