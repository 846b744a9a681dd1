"""Holds and undos as the operator calls them."""

import json

from memvet.formats.records import parse_record
from memvet.records import KeptRecord
from memvet.schemas.holds import HoldRequest
from memvet.schemas.removal import RemovalRequest
from memvet.schemas.review import Reasoned
from memvet.schemas.writer import Writer
from memvet.services.admission.entries import Arrival
from memvet.services.admission.replay import replay_batch
from memvet.services.custody.backup import back_up, restore_backup
from memvet.services.removal import holds
from memvet.services.removal.undo import undo_rollback
from memvet.services.runtime.principal import operator
from tests.harness import REVIEWER, TENANT
from tests.use_cases import roll_back

DPO, WHY = operator("dpo"), "Ordered by the court"
BOT = Writer(name="bot", tenants=("*",), ceiling="stated")


def place(gate, kind, target, name, tenant=TENANT, **options):
    request = HoldRequest(kind=kind, target=target, name=name, reason=WHY, **options)
    return holds.place_hold(gate.deployment, DPO, tenant, request)


def lift(gate, hold):
    return holds.lift_hold(
        gate.deployment, DPO, hold.tenant_id or TENANT, hold.hold_id, Reasoned(reason="It is over")
    )


def kept_texts(gate, keeper_id):
    return {item.text for item in holds.list_kept(gate.deployment, DPO, TENANT, keeper_id).items} - {None}


def all_kept(gate):
    """The texts of all that the ledger keeps, whoever keeps it."""
    with gate.deployment.read() as tx:
        records = [tx.vault.unseal(row.content) for row in tx.find(KeptRecord)]
    return {(record.get("content") or {}).get("text") for record in records} - {None}


def roll_back_bot(gate, **options):
    return roll_back(gate.deployment, TENANT, REVIEWER, **{"writer": "bot", "since": "2020-01-01"} | options)


def undo(gate, rollback, **options):
    request = RemovalRequest(reason="The wrong agent", **options)
    return undo_rollback(gate.deployment, DPO, rollback.tenant_id, rollback.removal_id, request)


def backed_up(gate):
    """Take a backup, and give a function that restores it."""
    target = gate.settings.data.with_name("backup")
    back_up(gate.deployment, target, "operator")

    def restore():
        gate.close()
        restore_backup(gate.settings, target, "operator", replace=True)
        gate.reopen()

    return restore


def replay(deployment, fields, at=None):
    arrival = Arrival(parse_record(json.dumps(fields).encode(), "item"), BOT, at or deployment.now())
    return replay_batch(deployment, [arrival], REVIEWER)
