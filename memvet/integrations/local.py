"""The client's calls in this process, on the stores themselves."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any, TypeVar

from memvet.client import AsyncClient, Client
from memvet.client.fields import checked
from memvet.errors import Denied, InvalidInput, NotFound
from memvet.schemas.budget import BudgetRequest, Reservation
from memvet.schemas.decision import Decision
from memvet.schemas.memory import Memory
from memvet.schemas.raw import RawRecord
from memvet.schemas.recall import (
    Action,
    ActionRequest,
    Authority,
    AuthorityRequest,
    Reader,
    Recall,
    RecallRequest,
)
from memvet.schemas.settings import DEFAULT_DATA, Settings
from memvet.schemas.vocabulary import ANY
from memvet.schemas.writer import OPERATOR, Writer
from memvet.services.access.writers import get_writer
from memvet.services.admission.admit import admit_records
from memvet.services.admission.budgets import release_reservation, reserve
from memvet.services.bootstrap import open_deployment
from memvet.services.recall.actions import record_action
from memvet.services.recall.browse import browse
from memvet.services.recall.search import may_authorize, recall
from memvet.services.recall.via_server import recall_through_server
from memvet.services.review.queue import find_decision
from memvet.services.runtime.deployment import Deployment
from memvet.services.upkeep import Upkeep

R = TypeVar("R")

_INDEX_WAIT_SECONDS = 10


def open(
    data: str | PathLike[str] = DEFAULT_DATA,
    *,
    tenant_id: str,
    purpose: str,
    writer: str | None = None,
    policy: str | PathLike[str] | None = None,
    ledger: str | None = None,
    qdrant: str | None = None,
    qdrant_api_key: str | None = None,
    master_key: str | PathLike[str] | None = None,
    journal: str | PathLike[str] | None = None,
) -> Client:
    """A client on the folder `data`, which is made if need be. No server runs.

    It acts as the operator, who has no ceiling and no budget, unless `writer` names a registered one.
    The other options are those of the command line.
    """
    checked(Reader, tenant_id=tenant_id, purpose=purpose)
    settings = checked(
        Settings,
        data=data,
        policy=policy,
        ledger=ledger,
        qdrant=qdrant,
        qdrant_api_key=qdrant_api_key,
        master_key=master_key,
        journal=journal,
    )
    stores = LocalStores(open_deployment(settings))
    try:
        if writer is not None:
            get_writer(stores.deployment, writer)
    except BaseException:
        stores.close()
        raise
    return Client._over(stores.client(writer, tenant_id, purpose))


class LocalStores:
    """A deployment that lets go of the embedded index when idle, so that other processes get their turn."""

    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        self._upkeep = Upkeep(deployment)

    def client(self, writer: str | None, tenant_id: str, purpose: str) -> AsyncClient:
        """Closing it closes the deployment."""
        return AsyncClient._over(LocalTransport(self, writer), tenant_id, purpose)

    @contextmanager
    def in_use(self) -> Iterator[Deployment]:
        with self.deployment.index_handle.in_use():
            self._upkeep.sweep_if_due()  # An embedded store may have no worker to do it.
            yield self.deployment

    def close(self) -> None:
        self.deployment.close()


class LocalTransport:
    def __init__(self, stores: LocalStores, writer: str | None) -> None:
        self.stores, self._writer = stores, writer

    async def submit(self, candidate: dict[str, Any]) -> Decision:
        def admit(deployment: Deployment, writer: Writer) -> Decision:
            ((decision,),) = admit_records(deployment, [RawRecord("call", candidate)], writer)
            return decision

        return await self._run(admit, candidate["tenant_id"])

    async def decision(self, tenant: str, candidate_id: str) -> Decision:
        found = await self._run(
            lambda deployment, by: find_decision(deployment, tenant, by.name, candidate_id), tenant
        )
        if found is None:
            raise NotFound("This writer has no decision under this candidate id.")
        return found

    async def recall(self, request: RecallRequest) -> Recall:
        def answer(deployment: Deployment, by: Writer) -> Recall:
            served = recall_through_server(deployment.settings, request, by.name)
            return served or recall(deployment, request, by.name, wait=_INDEX_WAIT_SECONDS)

        return await self._run(answer, request.tenant_id, request.purpose)

    async def authorize(self, request: AuthorityRequest) -> Authority:
        return await self._run(
            lambda deployment, by: may_authorize(deployment, request, by.name),
            request.tenant_id,
            request.purpose,
        )

    async def record_action(self, request: ActionRequest) -> Action:
        return await self._run(
            lambda deployment, by: record_action(deployment, request, by.name), request.tenant_id
        )

    async def reserve(self, request: BudgetRequest) -> Reservation:
        return await self._run(lambda deployment, by: reserve(deployment, by, request), request.tenant_id)

    async def release(self, tenant: str, reservation_id: str) -> None:
        await self._run(
            lambda deployment, by: release_reservation(deployment, by, tenant, reservation_id), tenant
        )

    async def close(self) -> None:
        self.stores.close()

    @contextmanager
    def acting(self, tenant: str, purpose: str | None = None) -> Iterator[tuple[Deployment, Writer]]:
        """The writer is looked up each time, so that its revocation holds at once."""
        with self.stores.in_use() as deployment:
            writer = OPERATOR if self._writer is None else get_writer(deployment, self._writer)
            if {ANY, tenant}.isdisjoint(writer.tenants):
                raise Denied(f"The writer {writer.name} may not use this tenant.")
            if purpose and {ANY, purpose}.isdisjoint(writer.purposes):
                raise Denied(f"The writer {writer.name} may not read for this purpose.")
            yield deployment, writer

    async def _run(
        self, work: Callable[[Deployment, Writer], R], tenant: str, purpose: str | None = None
    ) -> R:
        def act() -> R:
            with self.acting(tenant, purpose) as (deployment, writer):
                return work(deployment, writer)

        return await asyncio.to_thread(act)


class LedgerReader:
    """Reads by key or by id, for the integrations. The HTTP API gives a writer no such call."""

    def __init__(self, client: Client) -> None:
        transport = client._calls._transport if isinstance(client, Client) else None
        if not isinstance(transport, LocalTransport):
            raise InvalidInput("This integration reads the ledger, so it needs a client from memvet.open().")
        self._transport = transport
        self.deployment = transport.stores.deployment
        self.tenant, self.purpose = client._calls._tenant, client._calls._purpose

    def browse(self, subject_id: str, **narrowing: Any) -> list[Memory]:
        """One person's own memories. `narrowing` is as for the service of this name."""
        reader = checked(Reader, tenant_id=self.tenant, purpose=self.purpose, subject_id=subject_id)
        with self._transport.acting(self.tenant, self.purpose) as (deployment, writer):
            return browse(deployment, reader, writer.name, wait=_INDEX_WAIT_SECONDS, **narrowing).memories
