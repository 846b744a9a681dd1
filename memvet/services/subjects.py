"""What is remembered about one person, and what they can do about it themselves."""

import uuid
from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

from memvet.errors import NotFound, Refused
from memvet.ledger.transaction import Transaction
from memvet.records import Grant, MemoryRecord, ReviewRecord, Submission
from memvet.schemas.candidate import CONTENT_FIELDS
from memvet.schemas.decision import Decision
from memvet.schemas.listing import Page, Selection
from memvet.schemas.memory import Memory
from memvet.schemas.raw import RawRecord
from memvet.schemas.reasons import FIRST_WRITE
from memvet.schemas.removal import Erasure
from memvet.schemas.review import Case, GrantRequest, Signoff
from memvet.schemas.token import OFFICERS, OPERATORS
from memvet.schemas.vocabulary import ANY, LIVING
from memvet.schemas.writer import SUBJECT
from memvet.services.access.writers import get_writer
from memvet.services.admission.admit import admit
from memvet.services.admission.entries import Arrival
from memvet.services.admission.grants import answers, parse_grantee
from memvet.services.lifecycle.lookup import locked, owned
from memvet.services.lifecycle.review_items import open_item
from memvet.services.lifecycle.role_limits import Withheld, kept_for_roles, withheld_records
from memvet.services.lifecycle.signoffs import without_secrets_in
from memvet.services.lifecycle.undo import reinstate, replaced_by_inference, suspend
from memvet.services.lifecycle.views import case_view, memory_views
from memvet.services.lifecycle.withheld import is_waiting_for_a_passage
from memvet.services.removal.erase import erase_with_history
from memvet.services.reports.memories import memory_page
from memvet.services.review.grants import answer_writer
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

# The audit log outlives the subject's key, so it never has their name.
_SIGNOFF = Signoff(actor=SUBJECT.name, reason="On the subject's own page.")
# What a memory's writer said about where it belongs, which the subject's version must repeat.
_CARRIED_OVER = ("scope", "kind", "run_id", "language", "consent", "consent_ref")
_DELETE = "Please delete this."
_OUT_OF_USE = "This memory is not in use, so it cannot be changed this way."
_CONTESTABLE = ("active", "stale", "suspended", "frozen")


class Dossier(NamedTuple):
    memories: list[Memory]  # In use, or able to return to use. Newest first.
    earlier: list[Memory]  # Out of use, but their content is still kept.
    held: list[Case]  # Waiting for a reviewer.
    asking: dict[str, list[Case]]  # Writers that wait for the subject's answer, with what they sent.
    answered: dict[str, bool]  # Writers that the subject has allowed or refused.
    confirmed: set[str]  # The memories that the subject has vouched for.
    contested: set[str]
    returnable: set[str]  # Those of the earlier ones that the subject can bring back.
    rejected: int


def dossier(deployment: Deployment, principal: Principal, tenant: str, subject_id: str) -> Dossier:
    """Show what is kept about a person: to an officer all of it, and to their own link what that may show."""
    is_their_own = principal.subject_id == subject_id
    principal.require(("subject",) if is_their_own else OFFICERS, tenant, every_purpose=not is_their_own)
    found = _read_dossier(deployment, principal, tenant, subject_id)
    cases = [*found.held, *(case for cases in found.asking.values() for case in cases)]
    shown = [memory.memory_id for memory in (*found.memories, *found.earlier)]
    principal.log_viewing(
        deployment, tenant, "subjects", [*shown, *(case.decision.decision_id for case in cases)]
    )
    return found


def _read_dossier(deployment: Deployment, principal: Principal, tenant: str, subject_id: str) -> Dossier:
    subject = deployment.pseudonyms.subject(tenant, subject_id)
    with deployment.read() as tx:
        withheld = _withheld_from(deployment, tx, principal)
        records = [
            row
            for row in tx.find(MemoryRecord, subject=subject)
            if row.status != "erased" and principal.reaches(row.purposes) and row.id not in withheld.memories
        ]
        memories = memory_views(tx, sorted(records, key=lambda memory: -memory.created_at))
        writes = [
            row
            for row in sorted(tx.find(Submission, subject=subject), key=lambda row: row.received_at)
            if principal.reaches(row.purposes) and row.id not in withheld.decisions
        ]
        held: list[Case] = []
        asking: dict[str, list[Case]] = defaultdict(list)
        for write in writes:
            if write.outcome == "quarantined" and (write.due_at or 0) > tx.now:
                (asking[write.writer] if write.has_reason(FIRST_WRITE) else held).append(case_view(tx, write))
        contests = tx.find(ReviewRecord, memory_id=[memory.id for memory in records], kind="contested")
        return Dossier(
            memories=[memory for memory in memories if memory.status in LIVING],
            earlier=[
                memory
                for memory in memories
                if memory.status not in LIVING and (memory.text or memory.value is not None)
            ],
            held=held,
            asking=dict(asking),
            answered=_answered(tx, subject, writes, principal, withheld),
            confirmed={
                write.memory_id for write in writes if write.memory_id and write.writer == SUBJECT.name
            },
            contested={item.memory_id for item in contests if item.memory_id},
            returnable={record.id for record in records if replaced_by_inference(tx, record)},
            rejected=sum(write.outcome == "rejected" and write.provenance is not None for write in writes),
        )


def list_own_memories(
    deployment: Deployment, link: Principal, cursor: str | None, limit: int
) -> Page[Memory]:
    """Show all that is on record about the subject and open to their link, in any status, oldest first."""
    tenant, subject_id = person_of(link)
    with deployment.read() as tx:
        withheld = _withheld_from(deployment, tx, link).memories
        page = memory_page(
            tx,
            Selection(tenant_id=tenant, subject_id=subject_id),
            lambda memory: link.reaches(memory.purposes) and memory.memory_id not in withheld,
            cursor,
            limit,
            everything=True,
        )
    link.log_viewing(deployment, tenant, "subjects", [memory.memory_id for memory in page.items])
    return page


def list_own_writers(deployment: Deployment, link: Principal) -> dict[str, tuple[bool | None, int]]:
    """List the writers that have asked, each with the subject's answer and how many of its writes wait."""
    found = _read_dossier(deployment, link, *person_of(link))
    return {
        name: (found.answered.get(name), len(found.asking.get(name, ())))
        for name in sorted({*found.asking, *found.answered})
    }


def person_of(link: Principal) -> tuple[str, str]:
    """Give the tenant and the subject whose link this is."""
    link.require(("subject",))
    return link.tenants[0], link.subject_id or ""


def confirm(deployment: Deployment, link: Principal, memory_id: str) -> Decision:
    """Have the subject say it themselves: one more support, under the same limits."""
    memory, limits = _with_limits(deployment, link, memory_id)
    if memory.status != "active":
        raise Refused(_OUT_OF_USE, code="out_of_use")
    with deployment.read() as tx:
        if is_waiting_for_a_passage(tx, owned(tx, MemoryRecord, memory.tenant_id, memory_id)):
            raise Refused("A passage of it waits for review, so it cannot be confirmed yet.", code="passage")
    return _say(deployment, limits | memory.model_dump(include={*CONTENT_FIELDS, "key"}))


def bring_back(deployment: Deployment, link: Principal, memory_id: str) -> Decision:
    """Return to use, and confirm, a memory that a later statement replaced with no key. The later one stays."""
    tenant, _ = person_of(link)
    with locked(deployment, MemoryRecord, tenant, memory_id) as (tx, _):
        memory = _shown_to(deployment, tx, link, memory_id)
        if replaced_by_inference(tx, memory):
            reinstate(tx, memory)
            if memory.status != "active":  # Its parent, its key or its purpose has gone meanwhile.
                raise Refused(_OUT_OF_USE, code="out_of_use")
            tx.audit(tenant, "brought_back", SUBJECT.name, memory_id=memory.id)
    return confirm(deployment, link, memory_id)


def correct(deployment: Deployment, link: Principal, memory_id: str, text: str) -> Decision:
    """Replace a memory's text. The new words pass the gate like any others, so they may be held or rejected."""
    _, limits = _with_limits(deployment, link, memory_id)
    return _say(deployment, limits | {"op": "update", "target": memory_id, "text": text})


def contest(deployment: Deployment, link: Principal, memory_id: str, note: str) -> None:
    """Take the memory out of use until a reviewer has looked. Contesting it again replaces the note."""
    tenant, _ = person_of(link)
    signoff = without_secrets_in(deployment, link.signoff(note))
    with locked(deployment, MemoryRecord, tenant, memory_id) as (tx, _):
        memory = _shown_to(deployment, tx, link, memory_id)
        if memory.status not in _CONTESTABLE or memory.expires_at <= tx.now:
            raise Refused(_OUT_OF_USE, code="out_of_use")
        already = tx.find(ReviewRecord, memory_id=memory.id, kind="contested")
        item = already[0] if already else open_item(tx, memory, "contested", "gate.contested")
        item.note = tx.vault.seal(tenant, memory.subject, signoff.reason)
        suspend(tx, [memory])
        tx.audit(tenant, "contested", SUBJECT.name, item_id=item.id, memory_id=memory.id)


def delete(deployment: Deployment, link: Principal, memory_id: str) -> Erasure | None:
    """Erase it, or give None and contest it if it needs approval, or a verified, pinned or unseen one would go."""
    with deployment.read() as tx:
        memory = _shown_to(deployment, tx, link, memory_id)
    doomed = erase_with_history(deployment, memory.tenant, memory_id, _SIGNOFF, dry_run=True).memory_ids
    with deployment.read() as tx:
        withheld = _withheld_from(deployment, tx, link).memories
        # One operator can issue a link, so a link must not erase what that operator alone could not.
        needs_review = "erasure" in tx.policy.second_person(memory.tenant) or any(
            row.tier == "verified" or row.id in withheld or row.pinned or not link.reaches(row.purposes)
            for row in tx.load(MemoryRecord, doomed).values()
        )
    if not needs_review:
        erasure = erase_with_history(deployment, memory.tenant, memory_id, _SIGNOFF)
        # They learn that a copy is kept. The reason may be an investigation of them.
        kept = [retention.model_copy(update={"reason": None}) for retention in erasure.kept]
        return erasure.model_copy(update={"kept": kept})
    if memory.status not in _CONTESTABLE or memory.expires_at <= deployment.now():
        raise Refused("This is kept on record, and only the organisation can delete it.", code="on_record")
    with deployment.read() as tx:
        earlier = tx.find(ReviewRecord, memory_id=memory_id, kind="contested")
        note = (tx.vault.unseal(earlier[0].note) if earlier else "").removeprefix(_DELETE).strip()
    contest(deployment, link, memory_id, f"{_DELETE} {note}"[:2000].strip())
    return None


def answer(deployment: Deployment, link: Principal, writer: str, *, allowed: bool) -> list[Decision]:
    """Allow or refuse a writer that has asked, or change an earlier answer, for the link's purposes alone."""
    tenant, subject_id = person_of(link)
    known = _read_dossier(deployment, link, tenant, subject_id)
    seen = {case.decision.decision_id for case in known.asking.get(writer, [])}
    if not seen and writer not in known.answered:  # The same for one that the link leaves out.
        raise NotFound("No writer of this name has asked.", code="no_writer")
    decisions = answer_writer(
        deployment, tenant, subject_id, writer, _SIGNOFF, allowed=allowed, purposes=link.purposes
    )
    return [decision for decision in decisions if decision.decision_id in seen]


def record_answer(
    deployment: Deployment, principal: Principal, tenant: str, request: GrantRequest
) -> list[Decision]:
    """Record the answer that a subject gave elsewhere, and decide the writer's waiting candidates by it."""
    principal.require(OPERATORS, tenant, every_purpose=True)
    # Beside the stores there are also writers that nobody registers, such as an MCP client.
    writer = get_writer(deployment, request.writer).name if principal.token_id else request.writer
    signoff = principal.signoff(request.reason)
    return answer_writer(deployment, tenant, request.subject_id, writer, signoff, allowed=request.allowed)


def _withheld_from(deployment: Deployment, tx: Transaction, principal: Principal) -> Withheld:
    """Find what a link must not show, by category and kind. Its purposes are its issuer's choice."""
    if principal.role != "subject":
        return Withheld()
    tenant, subject = principal.tenants[0], tx.pseudonyms.subject(*person_of(principal))
    kept = replace(kept_for_roles(deployment, tx, tenant, subject), purposes=frozenset())
    return withheld_records(tx, subject, kept)


def _answered(
    tx: Transaction, subject: str, writes: list[Submission], link: Principal, withheld: Withheld
) -> dict[str, bool]:
    """Say whether each writer may write for any of the link's purposes.

    A writer's name can give a purpose away.
    """
    grantees = [parse_grantee(grant.writer) for grant in tx.find(Grant, subject=subject)]
    writers, purposes = {writer for writer, _ in grantees}, {ANY, *(purpose for _, purpose in grantees)}
    if not link.has_every_purpose:
        purposes = set(link.purposes)
    if withheld.kept or ANY not in purposes:
        writers &= {write.writer for write in writes}
    given = {writer: answers(tx, subject, writer, purposes) for writer in sorted(writers)}
    return {writer: True in said for writer, said in given.items() if said != {None}}


def _shown_to(deployment: Deployment, tx: Transaction, link: Principal, memory_id: str) -> MemoryRecord:
    """Fetch a memory for a link, which acts only on what it shows."""
    tenant, subject_id = person_of(link)
    memory = owned(tx, MemoryRecord, tenant, memory_id)
    is_theirs = memory.subject == tx.pseudonyms.subject(tenant, subject_id)
    if not is_theirs or memory_id in _withheld_from(deployment, tx, link).memories:
        raise NotFound("This tenant has no such memory.", code="no_memory")
    link.require_purposes(memory.purposes)
    return memory


def _with_limits(deployment: Deployment, link: Principal, memory_id: str) -> tuple[Memory, dict[str, Any]]:
    """Give the memory, and the fields that put a new candidate under the same limits."""
    tenant, subject_id = person_of(link)
    with deployment.read() as tx:
        record = _shown_to(deployment, tx, link, memory_id)
        (memory,) = memory_views(tx, [record])
        provenance = tx.vault.unseal(owned(tx, Submission, tenant, record.lead).provenance)
    return memory, {name: provenance.get(name) for name in _CARRIED_OVER} | {
        "tenant_id": tenant,
        "subject_id": subject_id,
        "source": {"type": "user", "ref": f"subject-page:{uuid.uuid4()}"},
        "purposes": memory.purposes,
        "jurisdiction": memory.jurisdiction,
        "restrictions": memory.restrictions,
        "category": next(iter(memory.categories), None),
        # A candidate names one category. It can have more only by inheriting them.
        "derived_from": [memory_id] if len(memory.categories) > 1 else [],
    }


def _say(deployment: Deployment, fields: dict[str, Any]) -> Decision:
    return admit(deployment, [Arrival(RawRecord("the subject's page", fields), SUBJECT, deployment.now())])[0]
