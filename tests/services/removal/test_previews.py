"""A removal that names its dry run takes what that showed, or nothing."""

from functools import partial

import pytest

from memvet.errors import Refused
from memvet.schemas.removal import ErasureRequest, IncidentRequest, RemovalRequest, RevocationRequest
from memvet.schemas.review import Reasoned
from memvet.services.removal.erase import erase_memory, erase_subject
from memvet.services.removal.holds import lift_hold
from memvet.services.removal.revoke import remove_everywhere, revoke
from memvet.services.removal.tenants import offboard_tenant
from tests.harness import SUBJECT, TENANT
from tests.services.removal.holding import BOT, DPO, WHY, all_kept, place, roll_back_bot, undo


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
