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
_OUTDATED = frozenset({"superseded", "expired"})
_RENEWABLE = _OUTDATED | {"deleted"}
_LONGEST_QUESTION, _LONGEST_ANSWER = 200, 200


class _Attempt(NamedTuple):
    """One taking of a turn."""

    turn_id: str
    decisions: list[Decision]
    states: frozenset[str | None] = frozenset()  # What has become of its memories. None is one that stands.
    received_at: float = 0

    def has_ended(self, ways: frozenset[str]) -> bool:
        return bool(self.states) and self.states <= ways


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
            digests.append(
                tx.pseudonyms.digest(["turn", *whose, turn.source_type, turn.text, turn.lead_in, seen[turn]])
            )
        attempts = _chosen(
            request, [list(_attempts(tx, principal, request.tenant_id, each)) for each in digests]
        )
    return PreparedConversation(
        turns=[
            PreparedTurn(
                digest=digest,
                turn_id=attempt.turn_id,
                masked=masked,
                has_named_secret=is_named,
                decisions=attempt.decisions,
            )
            for digest, attempt, (masked, is_named) in zip(digests, attempts, masks, strict=True)
        ]
    )


def _chosen(request: ConversationRequest, takings: list[list[_Attempt]]) -> list[_Attempt]:
    """Choose for each turn between its last taking and a new one."""
    said_again = _said_again(request, [attempts[0] for attempts in takings])
    chosen, renews = [], request.renew
    for index, attempts in reversed(list(enumerate(takings))):
        is_new = index == said_again or (renews and attempts[0].has_ended(_RENEWABLE))
        chosen.append(attempts[-1 if is_new else 0])
        # An earlier turn must not come back over a later one that stands.
        renews = renews and not any(decision.memory_id for decision in chosen[-1].decisions)
    return chosen[::-1]


def _said_again(request: ConversationRequest, last: list[_Attempt]) -> int | None:
    """Find the user's last words, if they go back to something that has since been replaced.

    Where they follow a turn that they also followed when they were first taken, the chat is only sent again.
    """
    own = [index for index, turn in enumerate(request.turns) if turn.source_type == "user"]
    if not (own and last[own[-1]].has_ended(_RENEWABLE if request.renew else _OUTDATED)):
        return None
    earlier = [last[index].received_at for index in own[:-1] if last[index].decisions]
    return None if earlier and earlier[-1] <= last[own[-1]].received_at else own[-1]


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
            state = undone_since(submission, memory, tx.now) if memory else None
            remarks = [objection("conflict.ended_since", state=state)] if state else []
            decisions.append(decision_with_remarks(submission, candidate_id, *remarks))
            states += [state] if memory else []
        is_passing = any(write.has_reason(code) for write in written.values() for code in _PASSING)
        received_at = max(write.received_at for write in written.values())
        last = None if is_passing else _Attempt(turn_id, decisions, frozenset(states), received_at)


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

    A value that is found in one turn is masked in all. A turn is also read after the words that led to it.
    """
    fields = [Field(turn.text, str(index), source=turn.source_type) for index, turn in enumerate(turns)]
    questions = {
        index: question[-_LONGEST_QUESTION:]
        for index, turn in enumerate(turns)
        if (question := _question(turn, turns[index - 1] if index else None))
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


def _question(turn: ConversationTurn, before: ConversationTurn | None) -> str:
    """Give the words that may name the value in a turn, ready to be put before it."""
    if turn.source_type != "user" and turn.lead_in:
        return turn.lead_in
    if before and before.source_type == "agent" and len(turn.text) <= _LONGEST_ANSWER:
        return f"{before.text.rstrip('?؟.: ')}: "
    return ""


def _after(offset: int, findings: list[Finding]) -> list[Finding]:
    return [
        finding.model_copy(update={"start": max(finding.start - offset, 0), "end": finding.end - offset})
        for finding in findings
        if finding.end > offset
    ]
