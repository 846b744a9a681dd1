"""What a client needs from its way into a deployment."""

from typing import Any, Protocol

from memvet.schemas.budget import BudgetRequest, Reservation
from memvet.schemas.conversation import ConversationRequest, PreparedConversation
from memvet.schemas.decision import Decision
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
    Recall,
    RecallRequest,
    Receipt,
    SessionPage,
    SessionRequest,
)
from memvet.schemas.token import Identity


class Transport(Protocol):
    async def submit(self, candidate: dict[str, Any]) -> Decision:
        """Have a candidate decided. `candidate` is valid, is plain JSON within the limits, and has an id."""

    async def submit_many(self, candidates: list[dict[str, Any]]) -> list[Decision]:
        """Have one tenant's candidates decided in order. There is at least one."""

    async def identity(self) -> Identity: ...

    async def decision(self, tenant: str, candidate_id: str) -> Decision: ...

    async def withdraw(self, tenant: str, candidate_id: str) -> Decision: ...

    async def recall(self, request: RecallRequest) -> Recall: ...

    async def page(self, request: ListRequest) -> Listing: ...

    async def get(self, request: MemoryRequest) -> Recall: ...

    async def history(self, request: MemoryRequest) -> Recall: ...

    async def check_copies(self, request: CopiesRequest) -> Copies: ...

    async def session_page(self, request: SessionRequest) -> SessionPage: ...

    async def prepare_conversation(self, request: ConversationRequest) -> PreparedConversation: ...

    async def authorize(self, request: AuthorityRequest) -> Authority: ...

    async def record_action(self, request: ActionRequest) -> Action: ...

    async def receipt(self, tenant: str, receipt_id: str) -> Receipt: ...

    async def reserve(self, request: BudgetRequest) -> Reservation: ...

    async def release(self, tenant: str, reservation_id: str) -> None: ...

    async def close(self) -> None: ...
