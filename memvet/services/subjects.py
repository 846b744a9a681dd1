"""What is remembered about one person, and what they can do about it themselves."""

import uuid
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from memvet.errors import NotFound, Refused
from memvet.ledger.transaction import Transaction
from memvet.records import Grant, MemoryRecord, ReviewRecord, Submission
from memvet.schemas.decision import Decision
from memvet.schemas.memory import Memory
from memvet.schemas.raw import RawRecord
from memvet.schemas.reasons import FIRST_WRITE
from memvet.schemas.removal import Erasure
from memvet.schemas.review import Case, Signoff
from memvet.schemas.token import Identity
from memvet.schemas.vocabulary import ANY, LIVING
from memvet.schemas.writer import SUBJECT
from memvet.services.admission.admit import admit
from memvet.services.admission.entries import Arrival
from memvet.services.admission.grants import answers, parse_grantee
from memvet.services.lifecycle.lookup import locked, owned
from memvet.services.lifecycle.review_items import open_item
from memvet.services.lifecycle.role_limits import Withheld, kept_for_roles, withheld_records
from memvet.services.lifecycle.signoffs import without_secrets_in
from memvet.services.lifecycle.undo import suspend
from memvet.services.lifecycle.views import case_view, memory_views
from memvet.services.removal.erase import erase_memory
from memvet.services.review.grants import answer_writer
from memvet.services.runtime.deployment import Deployment

# The audit log outlives the subject's key, so it never has their name.
_SIGNOFF = Signoff(actor=SUBJECT.name, reason="On the subject's own page.")
# What a memory's writer said about where it belongs, which the subject's version must repeat.
_CARRIED_OVER = ("scope", "kind", "run_id", "language", "consent", "consent_ref")
_DELETE = "Please delete this."
_CONTESTABLE = ("active", "stale", "suspended")

# Says whether a record of these purposes is open to the reader.
Covers = Callable[[list[str]], bool]


class Dossier(NamedTuple):
    memories: list[Memory]  # In use, or able to return to use. Newest first.
    earlier: list[Memory]  # Out of use, but their content is still kept.
    held: list[Case]  # Waiting for a reviewer.
    asking: dict[str, list[Case]]  # Writers that wait for the subject's answer, with what they sent.
    answered: dict[str, bool]  # Writers that the subject has allowed or refused.
    confirmed: set[str]  # The memories that the subject has vouched for.
    contested: set[str]
    rejected: int


def dossier(deployment: Deployment, tenant: str, subject_id: str, link: Identity | None = None) -> Dossier:
    """What the subject's link may show or, with none, all that an operator may see."""
    subject = deployment.pseudonyms.subject(tenant, subject_id)
    covers: Covers = link.covers if link else lambda _: True
    with deployment.read() as tx:
        withheld = _withheld_from_links(deployment, tx, tenant, subject) if link else Withheld()
        records = [
            row
            for row in tx.find(MemoryRecord, subject=subject)
            if row.status != "erased" and covers(row.purposes) and row.id not in withheld.memories
        ]
        memories = memory_views(tx, sorted(records, key=lambda one: -one.created_at))
        writes = [
            row
            for row in sorted(tx.find(Submission, subject=subject), key=lambda row: row.received_at)
            if covers(row.purposes) and row.id not in withheld.decisions
        ]
        held: list[Case] = []
        asking: dict[str, list[Case]] = defaultdict(list)
        for one in writes:
            if one.outcome == "quarantined" and (one.due_at or 0) > tx.now:
                (asking[one.writer] if f" {FIRST_WRITE} " in one.codes else held).append(case_view(tx, one))
        contests = tx.find(ReviewRecord, memory_id=[one.id for one in records], kind="contested")
        return Dossier(
            memories=[one for one in memories if one.status in LIVING],
            earlier=[
                one for one in memories if one.status not in LIVING and (one.text or one.value is not None)
            ],
            held=held,
            asking=dict(asking),
            answered=_answered(tx, subject, writes, link, withheld),
            confirmed={one.memory_id for one in writes if one.memory_id and one.writer == SUBJECT.name},
            contested={item.memory_id for item in contests if item.memory_id},
            rejected=sum(one.outcome == "rejected" and one.provenance is not None for one in writes),
        )


def withheld_memory_ids(deployment: Deployment, tenant: str, subject_id: str) -> frozenset[str]:
    """The memories that no link shows."""
    with deployment.read() as tx:
        return _withheld_from_links(
            deployment, tx, tenant, tx.pseudonyms.subject(tenant, subject_id)
        ).memories


def require_shown(deployment: Deployment, link: Identity, memory_id: str) -> None:
    """A link acts only on what it shows."""
    tenant = link.tenants[0]
    with deployment.read() as tx:
        link.require_purposes(owned(tx, MemoryRecord, tenant, memory_id).purposes)
    if memory_id in withheld_memory_ids(deployment, tenant, link.subject_id or ""):
        raise NotFound("This tenant has no such memory.")


def confirm(deployment: Deployment, tenant: str, subject_id: str, memory_id: str) -> Decision:
    """The subject says it themselves: one more support, under the same limits."""
    memory, limits = _with_limits(deployment, tenant, subject_id, memory_id)
    if memory.status != "active":
        raise Refused("This memory is not in use, so it cannot be changed this way.")
    return _say(deployment, limits | {"text": memory.text, "value": memory.value, "key": memory.key})


def correct(deployment: Deployment, tenant: str, subject_id: str, memory_id: str, text: str) -> Decision:
    """The new words pass the gate like any others, so they may be held or rejected."""
    _, limits = _with_limits(deployment, tenant, subject_id, memory_id)
    return _say(deployment, limits | {"op": "update", "target": memory_id, "text": text})


def contest(deployment: Deployment, tenant: str, subject_id: str, memory_id: str, note: str) -> None:
    """Take the memory out of use until a reviewer has looked. Contesting it again replaces the note."""
    signoff = without_secrets_in(deployment, Signoff(actor=SUBJECT.name, reason=note))
    with locked(deployment, MemoryRecord, tenant, memory_id) as (tx, _):
        memory = _theirs(tx, tenant, subject_id, memory_id)
        if memory.status not in _CONTESTABLE or memory.expires_at <= tx.now:
            raise Refused("This memory is not in use, so it cannot be changed this way.")
        already = tx.find(ReviewRecord, memory_id=memory.id, kind="contested")
        item = already[0] if already else open_item(tx, memory, "contested", "gate.contested")
        item.note = tx.vault.seal(tenant, memory.subject, signoff.reason)
        suspend(tx, [memory])
        tx.audit(tenant, "contested", SUBJECT.name, item_id=item.id, memory_id=memory.id)


def delete(
    deployment: Deployment, tenant: str, subject_id: str, memory_id: str, covers: Covers
) -> Erasure | None:
    """Erase it, or give None and contest it if a verified, pinned or unseen memory would go."""
    with deployment.read() as tx:
        memory = _theirs(tx, tenant, subject_id, memory_id)
    doomed = erase_memory(deployment, tenant, memory_id, _SIGNOFF, dry_run=True).memory_ids
    withheld = withheld_memory_ids(deployment, tenant, subject_id)
    with deployment.read() as tx:
        needs_review = any(
            one.tier == "verified" or one.id in withheld or one.pinned or not covers(one.purposes)
            for one in tx.load(MemoryRecord, doomed).values()
        )
    if not needs_review:
        return erase_memory(deployment, tenant, memory_id, _SIGNOFF)
    if memory.status not in _CONTESTABLE or memory.expires_at <= deployment.now():
        raise Refused("This is kept on record, and only the organisation can delete it.")
    with deployment.read() as tx:
        earlier = tx.find(ReviewRecord, memory_id=memory_id, kind="contested")
        note = (tx.vault.unseal(earlier[0].note) if earlier else "").removeprefix(_DELETE).strip()
    contest(deployment, tenant, subject_id, memory_id, f"{_DELETE} {note}"[:2000].strip())
    return None


def answer(deployment: Deployment, link: Identity, writer: str, *, allowed: bool) -> list[Decision]:
    """Allow or refuse a writer that has asked, or change an earlier answer, for the link's purposes alone."""
    tenant, subject_id = link.tenants[0], link.subject_id or ""
    known = dossier(deployment, tenant, subject_id, link)
    seen = {case.decision.decision_id for case in known.asking.get(writer, [])}
    if not seen and writer not in known.answered:  # The same for one that the link leaves out.
        raise NotFound("No writer of this name has asked.")
    decisions = answer_writer(
        deployment, tenant, subject_id, writer, _SIGNOFF, allowed=allowed, purposes=link.purposes
    )
    return [decision for decision in decisions if decision.decision_id in seen]


def _withheld_from_links(deployment: Deployment, tx: Transaction, tenant: str, subject: str) -> Withheld:
    """By category and kind. A link's purposes are its issuer's choice."""
    kept = replace(kept_for_roles(deployment, tx, tenant, subject), purposes=frozenset())
    return withheld_records(tx, subject, kept)


def _answered(
    tx: Transaction, subject: str, writes: list[Submission], link: Identity | None, withheld: Withheld
) -> dict[str, bool]:
    """Whether each writer may write for any of the link's purposes. A writer's name can give a purpose away."""
    grantees = [parse_grantee(grant.writer) for grant in tx.find(Grant, subject=subject)]
    writers, purposes = {writer for writer, _ in grantees}, {ANY, *(purpose for _, purpose in grantees)}
    if link and not link.has_every_purpose:
        purposes = set(link.purposes)
    if withheld.kept or ANY not in purposes:
        writers &= {write.writer for write in writes}
    given = {writer: answers(tx, subject, writer, purposes) for writer in sorted(writers)}
    return {writer: True in said for writer, said in given.items() if said != {None}}


def _theirs(tx: Transaction, tenant: str, subject_id: str, memory_id: str) -> MemoryRecord:
    memory = owned(tx, MemoryRecord, tenant, memory_id)
    if memory.subject != tx.pseudonyms.subject(tenant, subject_id):
        raise NotFound("This tenant has no such memory.")
    return memory


def _with_limits(
    deployment: Deployment, tenant: str, subject_id: str, memory_id: str
) -> tuple[Memory, dict[str, Any]]:
    """The memory, and the fields that give a new candidate the same limits."""
    with deployment.read() as tx:
        record = _theirs(tx, tenant, subject_id, memory_id)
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
