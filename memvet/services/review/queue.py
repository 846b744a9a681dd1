"""What a reviewer looks at: the queue, the rejections, and single decisions."""

from collections.abc import Iterator
from itertools import islice

from memvet.errors import InvalidInput, Refused
from memvet.ledger import audit
from memvet.ledger.queries import listings
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, ReviewRecord, Submission, WriterRecord
from memvet.schemas.decision import Decision, Reason
from memvet.schemas.listing import Page, Selection, every_item
from memvet.schemas.reasons import RULES
from memvet.schemas.review import Case, ReviewItem, Signoff
from memvet.schemas.vocabulary import Outcome, moment
from memvet.schemas.writer import RESERVED_NAMES
from memvet.services.lifecycle.lookup import locked, lookup, owned
from memvet.services.lifecycle.signoffs import with_its_subject_unnamed, without_secrets_in
from memvet.services.lifecycle.views import case_view, decision_view, memory_views
from memvet.services.runtime.deployment import Deployment

_PAGE = 500
# Only a classifier's mistakes can teach it. A secret's excerpt has nothing left to learn from.
_LEARNED = ("instruction.", "authority.claim", "authority.unsure", "provenance.tool_error")


def list_queue(
    deployment: Deployment, selection: Selection, cursor: str | None = None, limit: int = _PAGE
) -> Page[ReviewItem]:
    """Oldest first."""
    with deployment.read() as tx:
        rows = listings.review_page(tx, selection, cursor, limit + 1)
        after = (
            listings.cursor_after(rows[limit - 1].opened_at, rows[limit - 1].id)
            if len(rows) > limit
            else None
        )
        return Page(items=item_views(tx, rows[:limit]), next_cursor=after)


def get_item(deployment: Deployment, tenant: str, item_id: str) -> ReviewItem:
    with deployment.read() as tx:
        return item_views(tx, [owned(tx, ReviewRecord, tenant, item_id)])[0]


def find_item_id(deployment: Deployment, tenant: str, name: str, *, side: str | None = None) -> str:
    """The item that an item id, a memory id or a candidate id stands for.

    Where several are all about the memory `side`, any of them will do.
    """
    with deployment.read() as tx:
        if lookup(tx, ReviewRecord, tenant, name) or not name.isprintable():
            return name
        named = _candidates_named(tx, tenant, name)
        items = tx.find(ReviewRecord, submission_id=[name, *(one.id for one in named)], tenant=tenant)
        memory_ids = {name, *_memories_of(named)}
        items = items or tx.find(ReviewRecord, memory_id=memory_ids, tenant=tenant)
        items = items or tx.find(ReviewRecord, other_id=memory_ids, tenant=tenant, kind="conflict")
    if len(items) > 1 and not all(
        side and item.kind != "held" and side in (item.memory_id, item.other_id) for item in items
    ):
        raise InvalidInput(
            f"It names {len(items)} items. Choose one: {', '.join(item.id for item in items)}."
        )
    return items[0].id if items else named[0].id if named else name


def find_memory_id(deployment: Deployment, tenant: str, name: str) -> str:
    """The memory that a memory id or a candidate id stands for. Any other name is given back."""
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
    stating = [one for one in writes if one.outcome == "admitted" and one.writes_content]
    return sorted({one.memory_id for one in stating if one.memory_id})


def list_cases(
    deployment: Deployment,
    selection: Selection,
    outcome: Outcome = "rejected",
    cursor: str | None = None,
    limit: int = _PAGE,
    *,
    mistaken: bool = False,
) -> Page[Case]:
    """Decisions of one outcome, newest first. Of an erased candidate there is nothing left to list."""

    def on_record(tx: Transaction, start: str | None) -> Iterator[Submission]:
        size = limit + 1
        while page := listings.submission_page(tx, selection, outcome, start, size, mistaken=mistaken):
            yield from (one for one in page if one.provenance is not None)
            start, size = listings.cursor_after(page[-1].received_at, page[-1].id), _PAGE

    with deployment.read() as tx:
        rows = list(islice(on_record(tx, cursor), limit + 1))
        after = (
            listings.cursor_after(rows[limit - 1].received_at, rows[limit - 1].id)
            if len(rows) > limit
            else None
        )
        tx.vault.expect_sealed(row.provenance for row in rows)
        return Page(items=[case_view(tx, row) for row in rows[:limit]], next_cursor=after)


def get_case(deployment: Deployment, tenant: str, decision_id: str) -> Case:
    with deployment.read() as tx:
        return case_view(tx, owned(tx, Submission, tenant, decision_id))


def find_decision(deployment: Deployment, tenant: str, writer: str, candidate_id: str) -> Decision | None:
    """A writer's current decision under its own id. None while the candidate is still on its way."""
    with deployment.read() as tx:
        known = tx.find(Submission, handle=tx.pseudonyms.handle(tenant, writer, candidate_id))
        if not known:
            return None
        decision = decision_view(tx, max(known, key=lambda one: (one.holds_id, one.decided_at)))
        return decision.model_copy(update={"candidate_id": candidate_id})


def mark_mistaken(
    deployment: Deployment, tenant: str, decision_id: str, signoff: Signoff, *, mistaken: bool = True
) -> Case:
    """Note that a rejection was wrong. It admits nothing: the writer must send the candidate again."""
    signoff = without_secrets_in(deployment, signoff)
    with locked(deployment, Submission, tenant, decision_id) as (tx, submission):
        if submission.outcome != "rejected" or submission.provenance is None:
            raise Refused("Only a rejection that is still on record can be marked as wrong.")
        submission.mistaken = mistaken
        signoff = with_its_subject_unnamed(tx, submission, signoff)
        tx.audit_signed(
            tenant, submission.subject, "marked", signoff, decision_id=decision_id, mistaken=mistaken
        )
        return case_view(tx, submission)


def training_examples(deployment: Deployment, tenant: str) -> Iterator[dict[str, object]]:
    """The wrong rejections whose excerpt is still kept, as harmless rows for `memvet train`."""
    selection = Selection(tenant_id=tenant)
    for case in every_item(lambda cursor: list_cases(deployment, selection, cursor=cursor, mistaken=True)):
        if case.text and any(reason.code.startswith(_LEARNED) for reason in case.decision.reasons):
            yield {"lang": case.language or "und", "labels": [], "text": case.text}


def list_tenants(deployment: Deployment) -> list[str]:
    with deployment.read() as tx:
        return [tenant for tenant in audit.tenants(tx.connection) if tenant]


def item_views(tx: Transaction, items: list[ReviewRecord]) -> list[ReviewItem]:
    records = tx.load(MemoryRecord, [one for item in items for one in (item.memory_id, item.other_id) if one])
    # The write that opened an item may have been revoked since, while its memory stays on another.
    write_ids = [records[item.memory_id].lead if item.memory_id else item.submission_id for item in items]
    submissions = tx.load(Submission, write_ids)
    tx.vault.expect_sealed(one.provenance for one in submissions.values())
    shown = [record for record in records.values() if record.status != "erased"]
    memories = {memory.memory_id: memory for memory in memory_views(tx, shown)}
    views = []
    for item, write_id in zip(items, write_ids, strict=True):
        case = case_view(tx, submissions[write_id])
        memory = memories.get(item.memory_id or "")
        own = {"text": memory.text, "value": memory.value, "expires_at": memory.expires_at} if memory else {}
        # A held item has its decision's reasons, and any that a revocation has added since.
        reasons = [] if memory else list(case.decision.reasons)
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
