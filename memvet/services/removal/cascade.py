"""The one way that anything is taken back for good, used by revocation, rollback, erasure and restores."""

from dataclasses import replace
from typing import Any

from memvet.gate.removals import is_imported, refs_of
from memvet.ledger.holds import columns_of
from memvet.ledger.queries.forms import drop_answers
from memvet.ledger.queries.records import children_of, linked_rows, receipts_of
from memvet.ledger.transaction import Transaction
from memvet.records import (
    ActionRecord,
    KeptRecord,
    MemoryRecord,
    ReviewRecord,
    Submission,
    Tombstone,
)
from memvet.schemas.reasons import objection
from memvet.schemas.vocabulary import RemovalKind, Status
from memvet.services.lifecycle.decisions import close_hold, record_decision
from memvet.services.lifecycle.derivation import derive_again, retire, supports_of
from memvet.services.lifecycle.holds import held_of
from memvet.services.lifecycle.portable import keep_imported_key, marks_of
from memvet.services.lifecycle.review_items import close_moot_items
from memvet.services.lifecycle.undo import undo
from memvet.services.removal.order import RemovalOrder, RemovalResult
from memvet.services.removal.rolled_back import forfeit_undo, keep_for_undo
from memvet.services.removal.tainted_runs import send_to_review, taint_runs, writes_after
from memvet.services.removal.wipe import wipe

_CODES: dict[RemovalKind, str] = {
    "source": "revoked.source",
    "writer": "revoked.writer",
    "purpose": "revoked.purpose",
    "consent": "revoked.consent",
    "rollback": "revoked.rolled_back",
    "subject": "erased.subject",
    "memory": "erased.memory",
    "tenant": "erased.tenant",
}


def execute_removal(
    tx: Transaction,
    order: RemovalOrder,
    actor: str,
    targets: list[Submission] | None = None,
    *,
    undoable: bool = True,
) -> RemovalResult:
    """Remove what the order names, and all that rests on it. The caller holds the tenant or subject.

    Without `targets` they are found from the order, so that it can be applied again to an older ledger.
    """
    tx.removal_id, tx.vault.skips_damaged = order.id, True
    reached = RemovalResult()
    targets = find_targets(tx, order) if targets is None else targets
    if order.kind == "rollback":  # What the gate had refused stays refused, and its id is barred too.
        order.handles = [*order.handles, *(write.handle for write in targets if write.holds_id)]
        targets = [write for write in targets if write.outcome != "rejected" or write.effects]
    removed = _without_purpose(tx, order, reached, targets) if order.kind == "purpose" else targets
    _cascade(tx, order, reached, removed, actor)
    forfeited = []
    if order.kind != "rollback":
        forfeited = forfeit_undo(tx, [*removed, *reached.submissions], reached.memories)
    elif undoable:
        memories = [(MemoryRecord, columns_of(memory)) for memory in reached.before.values()]
        keep_for_undo(
            tx, order.id, order.at, [*memories, *((Submission, was) for was in reached.submissions.values())]
        )
    # A revocation leaves its changes in place, for a rollback to undo.
    taken = [*reached.submissions, *(targets if order.kind == "rollback" else ())]
    if order.kind != "tenant":  # Its one tombstone bars them all.
        order.handles = sorted({*order.handles, *(write.handle for write in taken if write.holds_id)})
    if order.kind == "subject":
        order.sources = sorted(
            {*order.sources, *(write.source for write in reached.submissions if write.source)}
        )
    _add_tombstones(tx, order)
    if order.erases:  # The page that answered a form may have shown what is erased.
        drop_answers(tx.connection, order.tenant)
    if order.kind == "rollback":
        reached.restored = undo(tx, taken)
    for replaced in tx.find(
        MemoryRecord, successor=[memory.id for memory in reached.memories], status="superseded"
    ):
        tx.journal(replaced)  # Its correction is barred now, so no replay would replace it again.
    tx.journal_narrowed(reached.submissions)
    reached.receipts = receipts_of(tx, [memory.id for memory in reached.memories])
    gone = {memory.id for memory in reached.memories}
    acted = tx.find(ActionRecord, receipt_id=[receipt.id for receipt in reached.receipts])
    reached.actions = [action for action in acted if not gone.isdisjoint(action.memory_ids)]
    if order.erases:
        wipe(tx, order, reached)
    else:
        taint_runs(tx, reached.receipts)
        reached.followed = writes_after(tx, reached.receipts)
        reached.sent_to_review = send_to_review(tx, reached.followed)
    tx.holds.keep_losses(tx.now)
    reached.kept = _held(tx, order, reached, [*forfeited, *(write.id for write in removed)])
    tx.flush()
    return reached


def _held(tx: Transaction, order: RemovalOrder, reached: RemovalResult, others: list[str]) -> list[str]:
    """Find what legal holds keep of all that a removal names, also from earlier ones and from the sweep."""
    if not tx.holds.any_legal(order.tenant):
        return []
    rows: list[Any] = [*reached.submissions, *reached.memories, *reached.actions]
    rows += reached.receipts if order.erases else []
    found = tx.find(KeptRecord, record_id=[*others, *(row.id for row in rows)])
    if order.kind == "tenant":
        found += tx.find(KeptRecord, tenant=order.tenant)
    in_use = {memory.id for memory in reached.weakened}
    if order.kind == "subject" and order.mark:
        found += tx.find(KeptRecord, tenant=order.tenant, subject=order.mark)
    taken = (row for row in dict.fromkeys(found) if not (row.kind == "memory" and row.record_id in in_use))
    return [row.id for row in held_of(tx, taken)]


def find_targets(tx: Transaction, order: RemovalOrder) -> list[Submission]:
    targets = [write for write in tx.find(Submission, handle=order.handles) if write.holds_id]
    pseudonym = order.mark or ""
    match order.kind:
        case "source":
            targets += tx.find(Submission, source=pseudonym)
        case "consent":
            targets += tx.find(Submission, consent=pseudonym)
        case "writer":
            targets += tx.find(Submission, tenant=order.tenant, writer=order.name or "")
        case "purpose":
            within = {"subject": order.subject} if order.subject else {"tenant": order.tenant}
            targets += [write for write in tx.find(Submission, **within) if order.name in write.purposes]
        case "tenant":
            targets += tx.find(Submission, tenant=order.tenant)
        case "subject":
            targets += [
                write
                for write in tx.find(Submission, subject=pseudonym)
                if order.block or write.received_at <= order.at
            ]
    return list(dict.fromkeys(targets))


def _without_purpose(
    tx: Transaction, order: RemovalOrder, reached: RemovalResult, targets: list[Submission]
) -> list[Submission]:
    """Take the purpose from what has others too. Gives the submissions that must go altogether."""
    removed, went_before = [], set(order.handles)  # On an older ledger, those may still have other purposes.
    memories = tx.load(
        MemoryRecord, [write.memory_id for write in targets if write.supports and write.memory_id]
    )
    for submission in targets:
        memory = memories.get(submission.memory_id or "") if submission.supports else None
        if memory is None or set(memory.purposes) <= {order.name} or submission.handle in went_before:
            removed.append(submission)
            continue
        submission.purposes = [purpose for purpose in submission.purposes if purpose != order.name]
        if order.name in memory.purposes:
            memory.purposes = [purpose for purpose in memory.purposes if purpose != order.name]
            reached.weakened.append(memory)
    return removed


def _cascade(
    tx: Transaction, order: RemovalOrder, reached: RemovalResult, wave: list[Submission], actor: str
) -> None:
    """Reject the submissions, end each memory that is left without support, and go on to its children."""
    status: Status = "erased" if order.erases else "revoked"
    code = _CODES[order.kind]
    tx.flush()
    while wave := [
        submission
        for submission in dict.fromkeys(wave)
        if submission not in reached.submissions
        and not _gone(submission, order)
        and (order.kind != "tenant" or submission.tenant == order.tenant)
    ]:
        writes = [submission for submission in wave if submission.writes_content]
        # One that was retracted and came back as another's repeat still has a memory under its own id.
        touched = tx.load(
            MemoryRecord, [key for write in writes for key in (write.memory_id, write.id) if key]
        )
        tx.load(ReviewRecord, [submission.id for submission in wave if submission.outcome == "quarantined"])
        lost_support = {submission.memory_id for submission in wave if submission.supports}
        for submission in wave:
            _note_names(tx, order, submission)
            reached.submissions[submission] = columns_of(submission)
            reached.held += submission.outcome == "quarantined"
            if submission.outcome == "quarantined":
                close_hold(tx, submission)
            submission.supports, submission.final = False, True
            submission.content = submission.due_at = None
            record_decision(tx, submission, [objection(code)], status, actor, removal_id=order.id)
        remaining = supports_of(tx, touched.values())
        ended = [
            memory
            for memory in touched.values()
            if not remaining[memory.id] and memory.status not in (status, "erased")
        ]
        reached.weakened += [
            memory for memory in touched.values() if remaining[memory.id] and memory.id in lost_support
        ]
        reached.memories += ended
        for memory in ended:
            reached.before[memory.id] = replace(memory)
            retire(tx, memory, status)
        ids = [memory.id for memory in ended]
        wave = [*children_of(tx, ids), *linked_rows(tx, Submission, "memory_id", ids)]
        code = code if order.erases else "revoked.parent"
    close_moot_items(tx, reached.memories)
    reached.weakened = [
        memory for memory in dict.fromkeys(reached.weakened) if memory.id not in reached.before
    ]
    derive_again(tx, reached.weakened)


def _note_names(tx: Transaction, order: RemovalOrder, submission: Submission) -> None:
    """Note what recognises a write under another key file or in a grown file, while its names are known."""
    if (
        order.portable_key
        or order.kind not in ("subject", "memory", "rollback")
        or not (marks := marks_of(tx, submission))
    ):
        return
    ref = tx.vault.unseal(submission.provenance)["source"]["ref"]
    if order.kind == "subject":
        order.sources += [tx.pseudonyms.source(order.tenant, family) for family in refs_of(ref)[1:]]
    elif order.erases and is_imported(ref):  # Imported for another purpose, it would be another candidate.
        order.handles.append(marks.statement)
    order.portable_bars.append(marks.used_ref if order.kind == "subject" else marks.statement)


def _gone(submission: Submission, order: RemovalOrder) -> bool:
    """Whether an earlier removal has done all that this one would."""
    erased = submission.is_erased and submission.provenance is None
    return erased or (not order.erases and submission.final and submission.is_revoked)


def _add_tombstones(tx: Transaction, order: RemovalOrder) -> None:
    code = _CODES[order.kind]
    keys = [
        *order.handles,
        *(tx.pseudonyms.erased_source(order.mark or "", source) for source in order.sources),
    ]
    named = [order.mark]
    order.portable_bars = sorted(set(order.portable_bars))
    if order.portable_key:
        keep_imported_key(tx, order.tenant, order.portable_key)
        keys += order.portable_bars
        named.append(order.portable_subject)
    existing = tx.load(Tombstone, keys)
    for key in keys:
        if key not in existing:
            tx.add(Tombstone(key, code))
        elif order.erases:
            existing[key].code = code
    if order.period:
        named = [tx.pseudonyms.rollbacks(order.tenant)]
    for key in filter(None, named):
        tombstone = tx.get(Tombstone, key) or tx.add(Tombstone(key, code, order.at))
        if order.kind not in ("subject", "rollback") or order.block:
            tombstone.code, tombstone.until = (
                "erased.blocked" if order.block and order.subject else code,
                None,
            )
        elif tombstone.until is not None:
            tombstone.until = max(tombstone.until, order.at)
