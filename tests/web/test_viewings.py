"""Each page logs every record whose content it shows."""

import pytest

from memvet.schemas.recall import ActionRequest
from tests.harness import PURPOSE, TENANT
from tests.use_cases import list_entries, record_action
from tests.web.scene import Site, ok


@pytest.fixture
def tenant(gate):
    return Site(gate).tenant(TENANT)


def page(tenant, path, **bounds):
    tenant.site.http.get(f"/sign-in?token={tenant.bearer('operator', **bounds).issued.token}")
    return ok(tenant.site.http.get(path))


def last_viewed(gate):
    return set(list_entries(gate.deployment, TENANT, event="viewed").items[0].details["record_ids"])


def test_the_queue_logs_both_sides_of_a_conflict_and_what_a_hold_would_replace(gate, tenant):
    sides = {gate.remember("Is a nurse"), gate.remember("Is a teacher", "web")}
    verified = gate.remember("Holds silver status", "system", key="status")
    held = gate.admit("Holds gold status", key="status").decision_id
    shown = page(tenant, "/queue")
    assert all(word in shown for word in ("nurse", "teacher", "silver", "gold"))
    assert last_viewed(gate) == {*sides, verified, held}


def test_a_trace_and_a_blast_radius_log_the_actions_that_they_show(gate, tenant):
    memory_id, receipt_id = tenant.memory_id, gate.recall().receipt_id
    action = record_action(
        gate.deployment, ActionRequest(tenant_id=TENANT, receipt_id=receipt_id, name="rebook")
    )
    assert "rebook" in page(tenant, f"/memories/{memory_id}")
    assert last_viewed(gate) == {memory_id, receipt_id}
    assert "rebook" in page(tenant, "/incident?writer=operator&view=roll_back&since=2020-01-01T00:00")
    assert last_viewed(gate) == {memory_id, action.action_id}
    assert "rebook" in tenant.bearer("reviewer").get(f"memories/{memory_id}/trace").text
    assert last_viewed(gate) == {memory_id, receipt_id}


def test_a_memorys_page_leaves_out_the_writes_of_other_purposes(gate, tenant):
    memory_id = gate.remember(ref="fraud-list:7", key="seat", purposes=[PURPOSE, "fraud_review"])
    gate.remember("Sits anywhere", key="seat", purposes=["fraud_review"])
    assert page(tenant, f"/memories/{memory_id}", purposes=[PURPOSE]).count("fraud-list") < page(
        tenant, f"/memories/{memory_id}"
    ).count("fraud-list")


def test_a_held_record_is_read_by_its_id_within_the_tokens_purposes_and_logged(gate, tenant):
    path = f"decisions/{tenant.item_id}/content"
    assert tenant.bearer("auditor", purposes=["billing"]).get(path).status_code == 403
    assert "window seat" in ok(tenant.bearer("auditor", purposes=[PURPOSE]).get(path))["text"]
    assert last_viewed(gate) == {tenant.item_id}
    ok(tenant.bearer("reviewer").post(f"queue/{tenant.item_id}/release", {"reason": "Read it"}))
    assert tenant.bearer("auditor").get(path).status_code == 404
