"""Prometheus metrics. Labels are codes, routes, tenants and registered writers: never content or subjects."""

from collections import Counter as Tally
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from memvet.records import Submission

REGISTRY = CollectorRegistry()

_SECONDS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60, 600)

DECISIONS = Counter("memvet_decisions", "New decisions.", ["outcome", "writer"], registry=REGISTRY)
REASONS = Counter(
    "memvet_reasons", "The reasons that new decisions gave.", ["outcome", "code", "writer"], registry=REGISTRY
)
SUPERSESSIONS = Counter(
    "memvet_supersessions", "Memories that new decisions replaced.", ["writer"], registry=REGISTRY
)
EARLIER_KEY = Counter(
    "memvet_earlier_key_records",
    "Records that were sealed to a key from before a rotation.",
    ["writer"],
    registry=REGISTRY,
)
STAGE = Histogram(
    "memvet_stage_seconds",
    "The time of a batch's screen, embed, decide, index and announce, and of a recall.",
    ["stage"],
    buckets=_SECONDS,
    registry=REGISTRY,
)
DELAY = Histogram(
    "memvet_decision_delay_seconds",
    "The time from a candidate's receipt to its decision.",
    buckets=_SECONDS,
    registry=REGISTRY,
)
RETRIES = Counter(
    "memvet_retries", "Steps that a worker repeated because a store was down.", ["step"], registry=REGISTRY
)
LAG = Gauge(
    "memvet_lag_records",
    "Offsets beyond this worker's committed one. Transaction markers and aborted records "
    "count until a later candidate is decided.",
    ["partition"],
    registry=REGISTRY,
)
REQUESTS = Counter(
    "memvet_http_requests",
    "Answers given. A route is a pattern, never the address.",
    ["method", "route", "status"],
    registry=REGISTRY,
)
REQUEST_TIME = Histogram(
    "memvet_http_request_seconds",
    "The time until an answer begins.",
    ["route"],
    buckets=_SECONDS,
    registry=REGISTRY,
)


def timed(stage: str) -> AbstractContextManager[Any]:
    return STAGE.labels(stage).time()


def count_decisions(submissions: Sequence[Submission]) -> None:
    for labels, count in Tally((submission.outcome, submission.writer) for submission in submissions).items():
        DECISIONS.labels(*labels).inc(count)
    for submission in submissions:
        DELAY.observe(max(0, submission.decided_at - submission.received_at))
        for code, _ in submission.reasons:
            REASONS.labels(submission.outcome, code, submission.writer).inc()
        if replaced := sum(effect["did"] == "supersede" for effect in submission.effects):
            SUPERSESSIONS.labels(submission.writer).inc(replaced)
