"""The pipeline. Admission, release and replay are jobs that send their candidates down it."""

from typing import TYPE_CHECKING, Protocol

from memvet.classifiers.words import searchable_text
from memvet.gate.judge import weigh_trust
from memvet.gate.outcome import strictest, tuned
from memvet.gate.passages import conclude, find_doubtful_passages
from memvet.gate.pauses import while_paused
from memvet.gate.provenance import stamp_provenance
from memvet.records import Submission
from memvet.schemas.policy import Policy
from memvet.services.admission.apply import Verdict
from memvet.services.admission.context import Batch
from memvet.services.admission.entries import Entry
from memvet.services.admission.imported import reject_import_faults
from memvet.services.admission.screen import screen_instructions, screen_sensitivity
from memvet.services.lifecycle.readings import read_memory
from memvet.services.projection.points import outbox_vectors
from memvet.services.runtime import metrics
from memvet.services.runtime.deployment import Deployment

if TYPE_CHECKING:
    from memvet.classifiers.detectors import Detectors


class Job(Protocol):
    """Where a batch's candidates come from, and what becomes of their verdicts."""

    def authenticate(self, deployment: Deployment, policy: Policy, detectors: "Detectors") -> list[Entry]: ...

    def take_up(self, batch: Batch, entry: Entry) -> Submission | None:
        """Give the submission to decide now, or None if the entry's present decision stands."""

    def store(self, batch: Batch, verdict: Verdict) -> None: ...


def run_pipeline(deployment: Deployment, job: Job, *, dry_run: bool = False) -> None:
    """Decide a batch in order, under one policy. When this returns it is committed; if it raises, none of it is."""
    while True:
        policy = deployment.policy()
        detectors = deployment.detectors(policy)
        with metrics.timed("screen"):
            entries = job.authenticate(deployment, policy, detectors)
            screen_sensitivity(entries, policy, detectors)
            screen_instructions(entries, policy)
            reject_import_faults(entries, detectors, deployment.pseudonyms)
            _read_statements(entries)
        if not dry_run:
            _embed(deployment, entries, policy)
        with deployment.write(keep=not dry_run) as tx, metrics.timed("decide"):
            if tx.policy.version != policy.version:
                continue  # Another policy was activated meanwhile, so screen again.
            batch = Batch(tx, entries)
            for entry in entries:
                if submission := job.take_up(batch, entry):
                    plan, objections = None, entry.objections
                    if facts := batch.facts(entry, submission):
                        plan = stamp_provenance(facts)
                        find_doubtful_passages(facts, plan)
                        weigh_trust(facts, plan)
                        objections = conclude(facts, plan, objections)
                        objections = batch.marks.apply(entry, submission, plan, objections)
                        if batch.is_paused(entry, submission):
                            objections = while_paused(objections)
                    job.store(batch, Verdict(entry, submission, plan, objections))
            return deployment.policies.remember(tx, {entry.tenant for entry in entries})


def _read_statements(entries: list[Entry]) -> None:
    for entry in entries:
        if (candidate := entry.candidate) and candidate.writes_content:
            entry.reading = read_memory(candidate.text, candidate.kind)


def _embed(deployment: Deployment, entries: list[Entry], policy: Policy) -> None:
    """Embed what is new and may be admitted, so that the index's holder need not."""
    with deployment.read() as tx:
        decided = tx.load(Submission, [entry.id for entry in entries])
    texts = {
        entry: searchable_text(candidate.text, candidate.value)
        for entry in entries
        if (candidate := entry.candidate)
        and candidate.writes_content
        and entry.id not in decided
        and strictest(tuned(entry.objections, policy.rules(entry.tenant, candidate.category))) == "admitted"
    }
    if texts:
        with metrics.timed("embed"):
            vectors = outbox_vectors(deployment.index_handle.embedder(), list(texts.values()))
        for entry, vector in zip(texts, vectors, strict=True):
            entry.vector = vector
