"""The Faust worker: store first, acknowledge second."""

import asyncio
import logging
import os
import signal
from collections import Counter
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any

from memvet.errors import IndexBusy, MemvetError, Unavailable
from memvet.schemas.settings import Broker
from memvet.schemas.writer import Writer
from memvet.services.access.key_uses import KeyUses
from memvet.services.access.writers import verify_signatures
from memvet.services.admission.admit import BATCH, admit
from memvet.services.projection.index import try_drain_index
from memvet.services.projection.topics import Announcer
from memvet.services.reports.health import warm_up
from memvet.services.runtime import metrics
from memvet.services.runtime.deployment import Deployment, deferred_projection
from memvet.services.upkeep import Upkeep
from memvet.streams.faust_app import build_app, measure_lag, start_app
from memvet.streams.messages import message_of
from memvet.streams.topics import DEFAULT_PARTITIONS, ensure_topics

logger = logging.getLogger(__name__)

_GATHER_SECONDS = 0.05  # Long enough for Faust to hand over a full batch of a backlog.
_IDLE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 5


class Worker:
    def __init__(
        self,
        deployment: Deployment,
        broker: Broker,
        *,
        unsigned: Writer | None = None,
        partitions: int = DEFAULT_PARTITIONS,
        session_seconds: float = 20,
    ) -> None:
        self._deployment, self._broker, self._unsigned = deployment, broker, unsigned
        self._partitions, self._session_seconds = partitions, session_seconds
        # One thread for all store work: the loop stays free to commit, and batches keep their order.
        self._thread = ThreadPoolExecutor(1, "pipeline")
        self._key_uses = KeyUses(deployment)
        self._stopping = asyncio.Event()
        self._failure: BaseException | None = None
        self._started = self._busy = False
        self._paused: set[str] = set()  # The steps that wait for a store.

    def is_ready(self) -> bool:
        return self._started and not self._paused and not self._stopping.is_set()

    def run(self) -> None:
        """Work until SIGTERM or SIGINT, which finish the batch first. Call it on the main thread.

        A failure after the start ends the whole process, with status 1.
        """
        with closing(Announcer(self._deployment, self._broker)) as self._announcer, self._thread:
            asyncio.run(self._run())

    async def _run(self) -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, self._stopping.set)
        policy = self._deployment.policy()
        survey = await ensure_topics(self._broker, policy.retention, partitions=self._partitions)
        if not survey.may_join:
            raise Unavailable(f"Kafka refuses this login the group {self._broker.group}. Give it Read on it.")
        for difference in survey.differences:
            logger.warning("A topic's settings differ: %s.", difference)
        if self._deployment.overrides_policy_file():
            logger.warning("Policy %s is activated, so --policy is not used.", policy.version)
        await loop.run_in_executor(self._thread, self._load)
        app = build_app(
            self._broker,
            self._consume,
            folder=self._deployment.settings.data / "faust",
            session_seconds=self._session_seconds,
        )
        try:
            await start_app(app, self._stopping)
        except Unavailable as error:
            self._failure = error
        else:
            self._started = True
            logger.info("ready", extra={"policy_version": policy.version})
            await self._keep_house(app)
        if self._failure is None:
            # Faust waits for the batch in hand, then commits what is acknowledged.
            stopped = asyncio.ensure_future(app.stop())
            while not stopped.done() and self._failure is None:
                await asyncio.wait([stopped], timeout=_IDLE_SECONDS)
        if self._failure:
            # Faust cannot stop with a batch unacknowledged: it would hang, and keep its partitions.
            logger.error("failed", exc_info=self._failure)
            os._exit(1)
        logger.info("stopped")

    def _load(self) -> None:
        """Fail now, and not at the first record, if a model or the index cannot be had."""
        with suppress(IndexBusy):
            warm_up(self._deployment)

    async def _consume(self, stream: Any) -> None:
        # Faust's other iterators acknowledge a batch even when handling it fails.
        async for events in stream.noack_take(BATCH, within=_GATHER_SECONDS):
            self._busy = True
            records = [event.message for event in events]
            if not await self._persist("decide", lambda: self._decide(records)):  # noqa: B023
                await asyncio.Future()  # Reading on would let a later commit jump over this batch.
            for event in events:
                await stream.ack(event)
            await self._persist("project", self._project)
            self._busy = False

    @deferred_projection()  # Offsets move first, and a failing index then pauses the stream.
    def _decide(self, records: list[Any]) -> None:
        now = self._deployment.now()
        messages = [message_of(record, record.timestamp, now) for record in records]
        arrivals = verify_signatures(self._deployment, messages, self._unsigned)
        self._key_uses.note(messages, arrivals)
        decisions = admit(self._deployment, arrivals)
        outcomes = Counter(str(decision.outcome) for decision in decisions)
        logger.info("decided", extra={"records": len(records), "last": messages[-1].position, **outcomes})

    def _project(self) -> None:
        try:
            self._announcer.drain()
        finally:  # A broker that refuses must not keep an erasure from the index.
            try_drain_index(self._deployment)

    async def _persist(self, step: str, work: Callable[[], object]) -> bool:
        """Repeat a step while a store is down or a setting is wrong. False when the worker must end."""
        pause = _IDLE_SECONDS
        while self._failure is None:
            try:
                await asyncio.get_running_loop().run_in_executor(self._thread, work)
            except MemvetError as error:
                self._paused.add(step)
                metrics.RETRIES.labels(step).inc()
                logger.warning("paused", extra={"step": step, "cause": str(error)})
                if self._stopping.is_set():
                    self._failure = error
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._stopping.wait(), pause)
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            except Exception as error:
                self._failure = error
            else:
                self._paused.discard(step)
                return True
        self._stopping.set()
        return False

    async def _keep_house(self, app: Any) -> None:
        """Project what other processes have changed, sweep, and watch Faust, until the worker ends.

        Each goes on while another is paused: a full index needs the sweep to make room.
        """
        upkeep = Upkeep(self._deployment)

        async def project() -> None:
            if not self._busy:
                await self._persist("project", self._project)

        async def sweep() -> None:
            await self._persist("sweep", upkeep.sweep_if_due)

        async def watch() -> None:
            if app.crashed:
                self._failure = Unavailable(f"The Kafka consumer failed ({type(app.crash_reason).__name__}).")
                self._stopping.set()
            else:
                measure_lag(app)

        await asyncio.gather(*map(self._repeat, (project, sweep, watch)))

    async def _repeat(self, chore: Callable[[], Awaitable[None]]) -> None:
        while not self._stopping.is_set():
            await chore()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), _IDLE_SECONDS)
