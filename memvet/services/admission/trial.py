"""A dry run of one new record, which also gives the text that would be kept."""

from typing import TYPE_CHECKING

from memvet.records import MemoryRecord, Submission
from memvet.schemas.policy import Policy
from memvet.schemas.raw import RawRecord
from memvet.schemas.review import Case
from memvet.services.admission.admit import arrivals_of
from memvet.services.admission.apply import Verdict, store
from memvet.services.admission.authenticate import authenticate
from memvet.services.admission.context import Batch
from memvet.services.admission.entries import Entry
from memvet.services.admission.pipeline import run_pipeline
from memvet.services.lifecycle.views import case_view, content_of
from memvet.services.runtime.deployment import Deployment

if TYPE_CHECKING:
    from memvet.classifiers.detectors import Detectors


def try_record(deployment: Deployment, record: RawRecord) -> Case:
    """Give the decision with the text as agents would recall it, a reviewer would see it, or an excerpt has it."""
    job = _Trial(record)
    run_pipeline(deployment, job, dry_run=True)
    return job.case


class _Trial:
    case: Case

    def __init__(self, record: RawRecord) -> None:
        self._record = record

    def authenticate(self, deployment: Deployment, policy: Policy, detectors: "Detectors") -> list[Entry]:
        (arrivals,) = arrivals_of(deployment, [self._record], dry_run=True)
        return authenticate(arrivals, policy, detectors, deployment.pseudonyms)

    def take_up(self, batch: Batch, entry: Entry) -> Submission:
        return batch.add(entry)

    def store(self, batch: Batch, verdict: Verdict) -> None:
        store(batch, verdict, "decided")
        self.case = case_view(batch.tx, verdict.submission)
        if memory := batch.tx.get(MemoryRecord, self.case.decision.memory_id or ""):
            recalled = content_of(batch.tx, memory).get("text")
            self.case = self.case.model_copy(update={"text": recalled, "flagged": []})
