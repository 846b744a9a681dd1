"""The candidates about a person that are held: what each would change, and taking one back."""

from collections import defaultdict

from memvet.errors import NotFound, Refused
from memvet.gate.targets import sharing_a_purpose
from memvet.records import MemoryRecord, ReviewRecord, Submission
from memvet.schemas.decision import Decision
from memvet.schemas.reasons import FIRST_WRITE, NO_CONSENT
from memvet.schemas.subject import Waiting
from memvet.schemas.vocabulary import LIVING
from memvet.schemas.writer import SUBJECT
from memvet.services.lifecycle.lookup import locked
from memvet.services.lifecycle.undo import turn_down
from memvet.services.lifecycle.views import case_view, content_of, decision_view
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal
from memvet.services.subjects.reach import SIGNOFF, Reach, person_of


def list_own_waiting(deployment: Deployment, link: Principal) -> list[Waiting]:
    """Show what waits for a reviewer or for the subject's answer, oldest first."""
    with deployment.read() as tx:
        reach = Reach.of_link(deployment, tx, link)
        waiting = waiting_views(reach, reach.writes())
    shown = [case.decision.decision_id for case in waiting]
    shown += [memory.memory_id for case in waiting for memory in case.changes]
    link.log_viewing(deployment, reach.tenant, "subjects", shown)
    return waiting


def waiting_views(reach: Reach, writes: list[Submission]) -> list[Waiting]:
    """Give those of these candidates that are held, each with the memories that it names or would replace."""
    tx = reach.tx
    if not (held := [write for write in writes if write.is_held(tx.now)]):
        return []
    living = {name: row for name, row in reach.records.items() if row.status_at(tx.now) in LIVING}
    by_key: dict[str, list[MemoryRecord]] = defaultdict(list)
    for row in living.values():
        if row.slot and row.status != "archived":
            by_key[(content_of(tx, row).get("key") or "").casefold()].append(row)
    items = tx.load(ReviewRecord, [write.id for write in held])
    views = []
    for write in held:
        sent = tx.vault.unseal(write.provenance) or {}
        named = [sent.get("target"), items[write.id].other_id if write.id in items else None]
        case = case_view(tx, write)
        if write.writes_content and case.key:
            in_slot = sharing_a_purpose(by_key[case.key.casefold()], write.purposes)
            named += [row.id for row in in_slot if row.scope == (sent.get("scope") or "user")]
        changes = reach.views(name for name in named if name in living)
        views.append(Waiting(**dict(case), changes=changes, may_withdraw=_may_withdraw(write)))
    return views


def withdraw_held(deployment: Deployment, link: Principal, decision_id: str) -> Decision:
    """Reject a held candidate about the subject, and drop its content."""
    tenant, _ = person_of(link)
    with locked(deployment, Submission, tenant, decision_id) as (tx, write):
        if not Reach.of_link(deployment, tx, link).shows(write):
            raise NotFound("This tenant has no such decision.", code="no_decision")
        if not write.is_held(tx.now):
            raise Refused(
                "It is no longer waiting: somebody has settled it, or it has expired.", code="settled"
            )
        if not _may_withdraw(write):
            raise Refused("Only the organisation can take this back.", code="not_theirs")
        turn_down(tx, write, "gate.subject_withdrew", SIGNOFF)
        return decision_view(tx, write)


def _may_withdraw(write: Submission) -> bool:
    """A link removes neither what a pause keeps, nor a system's record, unless that needs the subject's consent."""
    if write.writer == SUBJECT.name:
        return True
    return not write.is_paused and (write.tier != "verified" or write.has_reason(NO_CONSENT, FIRST_WRITE))
