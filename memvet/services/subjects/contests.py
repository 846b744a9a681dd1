"""A subject contests a memory, and learns how that ended."""

from typing import Literal

from pydantic import ValidationError

from memvet.errors import InvalidInput, Refused
from memvet.records import MemoryRecord, ReviewRecord, Submission
from memvet.schemas.subject import ContestResult
from memvet.schemas.vocabulary import LIVING, Status, moment
from memvet.schemas.writer import SUBJECT
from memvet.services.lifecycle.contests import Contest, last_contests, note_contest
from memvet.services.lifecycle.lookup import locked
from memvet.services.lifecycle.review_items import open_item
from memvet.services.lifecycle.signoffs import without_secrets_in
from memvet.services.lifecycle.undo import suspend
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal
from memvet.services.subjects.reach import OUT_OF_USE, Reach, person_of

_ENDINGS: dict[Status, Literal["replaced", "expired"]] = {"superseded": "replaced", "expired": "expired"}


def is_contestable(memory: MemoryRecord, now: float) -> bool:
    return memory.status_at(now) in ("active", "stale", "suspended", "frozen")


def contest(deployment: Deployment, link: Principal, memory_id: str, note: str) -> None:
    """Take the memory out of use, for every purpose, until a reviewer has looked. A repeat replaces the note."""
    tenant, _ = person_of(link)
    try:
        signoff = without_secrets_in(deployment, link.signoff(note))
    except ValidationError:
        raise InvalidInput(
            "Say what is wrong with it, in at most 2,000 characters.", code="no_note"
        ) from None
    with locked(deployment, MemoryRecord, tenant, memory_id) as (tx, _):
        memory = Reach.of_link(deployment, tx, link).memory(memory_id)
        if not is_contestable(memory, tx.now):
            raise Refused(OUT_OF_USE, code="out_of_use")
        already = tx.find(ReviewRecord, memory_id=memory.id, kind="contested")
        item = already[0] if already else open_item(tx, memory, "contested", "gate.contested")
        item.note = tx.vault.seal(tenant, memory.subject, signoff.reason)
        suspend(tx, [memory])
        tx.journal(memory)  # It may be suspended already. Only this state bars a replay of its writes.
        note_contest(tx, tenant, memory.id, Contest(tx.now, kept=False))
        tx.audit(tenant, "contested", SUBJECT.name, item_id=item.id, memory_id=memory.id)


def list_own_results(deployment: Deployment, link: Principal) -> list[ContestResult]:
    """Show how the subject's contests ended, and which of their corrections a reviewer did not accept."""
    with deployment.read() as tx:
        reach = Reach.of_link(deployment, tx, link)
        results = contest_results(reach, reach.writes())
    link.log_viewing(deployment, reach.tenant, "subjects", [result.memory.memory_id for result in results])
    return results


def contest_results(reach: Reach, writes: list[Submission]) -> list[ContestResult]:
    """Give the ended contests and the corrections that were turned down, newest first."""
    results = [*_ended_contests(reach), *_refused_corrections(reach, writes)]
    return sorted(results, key=lambda result: result.asked_at, reverse=True)


def _ended_contests(reach: Reach) -> list[ContestResult]:
    contests = last_contests(reach.tx, reach.records)
    items = reach.tx.find(ReviewRecord, memory_id=list(contests), kind="contested")
    still_open = {item.memory_id for item in items}
    results = []
    for memory in reach.views(contests):
        if memory.memory_id in still_open and memory.status in LIVING:
            continue
        asked_at, kept = contests[memory.memory_id]
        outcome = "kept" if kept or memory.status in LIVING else _ENDINGS.get(memory.status, "removed")
        results.append(
            ContestResult(kind="contest", memory=memory, asked_at=moment(asked_at), outcome=outcome)
        )
    return results


def _refused_corrections(reach: Reach, writes: list[Submission]) -> list[ContestResult]:
    return [
        ContestResult(kind="correction", memory=memory, asked_at=moment(write.received_at), outcome="kept")
        for write in writes
        if write.writer == SUBJECT.name
        and write.memory_id is None
        and write.has_reason("gate.review_rejected", "gate.review_expired")
        for memory in reach.views([(reach.tx.vault.unseal(write.provenance) or {}).get("target")])
    ]
