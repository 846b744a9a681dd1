"""Drain the outbox into the outgoing topics, and open their sealed records for the operator."""

import base64
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_core import from_json, to_json

from memvet.formats.kafka import connection_options
from memvet.ledger import outbox, queries
from memvet.ledger.transaction import STREAMING, Transaction
from memvet.schemas.finding import VALUE_KINDS
from memvet.schemas.records import Submission
from memvet.schemas.settings import Broker
from memvet.services import metrics
from memvet.services.core import Core
from memvet.services.views import decision_fields
from memvet.sinks.topics import Outgoing, TopicSink

_CLAIM = 1024


class Announcer:
    """From the moment that one exists, every process on this ledger queues its changes for the topics."""

    def __init__(self, core: Core, broker: Broker) -> None:
        self._core = core
        self._sink = TopicSink(broker, connection_options(broker))
        with core.write() as tx:
            tx.claim_meta(STREAMING, "yes")

    def drain(self) -> None:
        while outbox.has_work(self._core.ledger, "topics"):
            with metrics.timed("announce"), outbox.claim(self._core.ledger, "topics", _CLAIM) as items:
                with self._core.read() as tx:
                    records = list(_records(tx, items))
                self._sink.send(records)
            if len(items) < _CLAIM:
                return

    def close(self) -> None:
        self._sink.close()


def opened(core: Core, values: Sequence[bytes | None]) -> list[dict[str, Any]]:
    """Outgoing records with `sealed` turned into `content`, which is null once revoked or erased."""
    records = [_parsed(value) for value in values]
    with core.read() as tx:
        for record in records:
            if "sealed" in record:
                sealed = record.pop("sealed")
                submission = tx.get(Submission, record["decision"]["decision_id"])
                is_kept = submission and _may_show(submission, record["decision"]["revision"])
                record["content"] = tx.vault.unseal(base64.b64decode(sealed)) if sealed and is_kept else None
    return records


def _may_show(submission: Submission, revision: int) -> bool:
    """An earlier revision may hold a secret that was found only later."""
    barred = ["erased", "revoked", *(VALUE_KINDS if revision < submission.revision else ())]
    return not any(f" {family}." in submission.codes for family in barred)


def _parsed(value: bytes | None) -> dict[str, Any]:
    try:
        return dict(from_json(value or b""))
    except (ValueError, TypeError):
        return {"unreadable": True}


def _records(tx: Transaction, items: list[outbox.Item]) -> Iterator[Outgoing]:
    submissions = tx.load(Submission, [item.record_id for item in items])
    statuses = queries.statuses(tx, [one.memory_id for one in submissions.values() if one.memory_id])
    tx.vault.expect_sealed(one.provenance for one in submissions.values())
    for item in items:
        if (submission := submissions.get(item.record_id)) is None:
            continue
        provenance = tx.vault.unseal(submission.provenance) or {}
        decision = decision_fields(submission, provenance.get("candidate_id"))
        key = f"{submission.tenant}/{submission.subject or ''}".encode()
        status = statuses.get(submission.memory_id or "")
        # Even a rejection names the memory that it took away, so that an agent can drop its copy.
        about = {"memory_id": submission.memory_id if status else None, "memory_status": status}
        yield Outgoing("decisions", key, to_json(decision | about | {"event": item.event}))
        if submission.outcome != "admitted" and item.event in ("decided", "revised"):
            sealed = None
            if content := tx.vault.unseal(submission.content):
                whole = tx.vault.seal(submission.tenant, submission.subject, provenance | content)
                sealed = base64.b64encode(whole).decode()
            yield Outgoing(submission.outcome, key, to_json({"decision": decision, "sealed": sealed}))
