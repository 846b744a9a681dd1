"""A subject allows or refuses a writer that is new to them."""

from memvet.errors import InvalidInput
from memvet.gate.outcome import strictest
from memvet.schemas.decision import Decision
from memvet.schemas.records import Grant, Submission
from memvet.schemas.review import Signoff
from memvet.services import signoffs, verdicts
from memvet.services.core import Core
from memvet.services.review import FIRST_WRITE, judge_held, refuse_own_write, turn_down
from memvet.services.shelf import Shelf
from memvet.services.views import decision_view


def answer_writer(
    core: Core, tenant: str, subject_id: str, writer: str, signoff: Signoff, *, allowed: bool
) -> list[Decision]:
    """Record the subject's answer, and decide that writer's waiting candidates by it."""
    if not subject_id.strip():
        raise InvalidInput("The subject is empty.")
    signoff = signoffs.vetted(core, signoff)
    subject = core.marks.subject(tenant, subject_id.strip())
    with core.write() as tx:
        tx.lock([(tenant, subject)])
        grant_id = tx.marks.grant(subject, writer)
        grant = tx.get(Grant, grant_id) or tx.add(Grant(grant_id, tenant, subject, writer, allowed))
        grant.allowed = allowed
        event = "writer_allowed" if allowed else "writer_refused"
        tx.audit_signed(tenant, subject, event, signoffs.unnamed(signoff, subject_id), writer=writer)
        held = tx.find(Submission, subject=subject, writer=writer, outcome="quarantined")
        waiting = [one for one in held if f" {FIRST_WRITE} " in one.codes and (one.due_at or 0) > tx.now]
        shelf = Shelf(tx)
        for submission in sorted(waiting, key=lambda one: one.received_at):
            if allowed:
                refuse_own_write(tx, submission, signoff)
                inspection, plan, objections = judge_held(core, tx, shelf, submission)
                verdicts.carry_out(tx, shelf, submission, inspection, plan, objections)
                event = "released" if strictest(objections) == "admitted" else "revised"
                verdicts.record(tx, submission, objections, event, signoff)
            else:
                turn_down(tx, submission, "auth.subject_refused", signoff)
        return [decision_view(tx, submission) for submission in waiting]
