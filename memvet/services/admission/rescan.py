"""Rescan: screen what the ledger holds again, after the topic has forgotten it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

from memvet.errors import Unavailable
from memvet.ledger import audit
from memvet.ledger.queries import listings
from memvet.records import Submission
from memvet.schemas.decision import Change
from memvet.schemas.finding import VALUE_KINDS, Finding
from memvet.schemas.listing import Selection, batches
from memvet.schemas.policy import Policy
from memvet.schemas.reasons import objection
from memvet.schemas.review import Signoff
from memvet.schemas.vocabulary import OUTCOMES
from memvet.services.admission.admit import BATCH
from memvet.services.admission.authenticate import stored_entries
from memvet.services.admission.entries import Entry
from memvet.services.admission.pipeline import run_pipeline
from memvet.services.admission.replay import Revision, change_of
from memvet.services.admission.screen import labels_in, without_found
from memvet.services.lifecycle.decisions import record_decision
from memvet.services.lifecycle.lookup import require_tenant
from memvet.services.lifecycle.views import stored_objections
from memvet.services.runtime.deployment import Deployment

if TYPE_CHECKING:
    from memvet.classifiers.detectors import Detectors

_CODES = {"secret": "secret.credential", "identifier": "identifier.number"}


def rescan(
    deployment: Deployment, tenant: str | None, signoff: Signoff, *, dry_run: bool = False
) -> Iterator[tuple[int, list[Change]]]:
    """Screen a tenant's, or every tenant's, excerpts, holds and memories. Yields each batch's size and changes."""
    with deployment.read() as tx:
        if tenant:
            require_tenant(tx, tenant)
        tenants = [tenant] if tenant else audit.tenants(tx.connection)
    for name, outcome in product(tenants, reversed(OUTCOMES)):
        cursor = None
        while True:
            with deployment.read() as tx:
                listed = listings.submissions_in(tx, Selection(tenant_id=name), outcome)
                page = listings.submission_page(tx, listed, cursor, BATCH)
            if not page:
                break
            cursor = listings.cursor_after(page[-1].received_at, page[-1].id)
            if outcome == "rejected":
                yield (
                    sum(bool(case.content) for case in page),
                    _drop_excerpts(deployment, page, signoff, dry_run),
                )
            else:
                job = _Rescan(deployment, signoff, ids=[submission.id for submission in reversed(page)])
                run_pipeline(deployment, job, dry_run=dry_run)
                yield job.size, job.changes


def rescan_writes(deployment: Deployment, ids: Sequence[str], signoff: Signoff) -> None:
    """Screen these held or admitted candidates again."""
    for batch in batches(ids, BATCH):
        run_pipeline(deployment, _Rescan(deployment, signoff, ids=batch))


@dataclass
class _Rescan(Revision):
    ids: Sequence[str] = ()
    size: int = 0

    def authenticate(self, deployment: Deployment, policy: Policy, detectors: "Detectors") -> list[Entry]:
        with deployment.read() as tx:
            entries = stored_entries(tx, tx.load(Submission, self.ids).values())
        self.size = len(entries)
        return entries


def _drop_excerpts(
    deployment: Deployment, page: list[Submission], signoff: Signoff, dry_run: bool
) -> list[Change]:
    """Drop each excerpt in which a secret or number is now found, since its other spellings may be there too."""
    policy = deployment.policy()
    detectors = deployment.detectors(policy)
    with deployment.read() as tx:
        kept = [(tx.vault.unseal(row.content) or {}, tx.vault.unseal(row.provenance) or {}) for row in page]
    found: dict[str, list[Finding]] = {}
    excerpts = detectors.scan([excerpt.get("text") or "" for excerpt, _ in kept])
    for rejection, (_, provenance), in_excerpt in zip(page, kept, excerpts, strict=True):
        scans = [
            ("text", in_excerpt),
            *((name, detectors.scan_label(label)) for name, label in labels_in(provenance)),
        ]
        if any(scan is None for _, scan in scans):
            raise Unavailable("A detector failed. Try again.")
        placed = (
            finding.model_copy(update={"field": name}) for name, scan in scans for finding in scan or ()
        )
        if values := [finding for finding in placed if finding.kind in VALUE_KINDS]:
            found[rejection.id] = values
    changes = []
    with deployment.write(keep=not dry_run) as tx:
        if tx.policy.version == policy.version:
            tx.lock([(rejection.tenant, rejection.subject) for rejection in page if rejection.id in found])
            for rejection in tx.load(Submission, found).values():
                if rejection.outcome == "rejected" and (provenance := tx.vault.unseal(rejection.provenance)):
                    provenance = without_found(provenance, values := found[rejection.id])
                    rejection.provenance = tx.vault.seal(rejection.tenant, rejection.subject, provenance)
                    rejection.content = rejection.due_at = None
                    reasons = [objection(_CODES[value.kind], labels=value.label) for value in values]
                    reasons += stored_objections(rejection, "rejected")
                    record_decision(tx, rejection, list(dict.fromkeys(reasons)), "revised", signoff)
                    changes.append(change_of(rejection, provenance.get("candidate_id"), "rejected"))
            return changes
    return _drop_excerpts(deployment, page, signoff, dry_run)  # Another policy was activated meanwhile.
