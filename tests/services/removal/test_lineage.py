import io
import json
from contextlib import closing

import pytest

from memvet.errors import InvalidInput
from memvet.ledger.unit_of_work import UnitOfWork
from memvet.schemas.recall import ActionRequest
from memvet.schemas.vocabulary import SCOPES, SOURCE_TYPES
from memvet.schemas.writer import RESERVED_NAMES, Writer
from memvet.services.custody.importing.run import import_export
from tests.harness import REVIEWER, SUBJECT, TENANT, Gate, candidate, codes
from tests.use_cases import (
    export_lines,
    get_memory,
    list_removals,
    record_action,
    reject,
    release,
    revoke,
    roll_back,
    verify,
)

TICKET, CLAIM = "ticket:4411", "The suitcase arrived two days late"
ROGUE = Writer(name="rogue", tenants=(TENANT,), source_types=SOURCE_TYPES, scopes=SCOPES, ceiling="stated")


def revoke_ticket(gate, **options):
    return revoke(gate.deployment, TENANT, "source", TICKET, REVIEWER, **options)


def undo_rogue(gate, since, **options):
    return roll_back(gate.deployment, TENANT, REVIEWER, since=since, writer="rogue", **options)


def ids(memories):
    return {memory.memory_id for memory in memories}


def test_a_child_inherits_its_parents_limits(gate):
    parent = gate.remember(CLAIM, "document", restrictions=["internal use"], jurisdiction=["SN"])
    gate.advance(days=10)
    child = gate.remember(
        "Had a late bag", "system", derived_from=[parent], purposes=["travel", "sales"], value=1
    )
    parent, child = (get_memory(gate.deployment, TENANT, one) for one in (parent, child))
    for name in ("tier", "outsider_lineage", "restrictions", "jurisdiction", "purposes", "expires_at"):
        assert getattr(child, name) == getattr(parent, name), name
    assert not child.can_authorize


def test_a_child_reaches_no_further_than_its_parent(gate):
    parent, working = gate.remember(), gate.remember("Is comparing fares", scope="run", run_id="r-1")
    for code, fields in [
        ("parent_subject", {"subject_id": "user-9"}),
        ("parent_subject", {"scope": "tenant"}),
        ("parent_unknown", {"tenant_id": "other"}),
        ("wider_than_parent", {"purposes": ["sales"]}),
        ("wider_than_parent", {"derived_from": [working]}),
    ]:
        decision = gate.admit("Likes room", "agent", **{"derived_from": [parent]} | fields)
        assert (decision.outcome, codes(decision)) == ("rejected", [f"provenance.{code}"])


def test_a_child_that_came_before_its_parent_is_admitted_when_it_returns(gate):
    parent = candidate()
    child = candidate("Likes room", derived_from=[gate.admit_all([parent], dry_run=True)[0].memory_id])
    assert [one.outcome for one in gate.admit_all([child, parent, child])][1:] == ["admitted", "admitted"]


def test_revocation_takes_every_descendant_and_bars_the_source(any_gate):
    gate = any_gate
    claim, unrelated = gate.remember(CLAIM, "document", TICKET), gate.remember()
    summary = gate.remember("Had a late bag", "agent", derived_from=[claim, unrelated])
    translation = gate.remember("Bagage en retard", "agent", derived_from=[summary])
    gate.admit("Checks the bag tag first", kind="procedural", derived_from=[translation])
    elsewhere = gate.remember(CLAIM, "document", TICKET, tenant_id="other")

    preview = revoke_ticket(gate, dry_run=True)
    assert {(one.text, one.status) for one in preview.memories} >= {(CLAIM, "active")}
    assert (len(gate.recalled()), len(gate.queue()), list_removals(gate.deployment, TENANT)) == (4, 1, [])

    receipt = revoke_ticket(gate)
    assert ids(receipt.memories) == ids(preview.memories) == {claim, summary, translation}
    assert (receipt.held, receipt.complete, gate.queue()) == (1, True, [])
    assert (ids(gate.memories()), gate.indexed()) == ({unrelated}, {unrelated, elsewhere})
    assert [one.name for one in list_removals(gate.deployment, TENANT)] == [TICKET]
    assert codes(gate.admit("The bag was torn", "document", TICKET)) == ["revoked.source"]
    assert "revoked.parent" in codes(gate.admit("Bag was late", derived_from=[summary]))
    assert revoke_ticket(gate).memory_count == 0


def test_revocation_names_the_actions_and_suspends_what_their_runs_wrote_next(any_gate):
    gate = any_gate
    claim, unrelated = gate.remember(CLAIM, "document", TICKET), gate.remember()
    earlier = gate.remember("Asked about lounges", "agent", run_id="r-1")
    seen = gate.recall(run_id="r-1").receipt_id
    for name, used in {"refund": claim, "book": unrelated}.items():
        record_action(
            gate.deployment, ActionRequest(tenant_id=TENANT, receipt_id=seen, name=name, memory_ids=[used])
        )
    by_run = gate.remember("Is owed a voucher", "agent", run_id="r-1")
    by_receipt = gate.remember("Is an unlucky traveller", "agent", receipt_id=seen)
    stated = gate.remember("Plays the kora", run_id="r-1")
    other_run = gate.remember("Flies often", "agent", run_id="r-2")

    receipt = revoke_ticket(gate)
    assert (receipt.recalls, [one.name for one in receipt.actions]) == ([seen], ["refund"])
    items = {item.memory.memory_id: item.item_id for item in gate.queue()}
    assert set(receipt.sent_to_review) == set(items) == {by_run, by_receipt, stated}
    assert ids(gate.recall().memories) == {unrelated, earlier, stated, other_run}
    release(gate.deployment, TENANT, items[by_run], REVIEWER)
    reject(gate.deployment, TENANT, items[by_receipt], REVIEWER)
    assert ids(gate.recall().memories) == {unrelated, earlier, stated, other_run, by_run}


def test_a_run_that_is_still_going_cannot_put_revoked_words_back(any_gate, tmp_path):
    other = any_gate.remember("Flies often", "agent")
    any_gate.remember(CLAIM, "document", TICKET)
    seen = any_gate.recall(run_id="r-1").receipt_id
    revoke_ticket(any_gate)
    lines = "".join(
        json.dumps(line) + "\n" for line in export_lines(any_gate.deployment, TENANT, actor="dpo")
    )
    with closing(Gate(tmp_path / "elsewhere")) as copy:
        import_export(copy.deployment, io.BytesIO(lines.encode()), "export", actor="dpo")
        for gate in (any_gate, copy):
            for held in (
                gate.admit(CLAIM, "agent", run_id="r-1"),
                gate.admit(CLAIM, "agent", receipt_id=seen),
                gate.admit(None, "agent", op="delete", target=other, run_id="r-1"),
            ):
                assert (held.outcome, codes(held)) == ("quarantined", ["gate.after_revoked_recall"])
            gate.remember("Plays the kora", run_id="r-1")
            gate.remember("Owns a kayak", "agent", run_id="r-2")
            gate.remember(CLAIM, "agent", tenant_id="other", run_id="r-1", receipt_id=seen)
            assert release(gate.deployment, TENANT, held.decision_id, REVIEWER).outcome == "admitted"


def test_revocation_flags_what_a_run_has_waiting_and_names_what_it_changed(gate):
    gate.remember(CLAIM, "document", TICKET)
    other = gate.remember("Flies often", "agent")
    gate.admit("Books the taxi first", kind="procedural", run_id="r-1")
    gate.recall(run_id="r-1")
    gate.admit("Books the hotel first", kind="procedural", run_id="r-1")
    gate.remember(None, "agent", op="delete", target=other, run_id="r-1")
    assert revoke_ticket(gate).changed_afterwards == [other]
    assert [codes(item) for item in gate.queue()] == [
        ["gate.procedural"],
        ["gate.procedural", "gate.after_revoked_recall"],
    ]


@pytest.mark.parametrize("name", sorted(RESERVED_NAMES))
def test_a_built_in_writer_cannot_be_revoked(gate, name):
    with pytest.raises(InvalidInput, match="rollback"):
        revoke(gate.deployment, TENANT, "writer", name, REVIEWER)


def test_another_tenant_cannot_derive_from_a_global_memory(gate):
    shared = release(
        gate.deployment, TENANT, gate.admit(CLAIM, "document", scope="global").decision_id, REVIEWER
    )
    child = gate.admit("Had a late bag", "agent", tenant_id="other", derived_from=[shared.memory_id])
    assert codes(child) == ["provenance.parent_unknown"]


def test_a_suspended_claim_returns_when_the_subject_says_it(gate):
    gate.remember(CLAIM, "document", TICKET)
    gate.remember("Flies often", "agent", receipt_id=gate.recall().receipt_id)
    revoke_ticket(gate)
    gate.remember("Flies often")
    assert gate.recalled() == {"Flies often"}


def test_revoking_a_global_memory_shows_nothing_of_other_tenants(gate):
    release(
        gate.deployment, TENANT, gate.admit(CLAIM, "document", TICKET, scope="global").decision_id, REVIEWER
    )
    gate.remember(
        "Flies often", "agent", tenant_id="other", receipt_id=gate.recall(tenant_id="other").receipt_id
    )
    receipt = revoke_ticket(gate)
    assert (receipt.recalls, receipt.sent_to_review) == ([], [])
    assert len(gate.queue(tenant_id="other")) == 1


@pytest.mark.parametrize("way", ["after a recall", "by its receipt", "from itself", "from its grandchild"])
def test_an_echo_does_not_keep_a_revoked_claim_alive(gate, way):
    claim = gate.remember(CLAIM, "document", TICKET)
    child = gate.remember("Had a late bag", "agent", derived_from=[claim])
    echo = {
        "after a recall": {"source": "agent"},
        "by its receipt": {"source": "tool", "receipt_id": gate.recall().receipt_id},
        "from itself": {"derived_from": [claim]},
        "from its grandchild": {"derived_from": [gate.remember("Bagage en retard", derived_from=[child])]},
    }[way]
    assert codes(gate.admit(CLAIM, **echo)) == ["provenance.echo"]
    revoke_ticket(gate)
    assert gate.memories() == []


@pytest.mark.parametrize(
    ("kind", "name", "fields"),
    [
        ("writer", "rogue", {"writer": ROGUE}),
        ("purpose", "sales", {"purposes": ["sales"]}),
        ("consent", "form:7", {"consent": "explicit", "consent_ref": "form:7"}),
    ],
)
def test_a_writer_a_purpose_and_a_consent_are_withdrawn_alike(any_gate, kind, name, fields):
    kept, parent = any_gate.remember(), any_gate.remember("Plays the kora", **fields)
    child = any_gate.remember(
        "Is a musician", derived_from=[parent], purposes=fields.get("purposes", ["travel"])
    )
    assert ids(revoke(any_gate.deployment, TENANT, kind, name, REVIEWER).memories) == {parent, child}
    assert codes(any_gate.admit("Owns a kayak", **fields)) == [f"revoked.{kind}"]
    assert ids(any_gate.memories()) == {kept}


def test_one_subject_s_withdrawal_of_a_purpose_leaves_the_rest(gate):
    for subject in (SUBJECT, "user-9"):
        gate.remember(subject_id=subject, purposes=["travel", "sales"])
    revoke(gate.deployment, TENANT, "purpose", "sales", REVIEWER, subject_id=SUBJECT)
    assert gate.recalled(purpose="sales") == set()
    assert gate.recalled() == gate.recalled(subject_id="user-9", purpose="sales") == {"Prefers aisle seats"}


def test_correcting_a_parent_takes_its_derivatives_out_until_it_is_rolled_back(any_gate):
    parent = any_gate.remember("Lives in Thiès", key="home")
    child = any_gate.remember("Flies from Dakar", derived_from=[parent])
    any_gate.remember("Part de Dakar", derived_from=[child])
    before, since = any_gate.recalled(), any_gate.now()
    any_gate.remember("Lives in Lyon", key="home", writer=ROGUE, derived_from=[parent])
    assert any_gate.recalled() == {"Lives in Lyon"}
    assert undo_rogue(any_gate, since).restored == [parent]
    assert any_gate.recalled() == before


def test_a_correction_finds_a_child_of_its_own_batch(any_gate):
    parent = any_gate.remember("Lives in Thiès", key="home")
    any_gate.admit_all(
        [candidate("Flies from Dakar", derived_from=[parent]), candidate("Lives in Lyon", key="home")]
    )
    assert any_gate.recalled() == {"Lives in Lyon"}


def test_a_rollback_undoes_a_period_newest_first_and_bars_nothing_new(any_gate):
    gate = any_gate
    gate.remember(key="seat", purposes=["travel", "support"])
    deleted, shuffled = gate.remember("Plays the kora"), gate.remember("Owns a kayak")
    gate.remember("Grows tomatoes", writer=ROGUE)
    before, since = gate.memories(), gate.now()
    changes = [
        candidate("Prefers window seats", key="seat"),
        candidate("Prefers exit rows", key="seat", purposes=["travel", "support"]),
        candidate(None, op="delete", target=deleted),
        *(candidate(None, op=op, target=shuffled) for op in ("archive", "restore", "archive", "delete")),
    ]
    assert {one.outcome for one in gate.admit_all(changes, ROGUE)} == {"admitted"}
    assert len(undo_rogue(gate, since, dry_run=True).restored) == 3
    assert len(gate.memories()) == 2

    undo_rogue(gate, since)
    assert (gate.memories(), gate.indexed()) == (before, ids(before))
    assert {code for one in gate.admit_all(changes, ROGUE) for code in codes(one)} == {"revoked.rolled_back"}
    gate.remember("Flies often", writer=ROGUE)


def test_a_rollback_leaves_another_writer_s_later_correction(gate):
    gate.remember(key="seat")
    since = gate.now()
    gate.remember("Prefers window seats", key="seat", writer=ROGUE)
    gate.remember("Prefers exit rows", key="seat")
    assert undo_rogue(gate, since).restored == []
    assert gate.recalled() == {"Prefers exit rows"}


def test_a_memory_keeps_no_purpose_that_only_a_revoked_source_gave_it(gate):
    gate.remember(ref=TICKET, key="seat", purposes=["travel", "support"])
    since = gate.now()
    gate.remember("Prefers exit rows", key="seat", purposes=["support"], writer=ROGUE)
    gate.remember(key="seat")
    undo_rogue(gate, since)
    revoke_ticket(gate)
    assert [one.purposes for one in gate.memories()] == [["travel"]]


def test_a_revoked_writer_can_still_be_rolled_back(any_gate):
    any_gate.remember(key="seat")
    since = any_gate.now()
    any_gate.remember("Prefers window seats", key="seat", writer=ROGUE)
    revoke(any_gate.deployment, TENANT, "writer", "rogue", REVIEWER)
    assert any_gate.recalled() == set()
    undo_rogue(any_gate, since)
    assert any_gate.recalled() == {"Prefers aisle seats"}


def test_a_rollback_does_not_clear_a_suspended_claim(gate):
    gate.remember(CLAIM, "document", TICKET)
    suspect = gate.remember("Is owed a voucher", "agent", receipt_id=gate.recall().receipt_id)
    revoke_ticket(gate)
    since = gate.now()
    gate.remember(None, op="delete", target=suspect, writer=ROGUE)
    undo_rogue(gate, since)
    assert gate.recalled() == set()


def test_an_empty_name_removes_nothing(gate):
    with pytest.raises(InvalidInput):
        revoke(gate.deployment, TENANT, "source", " ", REVIEWER)
    with pytest.raises(InvalidInput):
        roll_back(gate.deployment, TENANT, REVIEWER, since=gate.now(), source=" ")
    assert verify(gate.deployment, TENANT).entries == 0


def test_a_walk_does_not_flush_at_each_step(make_gate, monkeypatch):
    """A flush looks at every loaded row, so one for each generation would make the cost quadratic."""
    flushes, flush = [], UnitOfWork.flush
    monkeypatch.setattr(UnitOfWork, "flush", lambda rows: (flushes.append(rows), flush(rows)))

    def count(depth):
        gate = make_gate(f"depth-{depth}")
        parent = gate.remember(CLAIM, "document", TICKET, key="bag")
        for step in range(depth):
            parent = gate.remember(
                f"Summary {step} of the trip", "agent", derived_from=[parent], key=str(step)
            )
        since = gate.now()
        flushes.clear()
        gate.remember("The suitcase was on time", key="bag", writer=ROGUE)
        undo_rogue(gate, since)
        assert revoke_ticket(gate).memory_count == depth + 1
        return len(flushes)

    assert count(2) == count(12)
