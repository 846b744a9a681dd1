"""Prometheus metrics. Labels are codes, stage names and registered writers: never content or tenants."""

from collections import Counter as Tally
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from memvet.records import Submission

REGISTRY = CollectorRegistry()

_SECONDS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60, 600)

DECISIONS = Counter("memvet_decisions", "New decisions.", ["outcome", "writer"], registry=REGISTRY)
REASONS = Counter("memvet_reasons", "Reasons given.", ["outcome", "code"], registry=REGISTRY)
STAGE = Histogram(
    "memvet_stage_seconds", "One batch or recall.", ["stage"], buckets=_SECONDS, registry=REGISTRY
)
DELAY = Histogram(
    "memvet_decision_delay_seconds", "From receipt to decision.", buckets=_SECONDS, registry=REGISTRY
)
RETRIES = Counter("memvet_retries", "Steps repeated because a store was down.", ["step"], registry=REGISTRY)
LAG = Gauge("memvet_lag_records", "Offsets not yet committed.", ["partition"], registry=REGISTRY)
LEDGER_UP = Gauge("memvet_ledger_up", "Whether the ledger answered this scrape.", registry=REGISTRY)
OUTBOX = Gauge("memvet_outbox_depth", "Changes not yet projected.", ["channel"], registry=REGISTRY)
QUEUE = Gauge("memvet_queue_items", "Items waiting for a reviewer.", registry=REGISTRY)
QUEUE_AGE = Gauge("memvet_queue_age_seconds", "Age of the oldest review item.", registry=REGISTRY)


def timed(stage: str) -> AbstractContextManager[Any]:
    return STAGE.labels(stage).time()


def count_decisions(submissions: Sequence[Submission]) -> None:
    for labels, count in Tally((submission.outcome, submission.writer) for submission in submissions).items():
        DECISIONS.labels(*labels).inc(count)
    for labels, count in Tally(
        (submission.outcome, code) for submission in submissions for code, _ in submission.reasons
    ).items():
        REASONS.labels(*labels).inc(count)
    for submission in submissions:
        DELAY.observe(max(0, submission.decided_at - submission.received_at))
