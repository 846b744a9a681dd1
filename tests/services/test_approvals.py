"""What the policy keeps for a second person."""

import io
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from pydantic_core import to_json

from memvet.errors import ApprovalNeeded, Denied, InvalidInput, NotFound, Refused
from memvet.records import ApprovalRecord
from memvet.schemas.activation import ActivationRequest
from memvet.schemas.policy import Policy
from memvet.schemas.removal import (
    ErasureRequest,
    IncidentRequest,
    RemovalRequest,
    RevocationRequest,
    RollbackRequest,
)
from memvet.schemas.review import PromotionRequest, Reasoned
from memvet.schemas.token import TokenRequest
from memvet.schemas.writer import FleetWriter
from memvet.services.access import tokens
from memvet.services.access.management import add_token, end_writer
from memvet.services.access.policies import activate_policy, adopt_guarded_file
from memvet.services.access.writers import list_writers, register_writers
from memvet.services.approvals import approve, decline, list_approvals
from memvet.services.custody.importing.run import import_export
from memvet.services.removal.erase import erase_memory, erase_subject
from memvet.services.removal.revoke import remove_everywhere, revoke, roll_back
from memvet.services.review.promote import promote
from memvet.services.review.settle import reject
from memvet.services.runtime.principal import operator
from memvet.services.upkeep import sweep
from tests import use_cases
from tests.harness import SUBJECT, TENANT

KINDS = ["revocation", "rollback", "erasure", "promotion", "policy"]
WHY = {"reason": "Ticket 81"}
AGREED = Reasoned(reason="Agreed")
ERASE = ErasureRequest(subject_id=SUBJECT, **WHY)
BOOKING = FleetWriter(name="booking", tenants=(TENANT,))
SINCE = {"since": "2020-01-01", "writer": "booking"}


def requiring(*kinds, **more):
    return {"approvals": {"required": list(kinds)}, **more}


def person(gate, name, role="operator", tenants=("*",), by=None, **bounds):
    request = TokenRequest(name=name, role=role, tenants=tenants, **bounds)
    return tokens.identify(gate.deployment, add_token(gate.deployment, by or operator(), request).token)


def asked(use_case, gate, principal, *arguments):
    with pytest.raises(ApprovalNeeded) as waiting:
        use_case(gate.deployment, principal, *arguments)
    return waiting.value.approval_id


def statuses(gate):
    return [item.status for item in list_approvals(gate.deployment, operator(), everything=True).items]


def state(gate):
    memories = [(memory.status, memory.tier) for memory in gate.memories(everything=True)]
    return memories, list_writers(gate.deployment)[0].revoked_at, gate.deployment.policy().secrets


CALLS = {
    "source": ("revocation", lambda _: (revoke, TENANT, RevocationRequest(kind="source", name="m:1", **WHY))),
    "writer": ("revocation", lambda _: (end_writer, "booking", Reasoned(**WHY))),
    "everywhere": (
        "rollback",
        lambda _: (remove_everywhere, IncidentRequest(remedy="rollback", **SINCE, **WHY)),
    ),
    "rollback": ("rollback", lambda _: (roll_back, TENANT, RollbackRequest(**SINCE, **WHY))),
    "subject": ("erasure", lambda _: (erase_subject, TENANT, ERASE)),
    "memory": ("erasure", lambda memory: (erase_memory, TENANT, memory, RemovalRequest(**WHY))),
    "promotion": ("promotion", lambda memory: (promote, TENANT, memory, PromotionRequest(**WHY))),
    "policy": (
        "policy",
        lambda _: (activate_policy, ActivationRequest(policy=requiring(*KINDS, secrets="mask"), **WHY)),
    ),
}


@pytest.fixture
def guarded(gate):
    gate.remember()
    gate.activate(requiring(*KINDS))
    return gate


def staged(gate, name, required):
    register_writers(gate.deployment, [BOOKING], "operator")
    memory_id = gate.remember(ref="m:1", writer=BOOKING)
    gate.activate(requiring(*required))
    return CALLS[name][1](memory_id)


@pytest.mark.parametrize("name", CALLS)
def test_it_waits_for_another_person_and_then_runs_once(gate, name):
    use_case, *arguments = staged(gate, name, [CALLS[name][0]])
    ana, ben, before = person(gate, "ana"), person(gate, "ben"), state(gate)
    asked(use_case, gate, operator("night-shift"), *arguments)
    approval_id = asked(use_case, gate, ana, *arguments)
    with pytest.raises(Denied, match="Whoever asked"):
        approve(gate.deployment, ana, approval_id, AGREED)
    assert state(gate) == before
    done = approve(gate.deployment, ben, approval_id, AGREED)
    assert (done.status, done.asked_by, done.decided_by) == ("done", "ana", "ben")
    assert done.result and state(gate) != before
    with pytest.raises(Refused, match="no longer waits"):
        approve(gate.deployment, ben, approval_id, AGREED)
    log = use_cases.list_entries(gate.deployment, done.tenant_id, record_id=approval_id).items[::-1]
    assert [(entry.event, entry.actor) for entry in log] == [
        ("approval_asked", "ana"),
        ("approval_given", "ben"),
        ("approval_run", "ana"),
    ]


@pytest.mark.parametrize("name", CALLS)
def test_what_the_policy_does_not_list_runs_at_once(gate, name):
    unlisted = {"policy", "erasure"} if name == "policy" else {CALLS[name][0]}
    use_case, *arguments = staged(gate, name, set(KINDS) - unlisted)
    before = state(gate)
    use_case(gate.deployment, operator(), *arguments)
    assert state(gate) != before and statuses(gate) == []


def test_a_tenant_has_its_own_requirement_and_a_dry_run_or_a_mistake_never_waits(gate):
    gate.remember(), gate.remember(tenant_id="southwind")
    gate.activate({"tenants": {TENANT: requiring("erasure")}})
    erase_subject(gate.deployment, operator(), "southwind", ERASE)
    assert erase_subject(
        gate.deployment, operator(), TENANT, ERASE.model_copy(update={"dry_run": True})
    ).dry_run
    with pytest.raises(NotFound):
        erase_subject(gate.deployment, operator(), TENANT, ErasureRequest(subject_id="misspelt", **WHY))
    assert asked(erase_subject, gate, operator(), TENANT, ERASE) == asked(
        erase_subject, gate, operator(), TENANT, ERASE
    )
    assert statuses(gate) == ["pending"]


def test_nobody_approves_through_a_token_that_passed_through_their_hands(guarded):
    ana, ben = person(guarded, "ana"), person(guarded, "ben")
    first, second = person(guarded, "first", by=ana), person(guarded, "second", by=ana)
    pairs = [
        (ana, first),
        (first, ana),
        (first, second),
        (ana, person(guarded, "third", by=first)),
        (ana, person(guarded, "ANA")),
        (ana, person(guarded, "fourth", by=operator("ana"))),
        (operator("night-shift"), ben),  # Issued with the stores, once approvals were required.
        (ana, operator("ben")),
    ]
    for asker, approver in pairs:
        with pytest.raises(Denied):
            approve(guarded.deployment, approver, asked(erase_subject, guarded, asker, TENANT, ERASE), AGREED)
    assert guarded.recalled()
    approve(guarded.deployment, ben, asked(erase_subject, guarded, first, TENANT, ERASE), AGREED)


def test_an_earlier_token_approves_what_was_asked_with_the_stores(gate):
    ben = person(gate, "ben", "officer", [TENANT])
    gate.remember()
    gate.activate(requiring("erasure"))
    approve(gate.deployment, ben, asked(erase_subject, gate, operator("ana"), TENANT, ERASE), AGREED)
    assert not gate.recalled()


@pytest.mark.parametrize(
    ("bounds", "error"),
    [
        ({"role": "auditor"}, Denied),
        ({"role": "reviewer"}, Denied),
        ({"tenants": ["southwind"]}, NotFound),
        ({"purposes": ["travel"]}, NotFound),
    ],
)
def test_only_one_who_could_have_asked_settles_it(guarded, bounds, error):
    approval_id = asked(erase_subject, guarded, person(guarded, "ana"), TENANT, ERASE)
    other = person(guarded, "ben", **bounds)
    for settle in (approve, decline):
        with pytest.raises(error):
            settle(guarded.deployment, other, approval_id, AGREED)
    assert len(list_approvals(guarded.deployment, other).items) == (error is Denied)
    assert statuses(guarded) == ["pending"]


@pytest.mark.parametrize("end", ["declined", "expired", "revoked"])
def test_a_request_that_has_ended_cannot_be_approved(guarded, end):
    ana = person(guarded, "ana")
    approval_id = asked(erase_subject, guarded, ana, TENANT, ERASE)
    if end == "declined":
        decline(guarded.deployment, ana, approval_id, AGREED)
    elif end == "expired":
        guarded.advance(hours=24)
    else:
        use_cases.revoke_token(guarded.deployment, ana.token_id)
    with pytest.raises(Refused, match=end):
        approve(guarded.deployment, person(guarded, "ben"), approval_id, AGREED)
    assert guarded.recalled()


def test_of_several_approvers_at_once_one_runs_it(any_gate):
    use_case, *arguments = staged(any_gate, "source", KINDS)
    approval_id = asked(use_case, any_gate, person(any_gate, "ana"), *arguments)

    def try_as(approver):
        with suppress(Refused):
            return approve(any_gate.deployment, approver, approval_id, AGREED)

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(try_as, [person(any_gate, f"ben-{number}") for number in range(4)]))
    assert sum(map(bool, results)) == len(use_cases.list_removals(any_gate.deployment, TENANT)) == 1


def test_a_rollback_takes_nothing_that_was_written_after_it_was_asked(gate):
    use_case, *arguments = staged(gate, "rollback", KINDS)
    approval_id = asked(use_case, gate, person(gate, "ana"), *arguments)
    gate.remember("Likes night trains", writer=BOOKING)
    approve(gate.deployment, person(gate, "ben"), approval_id, AGREED)
    assert [memory.text for memory in gate.memories()] == ["Likes night trains"]


def test_an_approved_policy_does_not_overwrite_one_that_came_meanwhile(guarded):
    ana, ben = person(guarded, "ana"), person(guarded, "ben")
    first, second = (
        asked(activate_policy, guarded, ana, ActivationRequest(policy=requiring(*KINDS, **change), **WHY))
        for change in ({"secrets": "mask"}, {"identifiers": "mask"})
    )
    approve(guarded.deployment, ben, first, AGREED)
    with pytest.raises(Refused, match="meanwhile"):
        approve(guarded.deployment, ben, second, AGREED)
    assert (statuses(guarded), guarded.deployment.policy().identifiers) == (["failed", "done"], "reject")


@pytest.mark.parametrize("weaker", [{}, requiring("erasure", tenants={TENANT: requiring()})])
@pytest.mark.parametrize("activated", [True, False])
def test_no_other_policy_drops_a_requirement_by_itself(make_gate, weaker, activated):
    make_gate().remember()
    if activated:
        make_gate().activate(requiring("erasure"))
    else:
        adopt_guarded_file(make_gate(policy=requiring("erasure")).deployment)
    gate = make_gate(policy=weaker)
    gate.admit("Likes night trains")
    asked(erase_subject, gate, operator(), TENANT, ERASE)
    asked(activate_policy, gate, operator(), ActivationRequest(policy=weaker, **WHY))


@pytest.mark.parametrize("guard", [requiring("erasure"), {"tenants": {TENANT: requiring("erasure")}}])
def test_nobody_erases_alone_by_shortening_lives(gate, make_gate, guard):
    gate.remember()
    gate.activate(guard)
    shorter = guard | {"lifetimes": {"stated_days": 1, "history_days": 1}}
    asked(activate_policy, gate, person(gate, "ana"), ActivationRequest(policy=shorter, **WHY))
    assert make_gate(policy=shorter).deployment.policy().lifetimes.stated_days != 1


def test_a_file_changes_a_policy_that_guards_neither_itself_nor_erasure(gate, make_gate):
    gate.activate(requiring("rollback"))
    assert make_gate(policy=requiring("rollback", secrets="mask")).deployment.policy().secrets == "mask"


def test_a_policy_that_guards_itself_is_not_replaced_by_a_file(guarded, make_gate):
    assert make_gate(policy=requiring(*KINDS, secrets="mask")).deployment.policy().secrets == "reject"


def test_a_policy_without_approvals_is_hashed_as_before():
    assert "approvals" not in Policy().model_dump()


def test_a_subjects_link_erases_nothing_that_its_issuer_could_not(guarded):
    assert use_cases.delete(guarded.deployment, TENANT, SUBJECT, guarded.memories()[0].memory_id) is None
    (item,) = guarded.queue()
    assert not guarded.recalled() and item.kind == "contested"
    approval_id = asked(reject, guarded, person(guarded, "ana"), TENANT, item.item_id, Reasoned(**WHY))
    assert guarded.memories(everything=True)[0].text and guarded.queue()
    approve(guarded.deployment, person(guarded, "ben", "officer"), approval_id, AGREED)
    assert not guarded.memories(everything=True)[0].text and not guarded.queue()


def test_an_import_is_approved_for_one_file_and_one_run(guarded, make_gate):
    elsewhere, ana = make_gate("elsewhere"), person(guarded, "ana")

    def exported(text):
        elsewhere.remember(text)
        return b"".join(
            to_json(line) + b"\n" for line in use_cases.export_lines(elsewhere.deployment, TENANT)
        )

    def run(deployment, principal, data):
        return import_export(deployment, io.BytesIO(data), "export", actor=principal)

    shown, other = exported("Likes night trains"), exported("Has two cats")
    approval_id = asked(run, guarded, ana, shown)
    assert approve(guarded.deployment, person(guarded, "ben"), approval_id, AGREED).status == "granted"
    asked(run, guarded, ana, other)
    assert len(guarded.memories()) == 1
    run(guarded.deployment, ana, shown)
    assert len(guarded.memories()) == 2 and asked(run, guarded, ana, shown) != approval_id


@pytest.mark.parametrize("subject_id", [SUBJECT, "never-seen"])
def test_a_subjects_id_is_sealed_and_goes_with_their_erasure(guarded, subject_id):
    ana, ben = person(guarded, "ana"), person(guarded, "ben")
    request = ErasureRequest(subject_id=subject_id, block=True, reason=f"{subject_id} wrote to us")
    ids = [asked(erase_subject, guarded, asker, TENANT, request) for asker in (ana, ben)]
    assert guarded.files_holding(subject_id) == []
    assert list_approvals(guarded.deployment, ben).items[0].request["subject_id"] == subject_id
    approve(guarded.deployment, ben, ids[0], Reasoned(reason=f"I called {subject_id}"))
    left = list_approvals(guarded.deployment, ben, everything=True)
    assert [(item.status, item.request) for item in left.items] == [("expired", None), ("done", None)]
    assert subject_id not in use_cases.list_entries(guarded.deployment, TENANT).model_dump_json()
    with guarded.deployment.read() as tx:
        assert tx.is_erased(tx.pseudonyms.subject(TENANT, subject_id))


def test_the_sweep_drops_an_old_request(guarded):
    asked(erase_subject, guarded, operator(), TENANT, ERASE)
    guarded.advance(days=92)
    sweep(guarded.deployment)
    with guarded.deployment.read() as tx:
        assert [record.content for record in tx.find(ApprovalRecord)] == [None]


@pytest.mark.parametrize("settle", [approve, decline])
def test_an_older_ledger_does_not_reopen_a_request(gate, tmp_path, settle):
    use_case, *arguments = staged(gate, "promotion", KINDS)
    approval_id, ben = asked(use_case, gate, person(gate, "ana"), *arguments), person(gate, "ben")
    gate.reopen()
    gate.close()
    shutil.copy(gate.settings.ledger_file, tmp_path / "older")
    gate.reopen()
    settled = settle(gate.deployment, ben, approval_id, AGREED).status
    gate.close()
    shutil.copy(tmp_path / "older", gate.settings.ledger_file)
    gate.reopen()
    assert statuses(gate) == [settled]


def test_the_report_counts_what_no_longer_waits(guarded):
    ana, ben = person(guarded, "ana"), person(guarded, "ben")
    decline(guarded.deployment, ben, asked(erase_subject, guarded, ana, TENANT, ERASE), AGREED)
    approval_id = asked(
        promote, guarded, ana, TENANT, guarded.memories()[0].memory_id, PromotionRequest(**WHY)
    )
    asked(erase_subject, guarded, ana, TENANT, ERASE)
    guarded.advance(hours=2)
    approve(guarded.deployment, ben, approval_id, AGREED)
    figures = {figure.name: figure for figure in use_cases.build_report(guarded.deployment, TENANT).figures}
    assert (figures["approval_rate"].value, figures["approval_rate"].sample) == (0.5, 2)
    assert round(figures["time_to_approve"].value / 3600) == 2


def test_revoking_a_token_ends_those_that_it_issued_to_act_in_a_name(gate):
    ana, ben = person(gate, "ana"), person(gate, "ben")
    first = person(gate, "first", by=ana)
    person(gate, "second", "officer", by=first), person(gate, "siem", "auditor", by=ana)
    person(gate, "other", by=ben)
    tokens.revoke_token(gate.deployment, ben, ana.token_id)
    assert [token.name for token in tokens.list_tokens(gate.deployment)] == ["ben", "siem", "other"]


def test_an_operator_of_one_tenant_gets_no_token_of_a_global_writer(gate):
    register_writers(gate.deployment, [BOOKING.model_copy(update={"scopes": ("global",)})], "operator")
    with pytest.raises(InvalidInput, match="beyond your tenants"):
        person(gate, "booking", "writer", [TENANT], by=person(gate, "ana", tenants=[TENANT]))
