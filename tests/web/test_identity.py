"""Who a request acts as, and the rules that depend on it."""

import pytest

from memvet.web.auth import PROXY_SECRET_HEADER
from tests.harness import SUBJECT
from tests.services.removal.holding import place
from tests.use_cases import revoke_token
from tests.web.scene import REASON, SECRET, Site, ok, refusal

PROXY_SECRET = "only-the-proxy-knows-this"


def test_the_audit_log_names_the_tokens_bearer_for_a_viewing_and_a_change(tenant):
    ana = tenant.bearer("reviewer", name="Ana Müller")
    ok(ana.get(f"queue/{tenant.item_id}"))
    ok(ana.post(f"queue/{tenant.item_id}/release", REASON))
    entries = [(one["event"], one["actor"], one["reason"]) for one in ok(ana.get("audit", limit=2))["items"]]
    assert entries == [("released", ana.name, REASON["reason"]), ("viewed", ana.name, None)]
    assert "settled" in refusal(tenant.bearer("reviewer").post(f"queue/{tenant.item_id}/reject", REASON), 409)


def test_an_agent_id_does_not_change_the_writer_or_its_ceiling(tenant):
    posing = tenant.candidate(source="system", agent_id="operator")
    decision = ok(tenant.bearer("writer", name="newcomer").post("/v1/candidates", posing))
    assert (decision["writer"], decision["outcome"]) == ("newcomer", "rejected")


def test_a_name_that_no_writer_could_have_does_not_write(tenant):
    person = tenant.bearer("operator", name="Ana Müller")
    assert "name" in refusal(person.post("/v1/candidates", tenant.candidate()), 403)


def test_an_agent_sees_only_its_own_decisions_receipts_and_reservations(tenant):
    own, other = tenant.bearer("writer"), tenant.bearer("writer", name="newcomer")
    decision = ok(own.post("/v1/candidates", tenant.candidate(candidate_id="c-1")))
    receipt_id = ok(own.post("/v1/recall", tenant.reader(query="seat")))["receipt_id"]
    reservation = ok(own.post("/v1/reservations", {"tenant_id": tenant.name}))
    refusal(other.get("candidates/decision", candidate_id="c-1", wait=0.05), 404)
    refusal(other.get(f"decisions/{decision['decision_id']}"), 404)
    refusal(other.get(f"receipts/{receipt_id}"), 404)
    refusal(other.post("/v1/actions", {"tenant_id": tenant.name, "receipt_id": receipt_id, "name": "x"}), 404)
    refusal(other.send("DELETE", f"reservations/{reservation['reservation_id']}"), 404)


def test_a_writer_promotes_only_by_its_own_attestation(tenant):
    claim = tenant.admit("Has two free bags", source="document", value=2).memory_id
    anothers = tenant.admit(None, source="system", key="bags", value=2).memory_id
    for body in (REASON, REASON | {"attested_by": anothers}):
        assert "system of record" in refusal(
            tenant.bearer("writer").post(f"memories/{claim}/promote", body), 403
        )


def test_only_a_token_for_every_tenant_shares_a_memory_with_all(gate):
    tenant = Site(gate).tenant()
    held = tenant.admit("The lounge opens at six", source="document", scope="global").decision_id
    one, every = tenant.bearer("reviewer"), tenant.bearer("reviewer", tenants=["*"])
    assert "every tenant" in refusal(one.post(f"queue/{held}/release", REASON), 409)
    memory_id = ok(every.post(f"queue/{held}/release", REASON))["memory_id"]
    assert "every tenant" in refusal(one.post(f"memories/{memory_id}/promote", REASON), 403)


def test_a_rejection_that_kept_no_purpose_is_shown_only_to_its_writer_and_to_all_purposes(tenant):
    sent = tenant.candidate(candidate_id="c-1", purposes=["travel", "card 4111 1111 1111 1111"])
    decision = ok(tenant.bearer("writer").post("/v1/candidates", sent))
    writer = tenant.bearer("writer", purposes=["travel"])
    assert [one["purposes"] for one in ok(tenant.bearer("reviewer").get("rejections"))["items"]] == [[]]
    assert ok(tenant.bearer("reviewer", purposes=["billing"]).get("rejections"))["items"] == []
    assert ok(writer.get("candidates/decision", candidate_id="c-1")) == decision


def test_a_trace_leaves_out_what_belongs_to_another_purpose(tenant):
    parent = tenant.admit(purposes=["travel", "billing"]).memory_id
    child = tenant.admit("Likes the aisle", source="agent", derived_from=[parent]).memory_id
    trace = ok(tenant.bearer("reviewer", purposes=["travel"]).get(f"memories/{child}/trace"))
    assert (trace["memory"]["memory_id"], trace["relatives"], trace["lineage"]) == (child, [], [])


def test_only_a_registered_writer_is_named_in_a_grant(tenant):
    grant = REASON | {"subject_id": SUBJECT, "writer": SECRET, "allowed": True}
    assert SECRET not in refusal(tenant.bearer("operator").post("subjects/grants", grant), 404)


def test_metrics_need_their_own_token_or_an_operator_of_every_tenant(gate):
    site = Site(gate, metrics_token="only-for-the-scraper")
    tenant, scraper = site.tenant(), {"Authorization": "Bearer only-for-the-scraper"}
    assert "memvet_queue_items" in ok(site.http.get("/metrics", headers=scraper))
    assert "memvet_queue_items" in ok(tenant.bearer("operator", tenants=["*"]).get("/metrics"))
    refusal(site.http.get("/metrics"), 401)
    refusal(site.http.get(f"/v1/tenants/{tenant.name}/queue", headers=scraper), 401)
    refusal(tenant.bearer("operator").get("/metrics"), 403)
    for role in ("writer", "reader", "reviewer"):
        refusal(tenant.bearer(role, tenants=["*"]).get("/metrics"), 403)


@pytest.fixture
def proxied(gate):
    return Site(gate, proxy_secret=PROXY_SECRET).tenant()


def by_proxy(tenant, *names, secret=PROXY_SECRET, path="queue", more=(), **parts):
    headers = [(PROXY_SECRET_HEADER, secret), *(("X-Forwarded-User", one.encode()) for one in names), *more]
    method = "POST" if parts else "GET"
    return tenant.site.http.request(method, f"/v1/tenants/{tenant.name}/{path}", headers=headers, **parts)


def test_a_trusted_proxy_signs_a_reviewer_in_under_their_own_name_and_bounds(proxied):
    zoe = proxied.bearer("reviewer", name="zoë@example.org")
    ok(by_proxy(proxied, zoe.name, path=f"queue/{proxied.item_id}/release", json=REASON))
    assert ok(zoe.get("audit"))["items"][0]["actor"] == zoe.name
    headers = {PROXY_SECRET_HEADER: PROXY_SECRET, "X-Forwarded-User": zoe.name.encode()}
    assert zoe.name in ok(proxied.site.http.get("/queue", headers=headers))
    refusal(by_proxy(proxied.site.tenant(), zoe.name), 403)
    refusal(by_proxy(proxied, zoe.name, path="subjects/links", json={"subject_id": SUBJECT}), 403)
    revoke_token(proxied.site.deployment, zoe.issued.token_id)
    refusal(by_proxy(proxied, zoe.name), 401)


def test_a_name_counts_only_with_the_secret_and_only_for_a_person(proxied, tenant):
    proxied.bearer("reviewer"), tenant.bearer("reviewer")
    ok(by_proxy(proxied, "dpo"))
    for secret in ("", PROXY_SECRET[:-1]):
        refusal(by_proxy(proxied, "dpo", secret=secret), 401)
        refusal(by_proxy(tenant, "dpo", secret=secret), 401)  # This server trusts no proxy.
    assert "replace" in refusal(by_proxy(proxied, "dpo", "ana"), 401)
    not_people = [proxied.bearer(role) for role in ("writer", "reader", "subject")]
    not_people += [proxied.bearer("operator", name=name) for name in ("operator", "operator:console")]
    for name in ("stranger", *(one.name for one in not_people)):
        assert "No reviewer" in refusal(by_proxy(proxied, name), 401)


@pytest.mark.parametrize("site", ["cross-site", "same-site"])
def test_another_site_cannot_act_through_the_proxy(proxied, site):
    proxied.bearer("operator"), proxied.admit()
    parts = {"path": "subjects/erase", "json": REASON | {"subject_id": SUBJECT}}
    assert "Another site" in refusal(by_proxy(proxied, "ops", more=[("Sec-Fetch-Site", site)], **parts), 401)
    ok(by_proxy(proxied, "ops", more=[("Sec-Fetch-Site", "same-origin")], **parts))


def test_a_paused_token_can_be_told_from_a_revoked_one(tenant):
    assert tenant.memory_id
    writer = tenant.bearer("writer")
    place(tenant.gate, "pause", "writer", writer.name, tenant.name)
    answer = writer.get("decisions/c-1")
    assert (answer.status_code, answer.json()["error"]["code"]) == (403, "paused")
