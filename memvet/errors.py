"""Every error that memvet raises on purpose. No message quotes a memory.

MemvetError
├── InvalidInput    a file, argument, request or policy is wrong: fix it
├── NotFound        no such record in this tenant
├── Refused         understood, but a rule forbids it
│   ├── Denied      the credential is missing, expired or not enough
│   └── ApprovalNeeded  nothing has changed: the request waits for a second person
└── Unavailable     a store or server cannot be reached: retry
    ├── IndexBusy   another process holds the embedded index
    └── ExtractionFailed  a conversation's extractor failed, or its answer could not be used
"""


class MemvetError(Exception):
    """The root of the tree. `code` names the condition, and stays when the message is reworded."""

    status, code = 500, "failed"

    def __init__(self, *message: object, code: str | None = None) -> None:
        super().__init__(*message)
        self.code = code or self.code


class InvalidInput(MemvetError):
    """A file, argument, request or policy is wrong."""

    status, code = 400, "invalid"


class NotFound(MemvetError):
    """No such record in this tenant."""

    status, code = 404, "not_found"


class Refused(MemvetError):
    """The request was understood, but a rule forbids it."""

    status, code = 409, "refused"


class Denied(Refused):
    """The credential is missing, expired or not enough."""

    status, code = 403, "denied"


class ApprovalNeeded(Refused):
    """Nothing has changed. The request is kept, and runs when a second person approves it."""

    code = "approval_needed"

    def __init__(self, *message: object, approval_id: str) -> None:
        super().__init__(*message)
        self.approval_id = approval_id


class Unavailable(MemvetError):
    """A store or server cannot be reached. Retrying is safe."""

    status, code = 503, "unavailable"


class IndexBusy(Unavailable):
    """Another process holds the embedded index."""

    status, code = 503, "index_busy"


class ExtractionFailed(Unavailable):
    """A conversation's extractor failed, or its answer could not be used. Sending it again is safe."""

    code = "extraction_failed"


def error_for(status: int) -> type[MemvetError]:
    """Give the kind of error that an HTTP status stands for."""
    kinds = {kind.status: kind for kind in (InvalidInput, NotFound, Refused, Denied, Unavailable)}
    return (kinds | {401: Denied, 413: InvalidInput, 422: InvalidInput, 429: Unavailable}).get(
        status, MemvetError
    )
