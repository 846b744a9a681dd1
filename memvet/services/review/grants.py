"""A subject allows or refuses a writer that is new to them, for every purpose or for some."""

from collections.abc import Collection

from memvet.errors import InvalidInput
from memvet.gate.outcome import strictest
from memvet.records import Grant, Submission
from memvet.schemas.decision import Decision
from memvet.schemas.reasons import FIRST_WRITE
from memvet.schemas.review import Signoff
from memvet.schemas.vocabulary import ANY
from memvet.services.admission.apply import carry_out
from memvet.services.admission.context import Neighbours
from memvet.services.admission.grants import grantee, parse_grantee
from memvet.services.lifecycle.decisions import record_decision, refuse_own_write
from memvet.services.lifecycle.signoffs import with_subject_unnamed, without_secrets_in
from memvet.services.lifecycle.undo import turn_down
from memvet.services.lifecycle.views import decision_view
from memvet.services.review.settle import judge_held
from memvet.services.runtime.deployment import Deployment


def answer_writer(
    deployment: Deployment,
    tenant: str,
    subject_id: str,
    writer: str,
    signoff: Signoff,
    *,
    allowed: bool,
    purposes: Collection[str] = (ANY,),
) -> list[Decision]:
    """Record the subject's answer for these purposes, and decide the waiting candidates that have no others."""
    if not subject_id.strip():
        raise InvalidInput("The subject is empty.")
    signoff = without_secrets_in(deployment, signoff)
    subject = deployment.pseudonyms.subject(tenant, subject_id.strip())
    with deployment.write() as tx:
        tx.lock([(tenant, subject)])
        is_whole = ANY in purposes
        names = {grantee(writer, purpose) for purpose in purposes}
        if is_whole:  # It overrules the earlier answers for single purposes.
            earlier = tx.find(Grant, subject=subject)
            names |= {grant.writer for grant in earlier if parse_grantee(grant.writer)[0] == writer}
        for name in sorted(names):
            grant_id = tx.pseudonyms.grant(subject, name)
            grant = tx.get(Grant, grant_id) or tx.add(Grant(grant_id, tenant, subject, name, allowed))
            grant.allowed = allowed
        event = "writer_allowed" if allowed else "writer_refused"
        tx.audit_signed(
            tenant,
            subject,
            event,
            with_subject_unnamed(signoff, subject_id),
            writer=writer,
            purposes=list(purposes),
        )
        held = tx.find(Submission, subject=subject, writer=writer, outcome="quarantined")
        waiting = [one for one in held if f" {FIRST_WRITE} " in one.codes and (one.due_at or 0) > tx.now]
        waiting = [write for write in waiting if is_whole or set(write.purposes) <= set(purposes)]
        neighbours = Neighbours(tx)
        for submission in sorted(waiting, key=lambda one: one.received_at):
            if allowed:
                refuse_own_write(tx, submission, signoff)
                inspection, plan, objections = judge_held(deployment, tx, neighbours, submission)
                carry_out(tx, neighbours, submission, inspection, plan, objections)
                event = "released" if strictest(objections) == "admitted" else "revised"
                record_decision(tx, submission, objections, event, signoff)
            else:
                turn_down(tx, submission, "auth.subject_refused", signoff)
        return [decision_view(tx, submission) for submission in waiting]
