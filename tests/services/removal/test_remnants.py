"""A reopened receipt says what a removal was of, and what outlives it by then."""

from datetime import timedelta

from memvet.ledger.transaction import STREAMING
from memvet.schemas.removal import RemovalRequest
from memvet.schemas.writer import Writer
from memvet.services.access.tokens import issue_token
from memvet.services.removal.undo import undo_rollback
from memvet.services.runtime.principal import operator
from tests.harness import PURPOSE, REVIEWER, SUBJECT, TENANT
from tests.services.removal.holding import lift, place
from tests.services.removal.test_proof import erase, read
from tests.use_cases import revoke, roll_back


def outlives(gate, removal):
    return {remnant.kind: remnant.until for remnant in read(gate, removal).outlives}


def test_topics_and_backups_outlive_a_revocation_only_while_they_can_hold_it(gate):
    gate.remember(ref="chat:1")
    done = revoke(gate.deployment, TENANT, "source", "chat:1", REVIEWER)
    assert (
        outlives(gate, done).keys() == {remnant.kind for remnant in done.outlives} == {"mirrors", "backups"}
    )
    with gate.deployment.write() as tx:
        tx.set_meta(STREAMING, "yes")
    assert outlives(gate, done)["topics"] == done.at + timedelta(days=30)
    gate.advance(days=36)
    assert outlives(gate, done).keys() == {"mirrors"} and read(gate, done).source == "chat:1"


def test_backups_have_no_date_under_a_hold_and_count_from_its_lift(gate):
    gate.remember()
    hold = place(gate, "legal", "subject", SUBJECT)
    done = erase(gate)
    gate.advance(days=50)
    assert outlives(gate, done)["backups"] is None
    lift(gate, hold)
    assert outlives(gate, done)["backups"] == read(gate, done).backups_forget_by > gate.now()


def test_a_rollback_keeps_its_period_and_nothing_outlives_it_once_undone(gate):
    gate.remember(writer=Writer(name="bot", tenants=(TENANT,)))
    for name, tenant, days in (("bot", "other", 9), ("bot", TENANT, 1), ("another", TENANT, 9)):
        issue_token(gate.deployment, name=name, role="reader", tenants=[tenant], expires_in=days * 86400)
    done = roll_back(gate.deployment, TENANT, REVIEWER, writer="bot", since="2020-03-01")
    assert [remnant.count for remnant in done.outlives if remnant.kind == "tokens"] == [1]
    gate.advance(days=2)
    receipt = read(gate, done)
    assert (receipt.since.year, receipt.until, receipt.writer, receipt.source) == (
        2020,
        done.at,
        "bot",
        None,
    )
    assert outlives(gate, done) == {"writes": None, "mirrors": None, "backups": done.at + timedelta(days=125)}
    undo_rollback(
        gate.deployment, operator("dpo"), TENANT, done.removal_id, RemovalRequest(reason="A mistake")
    )
    assert outlives(gate, done) == {}


def test_a_purpose_withdrawn_for_one_person_says_so_even_once_they_are_erased(gate):
    gate.remember()
    done = revoke(gate.deployment, TENANT, "purpose", PURPOSE, REVIEWER, subject_id=SUBJECT)
    erase(gate)
    assert (read(gate, done).name, read(gate, done).one_person) == (PURPOSE, True)
