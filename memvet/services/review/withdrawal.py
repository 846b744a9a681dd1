"""A writer takes back a write that waits for consent, once it has the subject's answer."""

from memvet.errors import NotFound, Refused
from memvet.records import Submission
from memvet.schemas.decision import Decision
from memvet.schemas.reasons import NO_CONSENT
from memvet.services.lifecycle.lookup import locked
from memvet.services.lifecycle.undo import turn_down
from memvet.services.lifecycle.views import decision_view
from memvet.services.review.queue import find_decision
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal


def withdraw(deployment: Deployment, principal: Principal, tenant: str, candidate_id: str) -> Decision:
    """Reject the caller's own held write, and drop its content. One that is no longer held stays as it is."""
    if (found := find_decision(deployment, principal, tenant, candidate_id)) is None:
        raise NotFound("This writer has no decision under this candidate id.")
    with locked(deployment, Submission, tenant, found.decision_id) as (tx, submission):
        if submission.is_held(tx.now):
            # Or a writer could take its other attempts out of the reviewers' sight.
            if not submission.has_reason(NO_CONSENT):
                raise Refused(
                    "Only a write that waits for consent can be withdrawn.", code="not_withdrawable"
                )
            turn_down(tx, submission, "special.withdrawn", principal.signoff("It has the subject's answer."))
        return decision_view(tx, submission)
