"""Every error that memvet raises on purpose. No message quotes a memory.

MemvetError
├── InvalidInput    a file, argument, request or policy is wrong: fix it
├── NotFound        no such record in this tenant
├── Refused         understood, but a rule forbids it
│   └── Denied      the credential is missing, expired or not enough
└── Unavailable     a store or server cannot be reached: retry
    └── IndexBusy   another process holds the embedded index
"""


class MemvetError(Exception):
    """The root of the tree."""


class InvalidInput(MemvetError):
    """A file, argument, request or policy is wrong."""


class NotFound(MemvetError):
    """No such record in this tenant."""


class Refused(MemvetError):
    """The request was understood, but a rule forbids it."""


class Denied(Refused):
    """The credential is missing, expired or not enough."""


class Unavailable(MemvetError):
    """A store or server cannot be reached. Retrying is safe."""


class IndexBusy(Unavailable):
    """Another process holds the embedded index."""
