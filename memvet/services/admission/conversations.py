"""Prepare a conversation for a client: name its turns, mask them, and find those that are decided already."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from memvet.classifiers.fields import Field, across_fields
from memvet.classifiers.redaction import redact
from memvet.errors import Unavailable
from memvet.gate.targets import undone_since
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, Submission
from memvet.schemas.conversation import (
    ConversationRequest,
    ConversationTurn,
    PreparedConversation,
    PreparedTurn,
    candidate_id_in,
)
from memvet.schemas.decision import Decision
from memvet.schemas.finding import Finding
from memvet.schemas.reasons import objection
from memvet.schemas.token import WRITERS
from memvet.services.admission.admit import decision_with_remarks
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

if TYPE_CHECKING:
    from memvet.classifiers.detectors import Detectors

# A rejection for one of these says nothing of the turn, which gets new ids when it is sent again.
_PASSING = ("budget.hourly", "gate.scan_failed")
_RENEWABLE = ("superseded", "deleted", "expired")
_LONGEST_QUESTION, _LONGEST_ANSWER = 200, 200


class _Attempt(NamedTuple):
    """One taking of a turn."""

    turn_id: str
    decisions: list[Decision]
    has_ended: bool = False  # It gave memories, and all have ended in the ordinary way.


def prepare_conversation(
    deployment: Deployment, principal: Principal, request: ConversationRequest
) -> PreparedConversation:
    """Name and mask each turn, and give this writer's earlier decisions on it. Nothing is stored."""
    principal.require(WRITERS, request.tenant_id)
    subject_id = principal.require_reader(request).subject_id
    masks = _masked(request.turns, deployment.detectors(deployment.policy()))
    with deployment.read() as tx:
        subject = subject_id and tx.pseudonyms.subject(request.tenant_id, subject_id)
        seen: Counter[ConversationTurn] = Counter()
        digests = []
        for turn in request.turns:
            seen[turn] += 1
            whose = [request.tenant_id, request.purpose, subject, request.name]
            digests.append(tx.pseudonyms.digest(["turn", *whose, turn.source_type, turn.text, seen[turn]]))
        attempts, renews = [], request.renew
        for digest in reversed(digests):
            attempt = next(
                attempt
                for attempt in _attempts(tx, principal, request.tenant_id, digest)
                if not (attempt.has_ended and renews)
            )
            # An earlier turn must not come back over a later one that stands.
            renews = renews and not any(decision.memory_id for decision in attempt.decisions)
            attempts.append(attempt)
    return PreparedConversation(
        turns=[
            PreparedTurn(
                digest=digest,
                turn_id=attempt.turn_id,
                masked=masked,
                has_named_secret=is_named,
                decisions=attempt.decisions,
            )
            for digest, attempt, (masked, is_named) in zip(digests, reversed(attempts), masks, strict=True)
        ]
    )


def _attempts(tx: Transaction, principal: Principal, tenant: str, digest: str) -> Iterator[_Attempt]:
    """Give the last taking of a turn, if it counts, and then an unused id for it."""
    last: _Attempt | None = None
    for number in count():
        turn_id = f"{digest}-{number}"
        written = dict(_submissions(tx, principal, tenant, turn_id))
        if not written:
            yield from filter(None, [last, _Attempt(turn_id, [])])
            return
        decisions, states = [], []
        for candidate_id, submission in reversed(written.items()):
            memory = (
                tx.get(MemoryRecord, submission.memory_id or "") if submission.outcome == "admitted" else None
            )
            state = memory and undone_since(submission, memory, tx.now)
            remarks = [objection("conflict.ended_since", state=state)] if state else []
            decisions.append(decision_with_remarks(submission, candidate_id, *remarks))
            states += [state] if memory else []
        is_passing = any(write.has_reason(code) for write in written.values() for code in _PASSING)
        has_ended = bool(states) and all(state in _RENEWABLE for state in states)
        last = None if is_passing else _Attempt(turn_id, decisions, has_ended)


def _submissions(
    tx: Transaction, principal: Principal, tenant: str, turn_id: str
) -> Iterator[tuple[str, Submission]]:
    for number in count():
        candidate_id = candidate_id_in(turn_id, number)
        known = tx.find(Submission, handle=tx.pseudonyms.handle(tenant, principal.name, candidate_id))
        if not known:
            return
        yield candidate_id, max(known, key=lambda write: (write.holds_id, write.decided_at))


def _masked(turns: Sequence[ConversationTurn], detectors: "Detectors") -> list[tuple[str, bool]]:
    """Mask each turn, and say whether it holds a value that can be found in it alone.

    A value that is found in one turn is masked in all. A short turn is also read as the answer to the one before.
    """
    fields = [Field(turn.text, str(index), source=turn.source_type) for index, turn in enumerate(turns)]
    questions = {
        index: f"{turns[index - 1].text[-_LONGEST_QUESTION:].rstrip('?؟.: ')}: "
        for index, turn in enumerate(turns)
        if index and len(turn.text) <= _LONGEST_ANSWER and turns[index - 1].source_type == "agent"
    }
    answers = [Field(question + turns[index].text) for index, question in questions.items()]
    scans = [found for found in detectors.scan_values([*fields, *answers]) if found is not None]
    if len(scans) < len(fields) + len(answers):
        raise Unavailable("A message could not be scanned for secrets, so none was taken. Send it again.")
    found = [list(own) for own in scans[: len(fields)]]
    for (index, question), in_answer in zip(questions.items(), scans[len(fields) :], strict=True):
        found[index] += _after(len(question), in_answer)
    by_turn: dict[str, list[Finding]] = {field.name: [] for field in fields}
    for finding in across_fields(list(zip(fields, found, strict=True))):
        by_turn[finding.field].append(finding)
    return [
        (redact(field.text, by_turn[field.name]), bool(own))
        for field, own in zip(fields, scans, strict=False)
    ]


def _after(offset: int, findings: list[Finding]) -> list[Finding]:
    return [
        finding.model_copy(update={"start": max(finding.start - offset, 0), "end": finding.end - offset})
        for finding in findings
        if finding.end > offset
    ]
