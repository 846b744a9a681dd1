"""What a reviewer looks at: the queue, the rejections, and single decisions."""

from collections.abc import Callable
from functools import partial
from typing import Any

from memvet.errors import InvalidInput, NotFound, Refused
from memvet.ledger import audit
from memvet.ledger.queries import listings
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, ReviewRecord, Submission, WriterRecord
from memvet.schemas.candidate import CONTENT_FIELDS
from memvet.schemas.decision import Decision, Reason
from memvet.schemas.listing import LONGEST_PAGE, Page, Selection
from memvet.schemas.reasons import RULES
from memvet.schemas.report import DRILL_TENANTS
from memvet.schemas.review import Case, MarkRequest, ReviewItem
from memvet.schemas.token import AUDITORS, REVIEWERS, WRITERS
from memvet.schemas.vocabulary import NO_TENANT, moment
from memvet.schemas.writer import RESERVED_NAMES
from memvet.services.lifecycle.decisions import refuse_own_write
from memvet.services.lifecycle.lookup import locked, lookup, owned
from memvet.services.lifecycle.marks import mark_deadline
from memvet.services.lifecycle.paging import cut_page
from memvet.services.lifecycle.signoffs import with_its_subject_unnamed, without_secrets_in
from memvet.services.lifecycle.views import case_view, decision_view, memory_views
from memvet.services.review.listing import require_listing
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal


def list_queue(
    deployment: Deployment,
    principal: Principal,
    selection: Selection,
    cursor: str | None = None,
    limit: int = LONGEST_PAGE,
) -> Page[ReviewItem]:
    """Show what waits for a person, oldest first."""
    listed = partial(listings.items_in, selection=selection, purposes=principal.purpose_limit)
    return queue_page(deployment, principal, selection.tenant_id, listed, cursor, limit)


def queue_page(
    deployment: Deployment,
    principal: Principal,
    tenant: str,
    listed: Callable[[Transaction], Any],
    cursor: str | None,
    limit: int,
) -> Page[ReviewItem]:
    """Show a page of the items that a query selects. It must keep to the principal's purposes."""
    with deployment.read() as tx:
        require_listing(tx, principal, tenant)
        page = cut_page(
            partial(listings.review_page, tx, listed(tx)),
            "opened_at",
            lambda rows: {item.item_id: item for item in item_views(tx, rows)},
            cursor,
            limit,
        )
    principal.log_viewing(deployment, tenant, "queue", record_ids(page.items))
    return page


def get_item(deployment: Deployment, principal: Principal, tenant: str, item_id: str) -> ReviewItem:
    """Show one item of the queue."""
    principal.require(AUDITORS, tenant)
    with deployment.write() as tx:
        item = reachable_item(tx, principal, owned(tx, ReviewRecord, tenant, item_id))
        principal.audit_viewing(tx, tenant, "queue", record_ids([item]))
        return item


def reachable_item(tx: Transaction, principal: Principal, record: ReviewRecord) -> ReviewItem:
    """Give an item's view, or raise `Denied` if any side of it is beyond the principal's purposes."""
    (item,) = item_views(tx, [record])
    principal.require_purposes(_purposes(item))
    return item


def _purposes(item: ReviewItem) -> list[str]:
    return [*item.purposes, *(name for side in (item.memory, item.other) if side for name in side.purposes)]


def record_ids(items: list[ReviewItem]) -> list[str]:
    sides = [side.memory_id for item in items for side in (item.memory, item.other) if side]
    return [*(item.decision.decision_id for item in items), *sides]


def find_item_id(deployment: Deployment, tenant: str, name: str, *, side: str | None = None) -> str:
    """Find the item that an item id, a memory id or a candidate id stands for.

    Where several are all about the memory `side`, any of them will do.
    """
    with deployment.read() as tx:
        if lookup(tx, ReviewRecord, tenant, name) or not name.isprintable():
            return name
        named = _candidates_named(tx, tenant, name)
        items = tx.find(ReviewRecord, submission_id=[name, *(write.id for write in named)], tenant=tenant)
        memory_ids = {name, *_memories_of(named)}
        items = items or tx.find(ReviewRecord, memory_id=memory_ids, tenant=tenant)
        items = items or tx.find(ReviewRecord, other_id=memory_ids, tenant=tenant, kind="conflict")
    if len(items) > 1 and not all(
        side and item.kind not in ("held", "withheld") and side in (item.memory_id, item.other_id)
        for item in items
    ):
        raise InvalidInput(
            f"It names {len(items)} items. Choose one: {', '.join(item.id for item in items)}."
        )
    return items[0].id if items else named[0].id if named else name


def find_memory_id(deployment: Deployment, tenant: str, name: str) -> str:
    """Find the memory that a memory id or a candidate id stands for. Any other name is given back."""
    with deployment.read() as tx:
        if lookup(tx, MemoryRecord, tenant, name) or not name.isprintable():
            return name
        ids = _memories_of(_candidates_named(tx, tenant, name))
    if len(ids) > 1:
        raise InvalidInput(f"It names {len(ids)} memories. Choose one: {', '.join(ids)}.")
    return ids[0] if ids else name


def _candidates_named(tx: Transaction, tenant: str, candidate_id: str) -> list[Submission]:
    writers = [*RESERVED_NAMES, *(writer.id for writer in tx.find(WriterRecord))]
    return tx.find(
        Submission, handle=[tx.pseudonyms.handle(tenant, writer, candidate_id) for writer in writers]
    )


def _memories_of(writes: list[Submission]) -> list[str]:
    stating = [write for write in writes if write.outcome == "admitted" and write.writes_content]
    return sorted({write.memory_id for write in stating if write.memory_id})


def list_rejections(
    deployment: Deployment,
    principal: Principal,
    selection: Selection,
    cursor: str | None = None,
    limit: int = LONGEST_PAGE,
    *,
    mistaken: bool = False,
) -> Page[Case]:
    """Show the rejections, newest first. Of an erased candidate there is nothing left to list."""

    def view(rows: list[Submission]) -> dict[str, Case]:
        tx.vault.expect_sealed(row.provenance for row in rows)
        return {row.id: case_view(tx, row) for row in rows}

    with deployment.read() as tx:
        require_listing(tx, principal, selection.tenant_id)
        listed = listings.rejections_in(tx, selection, principal.purpose_limit, mistaken=mistaken)
        page = cut_page(partial(listings.submission_page, tx, listed), "received_at", view, cursor, limit)
    shown = [case.decision.decision_id for case in page.items]
    principal.log_viewing(deployment, selection.tenant_id, "rejections", shown)
    return page


def get_case(deployment: Deployment, principal: Principal, tenant: str, decision_id: str) -> Case:
    """Show what is kept of a held or rejected candidate."""
    principal.require(AUDITORS, tenant)
    with deployment.read() as tx:
        submission = owned(tx, Submission, tenant, decision_id)
        principal.require_purposes(submission.purposes)
        if submission.outcome == "admitted" or submission.provenance is None:
            raise NotFound("This candidate is admitted or erased, so nothing of it is kept for review.")
        case, what = case_view(tx, submission), "rejections" if submission.outcome == "rejected" else "queue"
    principal.log_viewing(deployment, tenant, what, [decision_id])
    return case


def get_decision(deployment: Deployment, principal: Principal, tenant: str, decision_id: str) -> Decision:
    """Give a decision as it stands. A writer sees only its own."""
    principal.require(("writer", *AUDITORS), tenant)
    with deployment.read() as tx:
        submission = owned(tx, Submission, tenant, decision_id)
        is_own = submission.writer == principal.name and principal.reaches_subject(
            tx, tenant, submission.subject
        )
        if principal.role == "writer" and not is_own:
            raise NotFound("This tenant has no such decision.")
        return _reachable_decision(tx, principal, submission)


def find_decision(
    deployment: Deployment, principal: Principal, tenant: str, candidate_id: str
) -> Decision | None:
    """Give a writer's current decision under its own id, or None while the candidate is on its way."""
    principal.require(WRITERS, tenant)
    with deployment.read() as tx:
        known = tx.find(Submission, handle=tx.pseudonyms.handle(tenant, principal.name, candidate_id))
        known = [write for write in known if principal.reaches_subject(tx, tenant, write.subject)]
        if not known:
            return None
        latest = max(known, key=lambda write: (write.holds_id, write.decided_at))
        return _reachable_decision(tx, principal, latest).model_copy(update={"candidate_id": candidate_id})


def _reachable_decision(tx: Transaction, principal: Principal, submission: Submission) -> Decision:
    # A candidate that could not be read has no tenant or purposes, and its writer must still learn why.
    if (submission.tenant and submission.purposes) or submission.writer != principal.name:
        principal.require_purposes(submission.purposes)
    return decision_view(tx, submission)


def mark_mistaken(
    deployment: Deployment, principal: Principal, tenant: str, decision_id: str, request: MarkRequest
) -> Case:
    """Mark a rejection as wrong. It admits nothing yet, but overrules what it can for the writer's next resend."""
    principal.require(REVIEWERS, tenant)
    signoff = without_secrets_in(deployment, principal.signoff(request.reason))
    with locked(deployment, Submission, tenant, decision_id) as (tx, submission):
        principal.require_purposes(submission.purposes)
        if submission.outcome != "rejected" or submission.provenance is None:
            raise Refused("Only a rejection that is still on record can be marked as wrong.")
        submission.mark_admits = request.mistaken and mark_deadline(tx, submission) is not None
        if submission.mark_admits:
            refuse_own_write(tx, submission, signoff)
        elif submission.mistaken and not request.mistaken:
            tx.journal(submission)  # Or a restore would bring the mark back.
        submission.mistaken = request.mistaken
        signoff = with_its_subject_unnamed(tx, submission, signoff)
        principal.audit_viewing(tx, tenant, "rejections", [decision_id], signoff.actor)
        tx.audit_signed(
            tenant, submission.subject, "marked", signoff, decision_id=decision_id, mistaken=request.mistaken
        )
        return case_view(tx, submission)


def list_tenants(deployment: Deployment, principal: Principal) -> list[str]:
    """List the principal's tenants. For one of every tenant, those on record, and then the deployment's own."""
    if not principal.has_every_tenant:
        return list(principal.tenants)
    with deployment.read() as tx:
        names = audit.tenants(tx.connection)
    return [*(name for name in names if name and not name.startswith(DRILL_TENANTS)), NO_TENANT]


def item_views(tx: Transaction, items: list[ReviewRecord]) -> list[ReviewItem]:
    records = tx.load(
        MemoryRecord, [side for item in items for side in (item.memory_id, item.other_id) if side]
    )
    # The write that opened an item may have been revoked since, while its memory stays on another.
    write_ids = [
        records[item.memory_id].lead if item.memory_id and item.kind != "withheld" else item.submission_id
        for item in items
    ]
    submissions = tx.load(Submission, write_ids)
    tx.vault.expect_sealed(write.provenance for write in submissions.values())
    shown = [record for record in records.values() if record.status != "erased"]
    memories = {memory.memory_id: memory for memory in memory_views(tx, shown)}
    views = []
    for item, write_id in zip(items, write_ids, strict=True):
        case = case_view(tx, submissions[write_id])
        memory = memories.get(item.memory_id or "")
        is_about_it = memory and item.kind != "withheld"
        own = memory.model_dump(include={*CONTENT_FIELDS, "expires_at"}) if memory and is_about_it else {}
        own |= {"flagged": []} if is_about_it else {}
        # A held item has its decision's reasons, and any that a revocation has added since.
        reasons = [] if is_about_it else list(case.decision.reasons)
        added = [code for code in item.codes.split() if code not in {reason.code for reason in reasons}]
        reasons += [Reason(code=code, message=RULES[code].message) for code in added]
        fields = dict(case) | {
            "item_id": item.id,
            "kind": item.kind,
            "reasons": reasons,
            "opened_at": moment(item.opened_at),
            "expires_at": moment(item.expires_at or 0),
            "memory": memory,
            "other": memories.get(item.other_id or ""),
            "note": tx.vault.unseal(item.note),
        }
        views.append(ReviewItem(**fields | own))
    return views
