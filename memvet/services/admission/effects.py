"""What an admitted candidate does to the memories."""

from typing import Any

from memvet.gate.passages import without_passages
from memvet.gate.plan import Plan
from memvet.ledger.queries.records import link_to_parents
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, Submission
from memvet.schemas.vocabulary import primary_language
from memvet.schemas.writer import SUBJECT
from memvet.services.admission.neighbours import Neighbours
from memvet.services.lifecycle.derivation import (
    add_support,
    derive_children,
    end_memories,
    return_to_use,
    set_aside,
    supports_of,
)
from memvet.services.lifecycle.portable import note_statement
from memvet.services.lifecycle.readings import with_reading
from memvet.services.lifecycle.review_items import mark_conflict
from memvet.services.lifecycle.undo import effect_on
from memvet.services.lifecycle.views import content_of


def enact(tx: Transaction, neighbours: Neighbours, submission: Submission, plan: Plan) -> None:
    """Create or support the candidate's memory and replace others, or carry out its operation."""
    submission.effects = []
    if not plan.candidate.writes_content:
        _operate(tx, neighbours, submission, plan.changed[0])
        return
    memory = plan.twin or _create(tx, submission, plan)
    submission.memory_id = memory.id
    neighbours.put(memory)
    if submission.parents:
        link_to_parents(tx, submission)
    narrowed = [
        _supersede(tx, submission, replaced, memory, replaced in plan.inferred) for replaced in plan.changed
    ]
    if plan.twin is None:
        submission.supports = True
    elif not plan.is_echo:
        add_support(tx, memory, submission)
    if neighbours.is_contested(memory):
        tx.journal(memory)  # Its state names its writes, and bars their replay after a restore.
    if plan.changed:
        ended = [replaced for replaced, stays in zip(plan.changed, narrowed, strict=True) if not stays]
        end_memories(tx, ended, "superseded")
        derive_children(tx, plan.changed)
    for rival in plan.rivals:
        if rival.status == memory.status == "active":  # The correction may just have made either stale.
            mark_conflict(tx, memory, rival)


def _create(tx: Transaction, submission: Submission, plan: Plan) -> MemoryRecord:
    """Make the candidate's memory, or fill its retracted one again."""
    candidate, stamp = plan.candidate, plan.stamp
    content = {
        "text": without_passages(candidate.text, plan.withheld),
        "value": candidate.value,
        "key": plan.key,
        "restrictions": stamp.restrictions,
        **plan.annotations,
    }
    fields: dict[str, Any] = {
        "slot": plan.slot,
        "fingerprint": plan.keys.fingerprint,
        "topic": plan.keys.topic,
        "purposes": stamp.purposes,
        "categories": stamp.categories,
        "jurisdictions": stamp.jurisdictions,
        "lead": submission.id,
        "tier": stamp.tier,
        "outsider": stamp.outsider,
        "sensitivity": stamp.sensitivity,
        "observed_at": stamp.observed_at,
        "confirmed_at": submission.received_at,
        "expires_at": submission.expires_at,
        "due_at": submission.expires_at,
        "content": tx.vault.seal(
            submission.tenant, submission.subject, with_reading(content, plan.keys.reading)
        ),
        "status": "active",
    }
    if submission.memory_id and (retracted := tx.get(MemoryRecord, submission.memory_id)):
        for name, value in fields.items():
            setattr(retracted, name, value)
        if _was_left_archived(tx, retracted):
            retracted.status = "archived"
        derive_children(tx, [retracted])
        return retracted
    return tx.add(
        MemoryRecord(
            id=submission.id,
            tenant=submission.tenant,
            scope=plan.keys.scope,
            owner=plan.keys.owner,
            subject=submission.subject,
            kind=candidate.kind,
            language=primary_language(candidate.language),
            created_at=submission.received_at,
            since=tx.now,
            **fields,
        )
    )


def _was_left_archived(tx: Transaction, memory: MemoryRecord) -> bool:
    moves = tx.find(Submission, memory_id=memory.id, op=("archive", "restore"), outcome="admitted")
    return bool(moves) and max(moves, key=lambda move: (move.decided_at, move.received_at)).op == "archive"


def _supersede(
    tx: Transaction, submission: Submission, replaced: MemoryRecord, memory: MemoryRecord, is_inferred: bool
) -> bool:
    """Take the correction's purposes from `replaced`. True when it stays, for others."""
    taken = [purpose for purpose in replaced.purposes if purpose in memory.purposes]
    submission.effects = [
        *submission.effects,
        effect_on(tx, "supersede", replaced) | {"purposes": taken, "inferred": is_inferred},
    ]
    memory.pinned |= replaced.pinned
    # No restore may give back an authority that has been withdrawn, or words that their subject has corrected.
    must_last = submission.writer == SUBJECT.name or (
        replaced.tier == "verified" and content_of(tx, replaced)["value"] is not None
    )
    if len(taken) < len(replaced.purposes):
        replaced.purposes = [purpose for purpose in replaced.purposes if purpose not in taken]
        if must_last:
            tx.journal_narrowed([submission])
        return True
    replaced.successor = memory.id
    if must_last:
        tx.journal(replaced)
    return False


def _operate(tx: Transaction, neighbours: Neighbours, submission: Submission, target: MemoryRecord) -> None:
    submission.memory_id = target.id
    submission.effects = [effect_on(tx, submission.op, target)]
    match submission.op:
        case "pin" | "unpin":
            if target.pinned == (submission.op == "pin"):
                submission.effects = []
            target.pinned = submission.op == "pin"
        case "restore":
            return_to_use(tx, target)
            neighbours.forget()
        case "archive":
            set_aside(tx, [target], "archived")
        case _:
            for support in supports_of(tx, [target])[target.id]:
                note_statement(tx, support)
            end_memories(tx, [target], "deleted")
            derive_children(tx, [target])
