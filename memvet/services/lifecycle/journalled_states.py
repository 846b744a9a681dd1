"""Bring a record of an older ledger to the state that the journal has for it."""

from collections import defaultdict
from typing import Any, assert_never

from memvet.ledger.queries.policies import store_policy
from memvet.ledger.states import secret_spans
from memvet.ledger.transaction import Transaction
from memvet.records import (
    ApprovalRecord,
    Grant,
    MemoryRecord,
    ReviewRecord,
    StateChange,
    Submission,
    TokenRecord,
    Tombstone,
    WriterKey,
    WriterRecord,
)
from memvet.schemas.policy import Policy
from memvet.schemas.reasons import CONTESTED_TARGET, PASSAGE_DROPPED, RULES, WITHHELD, Objection, objection
from memvet.schemas.vocabulary import DAY, LIVING, SENSITIVITIES
from memvet.schemas.writer import SYSTEM
from memvet.services.lifecycle.decisions import close_hold, open_hold, record_decision
from memvet.services.lifecycle.derivation import derive_again, derive_children, end_memories, set_aside
from memvet.services.lifecycle.review_items import close_item, open_item, unmark
from memvet.services.lifecycle.undo import retract, suspend, turn_down
from memvet.services.lifecycle.views import content_of, said_in
from memvet.services.lifecycle.withheld import drop_passages

_BARS = {
    "deleted": "revoked.deleted",
    "superseded": "revoked.deleted",
    "archived": "gate.set_aside",
    "suspended": "gate.set_aside",
}


def reapply(tx: Transaction, change: StateChange) -> None:
    """Content only ever leaves use by this. Where the ledger lacks the record, its candidates are barred."""
    match change.kind:
        case "memory":
            _memory(tx, change)
        case "purposes":
            _purposes(tx, change)
        case "decision":
            _decision(tx, change)
        case "token":
            token = tx.get(TokenRecord, change.record_id)
            if token:
                token.revoked_at = change.state["revoked_at"]
        case "grant" | "writer" | "writer_key":
            kind: type[Any] = {"grant": Grant, "writer": WriterRecord, "writer_key": WriterKey}[change.kind]
            if earlier := tx.get(kind, change.record_id):
                tx.delete(earlier)
            tx.add(kind(**change.state))
        case "approval":
            if approval := tx.get(ApprovalRecord, change.record_id):
                for name, value in change.state.items():
                    setattr(approval, name, value)
        case "policy":
            policy = Policy.model_validate(change.state)
            store_policy(tx.connection, policy, change.at)
            tx.set_meta(change.record_id, policy.version)
        case "contest":
            _contest(tx, change)
        case "hold" | "lift" | "undo":  # These reach many records, and `removal.journal` applies them.
            return
        case _:
            assert_never(change.kind)
    tx.audit(change.tenant, "state_reapplied", SYSTEM, kind=change.kind, record_id=change.record_id)


def _memory(tx: Transaction, change: StateChange) -> None:
    status, memory = change.state["status"], tx.get(MemoryRecord, change.record_id)
    if status not in _BARS:
        return
    _bar(tx, change.state["handles"], _BARS[status])
    if memory is None or memory.status not in LIVING:
        return
    if status == "archived":
        set_aside(tx, [memory], status)
    elif status == "suspended":
        if not tx.find(ReviewRecord, memory_id=memory.id, kind=("contested", "tainted")):
            open_item(tx, memory, "contested", "gate.contested")
        suspend(tx, [memory])
    else:
        memory.successor = change.state["successor"]
        end_memories(tx, [memory], status)
        derive_children(tx, [memory])


def _purposes(tx: Transaction, change: StateChange) -> None:
    _bar(tx, change.state["handles"], "gate.set_aside")
    memory = tx.get(MemoryRecord, change.record_id)
    if memory is None or memory.status not in LIVING:
        return
    if not (left := [purpose for purpose in memory.purposes if purpose in change.state["purposes"]]):
        end_memories(tx, [memory], "superseded")
    else:
        memory.purposes = left
        rivals = tx.load(MemoryRecord, memory.conflicts).values()
        settled = [rival.id for rival in rivals if set(rival.purposes).isdisjoint(left)]
        for item in (
            *tx.find(ReviewRecord, memory_id=memory.id, other_id=settled),
            *tx.find(ReviewRecord, memory_id=settled, other_id=memory.id, kind="conflict"),
        ):
            close_item(tx, item)
        unmark(tx, memory, settled)
    derive_children(tx, [memory])


def _contest(tx: Transaction, change: StateChange) -> None:
    """Open it again, also on a memory that was suspended already. What ended it comes later in the journal."""
    memory = tx.get(MemoryRecord, change.record_id)
    if change.state["kept"] or memory is None or memory.status not in LIVING:
        return
    if not tx.find(ReviewRecord, memory_id=memory.id, kind="contested"):
        open_item(tx, memory, "contested", "gate.contested")
    suspend(tx, [memory])


def _bar(tx: Transaction, handles: list[str], code: str) -> None:
    """Bar the candidates that this ledger has not admitted, so that no replay or release does."""
    writes = [submission for submission in tx.find(Submission, handle=handles) if submission.holds_id]
    for write in writes:
        if write.outcome == "quarantined" and RULES[code].outcome == "rejected":
            turn_down(tx, write, code, SYSTEM)
    for handle in set(handles) - {write.handle for write in writes if write.outcome == "admitted"}:
        stone = tx.get(Tombstone, handle) or tx.add(Tombstone(handle, code))
        if RULES[stone.code].outcome == "quarantined":
            stone.code = code


def _decision(tx: Transaction, change: StateChange) -> None:
    state, submission = change.state, tx.get(Submission, change.record_id)
    outcome = state["outcome"]
    # Its writer is allowed by now, so a replay would admit it.
    if outcome == "quarantined" and "gate.unseen_change" in state["codes"]:
        _bar(tx, [state["handle"]], "gate.unseen_change")
    if submission is None:
        if outcome == "rejected" and state["final"]:
            _bar(tx, [state["handle"]], "gate.review_rejected")
        elif {PASSAGE_DROPPED, CONTESTED_TARGET} & set(state["codes"]):
            # A replay would bring the whole text, or find no contest to hold it.
            _bar(tx, [state["handle"]], "gate.set_aside")
        return
    if state.get("mistaken") is False:
        submission.mistaken = submission.mark_admits = False
    if PASSAGE_DROPPED in state["codes"] and submission.has_reason(WITHHELD):
        drop_passages(tx, submission, SYSTEM)
    if submission.revision >= state["revision"] or (submission.final and submission.outcome == "rejected"):
        return
    objections = [
        Objection(code, RULES[code].message.format_map(defaultdict(lambda: "…")), outcome)
        for code in state["codes"]
    ]
    has_unmasked_secret = not set(state["secrets"]) <= set(secret_spans(submission))
    if outcome == "rejected" or has_unmasked_secret:
        if submission.outcome == "admitted":
            retract(tx, submission)
        close_hold(tx, submission)
        # The journal has no text to put in a masked one's place. A replay can admit it again.
        submission.final = state["final"] and outcome == "rejected"
        objections = objections if outcome == "rejected" else [objection("gate.masked_since")]
    elif submission.outcome != "admitted":
        return
    elif outcome == "quarantined":
        objections = _hold_again(tx, submission, objections)
    else:
        _tighten(tx, submission, state)
        return
    submission.revision = state["revision"] - 1
    record_decision(tx, submission, objections, "revised", SYSTEM)


def _hold_again(tx: Transaction, submission: Submission, objections: list[Objection]) -> list[Objection]:
    memory = tx.get(MemoryRecord, submission.memory_id or "")
    content = content_of(tx, memory) if memory and submission.writes_content else {}
    retract(tx, submission)
    days = tx.policy.rules(submission.tenant).lifetimes.quarantined_days
    ends = min(submission.expires_at or 0, submission.received_at + days * DAY)
    if not content or ends <= tx.now:
        return [objection("gate.review_expired"), *objections]
    open_hold(tx, submission, said_in(content) | {"flagged": []}, objections, ends, None)
    return objections


def _tighten(tx: Transaction, submission: Submission, state: dict[str, Any]) -> None:
    memory = tx.get(MemoryRecord, submission.memory_id or "")
    if memory and submission.supports and memory.status in LIVING:
        submission.expires_at = min(submission.expires_at or 0, state["expires_at"])
        memory.sensitivity = max(memory.sensitivity, state["sensitivity"], key=SENSITIVITIES.index)
        derive_again(tx, [memory])
