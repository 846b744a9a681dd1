"""Drain the outbox into the outgoing topics, and open their sealed records for the operator.

No erasure reaches a topic, so what stands there in the clear says neither whom it is about nor what was found.
"""

import base64
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_core import from_json, to_json

from memvet.formats.producer import Producer
from memvet.formats.tracing import TRACEPARENT
from memvet.ledger import outbox
from memvet.ledger.queries.records import statuses_of
from memvet.ledger.transaction import STREAMING, Transaction
from memvet.records import Submission
from memvet.schemas.finding import VALUE_KINDS
from memvet.schemas.reasons import RULES
from memvet.schemas.settings import Broker
from memvet.services.lifecycle.decisions import SETTLED
from memvet.services.lifecycle.views import decision_fields
from memvet.services.runtime import metrics
from memvet.services.runtime.deployment import Deployment
from memvet.sinks.topics import Outgoing, TopicSink

_CLAIM = 1024
_PATIENCE_SECONDS = 20
_DETAILS = ("reasons", "findings", "sensitivity")


class Announcer:
    """From the moment that one exists, every process on this ledger queues its changes for the topics."""

    def __init__(self, deployment: Deployment, broker: Broker) -> None:
        self._deployment = deployment
        self._sink = TopicSink(Producer(broker, _PATIENCE_SECONDS))
        with deployment.write() as tx:
            tx.claim_meta(STREAMING, "yes")

    def drain(self) -> None:
        while outbox.has_work(self._deployment.ledger, "topics"):
            with metrics.timed("announce"), outbox.claim(self._deployment.ledger, "topics", _CLAIM) as items:
                with self._deployment.read() as tx:
                    records = list(_records(tx, items))
                self._sink.send(records)
            if len(items) < _CLAIM:
                return

    def close(self) -> None:
        self._sink.close()


def opened(deployment: Deployment, values: Sequence[bytes | None]) -> list[dict[str, Any]]:
    """Outgoing records with `sealed` turned into `content`, which is null once revoked or erased.

    A decision that is still current gets its findings, labels and sensitivity back, from the ledger.
    """
    records = [_parsed(value) for value in values]
    decisions = [_decision_in(record) for record in records]
    with deployment.read() as tx:
        submissions = tx.load(Submission, filter(None, (fields.get("decision_id") for fields in decisions)))
        for record, decision in zip(records, decisions, strict=True):
            submission = submissions.get(decision.get("decision_id", ""))
            if submission and submission.revision == decision.get("revision"):
                current = decision_fields(submission, None)
                decision.update({name: current[name] for name in _DETAILS})
            if "sealed" in record:
                sealed = record.pop("sealed")
                is_kept = submission and _may_show(submission, decision["revision"])
                record["content"] = tx.vault.unseal(base64.b64decode(sealed)) if sealed and is_kept else None
    return records


def _decision_in(record: dict[str, Any]) -> dict[str, Any]:
    """Empty for a record that memvet did not write."""
    decision = record.get("decision", record)
    return decision if isinstance(decision, dict) and isinstance(decision.get("decision_id"), str) else {}


def _may_show(submission: Submission, revision: int) -> bool:
    """Say whether content may be published. An earlier revision may hold a secret that was found only later."""
    barred = ["erased", "revoked", *(VALUE_KINDS if revision < submission.revision else ())]
    return not any(f" {family}." in submission.codes for family in barred)


def _parsed(value: bytes | None) -> dict[str, Any]:
    try:
        return dict(from_json(value or b""))
    except (ValueError, TypeError):
        return {"unreadable": True}


def _in_the_clear(decision: dict[str, Any]) -> dict[str, Any]:
    """Give the decision without what the detectors found."""
    return decision | {
        "reasons": [reason | {"message": _general_message(**reason)} for reason in decision["reasons"]],
        "findings": [],
        "sensitivity": "none" if decision["sensitivity"] == "none" else "personal",
    }


def _general_message(code: str, message: str) -> str:
    """Give the message without the labels of findings, or a field's name that the writer made up."""
    if code == "invalid.unknown_field":
        return "It has a field that a candidate does not have. Ask for the decision by its id to see which."
    if code in RULES and "{labels}" in (template := RULES[code].message):
        return template.replace(" ({labels})", "")
    return message


def _records(tx: Transaction, items: list[outbox.Item]) -> Iterator[Outgoing]:
    submissions = tx.load(Submission, [item.record_id for item in items])
    statuses = statuses_of(
        tx, [submission.memory_id for submission in submissions.values() if submission.memory_id]
    )
    tx.vault.expect_sealed(submission.provenance for submission in submissions.values())
    for item in items:
        if (submission := submissions.get(item.record_id)) is None:
            continue
        provenance = tx.vault.unseal(submission.provenance) or {}
        decision = _in_the_clear(decision_fields(submission, provenance.get("candidate_id")))
        # It keeps a memory's events in order. A subject's pseudonym would tie all their records together.
        key = f"{submission.tenant}/{submission.memory_id or submission.id}".encode()
        own_key = f"{submission.tenant}/{submission.id}".encode()  # A hold and its end stay in order.
        about = {"event": item.event, "source_type": submission.source_type, "purposes": submission.purposes}
        headers = _headers(submission, item.event)
        if item.event == SETTLED:
            if submission.outcome != "quarantined":  # A replay may have held it again.
                yield Outgoing(
                    "quarantined", own_key, to_json(about | {"decision": decision, "sealed": None}), headers
                )
            continue
        status = statuses.get(submission.memory_id or "")
        # Even a rejection names the memory that it took away, so that an agent can drop its copy.
        memory = {"memory_id": submission.memory_id if status else None, "memory_status": status}
        yield Outgoing("decisions", key, to_json(decision | memory | about), headers)
        if submission.outcome != "admitted" and item.event in ("decided", "revised"):
            sealed = None
            if content := tx.vault.unseal(submission.content):
                whole = tx.vault.seal(submission.tenant, submission.subject, provenance | content)
                sealed = base64.b64encode(whole).decode()
            value = to_json(about | {"decision": decision, "sealed": sealed})
            yield Outgoing(
                submission.outcome, own_key if submission.outcome == "quarantined" else key, value, headers
            )


def _headers(submission: Submission, event: str | None) -> list[tuple[str, bytes]]:
    headers = {
        "memvet-tenant": submission.tenant,
        "memvet-decision-id": submission.id,
        "memvet-outcome": submission.outcome,
        "memvet-event": event,
        TRACEPARENT: submission.traceparent,
    }
    return [(name, value.encode()) for name, value in headers.items() if value]
