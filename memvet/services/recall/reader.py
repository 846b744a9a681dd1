"""What one reader may see, and the receipt that their read leaves."""

import uuid
from collections.abc import Sequence
from typing import Any, TypeVar

from memvet.classifiers.labels import is_plain_label
from memvet.errors import InvalidInput, Refused, Unavailable
from memvet.gate import visibility
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, ReceiptRecord
from memvet.schemas.memory import Memory
from memvet.schemas.recall import Reader
from memvet.schemas.vocabulary import ANY
from memvet.services.admission.budgets import payer_of, spend
from memvet.services.lifecycle.views import memory_views
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

R = TypeVar("R", bound=Reader)

_KEPT_OF_A_REQUEST = set(Reader.model_fields)

_SCREENED = [name for name in Reader.model_fields if name not in ("subject_id", "min_tier")]

# Another tenant may read a global memory, but not who wrote it there.
_FOREIGN = {"tenant_id": ANY, "writer": ANY, "derived_from": []} | dict.fromkeys(
    ["agent_id", "run_id", "session_id"]
)


def check_reader(deployment: Deployment, principal: Principal, reader: R) -> R:
    """Check the principal's reach, and screen the labels that the receipt will keep. Plain ones load no detector.

    Gives the reader to go on with, which has the subject of a bound token.
    """
    reader = principal.require_reader(reader)
    policy = deployment.policy()
    for name in _SCREENED:
        if (label := getattr(reader, name)) and (policy.detection.has_own_rules or not is_plain_label(label)):
            findings = deployment.detectors(policy).scan_label(label)
            if findings is None:
                raise Unavailable("A detector failed. Try again.")
            if findings:
                raise InvalidInput(f"{name} holds a credential, or an identity or payment number. Remove it.")
    return reader


class Reading:
    """One reader's look at the memories, once `check_reader` has passed them."""

    def __init__(self, tx: Transaction, reader: Reader, caller: str) -> None:
        self._tx, self._reader, self._caller = tx, reader, caller
        tenant, marks = reader.tenant_id, tx.pseudonyms
        self._rules = tx.policy.rules(tenant)
        if not visibility.may_use_purpose(reader, self._rules):
            raise Refused("The policy does not list this purpose, or not for this role.")
        subject = self._subject = marks.subject(tenant, reader.subject_id) if reader.subject_id else None
        self._run = marks.run(tenant, reader.run_id) if reader.run_id else None
        payer = payer_of(marks, tenant, caller, self._run, tx.now)
        self._accounts = [payer.run_account] if payer and payer.run_account else []
        # Wait for a removal under way, so that it either hides these memories or finds this receipt.
        tx.lock([(tenant, subject)], self._accounts, reading=True)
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
        tx, reader = self._tx, self._reader
        tenant = reader.tenant_id
        request = reader.model_dump(exclude_defaults=True, include=_KEPT_OF_A_REQUEST)
        subject = self._subject
        # Looking for an erased person must leave no trace of them. Anyone else's goes when they are erased.
        is_erased = subject and tx.is_erased(subject)
        receipt = ReceiptRecord(
            id=str(uuid.uuid4()),
            tenant=tenant,
            subject=None if is_erased else subject,
            run=self._run,
            at=tx.now,
            reader=self._caller,
            purpose=reader.purpose,
            policy_version=tx.policy.version,
            request=None if is_erased else tx.vault.seal(tenant, subject, request),
            memories=[_receipt_item(memory) for memory in memories],
        )
        tx.add(receipt)
        spend(tx, self._accounts, self._rules.budgets.costs.read)
        tx.audit(
            tenant,
            event,
            self._caller,
            note=None,
            receipt_id=receipt.id,
            purpose=reader.purpose,
            memory_ids=[memory.memory_id for memory in memories],
            policy_version=receipt.policy_version,
            **details,
        )
        return receipt.id


def _receipt_item(memory: Memory) -> dict[str, Any]:
    item = {"memory_id": memory.memory_id, "tier": memory.tier}
    return item if memory.status == "active" else {**item, "past": True}
