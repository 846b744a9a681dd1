"""Release: send held candidates through the gate again, once a person has spoken for them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from memvet.errors import Refused, Unavailable
from memvet.records import ReviewRecord, Submission
from memvet.schemas.decision import Decision
from memvet.schemas.policy import Policy
from memvet.schemas.reasons import FIRST_WRITE
from memvet.schemas.review import Signoff
from memvet.services.admission.apply import Verdict, store
from memvet.services.admission.authenticate import stored_entries
from memvet.services.admission.context import Batch
from memvet.services.admission.entries import Entry
from memvet.services.lifecycle.decisions import refuse_own_write
from memvet.services.lifecycle.lookup import owned
from memvet.services.lifecycle.views import decision_view
from memvet.services.runtime.deployment import Deployment

if TYPE_CHECKING:
    from memvet.classifiers.detectors import Detectors

# A reviewer must have seen the memory that a release with one of these would change.
_CHANGES_A_MEMORY = ("conflict.", "gate.pinned", "gate.contested")


@dataclass
class Release:
    """The job for held candidates. It leaves out those that are no longer held.

    A reviewer overrules every reason to hold. A subject's answer settles only that their writer is new.
    """

    ids: Sequence[str]
    signoff: Signoff
    by_reviewer: bool
    decisions: list[Decision] = field(default_factory=list)
    would_change_unseen: bool = False

    def authenticate(self, deployment: Deployment, policy: Policy, detectors: "Detectors") -> list[Entry]:
        with deployment.read() as tx:
            return stored_entries(
                tx, (held for held in tx.load(Submission, self.ids).values() if held.is_held(tx.now))
            )

    def take_up(self, batch: Batch, entry: Entry) -> Submission | None:
        if entry.candidate is None:
            raise Unavailable("A detector failed, and the candidate is still held. Try again.")
        held = batch.known(entry)
        if held is None or not held.is_held(batch.tx.now):
            return None
        refuse_own_write(batch.tx, held, self.signoff)
        if self.by_reviewer and held.has_reason(FIRST_WRITE):
            raise Refused("Only the subject can allow a writer's first write.", code="first_write")
        return held

    def store(self, batch: Batch, verdict: Verdict) -> None:
        tx, (_, held, plan, objections) = batch.tx, verdict
        assert plan
        if self.by_reviewer:
            item = owned(tx, ReviewRecord, held.tenant, held.id)
            changes = verdict.outcome != "rejected" and any(
                reason.code.startswith(_CHANGES_A_MEMORY) for reason in objections
            )
            if changes and plan.strongest_changed not in (None, item.other_id):
                item.other_id, self.would_change_unseen = plan.strongest_changed, True
                return
            held.final = True
            verdict = verdict._replace(
                objections=[reason for reason in objections if reason.outcome != "quarantined"]
            )
        store(batch, verdict, "released" if verdict.outcome == "admitted" else "revised", self.signoff)
        self.decisions.append(decision_view(tx, held))
