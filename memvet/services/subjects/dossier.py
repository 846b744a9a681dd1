"""Show what is kept about one person, to them or to an officer."""

from collections import defaultdict
from typing import NamedTuple

from memvet.records import MemoryRecord, ReviewRecord, Submission
from memvet.schemas.listing import Page, Selection
from memvet.schemas.reasons import FIRST_WRITE
from memvet.schemas.review import Case
from memvet.schemas.subject import ContestResult, FirstHeard, OwnMemory, Waiting
from memvet.schemas.token import OFFICERS
from memvet.schemas.vocabulary import LIVING, moment
from memvet.schemas.writer import SUBJECT
from memvet.services.lifecycle.undo import replaced_by_inference
from memvet.services.lifecycle.views import case_view
from memvet.services.reports.memories import memory_page
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal
from memvet.services.subjects.contests import contest_results
from memvet.services.subjects.reach import Reach
from memvet.services.subjects.waiting import waiting_views
from memvet.services.subjects.writers import answered

MOST_REJECTIONS = 100


class Dossier(NamedTuple):
    memories: list[OwnMemory]  # In use, or able to return to use. Newest first.
    earlier: list[OwnMemory]  # Out of use, but their content is still kept.
    held: list[Waiting]  # Waiting for a reviewer.
    asking: dict[str, list[Waiting]]  # Writers that wait for the subject's answer, with what they sent.
    answered: dict[str, bool]  # Writers that the subject has allowed or refused.
    contested: set[str]
    results: list[ContestResult]
    returnable: set[str]  # Those of the earlier ones that the subject can bring back.
    rejected: int
    rejections: list[Case]  # The newest of them, for an officer alone.
    is_whole: bool  # Neither its purposes nor the policy could have left anything out.


def dossier(deployment: Deployment, principal: Principal, tenant: str, subject_id: str) -> Dossier:
    """Show what is kept about a person: to an officer all of it, and to their own link what that may show."""
    is_their_own = principal.subject_id == subject_id
    principal.require(("subject",) if is_their_own else OFFICERS, tenant, every_purpose=not is_their_own)
    with deployment.read() as tx:
        reach = Reach(deployment, tx, principal, tenant, subject_id)
        memories, writes = _own_views(reach, list(reach.records)), reach.writes()
        waiting = waiting_views(reach, writes)
        held: list[Waiting] = []
        asking: dict[str, list[Waiting]] = defaultdict(list)
        for case in waiting:
            asks = any(reason.code == FIRST_WRITE for reason in case.decision.reasons)
            (asking[case.decision.writer] if asks else held).append(case)
        contests = tx.find(ReviewRecord, memory_id=list(reach.records), kind="contested")
        rejected = [write for write in reversed(writes) if write.outcome == "rejected" and write.provenance]
        found = Dossier(
            memories=[memory for memory in memories if memory.status in LIVING],
            earlier=[
                memory
                for memory in memories
                if memory.status not in LIVING and (memory.text or memory.value is not None)
            ],
            held=held,
            asking=dict(asking),
            answered=answered(reach, writes),
            contested={item.memory_id for item in contests if item.memory_id},
            results=contest_results(reach, writes),
            returnable={
                record.id
                for record in reach.records.values()
                if reach.has_whole(record.id) and replaced_by_inference(tx, record)
            },
            rejected=len(rejected),
            rejections=[] if is_their_own else [case_view(tx, write) for write in rejected[:MOST_REJECTIONS]],
            is_whole=principal.has_every_purpose and not reach.withheld.kept,
        )
    shown = [memory.memory_id for memory in (*found.memories, *found.earlier)]
    shown += [case.decision.decision_id for case in (*waiting, *found.rejections)]
    principal.log_viewing(deployment, tenant, "subjects", shown)
    return found


def list_own_memories(
    deployment: Deployment, link: Principal, cursor: str | None, limit: int
) -> Page[OwnMemory]:
    """Show all that is on record about the subject and open to their link, in any status, oldest first."""
    with deployment.read() as tx:
        reach = Reach.of_link(deployment, tx, link)
        page = memory_page(
            tx,
            Selection(tenant_id=reach.tenant, subject_id=link.subject_id),
            lambda memory: memory.memory_id in reach.records,
            cursor,
            limit,
            everything=True,
        )
        ids = [memory.memory_id for memory in page.items]
        memories = _own_views(reach, ids)
    link.log_viewing(deployment, reach.tenant, "subjects", ids)
    return Page(items=memories, next_cursor=page.next_cursor)


def _own_views(reach: Reach, memory_ids: list[str]) -> list[OwnMemory]:
    writes: dict[str | None, list[Submission]] = defaultdict(list)
    found = reach.tx.find(Submission, memory_id=memory_ids, outcome="admitted", op=("add", "update"))
    for write in sorted(found, key=lambda write: write.received_at):
        writes[write.memory_id].append(write)
    views = []
    for memory in reach.views(memory_ids):
        own = writes[memory.memory_id]
        confirmed = [
            write.received_at
            for write in own
            if write.writer == SUBJECT.name and write.id != memory.memory_id
        ]
        views.append(
            OwnMemory(
                **dict(memory),
                first_heard=_first_heard(reach, reach.records[memory.memory_id], own),
                subject_confirmed_at=moment(confirmed[-1]) if confirmed else None,
            )
        )
    return views


def _first_heard(reach: Reach, memory: MemoryRecord, writes: list[Submission]) -> FirstHeard:
    """A memory shows its best support, which a confirmation becomes. The subject is told of the first."""
    first = next((write for write in writes if write.supports), None) or reach.tx.get(Submission, memory.lead)
    assert first
    is_a_guess = (reach.tx.vault.unseal(first.provenance) or {}).get("basis") in ("inference", "hypothesis")
    return FirstHeard.model_validate(
        {
            "source_type": "inference" if is_a_guess else first.source_type or "agent",
            "writer": first.writer,
            "at": moment(first.received_at),
        }
    )
