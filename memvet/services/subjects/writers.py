"""The writers that must ask a subject, and the subject's answers."""

from collections import Counter
from collections.abc import Collection

from memvet.errors import NotFound
from memvet.records import Grant, Submission
from memvet.schemas.decision import Decision
from memvet.schemas.reasons import FIRST_WRITE
from memvet.schemas.review import GrantRequest
from memvet.schemas.token import OPERATORS
from memvet.schemas.vocabulary import ANY
from memvet.services.access.writers import get_writer
from memvet.services.admission.grants import answers, parse_grantee
from memvet.services.review.grants import answer_writer
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal
from memvet.services.subjects.reach import SIGNOFF, Reach, person_of
from memvet.services.subjects.waiting import waiting_views


def list_own_writers(deployment: Deployment, link: Principal) -> dict[str, tuple[bool | None, int]]:
    """List the writers that have asked, each with the subject's answer and how many of its writes wait."""
    with deployment.read() as tx:
        reach = Reach.of_link(deployment, tx, link)
        writes = reach.writes()
        given, asking = answered(reach, writes), Counter(write.writer for write in _asking(reach, writes))
    return {name: (given.get(name), asking[name]) for name in sorted({*asking, *given})}


def answer(
    deployment: Deployment, link: Principal, writer: str, *, allowed: bool, may_change: Collection[str] = ()
) -> list[Decision]:
    """Allow or refuse a writer that has asked, or change an earlier answer, for the link's purposes alone.

    `may_change` has the memories that the subject was shown beside its waiting writes.
    """
    tenant, subject_id = person_of(link)
    with deployment.read() as tx:
        reach = Reach.of_link(deployment, tx, link)
        writes = reach.writes()
        waiting = waiting_views(reach, [write for write in _asking(reach, writes) if write.writer == writer])
        if not waiting and writer not in answered(
            reach, writes
        ):  # The same for one that the link leaves out.
            raise NotFound("No writer of this name has asked.", code="no_writer")
        # A correction takes only its own purposes from a memory. Any other operation acts on the whole of it.
        acted_on = {
            memory.memory_id
            for case in waiting
            if case.op not in ("add", "update")
            for memory in case.changes
        }
        agreed = {
            name
            for name in may_change
            if name in reach.records and (name not in acted_on or reach.has_whole(name))
        }
    decisions = answer_writer(
        deployment,
        tenant,
        subject_id,
        writer,
        SIGNOFF,
        allowed=allowed,
        purposes=link.purposes,
        may_change=agreed,
    )
    seen = {case.decision.decision_id for case in waiting}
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


def answered(reach: Reach, writes: list[Submission]) -> dict[str, bool]:
    """Say whether each writer may write for any of the link's purposes.

    A writer's name can give a purpose away.
    """
    tx, link = reach.tx, reach.principal
    grantees = [parse_grantee(grant.writer) for grant in tx.find(Grant, subject=reach.subject)]
    writers, purposes = {writer for writer, _ in grantees}, {ANY, *(purpose for _, purpose in grantees)}
    if not link.has_every_purpose:
        purposes = set(link.purposes)
    if reach.withheld.kept or ANY not in purposes:
        leads = tx.load(Submission, [memory.lead for memory in reach.records.values()]).values()
        writers &= {write.writer for write in (*writes, *leads)}
    given = {writer: answers(tx, reach.subject, writer, purposes) for writer in sorted(writers)}
    return {writer: True in said for writer, said in given.items() if said != {None}}


def _asking(reach: Reach, writes: list[Submission]) -> list[Submission]:
    return [write for write in writes if write.is_held(reach.tx.now) and write.has_reason(FIRST_WRITE)]
