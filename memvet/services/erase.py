"""Erase one subject or one memory, with its history and all that derives from it."""

from dataclasses import asdict

from memvet.errors import InvalidInput
from memvet.ledger import queries
from memvet.ledger.transaction import Transaction
from memvet.schemas.records import MemoryRecord, ReviewRecord, Submission
from memvet.schemas.removal import Erasure
from memvet.schemas.review import Signoff
from memvet.schemas.vocabulary import DAY, moment
from memvet.services import removal, signoffs
from memvet.services.core import Core
from memvet.services.lookup import owned
from memvet.services.removal import Order
from memvet.services.removal_receipts import await_completion, removal_fields


def erase_subject(
    core: Core, tenant: str, subject_id: str, signoff: Signoff, *, block: bool = False, dry_run: bool = False
) -> Erasure:
    """With `block`, what the subject says later is refused too."""
    if not (subject_id := subject_id.strip()):
        raise InvalidInput("The subject is empty. Name the person to erase.")
    reason = signoffs.without_id(signoffs.impersonal(core, signoff).reason, subject_id)
    signoff = signoffs.unnamed(Signoff(actor=signoff.actor, reason=reason[:2000]), subject_id)
    subject = core.marks.subject(tenant, subject_id)
    with core.write(keep=not dry_run) as tx:
        tx.lock([(tenant, subject)])
        seeds = tx.find(Submission, subject=subject)
        # The broker's clock may run ahead of ours.
        at = max([core.now(), *(one.received_at for one in seeds)])
        order = Order(tenant, "subject", at, subject, subject=subject, block=block)
        receipt = _erase(core, tx, order, seeds, signoff, dry_run)
    return receipt if dry_run else await_completion(core, receipt)


def erase_memory(
    core: Core, tenant: str, memory_id: str, signoff: Signoff, *, dry_run: bool = False
) -> Erasure:
    """The versions that it replaced go too, and the held candidates that would change one of them."""
    signoff = signoffs.impersonal(core, signoff)
    with core.read() as tx:
        subject = owned(tx, MemoryRecord, tenant, memory_id).subject
    with core.write(keep=not dry_run) as tx:
        tx.lock([(tenant, subject)])
        memory = owned(tx, MemoryRecord, tenant, memory_id)
        signoff = signoffs.about(tx, owned(tx, Submission, tenant, memory.lead), signoff)
        versions, wave = {memory.id}, [memory.id]
        while wave:
            earlier = queries.linked(tx, MemoryRecord, "successor", wave)
            wave = [one.id for one in earlier if one.id not in versions]
            versions.update(wave)
        order = Order(tenant, "memory", core.now(), subject=memory.subject)
        held = [item.submission_id for item in tx.find(ReviewRecord, other_id=versions, kind="held")]
        seeds = [*tx.find(Submission, memory_id=versions), *tx.load(Submission, [*versions, *held]).values()]
        receipt = _erase(core, tx, order, seeds, signoff, dry_run)
    return receipt if dry_run else await_completion(core, receipt)


def _erase(
    core: Core, tx: Transaction, order: Order, seeds: list[Submission], signoff: Signoff, dry_run: bool
) -> Erasure:
    toll = removal.execute(tx, order, signoff.actor, seeds)
    record = removal.register(tx, order, toll, signoff.actor, None)
    details = {
        "removal_id": order.id,
        "kind": order.kind,
        "memories": len(toll.memories),
        "block": order.block,
    }
    tx.audit_signed(
        order.tenant, order.subject if order.kind == "memory" else None, "erasure", signoff, **details
    )
    if not dry_run:
        core.journal.append(asdict(order))  # Before the commit: after a crash, the journal finishes the job.
    retention = tx.policy.retention
    topic_days = max(retention.model_dump(exclude={"backups_days"}).values())
    return Erasure(
        **removal_fields(tx, record),
        dry_run=dry_run,
        memory_ids=[memory.id for memory in toll.memories],
        candidates=len(toll.submissions),
        receipts=len(toll.receipts),
        actions=len(toll.actions),
        key_destroyed=toll.key_destroyed,
        blocked=order.block,
        topics_forget_by=moment(order.at + topic_days * DAY),
        backups_forget_by=moment(order.at + retention.backups_days * DAY),
    )
