"""A removal that names its dry run takes what that showed, or nothing."""

from functools import partial

import pytest

from memvet.errors import ApprovalNeeded, Refused
from memvet.schemas.removal import ErasureRequest, IncidentRequest, RemovalRequest, RevocationRequest
from memvet.schemas.review import Reasoned
from memvet.services.approvals import approve
from memvet.services.removal import holds
from memvet.services.removal import revoke as revoking
from memvet.services.removal.erase import erase_memory, erase_subject
from memvet.services.removal.holds import lift_hold
from memvet.services.removal.revoke import remove_everywhere, revoke
from memvet.services.removal.tenants import offboard_tenant
from tests.harness import SUBJECT, TENANT
from tests.services.removal.holding import BOT, DPO, WHY, all_kept, place, roll_back_bot, undo
from tests.services.test_approvals import AGREED, asked, person, requiring


@pytest.fixture
def gate(any_gate):
    return any_gate


@pytest.mark.parametrize("kind", ["writer", "everywhere", "subject", "memory", "tenant"])
def test_a_removal_that_has_grown_since_its_dry_run_is_refused_whole(gate, kind):
    first = gate.remember("Prefers aisle seats", writer=BOT)
    use_case, ids, request = {
        "writer": (revoke, [TENANT], partial(RevocationRequest, kind="writer", name=BOT.name)),
        "everywhere": (remove_everywhere, [], partial(IncidentRequest, remedy="revoke", writer=BOT.name)),
        "subject": (erase_subject, [TENANT], partial(ErasureRequest, subject_id=SUBJECT)),
        "memory": (erase_memory, [TENANT, first], RemovalRequest),
        "tenant": (offboard_tenant, [TENANT], RemovalRequest),
    }[kind]

    def remove(**given):
        return use_case(gate.deployment, DPO, *ids, request(reason="Ticket 12", **given))

    outdated = remove(dry_run=True).preview
    gate.remember("Likes legroom", "inference", writer=BOT, derived_from=[first])
    with pytest.raises(Refused, match="has changed since its dry run"):
        remove(preview=outdated)
    gate.reopen()  # The journal must not have it either.
    assert len(gate.memories()) == 2
    current = remove(dry_run=True).preview
    gate.recall()
    remove(preview=current)
    assert not gate.indexed()


def test_a_hold_and_an_undo_are_refused_once_they_reach_other_records(gate):
    first = gate.remember("Prefers aisle seats", writer=BOT, ref="chat:1")
    gate.remember("Packs light", writer=BOT, ref="chat:2")
    hold = place(gate, "legal", "subject", SUBJECT)
    rollback = roll_back_bot(gate)
    with pytest.raises(Refused, match="keeps more"):
        lift_hold(gate.deployment, DPO, TENANT, hold.hold_id, Reasoned(reason=WHY), most_kept=0)
    assert all_kept(gate)
    outdated = undo(gate, rollback, dry_run=True).preview
    erase_memory(gate.deployment, DPO, TENANT, first, RemovalRequest(reason=WHY))
    with pytest.raises(Refused, match="has changed"):
        undo(gate, rollback, preview=outdated)
    assert len(undo(gate, rollback, preview=undo(gate, rollback, dry_run=True).preview).memory_ids) == 1


def test_a_revocation_is_refused_once_it_would_narrow_another_memory(gate):
    gate.remember("Prefers aisle seats")
    request = partial(RevocationRequest, kind="purpose", name="travel", reason=WHY)
    outdated = revoke(gate.deployment, DPO, TENANT, request(dry_run=True)).preview
    gate.remember("Packs light", purposes=["travel", "support"])
    with pytest.raises(Refused, match="has changed"):
        revoke(gate.deployment, DPO, TENANT, request(preview=outdated))


def test_what_is_approved_is_what_its_asker_saw(gate):
    gate.remember("Prefers aisle seats", writer=BOT)
    gate.activate(requiring("revocation"))
    ana, ben = person(gate, "ana"), person(gate, "ben")
    request = partial(RevocationRequest, kind="writer", name=BOT.name, reason=WHY)

    def ask():
        preview = revoke(gate.deployment, ana, TENANT, request(dry_run=True)).preview
        return asked(revoke, gate, ana, TENANT, request(preview=preview))

    outdated = ask()
    gate.remember("Packs light", writer=BOT)
    current = ask()
    with pytest.raises(Refused, match="must be asked again"):
        approve(gate.deployment, ben, outdated, AGREED)
    assert approve(gate.deployment, ben, current, AGREED).result["memory_count"] == 2


def test_a_hold_that_comes_to_keep_more_is_not_lifted_alone_nor_by_an_older_approval(gate, monkeypatch):
    gate.remember("Prefers aisle seats", writer=BOT, ref="chat:1")
    gate.remember("Packs light", writer=BOT, ref="chat:2")
    hold = place(gate, "legal", "subject", SUBJECT)
    gate.activate(requiring("erasure"))
    lift = partial(
        lift_hold, gate.deployment, person(gate, "ana"), TENANT, hold.hold_id, Reasoned(reason=WHY)
    )

    def remove(ref):
        revoke(gate.deployment, DPO, TENANT, RevocationRequest(kind="source", name=ref, reason=WHY))

    with monkeypatch.context() as patch, pytest.raises(Refused, match="keeps more"):
        # The last step before the lift's transaction.
        patch.setattr(holds, "_unnamed", lambda _, signoff, __: remove("chat:1") or signoff)
        lift()
    with pytest.raises(ApprovalNeeded) as waiting:
        lift(most_kept=holds.list_holds(gate.deployment, DPO, TENANT)[0].kept)
    remove("chat:2")
    with pytest.raises(Refused, match="must be asked again"):
        approve(gate.deployment, person(gate, "ben"), waiting.value.approval_id, AGREED)
    assert all_kept(gate) == {"Prefers aisle seats", "Packs light"}


def test_a_rollback_across_tenants_leaves_what_arrives_after_its_check(gate, monkeypatch):
    for tenant in (TENANT, "southstar"):
        gate.remember("Prefers aisle seats", writer=BOT, tenant_id=tenant)
    request = partial(IncidentRequest, remedy="rollback", writer=BOT.name, since="2020-01-01", reason=WHY)
    preview = remove_everywhere(gate.deployment, DPO, request(dry_run=True)).preview

    def write_meanwhile(_, receipt):
        if receipt.tenant_id == TENANT:
            gate.remember("Packs light", writer=BOT, tenant_id="southstar")
        return receipt

    monkeypatch.setattr(revoking, "await_completion", write_meanwhile)
    assert remove_everywhere(gate.deployment, DPO, request(preview=preview)).memory_count == 2
    assert [memory.text for memory in gate.memories(tenant_id="southstar")] == ["Packs light"]
