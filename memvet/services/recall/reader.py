"""What one reader may see, and the receipt that their read leaves."""

import uuid
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from memvet.classifiers.labels import is_plain_label
from memvet.errors import Denied, InvalidInput, Refused, Unavailable
from memvet.gate import visibility
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord
from memvet.schemas.memory import Memory
from memvet.schemas.policy import Policy
from memvet.schemas.recall import Reader
from memvet.schemas.vocabulary import ANY, Scope
from memvet.services.admission.budgets import payer_of
from memvet.services.lifecycle.views import memory_views
from memvet.services.recall.receipts import Draft, keep_receipt
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

A = TypeVar("A")

_KEPT_OF_A_REQUEST = set(Reader.model_fields)

_OWN: tuple[Scope, ...] = ("user", "run")

_SCREENED = [name for name in Reader.model_fields if name not in ("subject_id", "min_tier")]

# Another tenant may read a global memory, but not who wrote it there.
_FOREIGN = {"tenant_id": ANY, "writer": ANY, "derived_from": []} | dict.fromkeys(
    ["agent_id", "run_id", "session_id"]
)


def _screen_labels(deployment: Deployment, policy: Policy, reader: Reader) -> None:
    """Screen the labels that the receipt will keep. Plain ones load no detector."""
    for name in _SCREENED:
        if (label := getattr(reader, name)) and (policy.detection.has_own_rules or not is_plain_label(label)):
            findings = deployment.detectors(policy).scan_label(label)
            if findings is None:
                raise Unavailable("A detector failed. Try again.")
            if findings:
                raise InvalidInput(f"{name} holds a credential, or an identity or payment number. Remove it.")


def read_governed(
    deployment: Deployment, principal: Principal, reader: Reader, read: Callable[[Transaction, "Reading"], A]
) -> A:
    """Call `read` on one view of the ledger, which waits for no writer, and then keep the receipt that it left.

    `reader` is as `principal.require_reader` gave it. `read` is called again if a removal overtakes it.
    """
    while True:
        with deployment.read() as tx:
            tx.tracks_changes = False
            _screen_labels(deployment, tx.policy, reader)
            reading = Reading(tx, reader, principal.name)
            answer = read(tx, reading)
        if reading.receipt is None or keep_receipt(deployment, reading.receipt):
            return answer


class Reading:
    """One reader's look at the memories. `read_governed` makes it."""

    def __init__(self, tx: Transaction, reader: Reader, caller: str) -> None:
        self._tx, self._reader, self._caller = tx, reader, caller
        tenant, marks = reader.tenant_id, tx.pseudonyms
        if tx.is_offboarded(tenant):
            raise Denied("This tenant has been offboarded.", code="offboarded")
        self._rules = tx.policy.rules(tenant)
        if not visibility.may_use_purpose(reader, self._rules):
            raise Refused("The policy does not list this purpose, or not for this role.")
        subject = self._subject = marks.subject(tenant, reader.subject_id) if reader.subject_id else None
        self._run = marks.run(tenant, reader.run_id) if reader.run_id else None
        payer = payer_of(marks, tenant, caller, self._run, tx.now)
        self._accounts = [payer.run_account] if payer and payer.run_account else []
        self.receipt: Draft | None = None
        owners = [marks.owner(scope, tenant, None, None, None) for scope in ("tenant", "global")]
        if subject:
            owners.append(marks.owner("user", tenant, subject, None, None))
        if reader.agent_id:
            owners.append(marks.owner("agent", tenant, None, reader.agent_id, None))
        if reader.run_id:
            owners += [marks.owner("run", tenant, whose, None, reader.run_id) for whose in {None, subject}]
        self.audience = visibility.audience_of(reader, owners, self._rules, tx.now)

    def word_keys(self) -> list[bytes]:
        vault = self._tx.vault
        keys = [vault.word_key(partition, None) for partition in self.audience.any_of["tenant"]]
        return [key for key in (*keys, self._subject and vault.word_key("", self._subject)) if key]

    def owner_key(self, owner: str) -> bytes | None:
        """Give the key of one of the audience's owners: that of its memories' word hashes, and of its rotation."""
        tx, tenant = self._tx, self._reader.tenant_id
        if owner == tx.pseudonyms.owner("global", tenant, None, None, None):
            return tx.vault.word_key(ANY, None)
        own = [tx.pseudonyms.owner(scope, tenant, self._subject, None, self._reader.run_id) for scope in _OWN]
        return tx.vault.word_key(tenant, self._subject if owner in own else None)

    def visible(self, ids: Sequence[str]) -> list[MemoryRecord]:
        """Those of these memories that the reader may see, by the ledger as it is now."""
        records = self._tx.load(MemoryRecord, ids).values()
        return [record for record in records if visibility.is_visible(record, self.audience)]

    def views(self, records: Sequence[MemoryRecord], scores: dict[str, float]) -> list[Memory]:
        return [
            memory if memory.tenant_id == self._reader.tenant_id else memory.model_copy(update=_FOREIGN)
            for memory in memory_views(self._tx, records, scores)
        ]

    def leave_receipt(self, memories: Sequence[Memory], event: str, **details: object) -> str:
        reader, records = self._reader, self._tx.load(MemoryRecord, [memory.memory_id for memory in memories])
        self.receipt = Draft(
            id=str(uuid.uuid4()),
            tenant=reader.tenant_id,
            subject=self._subject,
            run=self._run,
            at=self._tx.now,
            reader=self._caller,
            purpose=reader.purpose,
            policy_version=self._tx.policy.version,
            request=reader.model_dump(mode="json", exclude_defaults=True, include=_KEPT_OF_A_REQUEST),
            memories=[
                _receipt_item(memory, is_history=details.get("call") == "history") for memory in memories
            ],
            statuses={memory.memory_id: memory.status for memory in memories},
            origins=list({record.tenant for record in records.values()} - {reader.tenant_id}),
            accounts=self._accounts,
            cost=self._rules.budgets.costs.read,
            event=event,
            details=details,
        )
        return self.receipt.id


def _receipt_item(memory: Memory, *, is_history: bool) -> dict[str, Any]:
    """Only a history may hold a past version. From any other read it is a fault, which the report must count."""
    item = {"memory_id": memory.memory_id, "tier": memory.tier}
    return {**item, "past": True} if is_history and memory.status != "active" else item
