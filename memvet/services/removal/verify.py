"""Answer whether a person was erased by looking at what the ledger and the index hold, not at a receipt."""

import math
from collections import Counter
from collections.abc import Iterator

from memvet.errors import MemvetError, NotFound
from memvet.ledger import audit
from memvet.ledger.queries.tenants import has_spared_key
from memvet.ledger.transaction import Transaction
from memvet.records import (
    ActionRecord,
    Grant,
    KeptRecord,
    MemoryRecord,
    ReceiptRecord,
    Submission,
    TokenRecord,
)
from memvet.schemas.listing import LONGEST_PAGE, batches
from memvet.schemas.proof import ErasureCheck, Finding
from memvet.schemas.review import AboutSubject
from memvet.schemas.token import AUDITORS
from memvet.schemas.vocabulary import moment
from memvet.services.lifecycle.holds import held_of
from memvet.services.lifecycle.signoffs import with_subject_unnamed
from memvet.services.removal.receipts import erasures_of
from memvet.services.runtime.deployment import Deployment, deferred_projection
from memvet.services.runtime.principal import Principal

_INDEX_WAIT_SECONDS = 3


@deferred_projection()  # Draining the outbox would change what it has come to look at.
def verify_erasure(
    deployment: Deployment, principal: Principal, tenant: str, request: AboutSubject
) -> ErasureCheck:
    """Look, and write only an audit entry, which names the removal and not the person."""
    principal.require(AUDITORS, tenant, every_purpose=True)
    with deployment.read() as tx:
        if not audit.head(tx.connection, tenant)[0]:
            raise NotFound("This ledger has no records of this tenant.", code="no_records")
        subjects = tx.pseudonyms.subjects(tenant, request.subject_id)
        erasures = erasures_of(tx, tenant, subjects)
        last = max(erasures, key=lambda erasure: erasure.at, default=None)
        taken = tx.find(
            Submission, handle=[name for erasure in erasures for name in erasure.entry["handles"]]
        )
        derived = tx.load(MemoryRecord, [write.memory_id for write in taken if write.memory_id]).values()
        # A shared memory that others have stated too outlives the person.
        memories = {*tx.find(MemoryRecord, subject=subjects), *(m for m in derived if m.status == "erased")}
        end = last.at if last and not last.entry["block"] else math.inf
        left, since = Counter[str](), Counter[str]()
        for kind, at in _traces(tx, subjects, memories):
            (left if at <= end else since)[kind] += 1
        if keys := sum(map(tx.vault.has_key, subjects)):
            (since if since else left)["keys"] = keys
        # What an offboarding keeps is of other people too.
        kept_ids = [name for erasure in erasures if erasure.kind == "subject" for name in erasure.kept]
        copies = {
            *tx.find(KeptRecord, tenant=tenant, subject=subjects),
            *tx.load(KeptRecord, kept_ids).values(),
        }
        held = set(held_of(tx, copies))
        for row in copies - held:
            (left if row.at <= end else since)["copies"] += 1
        kept = len(held) + sum(has_spared_key(tx, tenant, subject) for subject in subjects)
    points = _count_points(deployment, [memory.id for memory in memories if memory.created_at <= end])
    if points:
        left["index_points"] = points
    findings: dict[Finding, object] = {
        "never_erased": last is None,
        "left": left,
        "returned": since,
        "held": kept,
        "index_unreachable": points is None,
        "unconfirmed": any(erasure.completed_at is None for erasure in erasures),
        "erased": True,
    }
    finding = next(name for name, holds in findings.items() if holds)
    actor = with_subject_unnamed(principal.signoff("verify"), request.subject_id).actor
    with deployment.write() as tx:
        tx.audit(tenant, "erasure_verified", actor, finding=finding, removal_id=last and last.id)
    return ErasureCheck(
        erased=finding == "erased",
        finding=finding,
        erased_at=moment(last.at) if last else None,
        removal_id=last.id if last else None,
        left=left,
        since=since,
        kept=kept,
        index_checked=points is not None,
        checked_at=moment(tx.now),
    )


def _traces(tx: Transaction, subjects: list[str], memories: set[MemoryRecord]) -> Iterator[tuple[str, float]]:
    """Yield the kind and the date of each record that still says something about them."""
    for memory in memories:
        if memory.content or memory.status != "erased":
            yield "memories", memory.created_at
    writes = [write for write in tx.find(Submission, subject=subjects) if write.content or write.provenance]
    yield from (("candidates", write.received_at) for write in writes)
    yield from (("recalls", receipt.at) for receipt in tx.find(ReceiptRecord, subject=subjects))
    yield from (("actions", action.at) for action in tx.find(ActionRecord, subject=subjects))
    yield from (("tokens", token.created_at) for token in tx.find(TokenRecord, subject=subjects))
    latest = max((write.received_at for write in writes), default=0)  # An answer has no date of its own.
    yield from (("answers", latest) for _ in tx.find(Grant, subject=subjects))


def _count_points(deployment: Deployment, memory_ids: list[str]) -> int | None:
    """Count these memories' points. None if the index cannot be asked."""
    handle = deployment.index_handle
    try:
        with handle.in_use():
            opened = handle.open_existing(wait=_INDEX_WAIT_SECONDS)
            if opened is None:
                return None if handle.state().live else 0
            opened.index.probe()
            return sum(len(opened.index.meanings(ids)) for ids in batches(memory_ids, LONGEST_PAGE))
    except MemvetError:
        return None
