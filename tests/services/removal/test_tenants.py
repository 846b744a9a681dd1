"""Offboarding a tenant."""

import json

import pytest
from sqlalchemy import select

from memvet.errors import Denied, InvalidInput, NotFound, Refused
from memvet.formats.records import parse_record
from memvet.ledger.tables import data_keys
from memvet.schemas.proof import SigningRequest
from memvet.schemas.removal import IncidentRequest, RemovalRequest
from memvet.schemas.review import AboutSubject
from memvet.schemas.writer import OPERATOR, FleetWriter
from memvet.services.access.tokens import identify, issue_token
from memvet.services.access.writers import list_writers, register_writers
from memvet.services.admission.entries import Arrival
from memvet.services.admission.replay import replay_batch
from memvet.services.removal.revoke import remove_everywhere
from memvet.services.removal.signed import sign_receipt
from memvet.services.removal.tenants import offboard_tenant, summarise_tenants
from memvet.services.removal.verify import verify_erasure
from tests.harness import REVIEWER, SUBJECT, TENANT, candidate, codes
from tests.services.custody.story import exported, load
from tests.services.removal.holding import (
    BOT,
    DPO,
    all_kept,
    backed_up,
    lift,
    place,
    roll_back_bot,
)
from tests.use_cases import erase_subject, get_removal, release, revoke, verify

OTHER = "southwind"
BOUNDS = {"own": [TENANT], "both": [TENANT, OTHER], "every": ["*"]}


def offboard(gate, tenant=TENANT, **options):
    return offboard_tenant(gate.deployment, DPO, tenant, RemovalRequest(reason="Contract ended", **options))


def key_holders(gate):
    with gate.deployment.read() as tx:
        return set(tx.connection.scalars(select(data_keys.c.holder))) - {"tenant:"}


def fill(gate):
    """Give the neighbour's memory, the keys that are not the tenant's, and the tokens."""
    neighbour = gate.remember("Likes soup", tenant_id=OTHER)
    others = key_holders(gate)
    gate.remember("Likes trams", writer=BOT)
    roll_back_bot(gate)
    gate.remember()
    gate.remember("The office closes at six", "system", scope="tenant")
    shared = gate.admit("Airports are busy in August", "system", scope="global")
    release(gate.deployment, TENANT, shared.decision_id, REVIEWER)
    assert len(gate.recalled(tenant_id=OTHER)) == 2
    assert gate.admit("I have type 2 diabetes", subject_id="user-5").outcome == "quarantined"
    gate.recall(subject_id="only-asked-about")
    register_writers(gate.deployment, [FleetWriter(name=n, tenants=t) for n, t in BOUNDS.items()], "ops")
    tokens = {n: issue_token(gate.deployment, name=n, role="reader", tenants=t) for n, t in BOUNDS.items()}
    return neighbour, others, {name: issued.token for name, issued in tokens.items()}


def assert_gone(gate, neighbour, others, tokens):
    assert codes(gate.admit("Is new")) == ["erased.tenant"]
    assert gate.admit("").outcome == "rejected"
    with pytest.raises(Denied, match="offboarded"):
        gate.recall()
    assert gate.indexed() == {neighbour} and gate.recalled(tenant_id=OTHER) == {"Likes soup"}
    assert key_holders(gate) == others and not (all_kept(gate) or gate.queue())
    with pytest.raises(Denied, match="revoked"):
        identify(gate.deployment, tokens["own"])
    assert [identify(gate.deployment, tokens[name]).tenants for name in ("both", "every")] == [
        (OTHER,),
        ("*",),
    ]
    writing = {
        writer.name: writer.tenants for writer in list_writers(gate.deployment) if not writer.revoked_at
    }
    assert writing == {"both": (OTHER,), "every": ("*",)}


def test_a_dry_run_foresees_the_one_receipt_and_other_tenants_stay(any_gate):
    gate = any_gate
    scene = fill(gate)
    before = summarise_tenants(gate.deployment, DPO), key_holders(gate), gate.indexed()
    foreseen = offboard(gate, dry_run=True)
    assert (summarise_tenants(gate.deployment, DPO), key_holders(gate), gate.indexed()) == before
    assert [(row.memories, row.held, row.tokens) for row in before[0]] == [(3, 1, 2), (1, 0, 1)]
    done = offboard(gate)
    assert done.counts == foreseen.counts and done.signed and not foreseen.signed
    assert done.complete and done.key_destroyed
    assert [done.counts[name] for name in ("global_memories", "keys", "tokens", "writers")] == [1, 4, 1, 1]
    assert_gone(gate, *scene)
    assert [row.removal_id for row in summarise_tenants(gate.deployment, DPO)] == [done.removal_id, None]
    assert verify_erasure(gate.deployment, DPO, TENANT, AboutSubject(subject_id=SUBJECT)).erased
    assert not verify(gate.deployment, TENANT).faults
    with pytest.raises(Refused, match="already"):
        offboard(gate)
    with pytest.raises(Refused, match="offboarded"):
        issue_token(gate.deployment, name="late", role="reader", tenants=[TENANT])
    with pytest.raises(NotFound):
        offboard(gate, "northstra")


def test_no_restore_import_or_replay_brings_it_back(gate, make_gate, real_model):
    scene = fill(gate)
    restore, export = backed_up(gate), exported(gate)
    record = parse_record(json.dumps(candidate("Came after the backup")).encode(), "item 1")
    arrival = Arrival(record, OPERATOR, gate.deployment.now())
    done = offboard(gate)
    restore()
    with pytest.raises(Refused, match="offboarded"):
        load(gate, export)
    replay_batch(gate.deployment, [arrival], REVIEWER)
    assert_gone(gate, *scene)
    assert get_removal(gate.deployment, TENANT, done.removal_id).counts == done.counts

    load(elsewhere := make_gate("elsewhere"), export)
    assert elsewhere.indexed()
    load(elsewhere, exported(gate))
    assert not elsewhere.indexed() and codes(elsewhere.admit()) == ["erased.tenant"]
    assert key_holders(elsewhere) == {"receipts"}


@pytest.mark.parametrize("named", [("subject", SUBJECT), ("source", "m:1")])
def test_a_legal_hold_keeps_its_part_until_it_is_lifted(gate, named):
    others = key_holders(gate)
    gate.remember("Likes trams", ref="m:1")
    gate.remember("Likes soup", subject_id="user-5")
    hold = place(gate, "legal", *named)
    done = offboard(gate)
    assert not done.complete and done.key_destroyed == (named[0] == "source")
    assert all_kept(gate) == {"Likes trams"} and not gate.indexed()
    lift(gate, hold)
    after = get_removal(gate.deployment, TENANT, done.removal_id)
    assert after.complete and after.key_destroyed and key_holders(gate) == others


def check(gate, subject_id):
    return verify_erasure(gate.deployment, DPO, TENANT, AboutSubject(subject_id=subject_id))


def test_the_key_of_a_person_whom_only_a_removal_names_goes_too(gate):
    others = key_holders(gate)
    gate.remember()
    with pytest.raises(NotFound):
        revoke(gate.deployment, TENANT, "purpose", "travel", REVIEWER, subject_id="never-wrote")
    offboard(gate)
    assert key_holders(gate) == others


def test_nothing_later_makes_it_a_key_or_a_writer_again(gate):
    gate.remember(tenant_id=OTHER, writer=BOT)
    others = key_holders(gate)
    gate.remember(ref="m:1", writer=BOT)
    hold = place(gate, "legal", "source", "m:1")
    offboard(gate)
    for remove in (
        lambda: revoke(gate.deployment, TENANT, "source", "m:1", REVIEWER),
        lambda: erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER),
        lambda: register_writers(gate.deployment, [FleetWriter(name="late", tenants=[TENANT])], "ops"),
    ):
        with pytest.raises(Refused, match="offboarded"):
            remove()
    fleet = register_writers(
        gate.deployment, [FleetWriter(name=n, tenants=t) for n, t in BOUNDS.items()], "ops"
    )
    assert {writer.name: writer.tenants for writer in fleet if not writer.revoked_at} == {
        "both": (OTHER,),
        "every": ("*",),
    }
    request = IncidentRequest(writer="bot", remedy="revoke", reason="It ran away")
    assert [removal.tenant_id for removal in remove_everywhere(gate.deployment, DPO, request).removals] == [
        OTHER
    ]
    gate.activate({"approvals": {"required": ["erasure"]}})
    with pytest.raises(Refused, match="second person"):
        lift(gate, hold)
    assert {holder for holder in key_holders(gate) - others if not holder.startswith("kept ")} <= {
        f"tenant:{OTHER}"
    }


def test_its_receipt_counts_a_key_that_an_earlier_erasure_spared(gate):
    gate.remember()
    hold = place(gate, "legal", "subject", SUBJECT)
    erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    done = offboard(gate)
    assert (done.key_destroyed, done.key_forgotten_by, done.counts["keys_spared"]) == (False, None, 1)
    lift(gate, hold)
    assert get_removal(gate.deployment, TENANT, done.removal_id).key_destroyed


def test_each_person_gets_their_own_answer_and_receipt(gate):
    for subject_id in ("left-early", "held", "free"):
        gate.remember(subject_id=subject_id)
    early = erase_subject(gate.deployment, TENANT, "left-early", REVIEWER)
    place(gate, "legal", "subject", "held")
    gate.advance(days=30)
    done = offboard(gate)
    assert [check(gate, name).finding for name in ("held", "free")] == ["held", "erased"]
    assert [check(gate, name).erased_at for name in ("left-early", "free")] == [early.at, done.at]
    assert sign_receipt(gate.deployment, DPO, TENANT, done.removal_id, SigningRequest(subject_id="free"))
    for subject_id in ("left-early", "nobody"):
        with pytest.raises(InvalidInput, match="not the erasure of this person"):
            sign_receipt(gate.deployment, DPO, TENANT, done.removal_id, SigningRequest(subject_id=subject_id))
