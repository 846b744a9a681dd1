"""Release: send held candidates through the gate again, once a person has spoken for them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from memvet.errors import Refused, Unavailable
from memvet.gate.content import sensitivity_of
from memvet.gate.outcome import tuned
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, ReviewRecord, Submission
from memvet.schemas.decision import Decision
from memvet.schemas.policy import Policy
from memvet.schemas.reasons import FIRST_WRITE, objection
from memvet.schemas.review import Signoff
from memvet.schemas.vocabulary import SENSITIVITIES
from memvet.services.admission.apply import Verdict, store
from memvet.services.admission.authenticate import stored_entries
from memvet.services.admission.context import Batch
from memvet.services.admission.entries import Entry
from memvet.services.lifecycle.decisions import record_decision, refuse_own_write
from memvet.services.lifecycle.derivation import derive_again
from memvet.services.lifecycle.lookup import owned
from memvet.services.lifecycle.views import content_of, decision_view
from memvet.services.lifecycle.withheld import end_withholding
from memvet.services.runtime.deployment import Deployment

if TYPE_CHECKING:
    from memvet.classifiers.detectors import Detectors

# A reviewer must have seen the memory that a release with one of these would change.
_CHANGES_A_MEMORY = ("conflict.", "gate.pinned", "gate.contested", "gate.unseen_change")


@dataclass
class Release:
    """The job for held candidates. It leaves out those that are no longer held.

    A reviewer overrules every reason to hold. A subject's answer settles only that their writer is new, and
    leaves to a reviewer each candidate that would change a memory outside `may_change`.
    """

    ids: Sequence[str]
    signoff: Signoff
    by_reviewer: bool
    may_change: Collection[str] = ()
    decisions: list[Decision] = field(default_factory=list)
    would_change_unseen: bool = False

    def authenticate(self, deployment: Deployment, policy: Policy, detectors: "Detectors") -> list[Entry]:
        with deployment.read() as tx:
            named = tx.load(Submission, self.ids).values()
            return stored_entries(
                tx, (held for held in named if held.is_held(tx.now) or held.withholds(tx.now))
            )

    def take_up(self, batch: Batch, entry: Entry) -> Submission | None:
        if entry.candidate is None:
            raise Unavailable("A detector failed, and the candidate is still held. Try again.")
        held = batch.known(entry)
        if held is None or not (held.is_held(batch.tx.now) or held.withholds(batch.tx.now)):
            return None
        refuse_own_write(batch.tx, held, self.signoff)
        if self.by_reviewer and batch.is_paused(entry, held):
            raise Refused(
                "Its writer, source, subject or tenant is paused. Resume that first.", code="paused"
            )
        if held.outcome == "admitted":
            if self.by_reviewer:
                self._restore_passages(batch.tx, entry, held)
            return None
        entry.may_withhold = not self.by_reviewer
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
        elif verdict.outcome == "admitted" and any(
            memory.id not in self.may_change and memory.id not in self.ids for memory in plan.changed
        ):
            held.final = True  # Or a replay would admit it, now that its writer is allowed.
            verdict = verdict._replace(objections=[objection("gate.unseen_change"), *objections])
        store(batch, verdict, "released" if verdict.outcome == "admitted" else "revised", self.signoff)
        self.decisions.append(decision_view(tx, held))

    def _restore_passages(self, tx: Transaction, entry: Entry, submission: Submission) -> None:
        """Give the memory its whole text, unless today's policy rejects that."""
        assert entry.candidate
        found = tuned(entry.objections, tx.policy.rules(entry.tenant, entry.candidate.category))
        if codes := [reason.code for reason in found if reason.outcome == "rejected"]:
            raise Refused(f"Today's policy rejects this text ({', '.join(codes)}). Reject the passage.")
        memory = owned(tx, MemoryRecord, submission.tenant, submission.id)
        whole = content_of(tx, memory) | {"text": entry.candidate.text}
        memory.content = tx.vault.seal(memory.tenant, memory.subject, whole)
        sensitivity = max(memory.sensitivity, sensitivity_of(entry.findings), key=SENSITIVITIES.index)
        submission.sensitivity = memory.sensitivity = sensitivity
        submission.final = True
        derive_again(tx, [memory])
        record_decision(tx, submission, end_withholding(tx, submission), "released", self.signoff)
        self.decisions.append(decision_view(tx, submission))
