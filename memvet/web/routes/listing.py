"""An agent's reads without a query. They are POSTs, so that no subject's id stands in a URL."""

from memvet.schemas.recall import (
    Copies,
    CopiesRequest,
    Listing,
    ListRequest,
    MemoryRequest,
    Recall,
    SessionPage,
    SessionRequest,
)
from memvet.schemas.token import READERS, WRITERS, Identity
from memvet.services.recall import listing
from memvet.services.reports import mirrors
from memvet.web.caller import Calling
from memvet.web.guard import api_routes, open_to

router = api_routes("reading")


@router.post("/recall/list", openapi_extra=open_to(*READERS))
def recall_list(caller: Calling, request: ListRequest) -> Listing:
    """A page of all that this reader may see, oldest first, with a receipt."""
    return listing.list_current(*caller, request)


@router.post("/recall/get", openapi_extra=open_to(*READERS))
def recall_get(caller: Calling, request: MemoryRequest) -> Recall:
    """One memory that this reader may see, with a receipt."""
    return listing.get_current(*caller, request)


@router.post("/recall/history", openapi_extra=open_to(*READERS))
def recall_history(caller: Calling, request: MemoryRequest) -> Recall:
    """A memory's versions, oldest first, with a receipt."""
    return listing.history(*caller, request)


@router.post("/copies", openapi_extra=open_to(*READERS))
def check_copies(caller: Calling, request: CopiesRequest) -> Copies:
    """Which of these memories are still in use, for a store that keeps copies."""
    return mirrors.check_copies(*caller, request)


@router.post("/copies/session", openapi_extra=open_to(*WRITERS))
def session_page(caller: Calling, request: SessionRequest) -> SessionPage:
    """Whose the active memories are that the caller wrote under a session id, for a store that keeps copies."""
    return mirrors.session_page(*caller, request)


@router.get("/identity", openapi_extra=open_to(*READERS))
def get_identity(caller: Calling) -> Identity:
    """Whom the token stands for, and the subject that it is bound to."""
    return caller.principal
