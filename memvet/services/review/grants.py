"""A subject allows or refuses a writer that is new to them, for every purpose or for some."""

from collections.abc import Collection

from memvet.errors import InvalidInput
from memvet.records import Grant, Submission
from memvet.schemas.decision import Decision
from memvet.schemas.reasons import FIRST_WRITE
from memvet.schemas.review import Signoff
from memvet.schemas.vocabulary import ANY
from memvet.services.admission.grants import grantee, parse_grantee
from memvet.services.admission.pipeline import run_pipeline
from memvet.services.admission.release import Release
from memvet.services.lifecycle.decisions import refuse_own_write
from memvet.services.lifecycle.signoffs import with_subject_unnamed, without_secrets_in
from memvet.services.lifecycle.undo import turn_down
from memvet.services.lifecycle.views import decision_view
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
    may_change: Collection[str] = (),
) -> list[Decision]:
    """Record the subject's answer for these purposes, and decide the waiting candidates that have no others.

    One that would replace or act on a memory outside `may_change` goes to a reviewer.
    """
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
        waiting = [
            write
            for write in sorted(held, key=lambda write: write.received_at)
            if write.has_reason(FIRST_WRITE)
            and write.is_held(tx.now)
            and (is_whole or set(write.purposes) <= set(purposes))
        ]
        for write in waiting:
            if allowed:
                refuse_own_write(tx, write, signoff)
            else:
                turn_down(tx, write, "auth.subject_refused", signoff)
        if not (allowed and waiting):
            return [decision_view(tx, write) for write in waiting]
    job = Release([write.id for write in waiting], signoff, by_reviewer=False, may_change=may_change)
    run_pipeline(deployment, job)
    return job.decisions
