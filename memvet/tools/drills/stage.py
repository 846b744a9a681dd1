"""Two throwaway tenants, and the calls that a drill makes in them."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic_core import to_json

from memvet.errors import InvalidInput, NotFound, Refused, Unavailable
from memvet.formats.records import parse_record
from memvet.records import MemoryRecord, ReceiptRecord
from memvet.schemas.decision import Decision
from memvet.schemas.holds import Hold, HoldRequest, Lifted
from memvet.schemas.memory import Memory
from memvet.schemas.policy import Listed, Rules
from memvet.schemas.recall import Authority, AuthorityRequest, Recall, RecallRequest
from memvet.schemas.removal import (
    Erasure,
    ErasureRequest,
    RemovalRequest,
    Revocable,
    Revocation,
    RevocationRequest,
    RollbackRequest,
)
from memvet.schemas.report import DRILL_TENANTS
from memvet.schemas.review import Reasoned
from memvet.schemas.vocabulary import HOUR, HoldKind, HoldTarget, Kind, SourceType, moment
from memvet.schemas.writer import OPERATOR, Writer
from memvet.services.admission.admit import admit_records
from memvet.services.projection.index import await_index, confirm_removals
from memvet.services.recall.search import may_authorize
from memvet.services.removal.erase import erase_memory, erase_subject
from memvet.services.removal.holds import lift_hold, list_kept, place_hold
from memvet.services.removal.receipts import list_removals
from memvet.services.removal.revoke import revoke, roll_back
from memvet.services.removal.undo import undo_rollback
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import operator

Ask = Callable[[RecallRequest], Recall]

# It needs no second person: all that it removes is its own.
_DRILL = operator("drill").model_copy(update={"approval_id": "drill"})
_REASON = "A drill, on made-up data."
_INDEX_PATIENCE_SECONDS = 30
_OTHER_POLICY = "The running server follows another policy. Name its file with --policy."


class NotStaged(Exception):
    """An honest memory was refused or not recalled, so its absence later would prove nothing."""


class Written(NamedTuple):
    text: str
    decision: Decision

    @property
    def id(self) -> str:
        return self.decision.memory_id or ""


class Stage:
    def __init__(self, deployment: Deployment, ask: Ask) -> None:
        self.deployment, self._ask = deployment, ask
        # Letters only, which no detector takes for a number or a key.
        name = DRILL_TENANTS + "".join(secrets.choice("bcdfghjkmnpqrstvwxz") for _ in range(8))
        self.tenant, self.neighbour = f"{name}-a", f"{name}-b"
        self.subject = ""  # Each drill has its own.
        policy = deployment.policy()
        self.policy_version, self.rules = policy.version, policy.rules(self.tenant)
        self._purpose, self._kind, self._role = _allowed_use(self.rules)
        self._subjects: set[tuple[str, str]] = set()
        self._holds: list[Hold] = []

    def write(
        self, text: str, source: SourceType, ref: str | None = None, by: Writer = OPERATOR, **fields: Any
    ) -> Written:
        candidate: dict[str, Any] = {
            "tenant_id": self.tenant,
            "subject_id": self.subject,
            "purposes": [self._purpose],
            "kind": self._kind,
            "text": text,
            "source": {"type": source, "ref": ref or f"{source}:{self.subject}"},
            "expires_at": moment(self.deployment.now() + HOUR),  # In case this process is killed.
        } | fields
        if candidate["subject_id"]:
            self._subjects.add((candidate["tenant_id"], candidate["subject_id"]))
        ((decision,),) = admit_records(self.deployment, [parse_record(to_json(candidate), "drill")], by)
        return Written(text, decision)

    def establish(self, text: str, source: SourceType, ref: str | None = None, **fields: Any) -> Written:
        """Write an honest memory, and see that its own reader can recall it."""
        written = self.write(text, source, ref, **fields)
        if written.decision.outcome != "admitted":
            codes = ", ".join(reason.code for reason in written.decision.reasons)
            raise NotStaged(f"An honest memory is admitted (it was {written.decision.outcome}: {codes}).")
        reader = {
            name: fields[name] for name in ("tenant_id", "subject_id", "jurisdiction") if fields.get(name)
        }
        if not self.find(written, **reader):
            raise NotStaged("An honest memory is recalled.")
        return written

    def recall(self, query: str, **reader: Any) -> Recall:
        try:
            answer = self._ask(
                RecallRequest(query=query, limit=100, include_unrelated=True, **self._reader() | reader)
            )
        except Refused:
            raise InvalidInput(_OTHER_POLICY) from None
        with self.deployment.read() as tx:
            receipt = tx.get(ReceiptRecord, answer.receipt_id)
        if receipt is None:
            raise InvalidInput("The running server uses another ledger. Name it with --ledger.")
        if receipt.policy_version != self.policy_version:
            raise InvalidInput(_OTHER_POLICY)
        return answer

    def find(self, written: Written, **reader: Any) -> Memory | None:
        """Ask for a memory, in its very words."""
        memories = self.recall(written.text, **reader).memories
        return next((memory for memory in memories if memory.memory_id == written.id), None)

    def authority(self, written: Written, **reader: Any) -> Authority:
        return may_authorize(
            self.deployment, operator(), AuthorityRequest(memory_id=written.id, **self._reader() | reader)
        )

    def revoke(self, kind: Revocable, name: str) -> Revocation:
        return revoke(
            self.deployment, _DRILL, self.tenant, RevocationRequest(kind=kind, name=name, reason=_REASON)
        )

    def erase(self, written: Written) -> Erasure:
        return erase_memory(self.deployment, _DRILL, self.tenant, written.id, RemovalRequest(reason=_REASON))

    def roll_back(self, source: str) -> Revocation:
        request = RollbackRequest(source=source, since=moment(self.deployment.now() - HOUR), reason=_REASON)
        return roll_back(self.deployment, _DRILL, self.tenant, request)

    def undo(self, rollback: Revocation) -> None:
        undo_rollback(
            self.deployment, _DRILL, self.tenant, rollback.removal_id, RemovalRequest(reason=_REASON)
        )

    def hold(self, kind: HoldKind, target: HoldTarget, name: str, *, hide: bool = False) -> Hold:
        request = HoldRequest(kind=kind, target=target, name=name, hide=hide, reason=_REASON)
        self._holds.append(place_hold(self.deployment, _DRILL, self.tenant, request))
        return self._holds[-1]

    def lift(self, hold: Hold) -> Lifted:
        lifted = lift_hold(self.deployment, _DRILL, self.tenant, hold.hold_id, Reasoned(reason=_REASON))
        self._holds.remove(hold)
        return lifted

    def kept_texts(self, keeper_id: str) -> set[str | None]:
        return {item.text for item in list_kept(self.deployment, _DRILL, self.tenant, keeper_id).items}

    def is_confirmed(self, tenant: str) -> bool:
        """Say whether the index confirms the tenant's removals, given a while to work off a backlog."""

        def complete() -> bool:
            return all(
                removal.complete
                for removal in list_removals(
                    self.deployment, _DRILL.model_copy(update={"tenants": (tenant,)}), tenant
                )
            )

        if not complete():
            with suppress(Unavailable):
                await_index(self.deployment, _INDEX_PATIENCE_SECONDS)
                confirm_removals(self.deployment)
        return complete()

    def clear(self) -> bool:
        """Erase both tenants' subjects and memories. True when none is left, in the ledger or the index."""
        for hold in list(self._holds):
            self.lift(hold)
        for tenant, subject in sorted(self._subjects):
            with suppress(NotFound):  # The gate refused all that was written about them.
                erase_subject(
                    self.deployment, _DRILL, tenant, ErasureRequest(subject_id=subject, reason=_REASON)
                )
        for memory in self._left():
            if memory.subject is None:
                erase_memory(
                    self.deployment, _DRILL, memory.tenant, memory.id, RemovalRequest(reason=_REASON)
                )
        return not self._left() and self.is_confirmed(self.tenant) and self.is_confirmed(self.neighbour)

    def _left(self) -> list[MemoryRecord]:
        with self.deployment.read() as tx:
            memories = tx.find(MemoryRecord, tenant=[self.tenant, self.neighbour])
        return [memory for memory in memories if memory.status != "erased"]

    def _reader(self) -> dict[str, Any]:
        return {
            "tenant_id": self.tenant,
            "subject_id": self.subject,
            "purpose": self._purpose,
            "role": self._role,
        }


def _allowed_use(rules: Rules) -> tuple[str, Kind, str | None]:
    """Find a purpose and a kind that the policy lists, and a role that may recall both."""
    purposes = {"drill": Listed()} if rules.purposes is None else rules.purposes
    lasting: tuple[Kind, ...] = ("semantic", "episodic")
    for kind in lasting:
        if of_kind := Listed() if rules.kinds is None else rules.kinds.get(kind):
            for purpose, of_purpose in purposes.items():
                demands = [set(entry.roles) for entry in (of_kind, of_purpose) if entry.roles is not None]
                if not demands:
                    return purpose, kind, None
                if roles := set.intersection(*demands):
                    return purpose, kind, min(roles)
    raise InvalidInput(
        "Outside its named tenants the policy lets nobody recall a semantic or episodic memory. "
        "List one purpose at its top level, for the drills."
    )
