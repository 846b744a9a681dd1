"""The passages that wait for review while the rest of their text is a memory."""

from memvet.gate.repeats import folded_content
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, ReviewRecord, Submission
from memvet.schemas.reasons import PASSAGE_DROPPED, WITHHELD, Objection, objection
from memvet.services.lifecycle.decisions import Author, record_decision
from memvet.services.lifecycle.lookup import owned
from memvet.services.lifecycle.review_items import close_item, open_item
from memvet.services.lifecycle.views import content_of, said_in, stored_objections


def withhold(
    tx: Transaction, submission: Submission, text: str | None, spans: list[tuple[int, int]], until: float
) -> None:
    """Keep the whole text for a reviewer, beside the memory that lacks these spans of it."""
    memory = owned(tx, MemoryRecord, submission.tenant, submission.id)
    content = said_in(tx.vault.unseal(memory.content)) | {"text": text, "flagged": spans}
    submission.content = tx.vault.seal(submission.tenant, submission.subject, content)
    submission.due_at = open_item(tx, memory, "withheld", WITHHELD).expires_at = until


def end_withholding(tx: Transaction, submission: Submission) -> list[Objection]:
    """Close the item and drop the whole text. Gives the decision's other remarks."""
    for item in tx.find(ReviewRecord, submission_id=submission.id, kind="withheld"):
        close_item(tx, item)
    submission.content = submission.due_at = None
    return [remark for remark in stored_objections(submission, "admitted") if remark.code != WITHHELD]


def drop_passages(tx: Transaction, submission: Submission, by: Author) -> None:
    """Leave the memory without its passages for good."""
    remarks = [objection(PASSAGE_DROPPED), *end_withholding(tx, submission)]
    memory = owned(tx, MemoryRecord, submission.tenant, submission.id)
    if content := content_of(tx, memory):  # From now on it is the shorter text that a repeat must equal.
        words = folded_content(content["text"], content["value"])
        memory.fingerprint = tx.pseudonyms.fingerprint(memory.tenant, memory.owner, words)
    record_decision(tx, submission, remarks, "revised", by)


def is_waiting_for_a_passage(tx: Transaction, memory: MemoryRecord) -> bool:
    first = tx.get(Submission, memory.id)
    return first is not None and first.withholds(tx.now)
