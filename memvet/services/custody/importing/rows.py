"""An export's lines as ledger rows. A row that is here changes only to a later state of itself."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any, TypeVar

from pydantic import BaseModel

from memvet.errors import Refused
from memvet.gate.repeats import folded_content
from memvet.ledger.queries import custody
from memvet.ledger.queries.policies import policy_document, store_policy
from memvet.ledger.queries.records import past_states
from memvet.ledger.transaction import Transaction
from memvet.records import (
    ActionRecord,
    Grant,
    MemoryRecord,
    ReceiptRecord,
    ReviewRecord,
    Submission,
    Tombstone,
    joined_codes,
)
from memvet.schemas import export
from memvet.schemas.policy import Policy
from memvet.schemas.reasons import WITHHELD
from memvet.schemas.statement import Reading
from memvet.schemas.vocabulary import moment
from memvet.services.custody.importing.rekey import Translation
from memvet.services.lifecycle.contests import Contest, note_contest
from memvet.services.lifecycle.portable import keep_imported_key, seal_key
from memvet.services.lifecycle.readings import topic_pseudonym, with_reading
from memvet.services.lifecycle.review_items import close_item, unmark

R = TypeVar("R")


class Restorer:
    """Each method takes a page of lines, in a step of the import's one transaction."""

    def __init__(self, header: export.HeaderLine, translation: Translation) -> None:
        self.tenant, self.translation, self.exported_at = header.tenant_id, translation, header.exported_at
        self.counts: dict[str, Counter[str]] = {name: Counter() for name in ("added", "updated", "unchanged")}
        self.memory_ids: dict[str, bool] = {}  # Those written, and whether each was here before.
        self.readings: dict[str, Reading | None] = {}  # Made before the lock is taken.
        self.decision_ids: list[str] = []
        self.last_policy: Policy | None = None  # The newest that is not the defaults.

    def policies(self, tx: Transaction, lines: Sequence[export.PolicyLine]) -> None:
        for line in lines:
            # Under its own hash: other tenants' overrides are left out, so it may not be `line.version`.
            policy = Policy.model_validate(line.document)
            self.last_policy = policy if line.document else self.last_policy
            if self.takes(line, policy_document(tx.connection, policy.version)):
                store_policy(tx.connection, policy, line.first_seen_at.timestamp())

    def memories(self, tx: Transaction, lines: Sequence[export.MemoryLine]) -> None:
        here = self.existing(tx, MemoryRecord, lines)
        later = _continued(tx, lines, here)
        taken = [line for line in lines if self.takes(line, here.get(line.id), is_later=line.id in later)]
        for item in tx.find(ReviewRecord, memory_id=later):
            if item.other_id in self.memory_ids:  # Its rival is already as the export has it.
                tx.delete(item)
            else:
                close_item(tx, item)
        for memory in (here[memory_id] for memory_id in later):
            unmark(tx, memory, [rival for rival in memory.conflicts if rival not in self.memory_ids])
        for memory_id in later:
            tx.delete(here[memory_id])
        tx.vault.expect_holders(
            (self.tenant, self.translation.fields(line.marks)["subject"]) for line in taken
        )
        for line in taken:
            pseudonyms = self.translation.fields(line.marks)
            content, reading = None, self.readings[line.id]
            if line.content:  # How words are folded and read may have changed since the export.
                words = folded_content(line.content.text, line.content.value)
                pseudonyms["fingerprint"] = tx.pseudonyms.fingerprint(self.tenant, pseudonyms["owner"], words)
                pseudonyms["topic"] = topic_pseudonym(
                    tx.pseudonyms, self.tenant, pseudonyms["owner"], reading
                )
                content = self.seal(
                    tx, pseudonyms["subject"], with_reading(line.content.model_dump(), reading)
                )
                if line.id in here and here[line.id].content:  # It may have been masked here.
                    content, pseudonyms["topic"] = here[line.id].content, here[line.id].topic
            tx.add(self.row(MemoryRecord, line, content=content, **pseudonyms))
            self._reviews(tx, line.reviews, pseudonyms["subject"], line.id)
            if line.contest:
                note_contest(tx, self.tenant, line.id, Contest(**_columns(line.contest)))
            self.memory_ids[line.id] = line.id in here
        custody.replace_history(
            tx.connection, {line.id: [_columns(state) for state in line.history] for line in taken}
        )

    def decisions(self, tx: Transaction, lines: Sequence[export.DecisionLine]) -> None:
        here = self.existing(tx, Submission, lines)
        later = {line.id for line in lines if line.id in here and _revises(line, here[line.id], tx.now)}
        taken = [line for line in lines if self.takes(line, here.get(line.id), is_later=line.id in later)]
        self._refuse_second_decisions(tx, [line for line in taken if line.id not in here])
        for row in [*(here[decision_id] for decision_id in later), *tx.load(ReviewRecord, later).values()]:
            tx.delete(row)
        settled = [line.id for line in taken if WITHHELD not in dict(line.reasons)]
        for item in tx.find(ReviewRecord, submission_id=later & set(settled), kind="withheld"):
            tx.delete(item)
        tx.vault.expect_holders(
            (self.tenant, self.translation.fields(line.marks)["subject"]) for line in taken
        )
        for line in taken:
            pseudonyms = self.translation.fields(line.marks) | {"digest": self.translation.digest(line)}
            sealed = {
                name: self.seal(tx, pseudonyms["subject"], getattr(line, name))
                for name in ("provenance", "content")
            }
            reasons = [list(reason) for reason in line.reasons]
            codes = joined_codes([code for code, _ in reasons])
            tx.add(
                self.row(
                    Submission,
                    line,
                    reasons=reasons,
                    codes=codes,
                    portable=self._bar(tx, line),
                    traceparent=None,
                    mark_admits=False,  # It may have been used or removed since the export.
                    **pseudonyms,
                    **sealed,
                )
            )
            self._reviews(tx, line.reviews, pseudonyms["subject"], None)
            self.decision_ids.append(line.id)

    def receipts(self, tx: Transaction, lines: Sequence[export.ReceiptLine]) -> None:
        """Write the receipts and their actions.

        An erasure deletes receipts, or their traces of a memory, so it must be looked for here.
        """
        here = self.existing(tx, ReceiptRecord, lines)
        actions = self.existing(tx, ActionRecord, [action for line in lines for action in line.actions])
        recalled = tx.load(MemoryRecord, [item.memory_id for line in lines for item in line.memories])
        erased = {memory.id for memory in recalled.values() if memory.status == "erased"}
        for line in lines:
            pseudonyms = self.translation.fields(line.marks)
            subject = pseudonyms["subject"]
            if is_erased(tx, subject, line.at):
                self.counts["unchanged"][line.type] += 1
                continue
            if self.takes(line, here.get(line.id)):
                memories = [item.model_dump() for item in line.memories if item.memory_id not in erased]
                request = self.seal(tx, subject, line.request)
                tx.add(self.row(ReceiptRecord, line, memories=memories, request=request, **pseudonyms))
            for action in (action for action in line.actions if action.id not in actions):
                used = [memory_id for memory_id in action.memory_ids if memory_id not in erased]
                content = self.seal(tx, subject, action.content if used == action.memory_ids else None)
                given = {"subject": subject, "receipt_id": line.id, "memory_ids": used, "content": content}
                tx.add(self.row(ActionRecord, action, **given))

    def grants(self, tx: Transaction, lines: Sequence[export.GrantLine]) -> None:
        for line in lines:
            subject = self.translation.of(line.marks.subject)
            grant_id = tx.pseudonyms.grant(subject, line.writer)
            if is_erased(tx, subject, self.exported_at):
                self.counts["unchanged"][line.type] += 1
                continue
            here = tx.get(Grant, grant_id)
            # An answer has no date, so a refusal wins.
            if self.takes(line, here, is_later=bool(here and here.allowed and not line.allowed)):
                (here or tx.add(self.row(Grant, line, id=grant_id, subject=subject))).allowed = line.allowed

    def takes(self, line: export.RecordLine, here: object, *, is_later: bool = False) -> bool:
        """Count the line, and say whether it is to be written."""
        fate = "added" if here is None else "updated" if is_later else "unchanged"
        self.counts[fate][line.type] += 1
        return fate != "unchanged"

    def existing(self, tx: Transaction, kind: type[Any], lines: Sequence[Any]) -> dict[str, Any]:
        here = tx.load(kind, [line.id for line in lines])
        if any(row.tenant != self.tenant for row in here.values()):
            raise Refused("A record of the export has the id of another tenant's. Nothing was imported.")
        return here

    def seal(self, tx: Transaction, subject: str | None, value: Any) -> bytes | None:
        return None if value is None else tx.vault.seal(self.tenant, subject, value)

    def row(self, kind: type[R], line: BaseModel, **given: Any) -> R:
        """Make a row from a line. A column that is not given is the line's field of the same name."""
        known = _columns(line) | {"tenant": self.tenant} | given
        return kind(**{column.name: known[column.name] for column in fields(kind)})  # type: ignore[arg-type]

    def _bar(self, tx: Transaction, line: export.DecisionLine) -> list[str] | None:
        """Bar a deleted or rejected write that has no id, and that this key file could not recognise."""
        if line.portable is None:
            return None
        sealed = seal_key(tx, bytes.fromhex(line.portable.key))
        if not (self.translation.same_key or line.named or line.verbatim):
            keep_imported_key(tx, self.tenant, sealed)
            code = "gate.review_rejected" if line.outcome == "rejected" else "revoked.deleted"
            for mark in set(line.portable.bars) - tx.load(Tombstone, line.portable.bars).keys():
                tx.add(Tombstone(mark, code))
        return [sealed, *line.portable.bars]

    def _reviews(
        self, tx: Transaction, items: list[export.ReviewItem], subject: str | None, memory_id: str | None
    ) -> None:
        for item in items:
            given = {
                "submission_id": item.decision_id,
                "codes": joined_codes(item.codes),
                "memory_id": memory_id,
            }
            tx.add(self.row(ReviewRecord, item, note=self.seal(tx, subject, item.note), **given))

    def _refuse_second_decisions(self, tx: Transaction, lines: list[export.DecisionLine]) -> None:
        handles = {self.translation.of(line.marks.handle) for line in lines if line.holds_id}
        barred = tx.load(Tombstone, handles)
        if any(submission.holds_id for submission in tx.find(Submission, handle=handles - set(barred))):
            raise Refused(
                "This ledger has its own decision on a candidate of the export, and a candidate may have only "
                "one. Nothing was imported. Import first, and admit or replay afterwards."
            )


def is_erased(tx: Transaction, subject: str | None, since: datetime) -> bool:
    tombstone = tx.get(Tombstone, subject) if subject else None
    return tombstone is not None and (tombstone.until is None or since <= moment(tombstone.until))


def _continued(
    tx: Transaction, lines: Sequence[export.MemoryLine], here: dict[str, MemoryRecord]
) -> set[str]:
    """Find the memories whose state here is one of their past states in the export."""
    states = {
        memory.id: (memory.since, memory.status) for memory in here.values() if memory.status != "erased"
    }
    # The export's own removals have just changed some. What counts is how they stood before.
    touched = [memory_id for memory_id, (since, _) in states.items() if since == tx.now]
    for memory_id, past in past_states(tx, touched).items():
        states[memory_id] = past[-1]["since"], past[-1]["status"]
    known = {memory_id: moment(since) for memory_id, (since, status) in states.items() if status != "revoked"}
    return {line.id for line in lines if any(past.since == known.get(line.id) for past in line.history)}


def _revises(line: export.DecisionLine, here: Submission, now: float) -> bool:
    if not (here.final and here.outcome == "rejected"):
        return line.revision > here.revision
    if here.decided_at == now:  # By one of the export's own removals.
        return line.revision >= here.revision
    # Removed here while held, and released there. The removal must now take its memory too.
    is_removed = here.is_revoked or here.is_erased
    return is_removed and line.memory_id is not None and here.memory_id is None


def _columns(line: BaseModel) -> dict[str, Any]:
    return {name: value.timestamp() if isinstance(value, datetime) else value for name, value in line}
