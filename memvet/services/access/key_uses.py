"""Note when each writer's key was last used, at the cost of one write in five minutes for a key and a worker."""

from collections.abc import Sequence

from memvet.formats.signing import claimed_key
from memvet.ledger.queries.key_uses import store_key_uses
from memvet.schemas.writer import RESERVED_NAMES
from memvet.services.access.writers import Message
from memvet.services.admission.entries import Arrival
from memvet.services.runtime.deployment import Deployment

_PRECISION_SECONDS = 300


class KeyUses:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment, self._stored = deployment, dict[str, float]()

    def note(self, messages: Sequence[Message], arrivals: Sequence[Arrival]) -> None:
        """Take in what `verify_signatures` found. A revoked or expired key counts, and a false signature does not."""
        uses: dict[str, float] = {}
        for message, arrival in zip(messages, arrivals, strict=True):
            if arrival.writer.name not in RESERVED_NAMES and (key := claimed_key(message.headers)):
                uses[key] = max(uses.get(key, 0), message.received_at)
        if due := {
            key: at for key, at in uses.items() if at >= self._stored.get(key, 0) + _PRECISION_SECONDS
        }:
            with self._deployment.ledger.writing() as connection:
                store_key_uses(connection, due)
            self._stored |= due
