"""Recognise the resend of a candidate whose rejection a reviewer marked as wrong."""

from collections import defaultdict
from typing import Any

from memvet.gate.marks import OVERRULABLE, overruled
from memvet.gate.outcome import strictest
from memvet.gate.plan import Plan
from memvet.ledger.queries.records import marked_rejections
from memvet.ledger.states import state_of
from memvet.ledger.transaction import Transaction
from memvet.records import Submission
from memvet.schemas.reasons import MARKED, Objection
from memvet.services.admission.entries import Entry
from memvet.services.admission.excerpts import excerpt_of
from memvet.services.lifecycle.marks import mark_deadline

# In all the rest of its provenance, a resend equals the rejection. Its purposes may be fewer.
_MAY_DIFFER = {
    *("candidate_id", "occurrence", "run_id", "session_id", "receipt_id", "reservation_id"),
    *("model", "confidence", "observed_at", "expires_at", "purposes"),
}

_Sender = tuple[str, str | None, str | None]  # A writer, with the marks of a subject and a source.


class Marks:
    """The marks of one transaction. A tenant's are fetched when the first of its candidates needs them."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._by_tenant: dict[str, dict[_Sender, list[Submission]]] = {}

    def apply(
        self, entry: Entry, submission: Submission, plan: Plan, objections: list[Objection]
    ) -> list[Objection]:
        """Give the objections that stand once a reviewer's mark is heeded. A resend that gets past uses it up."""
        if submission.outcome == "quarantined" and submission.has_reason(MARKED):
            # It waits to be read in full. A pause has put its own reason in place of the others.
            codes = OVERRULABLE if submission.is_paused else submission.codes.split()
            return overruled(objections, codes, was_read=False)
        if submission.mark_admits and mark_deadline(self._tx, submission):
            marked: Submission | None = submission
        elif any(reason.code in OVERRULABLE and reason.outcome != "admitted" for reason in objections):
            earlier = self._of(entry.tenant)[submission.writer, plan.keys.subject, plan.keys.source]
            marked = next((rejection for rejection in earlier if self._repeats(entry, plan, rejection)), None)
        else:
            marked = None
        if marked is None:
            return objections
        was_read = entry.scanned == {"text": self._excerpt(marked)} and all(
            finding.field == "text" for finding in entry.findings
        )
        standing = overruled(objections, marked.codes.split(), was_read=was_read)
        marked.mark_admits = strictest(standing) == "rejected"
        if not marked.mark_admits and marked is not submission:  # Or a restore would bring the mark back.
            self._tx.journal_state(
                marked.tenant, "decision", marked.id, state_of(marked) | {"mistaken": False}
            )
        return standing

    def _of(self, tenant: str) -> dict[_Sender, list[Submission]]:
        if tenant not in self._by_tenant:
            self._by_tenant[tenant] = defaultdict(list)
            for rejection in marked_rejections(self._tx, tenant):
                sender = rejection.writer, rejection.subject, rejection.source
                self._by_tenant[tenant][sender].append(rejection)
        return self._by_tenant[tenant]

    def _repeats(self, entry: Entry, plan: Plan, rejection: Submission) -> bool:
        return bool(
            rejection.mark_admits
            and set(plan.candidate.purposes) <= set(rejection.purposes)
            and _fixed_part(self._tx.vault.unseal(rejection.provenance) or {})
            == _fixed_part(entry.provenance)
            and mark_deadline(self._tx, rejection)
            and self._excerpt(rejection) == excerpt_of(entry.scanned, entry.findings).text
        )

    def _excerpt(self, rejection: Submission) -> str | None:
        text: str | None = (self._tx.vault.unseal(rejection.content) or {}).get("text")
        return text


def _fixed_part(provenance: dict[str, Any]) -> dict[str, Any]:
    return {name: part for name, part in provenance.items() if name not in _MAY_DIFFER}
