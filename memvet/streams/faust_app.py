"""Faust, set up so that it loses no record, opens no port and makes no topic of its own."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import faust
import faust.streams
from faust.auth import OAuthCredentials

from memvet.errors import Unavailable
from memvet.formats.kafka import connection_options
from memvet.schemas.settings import Broker
from memvet.services.admission.admit import BATCH
from memvet.services.runtime import metrics
from memvet.streams.patches import (
    commit_past_gaps,
    deliver_without_tasks,
    read_only_committed_records,
    tolerate_any_header_name,
)
from memvet.streams.topics import CANDIDATES
from memvet.streams.truncation import TruncationGuard

_LONGEST_START_SECONDS = 180  # A rebalance waits up to a minute for the other workers.


def build_app(
    broker: Broker, consume: Callable[[Any], Awaitable[None]], *, folder: Path, session_seconds: float
) -> Any:
    # Without a compiler, Faust installs an iterator that acknowledges the records that a rebalance makes it skip.
    if faust.streams._CStreamIterator is None:
        raise Unavailable(
            "Faust runs without its compiled parts, and could lose candidates. Unset NO_CYTHON, or install a C "
            "compiler and zlib's headers, and reinstall faust-streaming with pip's --no-cache-dir."
        )
    tolerate_any_header_name()
    read_only_committed_records()
    app = faust.App(
        broker.group,
        broker=[f"kafka://{address}" for address in broker.address.split(",")],
        broker_credentials=_credentials(broker),
        broker_commit_interval=1,
        broker_session_timeout=session_seconds,
        broker_heartbeat_interval=session_seconds / 6,
        # Raw, or Faust would acknowledge undecodable records without showing them to us.
        key_serializer="raw",
        value_serializer="raw",
        stream_buffer_maxsize=4 * BATCH,
        consumer_max_fetch_size=256 * 1024,
        # How soon a topic that was deleted and made again is found.
        consumer_metadata_max_age_ms=round(1500 * session_seconds),
        env={},  # Or variables such as BROKER_URL and APP_VERSION would overrule all this.
        datadir=folder,
        web_enabled=False,
        topic_disable_leader=True,
        topic_allow_declare=False,
        loop=asyncio.get_running_loop(),
    )
    candidates = app.topic(broker.topic(CANDIDATES), key_type=bytes, value_type=bytes)
    app.agent(candidates, name="gate")(consume)
    commit_past_gaps(app.consumer)
    deliver_without_tasks(app.consumer, app.flow_control)
    TruncationGuard(app.consumer)
    return app


def _credentials(broker: Broker) -> Any:
    options = connection_options(broker)
    context = options["ssl_context"]
    if broker.uses_tokens:
        return OAuthCredentials(oauth_cb=options["sasl_oauth_token_provider"], ssl_context=context)
    if broker.username:
        return faust.SASLCredentials(
            username=broker.username,
            password=options["sasl_plain_password"],
            mechanism=broker.mechanism,
            ssl_context=context,
        )
    return faust.SSLCredentials(context=context) if context else None


async def start_app(app: Any, stopping: asyncio.Event) -> None:
    """Join the group. Faust alone would wait for ever where Kafka refuses that, and ignore a signal."""
    starting, deadline = asyncio.ensure_future(app.start()), time.monotonic() + _LONGEST_START_SECONDS
    while not (await asyncio.wait([starting], timeout=0.25))[0]:
        if app.crashed:
            raise Unavailable(f"The Kafka consumer failed ({type(app.crash_reason).__name__}).")
        if stopping.is_set() or time.monotonic() > deadline:
            raise Unavailable(f"The worker has not joined the group {app.conf.id}.")
    starting.result()


def measure_lag(app: Any) -> None:
    metrics.LAG.clear()
    for partition in app.consumer.assignment():
        with suppress(AssertionError):  # aiokafka's way to say that a rebalance has just taken it.
            if (end := app.consumer.highwater(partition)) is not None:
                done = app.consumer._committed_offset.get(partition) or 0
                metrics.LAG.labels(str(partition.partition)).set(max(0, end - done))
