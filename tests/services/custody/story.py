"""A ledger with one of everything, and ways to compare two ledgers."""

import io
import json
from types import SimpleNamespace

from sqlalchemy import select
from typer.testing import CliRunner

from memvet.cli.main import app
from memvet.ledger import tables
from memvet.schemas.recall import ActionRequest
from memvet.services.custody.importing.run import import_export
from memvet.services.review.grants import answer_writer
from tests.harness import REVIEWER, SUBJECT, TENANT, candidate
from tests.use_cases import contest, erase_subject, export_lines, promote, record_action, revoke, verify

ERASED, TICKET = "user-erased", "ticket:7"
INPUT = [
    candidate("Prefers aisle seats", ref="m:1", key="seat", candidate_id="aisle"),
    candidate("Prefers window seats", ref="m:2", key="seat"),
    candidate("Likes quiet hotels", ref="m:3", candidate_id="quiet"),
    candidate("likes  quiet hotels", ref="m:4", candidate_id="quiet-again"),
    candidate("Likes spicy food", ref="m:5"),
    candidate("No longer likes spicy food", "web", "m:6", observed_at="2020-01-01T00:00:00Z"),
    candidate("I have diabetes", ref="m:7", candidate_id="held"),
    candidate("My card is 4111 1111 1111 1111", ref="m:8", candidate_id="card"),
    candidate("Flies from Dakar most months", "document", TICKET, candidate_id="ticket"),
    candidate("Is based in Lyon", "document", "crm:1", run_id="r-1", agent_id="booking"),
    candidate("Collects old maps", ref="m:9", subject_id=ERASED, candidate_id="maps"),
    candidate("Travels with a cello", ref="m:10", subject_id="user-5", purposes=["travel", "ads"]),
    candidate(None, "system", "erp:1", scope="tenant", key="office", value={"floor": 3, "ratio": 0.1}),
    candidate("Prefers trains", ref="m:11", tenant_id="southwind"),
]


def tell(gate):
    """Gives the memories' ids, by name."""
    ids = [decision.memory_id for decision in gate.admit_all(INPUT)]
    story = SimpleNamespace(
        window=ids[1], quiet=ids[2], ticket=ids[8], lyon=ids[9], maps=ids[10], cello=ids[11]
    )
    story.summary = gate.remember("Often starts in Senegal", "inference", derived_from=[story.ticket])
    story.child = gate.remember("Lives in France", "inference", derived_from=[story.lyon])
    for subject in (SUBJECT, ERASED):
        receipt = gate.recall(subject_id=subject, limit=20, run_id="r-2").receipt_id
        record_action(
            gate.deployment, ActionRequest(tenant_id=TENANT, receipt_id=receipt, name="book", detail="A1")
        )
        answer_writer(gate.deployment, TENANT, subject, "booking", REVIEWER, allowed=True)
    promote(gate.deployment, TENANT, story.lyon, REVIEWER)
    contest(gate.deployment, TENANT, SUBJECT, story.quiet, "I never said so")
    return story


def remove(gate):
    revoke(gate.deployment, TENANT, "source", TICKET, REVIEWER)
    revoke(gate.deployment, TENANT, "purpose", "ads", REVIEWER, subject_id="user-5")
    erase_subject(gate.deployment, TENANT, ERASED, REVIEWER)


def exported(gate, subject=None):
    return list(export_lines(gate.deployment, TENANT, subject, actor="dpo"))


def as_bytes(lines):
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def load(gate, lines, **options):
    data = lines if isinstance(lines, bytes) else as_bytes(lines)
    return import_export(gate.deployment, io.BytesIO(data), "the file", actor="dpo", **options)


def rows(gate, *left_out):
    """Every row of every table."""
    with gate.deployment.ledger.reading() as connection:
        return {
            name: sorted(map(repr, connection.execute(select(table))))
            for name, table in tables.metadata.tables.items()
            if name not in left_out
        }


def texts(gate):
    """All the content that the tenant's memories still have."""
    return {memory.text for memory in gate.memories(everything=True) if memory.text}


def assert_sound(gate):
    active = {
        one.memory_id
        for tenant in (TENANT, "southwind")
        for one in gate.memories(tenant_id=tenant)
        if one.status == "active"
    }
    assert gate.indexed() == active
    assert verify(gate.deployment).intact


def run(*arguments, **options):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)
