"""For a store that holds copies of memories, and must follow their admission and removal."""

from memvet.ledger.queries.records import count_removals
from memvet.records import MemoryRecord
from memvet.schemas.listing import Selection
from memvet.schemas.memory import Memory
from memvet.schemas.recall import Copies, CopiesRequest, SessionPage, SessionRequest
from memvet.schemas.token import READERS, WRITERS
from memvet.services.reports.memories import memory_page
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal


def check_copies(deployment: Deployment, principal: Principal, request: CopiesRequest) -> Copies:
    """Say which of these memories are still in use for the purpose. It shows no content, and leaves no receipt.

    To a token that is bound to a subject, only that subject's are in use.
    """
    tenant, purpose = request.tenant_id, request.purpose
    principal.require(READERS, tenant)
    principal.require_purposes([purpose])
    with deployment.read() as tx:
        rows = list(tx.load(MemoryRecord, request.memory_ids).values())
        if principal.subject_id:
            own = tx.pseudonyms.subjects(tenant, principal.subject_id)
            rows = [row for row in rows if row.subject in own]
        return Copies(
            # With the ledger's identity in it, a wrong data folder cannot pass for "everything was erased".
            keeper=f"{deployment.identity[:12]}/{tenant}/{purpose}",
            removals=count_removals(tx, tenant),
            active_ids=[
                row.id
                for row in rows
                if row.tenant == tenant and purpose in row.purposes and row.is_current(tx.now)
            ],
        )


def session_page(deployment: Deployment, principal: Principal, request: SessionRequest) -> SessionPage:
    """Name a page of the active memories that the caller wrote under a session id. An operator sees any writer's."""
    principal.require(WRITERS, request.tenant_id)
    request = principal.require_reader(request)

    def is_theirs(memory: Memory) -> bool:
        is_own = principal.role == "operator" or memory.writer == principal.name
        return is_own and memory.session_id == request.session_id and request.purpose in memory.purposes

    with deployment.read() as tx:
        selection = Selection(tenant_id=request.tenant_id, subject_id=request.subject_id)
        page = memory_page(tx, selection, is_theirs, request.cursor)
    # It names people, and a subject's id is all that an unbound token needs to recall about them.
    principal.log_viewing(deployment, request.tenant_id, "memories", [item.memory_id for item in page.items])
    return SessionPage.model_validate(page, from_attributes=True)
