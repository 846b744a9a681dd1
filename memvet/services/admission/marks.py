"""Recognise the resend of a candidate whose rejection a reviewer marked as wrong."""

from collections import defaultdict

from memvet.gate.marks import OVERRULABLE, overruled
from memvet.ledger.queries.records import marked_rejections
from memvet.ledger.transaction import Transaction
from memvet.records import Submission
from memvet.schemas.reasons import MARKED, Objection
from memvet.services.admission.entries import Entry
from memvet.services.admission.excerpts import excerpt_of
from memvet.services.lifecycle.marks import mark_deadline

# What a resend shares with the rejection. Its id, source ref, run and dates may be new.
_ALIKE = ("op", "scope", "kind", "key", "target", "category")


class Marks:
    """The marks of one transaction. A tenant's are fetched when the first of its candidates needs them."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._by_tenant: dict[str, dict[tuple[str, str | None], list[Submission]]] = {}

    def apply(
        self, entry: Entry, submission: Submission, subject: str | None, objections: list[Objection]
    ) -> list[Objection]:
        """Give the objections that stand once a reviewer's mark is heeded."""
        if submission.outcome == "quarantined" and submission.has_reason(MARKED):
            # It waits to be read in full. A pause has put its own reason in place of the others.
            codes = OVERRULABLE if submission.is_paused else submission.codes.split()
            return overruled(objections, codes, was_read=False)
        if submission.mistaken and mark_deadline(self._tx, submission):
            marked: Submission | None = submission
        elif any(reason.code in OVERRULABLE and reason.outcome != "admitted" for reason in objections):
            earlier = self._of(entry.tenant)[submission.writer, subject]
            marked = next((rejection for rejection in earlier if self._repeats(entry, rejection)), None)
        else:
            marked = None
        if marked is None:
            return objections
        was_read = entry.scanned == {"text": self._excerpt(marked)} and all(
            finding.field == "text" for finding in entry.findings
        )
        return overruled(objections, marked.codes.split(), was_read=was_read)

    def _of(self, tenant: str) -> dict[tuple[str, str | None], list[Submission]]:
        if tenant not in self._by_tenant:
            self._by_tenant[tenant] = defaultdict(list)
            for rejection in marked_rejections(self._tx, tenant):
                self._by_tenant[tenant][rejection.writer, rejection.subject].append(rejection)
        return self._by_tenant[tenant]

    def _repeats(self, entry: Entry, rejection: Submission) -> bool:
        assert entry.candidate
        provenance = self._tx.vault.unseal(rejection.provenance) or {}
        return bool(
            rejection.mistaken
            and rejection.source_type == entry.candidate.source.type
            and set(entry.candidate.purposes) <= set(rejection.purposes)
            and all(provenance.get(name) == entry.provenance.get(name) for name in _ALIKE)
            and mark_deadline(self._tx, rejection)
            and self._excerpt(rejection) == excerpt_of(entry.scanned, entry.findings).text
        )

    def _excerpt(self, rejection: Submission) -> str | None:
        text: str | None = (self._tx.vault.unseal(rejection.content) or {}).get("text")
        return text
