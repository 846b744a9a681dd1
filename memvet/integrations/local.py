"""The client's calls in this process, on the stores themselves."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from os import PathLike
from typing import Any, TypeVar

from memvet.client import AsyncClient, Client
from memvet.client.conversations.extraction import Extract
from memvet.client.fields import checked
from memvet.client.tracing import current_traceparent
from memvet.errors import NotFound
from memvet.schemas.budget import BudgetRequest, Reservation
from memvet.schemas.conversation import ConversationRequest, PreparedConversation
from memvet.schemas.decision import Decision
from memvet.schemas.raw import RawRecord
from memvet.schemas.recall import (
    Action,
    ActionRequest,
    Authority,
    AuthorityRequest,
    Copies,
    CopiesRequest,
    Listing,
    ListRequest,
    MemoryRequest,
    Reader,
    Recall,
    RecallRequest,
    Receipt,
    SessionPage,
    SessionRequest,
)
from memvet.schemas.settings import Settings
from memvet.schemas.stores import DEFAULT_DATA
from memvet.schemas.token import READERS, Identity
from memvet.services.access.tokens import require_unpaused
from memvet.services.access.writers import local_principal, writer_of
from memvet.services.admission.admit import admit_records
from memvet.services.admission.budgets import release_reservation, reserve
from memvet.services.admission.conversations import prepare_conversation
from memvet.services.bootstrap import open_deployment
from memvet.services.recall.actions import get_receipt, record_action
from memvet.services.recall.listing import get_current, history, list_current
from memvet.services.recall.search import may_authorize, recall
from memvet.services.recall.via_server import recall_through_server
from memvet.services.reports.mirrors import check_copies, session_page
from memvet.services.review.queue import find_decision
from memvet.services.review.withdrawal import withdraw
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal
from memvet.services.upkeep import Upkeep

R = TypeVar("R")

_INDEX_WAIT_SECONDS = 10


def open(
    data: str | PathLike[str] = DEFAULT_DATA,
    *,
    tenant_id: str,
    purpose: str,
    writer: str | None = None,
    extractor: Extract | None = None,
    **options: str | PathLike[str] | None,
) -> Client:
    """Open a client on the folder `data`, which is made if need be. No server runs.

    It acts as the operator, who has no ceiling and no budget, unless `writer` names a registered one. That
    guards only against mistakes, because the process has the key file. `options` are those of the command line:
    `policy`, `ledger`, `qdrant`, `qdrant_api_key`, `model`, `master_key`, `journal` and so on. No `MEMVET_*`
    variable is read.

    It lets go of the embedded index after half a second without a call, and a recall waits up to 10 seconds for
    its turn. Beside a running `memvet serve`, a recall goes through that server, under its policy.
    """
    checked(Reader, tenant_id=tenant_id, purpose=purpose)
    settings = checked(Settings, data=data, **options)
    stores = LocalStores(open_deployment(settings))
    try:
        local_principal(stores.deployment, writer)
    except BaseException:
        stores.close()
        raise
    return Client.over(AsyncClient.over(LocalTransport(stores, writer), tenant_id, purpose, extractor))


class LocalStores:
    """A deployment that lets go of the embedded index when idle, so that other processes get their turn."""

    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        self._upkeep = Upkeep(deployment)
        # Of their own, since waiting writes may fill the event loop's few threads.
        self.readers = ThreadPoolExecutor(thread_name_prefix="recall")
        self._sweeper = ThreadPoolExecutor(1, thread_name_prefix="sweep")
        self._sweep: Future[None] | None = None

    def client(self, writer: Principal | str | None, tenant_id: str, purpose: str) -> AsyncClient:
        """Make a client. Closing it closes the deployment."""
        return AsyncClient.over(LocalTransport(self, writer), tenant_id, purpose)

    @contextmanager
    def in_use(self, *, reading: bool = False) -> Iterator[Deployment]:
        """It sweeps too, since an embedded store may have no worker. A sweep writes, so no read waits for one."""
        with self.deployment.index_handle.in_use():
            if not reading:
                self._upkeep.sweep_if_due()
            elif self._upkeep.is_due and (self._sweep is None or self._sweep.done()):
                self._sweep = self._sweeper.submit(self._sweep_aside)
            yield self.deployment

    def close(self) -> None:
        wait([self._sweep] if self._sweep else [])
        self.deployment.close()

    def _sweep_aside(self) -> None:
        with self.deployment.index_handle.in_use():
            self._upkeep.sweep_if_due()  # If it fails it stays due, and the next write reports that.


class LocalTransport:
    """Acts as `writer`: a principal that an entrance has identified, a registered name, or else the operator."""

    def __init__(self, stores: LocalStores, writer: Principal | str | None) -> None:
        self.stores, self._writer = stores, writer

    async def submit(self, candidate: dict[str, Any]) -> Decision:
        return (await self.submit_many([candidate]))[0]

    async def submit_many(self, candidates: list[dict[str, Any]]) -> list[Decision]:
        traceparent = current_traceparent()

        def admit(deployment: Deployment, principal: Principal) -> list[Decision]:
            records = [RawRecord("call", candidate) for candidate in candidates]
            writer = writer_of(deployment, principal)
            (decisions,) = admit_records(deployment, records, writer, traceparent=traceparent)
            return decisions

        return await self._run(admit, candidates[0]["tenant_id"])

    async def identity(self) -> Identity:
        return await asyncio.to_thread(self._principal, self.stores.deployment)

    async def decision(self, tenant: str, candidate_id: str) -> Decision:
        found = await self._run(
            lambda deployment, by: find_decision(deployment, by, tenant, candidate_id), tenant
        )
        if found is None:
            raise NotFound("This writer has no decision under this candidate id.")
        return found

    async def withdraw(self, tenant: str, candidate_id: str) -> Decision:
        return await self._run(partial(withdraw, tenant=tenant, candidate_id=candidate_id), tenant)

    async def recall(self, request: RecallRequest) -> Recall:
        def answer(deployment: Deployment, by: Principal) -> Recall:
            served = recall_through_server(deployment.settings, by.require_reader(request), by.name)
            return served or recall(deployment, by, request, wait=_INDEX_WAIT_SECONDS)

        return await self._run(answer, request.tenant_id, reading=True)

    async def page(self, request: ListRequest) -> Listing:
        return await self._run(partial(list_current, request=request), request.tenant_id, reading=True)

    async def get(self, request: MemoryRequest) -> Recall:
        return await self._run(partial(get_current, request=request), request.tenant_id, reading=True)

    async def history(self, request: MemoryRequest) -> Recall:
        return await self._run(partial(history, request=request), request.tenant_id, reading=True)

    async def check_copies(self, request: CopiesRequest) -> Copies:
        return await self._run(partial(check_copies, request=request), request.tenant_id)

    async def session_page(self, request: SessionRequest) -> SessionPage:
        return await self._run(partial(session_page, request=request), request.tenant_id)

    async def prepare_conversation(self, request: ConversationRequest) -> PreparedConversation:
        return await self._run(partial(prepare_conversation, request=request), request.tenant_id)

    async def authorize(self, request: AuthorityRequest) -> Authority:
        return await self._run(
            lambda deployment, by: may_authorize(deployment, by, request), request.tenant_id, reading=True
        )

    async def record_action(self, request: ActionRequest) -> Action:
        return await self._run(
            lambda deployment, by: record_action(deployment, by, request), request.tenant_id
        )

    async def receipt(self, tenant: str, receipt_id: str) -> Receipt:
        return await self._run(partial(get_receipt, tenant=tenant, receipt_id=receipt_id), tenant)

    async def reserve(self, request: BudgetRequest) -> Reservation:
        return await self._run(
            lambda deployment, by: reserve(deployment, writer_of(deployment, by), request), request.tenant_id
        )

    async def release(self, tenant: str, reservation_id: str) -> None:
        await self._run(
            lambda deployment, by: release_reservation(
                deployment, writer_of(deployment, by), tenant, reservation_id
            ),
            tenant,
        )

    async def close(self) -> None:
        self.stores.close()

    @contextmanager
    def acting(self, tenant: str, *, reading: bool = False) -> Iterator[tuple[Deployment, Principal]]:
        """Look the writer up for each call, so that its revocation or pause holds at once."""
        with self.stores.in_use(reading=reading) as deployment:
            principal = self._principal(deployment)
            principal.require(READERS, tenant)
            if reading:  # Its writes wait under the pause, as those on the topic do.
                require_unpaused(deployment, principal, tenant)
            yield deployment, principal

    def _principal(self, deployment: Deployment) -> Principal:
        writer = self._writer
        return writer if isinstance(writer, Principal) else local_principal(deployment, writer)

    async def _run(
        self, work: Callable[[Deployment, Principal], R], tenant: str, *, reading: bool = False
    ) -> R:
        def act() -> R:
            with self.acting(tenant, reading=reading) as caller:
                return work(*caller)

        threads = self.stores.readers if reading else None
        return await asyncio.get_running_loop().run_in_executor(threads, copy_context().run, act)
