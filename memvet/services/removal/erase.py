"""Erase one subject or one memory, with its history and all that derives from it."""

from collections import defaultdict
from functools import reduce

from memvet.errors import NotFound
from memvet.gate.repeats import are_two_episodes, folded_text, is_a_copy
from memvet.ledger.pseudonyms import portable_pseudonym
from memvet.ledger.queries.records import has_writes, holding_content
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, ReviewRecord, Submission
from memvet.schemas.removal import Erasure, ErasureRequest, RemovalRequest
from memvet.schemas.review import Signoff
from memvet.schemas.token import OFFICERS
from memvet.schemas.vocabulary import DAY, LIVING, moment
from memvet.services.lifecycle.lookup import erasable, locked, owned
from memvet.services.lifecycle.second_person import require_second_person
from memvet.services.lifecycle.signoffs import (
    with_its_subject_unnamed,
    with_subject_unnamed,
    without_personal_data,
    without_subject_id,
)
from memvet.services.lifecycle.undo import has_inferred_successor
from memvet.services.removal.commit import commit_removal
from memvet.services.removal.order import RemovalOrder
from memvet.services.removal.previews import check_preview
from memvet.services.removal.receipts import await_completion, lasting_receipt, removal_fields
from memvet.services.removal.rolled_back import rolled_back_copies
from memvet.services.removal.signed import with_signature
from memvet.services.review.queue import find_memory_id
from memvet.services.runtime.deployment import Deployment, deferred_projection
from memvet.services.runtime.principal import Principal

_LONG_EXCERPT = 300  # Characters. Such an excerpt may be only a part of its text.


@deferred_projection()
def erase_subject(
    deployment: Deployment, principal: Principal, tenant: str, request: ErasureRequest
) -> Erasure:
    """Erase a person. With `block`, what they say later is refused too.

    Raises NotFound for an id that is not on record, unless it is to be blocked in a known tenant.
    """
    principal.require(OFFICERS, tenant, every_purpose=True)
    require_second_person(erase_subject, deployment, principal, tenant, request)
    subject_id, block, dry_run = request.subject_id, request.block, request.dry_run
    signoff = principal.signoff(request.reason)
    reason = without_subject_id(without_personal_data(deployment, signoff).reason, subject_id)
    signoff = with_subject_unnamed(Signoff(actor=signoff.actor, reason=reason[:2000]), subject_id)
    with deployment.write(keep=not dry_run) as tx:
        subjects = tx.pseudonyms.subjects(tenant, subject_id)  # An older ledger may have two spellings.
        tx.lock([(tenant, subject) for subject in subjects])
        is_known = any(tx.vault.has_key(subject) or has_writes(tx, subject=subject) for subject in subjects)
        may_block = block and has_writes(tx, tenant=tenant)
        portable = portable_pseudonym(tx.pseudonyms.portable_key(tenant), "subject", subject_id)
        receipts = []
        for subject in subjects:
            targets = tx.find(Submission, subject=subject)
            # The broker's clock may run ahead of ours.
            at = max([deployment.now(), *(submission.received_at for submission in targets)])
            order = RemovalOrder(
                tenant, "subject", at, subject, subject=subject, block=block, portable_subject=portable
            )
            receipts.append(_erase(tx, order, targets, signoff, dry_run))
        receipt = _as_previewed(reduce(_together, receipts), request)
    if not (is_known or may_block):
        raise NotFound(
            "This tenant has no records of this subject, so nothing was erased. Check how both are spelt."
            + ("" if dry_run else " What is still on its way for this id is barred all the same.")
        )
    return receipt if dry_run else with_signature(deployment, await_completion(deployment, receipt))


def _as_previewed(receipt: Erasure, request: RemovalRequest | None) -> Erasure:
    preview = request and check_preview(request, [*receipt.memory_ids, *["candidate"] * receipt.candidates])
    return receipt.model_copy(update={"preview": preview})


def _together(first: Erasure, last: Erasure) -> Erasure:
    added = ("memory_count", "memory_ids", "candidates", "receipts", "actions")
    return last.model_copy(update={name: getattr(first, name) + getattr(last, name) for name in added})


def erase_memory(
    deployment: Deployment,
    principal: Principal,
    tenant: str,
    memory_id: str,
    request: RemovalRequest,
    *,
    by_any_id: bool = False,
) -> Erasure:
    """Erase a memory, a held candidate or an excerpt. With `by_any_id`, a candidate's id stands for its memory."""
    principal.require(OFFICERS, tenant, every_purpose=True)
    if by_any_id:
        memory_id = find_memory_id(deployment, tenant, memory_id)
    require_second_person(erase_memory, deployment, principal, tenant, request, memory_id=memory_id)
    with deployment.read() as tx:
        erase = (
            erase_with_history
            if isinstance(erasable(tx, tenant, memory_id), MemoryRecord)
            else _erase_candidate
        )
    receipt = erase(
        deployment,
        tenant,
        memory_id,
        principal.signoff(request.reason),
        dry_run=request.dry_run,
        request=request,
    )
    return with_signature(deployment, receipt)


@deferred_projection()
def _erase_candidate(
    deployment: Deployment,
    tenant: str,
    decision_id: str,
    signoff: Signoff,
    *,
    dry_run: bool,
    request: RemovalRequest,
) -> Erasure:
    signoff = without_personal_data(deployment, signoff)
    with locked(deployment, Submission, tenant, decision_id, keep=not dry_run) as (tx, write):
        tx.vault.skips_damaged = True
        order = RemovalOrder(tenant, "memory", deployment.now(), subject=write.subject)
        receipt = _erase(tx, order, [write], with_its_subject_unnamed(tx, write, signoff), dry_run)
        receipt = _as_previewed(receipt, request)
    return receipt if dry_run else await_completion(deployment, receipt)


@deferred_projection()
def erase_with_history(
    deployment: Deployment,
    tenant: str,
    memory_id: str,
    signoff: Signoff,
    *,
    dry_run: bool = False,
    request: RemovalRequest | None = None,
    spare_current: bool = False,
) -> Erasure:
    """Erase a memory, its copies under other limits, the versions that they replaced, and held changes to those."""
    signoff = without_personal_data(deployment, signoff)
    with deployment.read() as tx:
        subject = owned(tx, MemoryRecord, tenant, memory_id).subject
    with deployment.write(keep=not dry_run) as tx:
        tx.lock([(tenant, subject)])
        tx.vault.skips_damaged = True
        memory = owned(tx, MemoryRecord, tenant, memory_id)
        signoff = with_its_subject_unnamed(tx, owned(tx, Submission, tenant, memory.lead), signoff)
        order = RemovalOrder(tenant, "memory", deployment.now(), subject=memory.subject)
        receipt = _erase(tx, order, history_writes(tx, memory, spare_current=spare_current), signoff, dry_run)
        receipt = _as_previewed(receipt, request)
    return receipt if dry_run else await_completion(deployment, receipt)


def history_writes(tx: Transaction, memory: MemoryRecord, *, spare_current: bool) -> list[Submission]:
    """Find the candidates that erasing a memory begins with."""
    versions = versions_and_copies(tx, memory, spare_current=spare_current)
    held = [item.submission_id for item in tx.find(ReviewRecord, other_id=versions, kind="held")]
    return [
        *tx.find(Submission, memory_id=versions),
        *tx.load(Submission, [*versions, *held]).values(),
        *_quoting(tx, memory, versions),
    ]


def versions_and_copies(tx: Transaction, memory: MemoryRecord, *, spare_current: bool = False) -> set[str]:
    """Give the ids of a memory, of its earlier versions, and of all that has their words: for a subject, in any scope.

    With `spare_current`, only a living memory has living copies: a later version may have an old one's words again.
    """
    whose = (
        {"subject": memory.subject} if memory.subject else {"tenant": memory.tenant, "owner": memory.owner}
    )
    contents = {other: tx.vault.unseal(other.content) or {} for other in tx.find(MemoryRecord, **whose)}
    related: dict[str, list[MemoryRecord]] = defaultdict(list)  # By successor, and by folded words.
    for other, content in contents.items():
        related[other.successor or ""].append(other)
        related[f" {folded_text(content.get('text'))}"].append(other)
    found, wave = {memory}, [memory]
    while wave:
        version = wave.pop()
        same_words = related[f" {folded_text(contents[version].get('text'))}"] if contents[version] else []
        copies = [
            other
            for other in same_words
            if other not in found
            and is_a_copy(contents[version], contents[other])
            and not are_two_episodes(version, other)
            and not (
                spare_current
                and other.status_at(tx.now) in LIVING
                and version.status_at(tx.now) not in LIVING
            )
        ]
        # An inferred replacement may be wrong, and then the earlier memory is another fact.
        earlier = [other for other in related[version.id] if not has_inferred_successor(tx, other)]
        wave += (new := {*copies, *earlier} - found)
        found |= new
    return {version.id for version in found}


def _quoting(tx: Transaction, memory: MemoryRecord, versions: set[str]) -> list[Submission]:
    """Find the held and rolled-back candidates, and the excerpts, that have the words of one of these versions."""
    wanted = [
        content
        for version in tx.load(MemoryRecord, versions).values()
        if (content := tx.vault.unseal(version.content))
    ]
    found = rolled_back_copies(tx, memory, wanted)
    for submission in holding_content(tx, memory.tenant, memory.subject):
        key = (tx.vault.unseal(submission.provenance) or {}).get("key")
        kept = (tx.vault.unseal(submission.content) or {}) | {"key": key}
        excerpt = folded_text(kept.get("text")) if submission.outcome == "rejected" else ""
        is_cut = len(excerpt) > _LONG_EXCERPT
        if any(
            is_a_copy(content, kept) or (is_cut and excerpt in folded_text(content["text"]))
            for content in wanted
        ):
            found.append(submission)
    return found


def _erase(
    tx: Transaction, order: RemovalOrder, targets: list[Submission], signoff: Signoff, dry_run: bool
) -> Erasure:
    record, reached = commit_removal(tx, order, targets, signoff)
    lasting = lasting_receipt(tx, record)
    return Erasure(
        **removal_fields(tx, record),
        dry_run=dry_run,
        memory_ids=[memory.id for memory in reached.memories],
        candidates=len(reached.submissions),
        receipts=len(reached.receipts),
        actions=len(reached.actions),
        key_destroyed=reached.key_destroyed,
        blocked=order.block,
        backups_forget_by=moment(order.at + tx.policy.retention.backups_days * DAY),
        **lasting.model_dump(include={"topics_forget_by", "key_copies", "key_forgotten_by"}),
    )
