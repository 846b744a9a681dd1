"""A subject confirms, brings back or corrects a memory. Their words pass the gate like any others."""

import uuid
from typing import Any

from memvet.errors import InvalidInput, Refused
from memvet.records import MemoryRecord, Submission
from memvet.schemas.candidate import CONTENT_FIELDS
from memvet.schemas.decision import Decision
from memvet.schemas.memory import Memory
from memvet.schemas.raw import RawRecord
from memvet.schemas.writer import SUBJECT
from memvet.services.admission.admit import admit
from memvet.services.admission.entries import Arrival
from memvet.services.lifecycle.lookup import locked, owned
from memvet.services.lifecycle.undo import reinstate, replaced_by_inference
from memvet.services.lifecycle.views import memory_views
from memvet.services.lifecycle.withheld import is_waiting_for_a_passage
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal
from memvet.services.subjects.reach import OUT_OF_USE, Reach, person_of

# What a memory's writer said about where it belongs, which the subject's version must repeat.
_CARRIED_OVER = ("scope", "kind", "run_id", "consent", "consent_ref")


def confirm(deployment: Deployment, link: Principal, memory_id: str) -> Decision:
    """Have the subject say it themselves: one more support, under the same limits.

    If the memory has purposes beyond the link, this is only recorded: a support would raise and prolong it there too.
    """
    memory, limits = _with_limits(deployment, link, memory_id)
    if memory.status != "active":
        raise Refused(OUT_OF_USE, code="out_of_use")
    with deployment.read() as tx:
        if is_waiting_for_a_passage(tx, owned(tx, MemoryRecord, memory.tenant_id, memory_id)):
            raise Refused("A passage of it waits for review, so it cannot be confirmed yet.", code="passage")
    if not link.reaches(memory.purposes):  # What derives from the memory that it repeats is an echo.
        limits |= {"purposes": memory.purposes, "derived_from": [memory_id]}
    return _say(deployment, limits | memory.model_dump(include={*CONTENT_FIELDS, "key", "language"}))


def bring_back(deployment: Deployment, link: Principal, memory_id: str) -> Decision:
    """Return to use, and confirm, a memory that a later statement replaced with no key. The later one stays."""
    tenant, _ = person_of(link)
    with locked(deployment, MemoryRecord, tenant, memory_id) as (tx, _):
        reach = Reach.of_link(deployment, tx, link)
        memory = reach.memory(memory_id)
        if reach.has_whole(memory_id) and replaced_by_inference(tx, memory):
            reinstate(tx, memory)
            if memory.status != "active":  # Its parent, its key or its purpose has gone meanwhile.
                raise Refused(OUT_OF_USE, code="out_of_use")
            tx.audit(tenant, "brought_back", SUBJECT.name, memory_id=memory.id)
    return confirm(deployment, link, memory_id)


def correct(
    deployment: Deployment,
    link: Principal,
    memory_id: str,
    text: str,
    *,
    keep_value: bool = False,
    language: str | None = None,
) -> Decision:
    """Replace a memory's text, for the link's purposes. The new words may be held or rejected.

    They may be in another language than the old, so without `language` they are recalled in every one.
    """
    memory, limits = _with_limits(deployment, link, memory_id)
    if not text.strip():
        raise InvalidInput("Write what the memory should say.", code="no_text")
    said = {"text": text, "value": memory.value if keep_value else None, "language": language}
    return _say(deployment, limits | said | {"op": "update", "target": memory_id})


def _with_limits(deployment: Deployment, link: Principal, memory_id: str) -> tuple[Memory, dict[str, Any]]:
    """Give the memory, and the fields that put a new candidate under its limits and the link's."""
    with deployment.read() as tx:
        reach = Reach.of_link(deployment, tx, link)
        record = reach.memory(memory_id)
        (memory,) = memory_views(tx, [record])
        provenance = tx.vault.unseal(owned(tx, Submission, reach.tenant, record.lead).provenance)
    return memory, {name: provenance.get(name) for name in _CARRIED_OVER} | {
        "tenant_id": reach.tenant,
        "subject_id": link.subject_id,
        "source": {"type": "user", "ref": f"subject-page:{uuid.uuid4()}"},
        "purposes": reach.purposes_of(memory),
        "jurisdiction": memory.jurisdiction,
        "restrictions": memory.restrictions,
        "category": next(iter(memory.categories), None),
        # A candidate names one category. It can have more only by inheriting them.
        "derived_from": [memory_id] if len(memory.categories) > 1 else [],
    }


def _say(deployment: Deployment, fields: dict[str, Any]) -> Decision:
    return admit(deployment, [Arrival(RawRecord("the subject's page", fields), SUBJECT, deployment.now())])[0]
