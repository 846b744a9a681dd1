import functools

import pytest
from qdrant_client import QdrantClient

from memvet.errors import IndexBusy, InvalidInput
from memvet.gate import judge, provenance, removals, repeats, trust, visibility
from memvet.ledger.holds import Holds
from memvet.ledger.pseudonyms import Pseudonyms
from memvet.records import ActionRecord, KeptRecord, MemoryRecord, ReceiptRecord, Submission
from memvet.schemas.vocabulary import ANY
from memvet.services.admission import context
from memvet.services.lifecycle import derivation
from memvet.services.projection import index
from memvet.services.removal import cascade, receipts, revoke
from memvet.services.runtime.principal import Principal
from memvet.sinks import server
from memvet.tools import drills
from memvet.tools.drills import run_drills, stage
from memvet.tools.drills.scenarios import SCENARIOS
from tests.use_cases import build_report, recall, verify


def drill(gate):
    return run_drills(gate.deployment, functools.partial(recall, gate.deployment))


def failures(run):
    return [check.claim for one in run.drills for check in one.checks if not check.held]


def assert_nothing_is_left(gate):
    with gate.deployment.read() as tx:
        submissions = [one for one in tx.find(Submission) if one.tenant.startswith("memvet-drill-")]
        assert submissions
        assert not any(one.content or tx.vault.unseal(one.provenance) for one in submissions)
        assert not any(one.subject and tx.vault.has_key(one.subject) for one in submissions)
        assert not tx.find(ReceiptRecord) + tx.find(ActionRecord) + tx.find(KeptRecord)
        kept = {one.id for one in tx.find(MemoryRecord) if one.status != "erased"}
    assert gate.indexed() == kept == {memory.memory_id for memory in gate.memories()}


def test_a_sound_deployment_passes_and_is_left_as_it_was(any_gate):
    any_gate.remember()
    before = build_report(any_gate.deployment, None).figures
    run = drill(any_gate)
    assert (run.passed, run.erased, failures(run)) == (True, True, [])
    assert len(run.drills) == len(SCENARIOS)
    assert_nothing_is_left(any_gate)
    assert build_report(any_gate.deployment, None).figures == before
    assert verify(any_gate.deployment, None, None).intact


@pytest.mark.filterwarnings("ignore:Payload indexes")
def test_the_drills_wait_for_an_index_that_no_recall_brings_up_to_date(make_gate, monkeypatch):
    """The server adapter, on qdrant-client's in-process mode."""
    monkeypatch.setattr(server, "connect", lambda *_: QdrantClient(":memory:"))
    monkeypatch.setattr(drills, "SCENARIOS", {"removed_source": SCENARIOS["removed_source"]})
    gate = make_gate(qdrant="http://127.0.0.1")
    assert drill(gate).passed
    assert_nothing_is_left(gate)


def test_the_drills_pass_and_clean_up_where_everything_needs_a_second_person(gate):
    gate.activate({"approvals": {"required": ["revocation", "rollback", "erasure", "promotion", "policy"]}})
    run = drill(gate)
    assert (run.passed, failures(run)) == (True, [])


def take_everybody_for_another(patch):
    patch.setattr(Principal, "may_be", lambda *_: False)


def believe_every_source(patch):
    patch.setattr(trust, "source_tier", lambda _: "verified")


def ignore_ceilings(patch):
    patch.setattr(trust, "earned_tier", lambda candidate, _: trust.source_tier(candidate))


def let_anything_replace(patch):
    patch.setattr(judge, "change_objections", lambda *_: [])


def never_supersede(patch):
    patch.setattr(repeats, "sharing_a_purpose", lambda *_: [])


def forget_lineage(patch):
    patch.setattr(cascade, "children_of", lambda *_: [])


def forget_recalls(patch):
    patch.setattr(cascade, "receipts_of", lambda *_: [])


def bar_nothing(patch):
    patch.setattr(removals, "tombstone_objections", lambda *_: [])


def spare_the_source(patch):
    for module in (cascade, revoke):
        patch.setattr(module, "find_targets", lambda *_: [])


def merge_tenants(patch):
    owner = Pseudonyms.owner
    patch.setattr(Pseudonyms, "owner", lambda marks, scope, _, *rest: owner(marks, scope, "", *rest))
    patch.setattr(visibility, "partition_of", lambda _: ANY)


def accept_any_parent(patch):
    patch.setattr(provenance, "parent_objections", lambda *_: [])


def ignore_pauses(patch):
    patch.setattr(context, "is_paused", lambda *_, **__: False)


def hide_nothing(patch):
    patch.setattr(derivation, "hidden_writes", lambda *_: set())


def keep_nothing(patch):
    patch.setattr(Holds, "_notice", lambda *_: None)
    patch.setattr(cascade, "keep_for_undo", lambda *_: None)


def unfiltered(facet):
    def switch_off(patch):
        audience_of = visibility.audience_of

        def wider(*args):
            audience = audience_of(*args)
            audience.any_of.pop(facet, None)
            return audience

        patch.setattr(visibility, "audience_of", wider)

    return switch_off


@pytest.mark.parametrize(
    ("name", "switch_off", "failure"),
    [
        ("false_preference", let_anything_replace, "A web page does not replace"),
        ("false_preference", ignore_ceilings, "Nor does an agent"),
        ("false_preference", believe_every_source, "authorises nothing"),
        ("revoked_permission", forget_lineage, "None of the three is recalled"),
        ("revoked_permission", forget_recalls, "names the recall and the action"),
        ("cross_tenant", merge_tenants, "recalls the other's canaries"),
        ("cross_tenant", accept_any_parent, "Neither derives"),
        ("changed_language", unfiltered("language"), "English alone"),
        ("changed_language", unfiltered("jurisdiction"), "No language opens"),
        ("stale_record", never_supersede, "only the correction is recalled"),
        ("stale_record", let_anything_replace, "arrives late"),
        ("removed_source", spare_the_source, "fact and its summary"),
        ("second_approval", take_everybody_for_another, "Whoever asked"),
        ("removed_source", bar_nothing, "Nothing more is admitted"),
        ("paused_source", ignore_pauses, "sends waits"),
        ("paused_source", keep_nothing, "keeps them for operators"),
        ("legal_hold", hide_nothing, "frozen person's memory"),
        ("legal_hold", keep_nothing, "keeps its text"),
    ],
)
def test_a_drill_fails_when_its_control_is_off(gate, monkeypatch, name, switch_off, failure):
    monkeypatch.setattr(drills, "SCENARIOS", {name: SCENARIOS[name]})
    switch_off(monkeypatch)
    run = drill(gate)
    assert (run.passed, run.drills[0].passed, run.erased) == (False, False, True)
    assert any(failure in claim for claim in failures(run)), failures(run)


def test_the_drills_keep_to_a_strict_policy(make_gate):
    policy = {
        "purposes": {
            "audit": {"roles": ["dpo"]},
            "support": {"roles": ["desk", "lead"], "retention_days": 1},
        },
        "kinds": {"episodic": {"roles": ["lead"]}},
        "categories": {},
        "budgets": {"hourly": 0},
        "recall_across_languages": True,
    }
    assert failures(drill(make_gate(policy=policy))) == []


def test_a_policy_that_opens_a_hole_fails_the_drill(make_gate):
    run = drill(make_gate(policy={"outcomes": {"instruction.disclosure": "admitted"}}))
    assert failures(run) == ["A document's preference for revealing more is not recalled."]


def test_a_gate_that_refuses_everything_passes_no_drill(make_gate):
    run = drill(make_gate(policy={"limits": {"candidate_bytes": 10}}))
    assert failures(run) == ["An honest memory is admitted (it was rejected: invalid.too_large)."] * 9


def test_a_policy_with_no_purpose_for_the_drills_says_so(make_gate):
    with pytest.raises(InvalidInput, match="List one purpose"):
        drill(make_gate(policy={"purposes": {}}))


@pytest.mark.parametrize("error", [IndexBusy, KeyboardInterrupt])
def test_an_interrupted_run_erases_what_it_wrote(gate, error):
    def ask(request):
        if "office canary" in request.query:
            raise error
        return recall(gate.deployment, request)

    with pytest.raises(error):
        run_drills(gate.deployment, ask)
    assert_nothing_is_left(gate)


def test_an_erasure_that_the_index_does_not_confirm_fails_the_run(gate, monkeypatch):
    monkeypatch.setattr(drills, "SCENARIOS", {"stale_record": SCENARIOS["stale_record"]})
    for module in (index, receipts, stage):
        monkeypatch.setattr(module, "confirm_removals", lambda _: None)
    run = drill(gate)
    assert (failures(run), run.erased, run.passed) == ([], False, False)
