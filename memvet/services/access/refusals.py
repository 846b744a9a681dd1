"""Put refused sign-ins in the audit log, at a rate that no stranger can raise."""

import logging
import threading
from collections import Counter
from typing import NamedTuple

from memvet.errors import Denied, Unavailable
from memvet.schemas.vocabulary import NO_TENANT
from memvet.schemas.writer import UNKNOWN
from memvet.services.access.sign_in import NoRole
from memvet.services.access.tokens import find_token_id
from memvet.services.runtime.deployment import Deployment

WINDOW_SECONDS = 600
MOST_NAMED = 50

logger = logging.getLogger(__name__)


class _Kind(NamedTuple):
    """Holds only memvet's own words and ids, and names that a provider has verified."""

    entrance: str
    cause: str
    actor: str = UNKNOWN.name
    token_id: str | None = None


class Refusals:
    """The first refusal of a kind in a window is logged at once. The rest are counted, and logged when it ends."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment, self._lock = deployment, threading.Lock()
        self._repeats: Counter[_Kind] = Counter()
        self._window_ends = 0.0

    def record(self, entrance: str, error: Denied, token: str | None = None) -> None:
        self.flush()
        kind = _Kind(
            entrance,
            str(error),
            error.name if isinstance(error, NoRole) else UNKNOWN.name,
            find_token_id(self._deployment, token) if token else None,
        )
        with self._lock:
            if kind not in self._repeats and len(self._repeats) >= MOST_NAMED:
                kind = _Kind(entrance, "There were too many kinds of refusal to tell apart.")
            if not self._repeats:
                self._window_ends = self._deployment.now() + WINDOW_SECONDS
            is_first = kind not in self._repeats
            self._repeats[kind] += 0 if is_first else 1
        if is_first:
            self._log({kind: 1})

    def flush(self, *, early: bool = False) -> None:
        """Log the counts of a window that has ended or, with `early`, of the present one."""
        with self._lock:
            if not self._repeats or not (early or self._deployment.now() >= self._window_ends):
                return
            counts, self._repeats = +self._repeats, Counter()
        if counts:
            self._log(counts)

    def _log(self, counts: dict[_Kind, int]) -> None:
        try:
            with self._deployment.write() as tx:
                for kind, count in counts.items():
                    details = {"entrance": kind.entrance, "cause": kind.cause, "token_id": kind.token_id}
                    tx.audit(NO_TENANT, "sign_in_refused", kind.actor, note=None, count=count, **details)
        except Unavailable:
            logger.warning(
                "The ledger is down, so %d refused sign-ins are not audited.", sum(counts.values())
            )
