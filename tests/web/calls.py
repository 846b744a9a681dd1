"""For each route of the API, a request that should succeed, and what must be true once it has."""

from collections.abc import Callable
from io import BytesIO
from typing import Any, NamedTuple

from memvet.formats.export_lines import ExportReader
from memvet.formats.signed_receipts import check_receipt
from memvet.schemas.budget import BudgetRequest
from memvet.schemas.listing import Selection
from memvet.schemas.removal import RemovalRequest
from memvet.schemas.review import PromotionRequest
from memvet.schemas.writer import OPERATOR, FleetWriter
from memvet.services.access import sealing
from memvet.services.access.writers import register_writers
from memvet.services.admission import budgets
from memvet.services.lifecycle.second_person import Asked, ask
from memvet.services.removal import signed
from memvet.services.review import groups
from memvet.services.runtime.principal import operator
from tests import use_cases
from tests.harness import REVIEWER, SUBJECT
from tests.services.removal import holding
from tests.web.scene import REASON, SECRET, TEXT, WRITER


class Call(NamedTuple):
    holds: Callable[[Any], object]  # Given the answer.
    ids: dict[str, str] | None = None
    json: Any = None
    params: dict[str, Any] | None = None


def _writer(name):
    return OPERATOR.model_copy(update={"name": name})


def _column(page, name):
    return [item[name] for item in page["items"]]


def _receipt_id(tenant, name):
    assert tenant.memory_id
    return tenant.gate.recall(tenant_id=tenant.name, caller=name).receipt_id


# Each is named as its operation, and takes the tenant and the caller's name.


def admit(tenant, name):
    return Call(lambda got: got["writer"] == name and tenant.recalled() == {TEXT}, json=tenant.candidate())


def admit_batch(tenant, name):
    batch = [tenant.candidate(), tenant.candidate(f"My password is {SECRET}")]
    return Call(
        lambda got: [one["outcome"] for one in got["decisions"]] == ["admitted", "rejected"],
        json={"candidates": batch},
    )


def await_decision(tenant, name):
    made = tenant.admit(candidate_id="c/1", writer=_writer(name))
    return Call(lambda got: got["memory_id"] == made.memory_id, params={"candidate_id": "c/1"})


def withdraw(tenant, name):
    tenant.admit("I have type 2 diabetes", candidate_id="c/1", writer=_writer(name))
    return Call(
        lambda got: got["outcome"] == "rejected" and not tenant.gate.queue(tenant_id=tenant.name),
        json={"candidate_id": "c/1"},
    )


def get_decision(tenant, name):
    made = tenant.admit(writer=_writer(name))
    return Call(lambda got: got == made.model_dump(mode="json"), {"decision_id": made.decision_id})


def get_sealing_key(tenant, name):
    return Call(
        lambda got: (
            got == sealing.get_sealing_key(tenant.site.deployment, operator(), tenant.name).model_dump()
        )
    )


def reserve(tenant, name):
    asked = {"tenant_id": tenant.name, "run_id": "r-7", "writes": 12}
    return Call(lambda got: (got["answer"], got["writes"]) == ("allow_with_caps", 10), json=asked)


def release_reservation(tenant, name):
    def reserve_all():
        asked = BudgetRequest(tenant_id=tenant.name, run_id="r-7", writes=10)
        return budgets.reserve(tenant.site.deployment, _writer(name), asked)

    return Call(lambda _: reserve_all().writes == 10, {"reservation_id": reserve_all().reservation_id})


def recall(tenant, name):
    ids = [tenant.memory_id]
    return Call(
        lambda got: [one["memory_id"] for one in got["memories"]] == ids, json=tenant.reader(query="seat")
    )


def recall_list(tenant, name):
    ids = [tenant.admit("Likes soup", tags=["food"]).memory_id]
    assert tenant.memory_id
    return Call(
        lambda got: [row["memory_id"] for row in got["memories"]] == ids, json=tenant.reader(tags="food")
    )


def recall_get(tenant, name):
    return Call(
        lambda got: got["memories"][0]["text"] == TEXT, json=tenant.reader(memory_id=tenant.memory_id)
    )


def recall_history(tenant, name):
    ids = [tenant.admit(None, key="bags", value=count).memory_id for count in (1, 2)]
    return Call(
        lambda got: [row["memory_id"] for row in got["memories"]] == ids, json=tenant.reader(memory_id=ids[0])
    )


def prepare_conversation(tenant, name):
    turns = [{"source_type": "user", "text": f"My password is {SECRET}"}]
    return Call(
        lambda got: SECRET not in got["turns"][0]["masked"] and got["turns"][0]["has_named_secret"],
        json={"tenant_id": tenant.name, "purpose": "travel", "turns": turns},
    )


def session_page(tenant, name):
    made = tenant.admit(session_id="s-1", writer=_writer(name))
    tenant.admit("Plays chess", session_id="s-2", writer=_writer(name))
    if name == WRITER:
        tenant.admit("Collects stamps", session_id="s-1", writer=_writer("another"))
    asked = {"tenant_id": tenant.name, "purpose": "travel", "session_id": "s-1"}
    return Call(lambda got: _column(got, "memory_id") == [made.memory_id], json=asked)


def check_copies(tenant, name):
    asked = {"tenant_id": tenant.name, "purpose": "travel", "memory_ids": [tenant.memory_id, "gone"]}
    return Call(lambda got: got["active_ids"] == [tenant.memory_id], json=asked)


def get_identity(tenant, name):
    return Call(lambda got: (got["name"], got["subject_id"]) == (name, None))


def authorize(tenant, name):
    bags = tenant.admit(None, source="system", key="bags", value=2).memory_id
    return Call(
        lambda got: got["allowed"] and got["memory"]["value"] == 2, json=tenant.reader(memory_id=bags)
    )


def record_action(tenant, name):
    action = {"tenant_id": tenant.name, "receipt_id": _receipt_id(tenant, name), "name": "book"}
    return Call(lambda got: (got["actor"], got["memory_ids"]) == (name, [tenant.memory_id]), json=action)


def get_receipt(tenant, name):
    ids = {"receipt_id": _receipt_id(tenant, name)}
    return Call(lambda got: got["memories"][0]["memory_id"] == tenant.memory_id, ids)


def list_queue(tenant, name):
    ids = [tenant.item_id]
    return Call(lambda got: _column(got, "item_id") == ids)


def list_groups(tenant, name):
    ids = [tenant.item_id]
    return Call(lambda got: [item["item_id"] for item in got["items"][0]["samples"]] == ids)


def settle_group(tenant, name):
    assert tenant.item_id
    (group,) = groups.list_groups(tenant.gate.deployment, operator(), Selection(tenant_id=tenant.name)).items
    return Call(
        lambda got: got["done"] == 1 and not tenant.gate.queue(tenant_id=tenant.name),
        json=REASON | {"group_id": group.group_id, "verdict": "reject"},
    )


def get_item(tenant, name):
    return Call(lambda got: "window seat" in got["text"], {"item_id": tenant.item_id})


def release(tenant, name):
    return Call(lambda got: got["revision"] == 2 and tenant.recalled(), {"item_id": tenant.item_id}, REASON)


def reject(tenant, name):
    return Call(lambda got: got["outcome"] == "rejected", {"item_id": tenant.item_id}, REASON)


def list_rejections(tenant, name):
    assert tenant.rejection_id
    return Call(lambda got: "My password" in got["items"][0]["text"] and SECRET not in str(got))


def get_case(tenant, name):
    ids = {"decision_id": tenant.rejection_id}
    return Call(lambda got: "My password" in got["text"] and SECRET not in str(got), ids)


def mark_rejection(tenant, name):
    return Call(lambda got: got["mistaken"], {"decision_id": tenant.rejection_id}, REASON)


def list_memories(tenant, name):
    ids = [tenant.memory_id]
    return Call(lambda got: _column(got, "memory_id") == ids)


def get_memory(tenant, name):
    return Call(lambda got: got["text"] == TEXT, {"memory_id": tenant.memory_id})


def trace(tenant, name):
    child = tenant.admit("Likes the aisle", source="agent", derived_from=[tenant.memory_id]).memory_id
    lineage = [{"parent": tenant.memory_id, "child": child}]
    return Call(lambda got: got["lineage"] == lineage, {"memory_id": tenant.memory_id})


def promote(tenant, name):
    evidence = tenant.admit(None, source="system", key="bags", value=2, writer=_writer(WRITER)).memory_id
    claim = tenant.admit(None, source="document", value={"bags": 2}).memory_id
    body = REASON | {"attested_by": evidence if name == WRITER else None}
    return Call(lambda got: got["tier"] == "verified", {"memory_id": claim}, body)


def _removes(tenant):
    assert tenant.memory_id
    return lambda got: got["complete"] and got["memory_count"] == 1 and not tenant.recalled()


def erase_memory(tenant, name):
    return Call(_removes(tenant), {"memory_id": tenant.memory_id}, REASON)


def revoke(tenant, name):
    return Call(_removes(tenant), json=REASON | {"kind": "source", "name": "ticket:1"})


def roll_back(tenant, name):
    return Call(_removes(tenant), json=REASON | {"source": "ticket:1", "since": "2020-01-01T00:00:00Z"})


def _legal_hold(tenant):
    assert tenant.memory_id
    hold = holding.place(tenant.gate, "legal", "subject", SUBJECT, tenant.name)
    use_cases.erase_memory(tenant.site.deployment, tenant.name, tenant.memory_id, REVIEWER)
    return hold.hold_id


def place_hold(tenant, name):
    assert tenant.memory_id
    asked = REASON | {"kind": "freeze", "target": "subject", "name": SUBJECT}
    return Call(lambda got: got["actor"] == name and not tenant.recalled(), json=asked)


def list_holds(tenant, name):
    hold_id = _legal_hold(tenant)
    return Call(lambda got: _column(got, "hold_id") == [hold_id])


def lift_hold(tenant, name):
    return Call(lambda got: got["dropped"] == 2, {"hold_id": _legal_hold(tenant)}, REASON)


def pause_everywhere(tenant, name):
    writer = f"agent-of-{tenant.name}"
    tenant.admit(writer=_writer(writer))
    asked = REASON | {"kind": "pause", "target": "writer", "name": writer, "hide": True, "every_tenant": True}
    return Call(lambda got: got["tenant_id"] is None and not tenant.recalled(), json=asked)


def list_all_holds(tenant, name):
    hold_id = _legal_hold(tenant)
    return Call(lambda got: hold_id in _column(got, "hold_id"))


def lift_any_hold(tenant, name):
    return lift_hold(tenant, name)


def list_kept(tenant, name):
    return Call(lambda got: TEXT in _column(got, "text"), {"keeper_id": _legal_hold(tenant)})


def undo_rollback(tenant, name):
    assert tenant.memory_id
    done = use_cases.roll_back(
        tenant.site.deployment, tenant.name, REVIEWER, source="ticket:1", since="2020-01-01"
    )
    return Call(lambda _: tenant.recalled() == {TEXT}, {"removal_id": done.removal_id}, REASON)


def remove_everywhere(tenant, name):
    tenant.admit(writer=_writer(WRITER))
    asked = REASON | {"remedy": "rollback", "writer": WRITER, "since": "2020-01-01"}
    return Call(lambda got: got["people"] == 1 and not tenant.recalled(), json=asked)


def rescan(tenant, name):
    assert tenant.memory_id
    return Call(lambda got: got == {"records": 1, "dry_run": False, "changes": []}, json=REASON)


def erase_subject(tenant, name):
    return Call(_removes(tenant), json=REASON | {"subject_id": SUBJECT})


def list_removals(tenant, name):
    made = use_cases.erase_memory(tenant.site.deployment, tenant.name, tenant.memory_id, REVIEWER)
    return Call(lambda got: _column(got, "removal_id") == [made.removal_id])


def get_removal(tenant, name):
    made = use_cases.erase_memory(tenant.site.deployment, tenant.name, tenant.memory_id, REVIEWER)
    return Call(lambda got: got["complete"], {"removal_id": made.removal_id})


def sign_receipt(tenant, name):
    made = use_cases.erase_memory(tenant.site.deployment, tenant.name, tenant.memory_id, REVIEWER)
    pem = signed.get_receipt_key(tenant.site.deployment, operator(), tenant.name).pem
    return Call(
        lambda got: check_receipt(got["signed"], pem)["complete"], {"removal_id": made.removal_id}, {}
    )


def get_receipt_key(tenant, name):
    made = use_cases.erase_memory(tenant.site.deployment, tenant.name, tenant.memory_id, REVIEWER)
    return Call(lambda got: check_receipt(made.signed, got["pem"]))


def verify_erasure(tenant, name):
    assert tenant.memory_id
    return Call(lambda got: got["finding"] == "never_erased", json={"subject_id": SUBJECT})


def export_readable(tenant, name):
    assert tenant.memory_id
    return Call(lambda got: TEXT in got["html"], json={"subject_id": SUBJECT})


def search_memories(tenant, name):
    ids = [tenant.memory_id]
    return Call(lambda got: _column(got, "memory_id") == ids, json={"text": TEXT.upper()})


def find_mentions(tenant, name):
    ids = [tenant.memory_id]
    return Call(lambda got: _column(got, "record_id") == ids, json={"name": TEXT.upper()})


def summarise_tenants(tenant, name):
    assert tenant.memory_id
    return Call(lambda got: (_column(got, "tenant_id"), _column(got, "memories")) == ([tenant.name], [1]))


def offboard_tenant(tenant, name):
    assert tenant.memory_id
    return Call(lambda got: got["memory_count"] == 1 and got["complete"] and got["signed"], json=REASON)


def issue_link(tenant, name):
    assert tenant.memory_id

    def opens_their_page(got):
        page = tenant.site.http.get(got["url"])
        tenant.site.http.cookies.clear()
        return TEXT in page.text

    return Call(opens_their_page, json={"subject_id": SUBJECT})


def list_links(tenant, name):
    ids = [tenant.bearer("subject").issued.token_id]
    return Call(lambda got: _column(got, "token_id") == ids, params={"subject_id": SUBJECT})


def revoke_link(tenant, name):
    link = tenant.bearer("subject")
    return Call(lambda _: link.get("/v1/me/memories").status_code == 401, {"token_id": link.issued.token_id})


def answer_writer(tenant, name):
    answer = {"subject_id": SUBJECT, "writer": tenant.asking, "allowed": True}
    return Call(lambda _: tenant.recalled() == {"Likes night trains"}, json=REASON | answer)


def _exports(tenant, *, everybody):
    assert tenant.memory_id and tenant.admit("Prefers night flights", subject_id="someone-else").memory_id

    def holds(got):
        intact = list(ExportReader(BytesIO(got.encode()), "the answer").records())
        return intact and TEXT in got and ("night flights" in got) == everybody

    return holds


def export_tenant(tenant, name):
    return Call(_exports(tenant, everybody=True))


def export_subject(tenant, name):
    return Call(_exports(tenant, everybody=False), json={"subject_id": SUBJECT})


def export_own_records(tenant, name):
    return Call(_exports(tenant, everybody=False))


def list_audit(tenant, name):
    assert tenant.rejection_id
    filters = {"event": "decided", "record_id": tenant.memory_id, "since": "2020-01-01"}
    return Call(lambda got: _column(got, "event") == ["decided"], params=filters)


def take_checkpoint(tenant, name):
    assert tenant.memory_id
    return Call(lambda got: {key: head["number"] for key, head in got["chains"].items()} == {tenant.name: 1})


def verify_audit(tenant, name):
    assert tenant.memory_id
    later = {"at": "2030-01-01T00:00:00Z", "chains": {tenant.name: {"number": 9, "hash": "0"}}}
    return Call(lambda got: got["entries"] == 1 and not got["intact"], json={"checkpoint": later})


def get_report(tenant, name):
    assert tenant.memory_id and tenant.rejection_id
    return Call(
        lambda got: {one["name"]: one["value"] for one in got["figures"]}["acceptance_rate"] == 0.5,
        params={"since": "2020-01-01"},
    )


def list_register(tenant, name):
    """Only the tenant `listed` has one, which the test of paging reads."""
    return Call(lambda got: got == {"items": [], "next_cursor": None})


def follow_audit(tenant, name):
    assert tenant.rejection_id and tenant.memory_id
    return Call(lambda got: _column(got, "number") == [2], params={"after": "1"})


def list_deployment_audit(tenant, name):
    return Call(
        lambda got: _column(got, "actor") == ["operator"], params={"event": "token_issued", "limit": 1}
    )


def follow_deployment_audit(tenant, name):
    return Call(
        lambda got: _column(got, "number") == [1] and got["after"].startswith("1:"), params={"limit": 1}
    )


def _waiting(tenant, name):
    """A request that this caller could approve."""
    action, model = ("promote", PromotionRequest) if name == "dpo" else ("erase_memory", RemovalRequest)
    asked = Asked(action, tenant.name, model(**REASON), {"memory_id": tenant.memory_id}, [tenant.name])
    return {"approval_id": ask(tenant.site.deployment, operator("night-shift"), asked).approval_id}


def list_approvals(tenant, name):
    ids = _waiting(tenant, "dpo")
    return Call(lambda got: _column(got, "approval_id") == [*ids.values()])


def approve(tenant, name):
    return Call(
        lambda got: (got["status"], got["decided_by"]) == ("done", name), _waiting(tenant, name), REASON
    )


def decline(tenant, name):
    return Call(lambda got: got["status"] == "declined" and tenant.recalled(), _waiting(tenant, name), REASON)


def list_tokens(tenant, name):
    return Call(lambda got: _column(got, "name") == [name])


def add_token(tenant, name):
    asked = {"name": f"bot-{tenant.name}", "role": "reader", "tenants": [tenant.name]}
    return Call(lambda got: got["token"].startswith("mvt_"), json=asked)


def revoke_token(tenant, name):
    other = tenant.bearer("auditor")
    return Call(lambda _: other.get("audit").status_code == 401, {"token_id": other.issued.token_id})


def _own_writer(tenant):
    register_writers(
        tenant.site.deployment, [FleetWriter(name=tenant.name, tenants=[tenant.name])], "operator"
    )
    return tenant.name


def list_writers(tenant, name):
    names = [_own_writer(tenant)]
    return Call(lambda got: _column(got, "name") == names)


def add_writers(tenant, name):
    fleet = {"writers": [{"name": tenant.name, "tenants": [tenant.name], "ceiling": "stated"}]}
    return Call(lambda got: _column(got, "ceiling") == ["stated"], json=fleet)


def end_writer(tenant, name):
    return Call(lambda got: got["revoked_at"], {"name": _own_writer(tenant)}, REASON)


def get_policy(tenant, name):
    return Call(lambda got: "listed" in got["document"]["tenants"])


def activate_policy(tenant, name):
    policy = tenant.site.deployment.policy()
    return Call(lambda got: got["version"] == policy.version, json=REASON | {"policy": policy.document})


def list_policies(tenant, name):
    assert tenant.memory_id
    return Call(lambda got: _column(got, "version") == [tenant.site.deployment.policy().version])


def list_own_memories(tenant, name):
    tenant.admit("Prefers night flights", subject_id="someone-else")
    ids = [tenant.memory_id]
    return Call(lambda got: _column(got, "memory_id") == ids)


def confirm_own_memory(tenant, name):
    return Call(lambda got: got["repeat"] and got["writer"] == "subject", {"memory_id": tenant.memory_id})


def bring_back_own_memory(tenant, name):
    replaced = tenant.admit("I live in Paris").memory_id
    tenant.admit("I moved to Lyon")
    return Call(
        lambda _: {"I live in Paris", "I moved to Lyon"} <= tenant.recalled(), {"memory_id": replaced}
    )


def correct_own_memory(tenant, name):
    words = "Prefers window seats"
    return Call(lambda _: tenant.recalled() == {words}, {"memory_id": tenant.memory_id}, {"text": words})


def contest_own_memory(tenant, name):
    return Call(
        lambda _: not tenant.recalled() and tenant.gate.queue(tenant_id=tenant.name)[0].note == "Not so",
        {"memory_id": tenant.memory_id},
        {"note": "Not so"},
    )


def list_own_contests(tenant, name):
    link = tenant.bearer("subject")
    link.post(f"/v1/me/memories/{tenant.memory_id}/contest", {"note": "Not so"})
    link.post(f"/v1/me/memories/{tenant.memory_id}/correct", {"text": "Prefers window seats"})
    return Call(lambda got: _column(got, "outcome") == ["replaced"])


def list_own_held(tenant, name):
    ids = [tenant.item_id]
    return Call(lambda got: [case["decision_id"] for case in _column(got, "decision")] == ids)


def withdraw_own_held(tenant, name):
    return Call(lambda _: not tenant.gate.queue(tenant_id=tenant.name), {"decision_id": tenant.item_id})


def preview_own_erasure(tenant, name):
    return Call(
        lambda got: {memory["text"] for memory in got["goes"]} == tenant.recalled() == {TEXT},
        {"memory_id": tenant.memory_id},
    )


def erase_own_memory(tenant, name):
    removes = _removes(tenant)
    return Call(
        lambda got: got["outcome"] == "erased" and removes(got["erasure"]), {"memory_id": tenant.memory_id}
    )


def list_own_writers(tenant, name):
    asking = [{"writer": tenant.asking, "allowed": None, "waiting": 1}]
    return Call(lambda got: got["items"] == asking)


def answer_own_writer(tenant, name):
    answer = {"writer": tenant.asking, "allowed": False}
    return Call(lambda got: [one["outcome"] for one in got["decisions"]] == ["rejected"], json=answer)
