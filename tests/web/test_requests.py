"""Paging, limits and errors."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from memvet.services.review import queue
from memvet.web.bodies import MIB, MOST_CANDIDATES
from tests.harness import REVIEWER, SUBJECT, codes
from tests.use_cases import erase_memory, find_decision
from tests.web.scene import NEWCOMER, REASON, SECRET, TEXT, Site, ok, refusal

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def filled(shared_site):
    """With three or more of everything."""
    tenant = shared_site.tenant("listed")
    for number, place in enumerate(["harbour", "market", "museum"]):
        tenant.admit(f"Visited the {place}", ref=f"trip:{number}")
        tenant.admit(f"Books the {place} tour first", kind="procedural")
        tenant.admit(f"My {place} password is {SECRET}")
        tenant.admit(f"Painted the {place}", writer=NEWCOMER.model_copy(update={"name": f"painter-{number}"}))
        gone = tenant.admit(f"Sketched the {place}").memory_id
        erase_memory(shared_site.deployment, tenant.name, gone, REVIEWER)
    return tenant


def listed(*pages):
    """A group's id is sealed anew for each answer."""
    return [item | {"group_id": None} for page in pages for item in page["items"]]


def test_every_list_is_paged(filled):
    paths = [
        path.removeprefix("/v1/tenants/{tenant}/")
        for path, operations in filled.site.app.openapi()["paths"].items()
        if operations.get("get", {}).get("operationId", "").startswith("list_")
    ]
    several = {
        "queue",
        "rejections",
        "memories",
        "removals",
        "audit",
        "register",
        "/v1/me/memories",
        "/v1/me/writers",
    }
    assert several < set(paths)
    for path in set(paths) - {"kept/{keeper_id}"}:
        bearer = filled.bearer("subject") if "/me/" in path else filled.bearer("operator", tenants=["*"])
        get = partial(bearer.get, path, **{"subject_id": SUBJECT} if path.endswith("links") else {})
        whole = ok(get(limit=500))
        pages = [ok(get(limit=2))]
        while cursor := pages[-1]["next_cursor"]:
            pages.append(ok(get(limit=2, cursor=cursor)))
        assert whole["next_cursor"] is None and (len(pages) > 1 or path not in several), path
        assert listed(*pages) == listed(whole), path
        assert "cursor" in refusal(get(cursor="made-up"), 400)
        for limit in (0, 501):
            assert refusal(get(limit=limit), 422).startswith("limit: ")


def test_lists_take_filters(filled):
    def texts(path, **filters):
        return [item["text"] for item in ok(filled.bearer("reviewer").get(path, **filters))["items"]]

    assert texts("memories", source="trip:1") == ["Visited the market"]
    assert texts("queue", writer="painter-2") == ["Painted the museum"]
    assert len(texts("queue", reason="gate.first_write")) == len(texts("rejections", reason="secret.")) == 3
    assert texts("memories", subject_id="nobody") == texts("memories", as_of="2020-01-01") == []
    assert texts("rejections", mistaken=True) == texts("queue", until="2020-01-01") == []


@pytest.mark.parametrize("name", ["acme/queue", "acme/memories/x", "50% off?", "ንግድ", "a/tenants/b"])
def test_a_tenants_name_may_look_like_part_of_an_address(shared_site, name):
    tenant = shared_site.tenant(name)
    operator, memory_id = tenant.bearer("operator", tenants=["*"]), tenant.memory_id
    assert [one["tenant_id"] for one in ok(operator.get("memories"))["items"]] == [name]
    assert ok(operator.get(f"memories/{memory_id}/trace"))["memory"]["text"] == TEXT


def test_a_mistyped_address_is_not_taken_for_another_tenant(tenant):
    operator = tenant.bearer("operator", tenants=["*"])
    assert "No route" in refusal(operator.get("review/queue"), 404)
    wrong_method = operator.get("revocations")
    assert refusal(wrong_method, 405) and wrong_method.headers["allow"] == "POST"


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("revocations", {"kind": "source", "name": "ticket:1"}),
        ("rollbacks", {"source": "ticket:1", "since": "2020-01-01T00:00:00Z"}),
    ],
)
def test_a_dry_run_removes_nothing_even_when_asked_for_in_the_wrong_place(tenant, path, body):
    operator, _ = tenant.bearer("operator"), tenant.memory_id
    assert ok(operator.post(path, REASON | body | {"dry_run": True}))["memories"][0]["text"] == TEXT
    refusal(operator.post(f"{path}?dry_run=true", REASON | body), 422)
    refusal(operator.post(path, REASON | body | {"dryrun": True}), 422)
    assert tenant.recalled() == {TEXT}


@pytest.mark.parametrize(
    "wrong", [{"since": 2026}, {"since": "20260301"}, {"until": "2999-13-01"}, {"dry_run": 0}], ids=str
)
def test_a_rollback_guesses_at_no_date_and_no_flag(tenant, wrong):
    body, _ = REASON | {"source": "ticket:1", "since": "2020-01-01"} | wrong, tenant.memory_id
    assert refusal(tenant.bearer("operator").post("rollbacks", body), 422).startswith(*wrong)
    assert tenant.recalled() == {TEXT}


def test_a_bare_date_stands_for_its_whole_day(tenant):
    day, reviewer = str(tenant.admit().received_at.date()), tenant.bearer("reviewer")
    assert len(ok(reviewer.get("memories", since=day, until=day))["items"]) == 1
    assert len(ok(reviewer.get("memories", as_of=day))["items"]) == 1


def test_only_the_tenants_own_checkpoint_can_vouch_for_its_log(tenant, filled):
    reviewer, _ = tenant.bearer("reviewer"), tenant.memory_id
    own, anothers = (ok(one.get("audit/checkpoint")) for one in (reviewer, filled.bearer("reviewer")))
    assert ok(reviewer.post("audit/verify", {"checkpoint": own}))["intact"]
    assert "checkpoint" in refusal(reviewer.post("audit/verify", {"checkpoint": anothers}), 400)


def test_a_rescan_applies_the_policy_in_force(gate):
    tenant = Site(gate).tenant()
    operator, _ = tenant.bearer("operator"), tenant.memory_id
    gate.activate({"purposes": {"billing": {}}})
    for dry_run, left in ((True, 1), (False, 0)):
        (change,) = ok(operator.post("rescans", REASON | {"dry_run": dry_run}))["changes"]
        assert (change["after"], len(gate.memories(tenant_id=tenant.name))) == ("rejected", left)


def test_a_rescan_refuses_a_preview_that_it_would_not_check(gate):
    answer = Site(gate).tenant().bearer("operator").post("rescans", REASON | {"preview": "0" * 16})
    assert answer.is_client_error and "preview" in answer.json()["error"]["message"]


@pytest.mark.parametrize(
    ("path", "mib"), [("/v1/recall", 1), ("/v1/candidates", 1), ("/v1/candidates/batch", 9)]
)
def test_a_body_is_refused_past_its_limit_whether_or_not_its_length_is_declared(tenant, path, mib):
    def post(content, **headers):
        return tenant.bearer("writer").send("POST", path, content=content, headers=JSON | headers)

    full = b" " * (mib * MIB)
    assert post(full).status_code != 413
    assert f"{mib} MiB" in refusal(post(iter([full, b" "])), 413)
    assert f"{mib} MiB" in refusal(post(b"", **{"Content-Length": str(len(full) + 1)}), 413)
    refusal(tenant.site.http.post(path, content=full + b" "), 401)


def test_the_consoles_forms_have_a_size_limit_too(shared_site):
    form = {f"field{number}": "x" * (MIB // 2) for number in range(3)}
    assert shared_site.http.post("/sign-in", data=form).status_code == 413


def test_a_batch_has_a_limit_and_past_it_nothing_is_decided(tenant):
    operator, batch = tenant.bearer("operator"), [tenant.candidate(), *[{}] * MOST_CANDIDATES]
    assert "256" in refusal(operator.post("/v1/candidates/batch", {"candidates": batch}), 413)
    assert tenant.recalled() == set()
    assert len(ok(operator.post("/v1/candidates/batch", {"candidates": batch[:-1]}))["decisions"]) == 256
    assert ok(operator.post("/v1/candidates/batch", {"candidates": []})) == {"decisions": []}


def test_a_bad_candidate_is_rejected_and_its_neighbours_are_decided(tenant):
    good = json.dumps(tenant.candidate()).encode()
    bad = [
        b"7",
        b'{"text": "\xff"}',
        b'{"text": 1, "text": 2}',
        b'{"value": NaN}',
        b'{"value": ' + b"[" * 20 + b"]" * 20 + b"}",
        json.dumps(tenant.candidate("word " * 8000)).encode(),
    ]
    body = b'{"candidates": [' + b",".join([*bad, good]) + b"]}"
    *rejected, last = ok(tenant.bearer("writer").send("POST", "/v1/candidates/batch", content=body))[
        "decisions"
    ]
    assert [one["reasons"][0]["code"].partition(".")[0] for one in rejected] == ["invalid"] * len(bad)
    assert (last["outcome"], last["position"]) == ("admitted", "item 7")


@pytest.mark.parametrize("body", ["", "[GOOD]", '{"candidates": [GOOD, {"text"', '{"candidates": [GOOD,]}'])
def test_a_batch_that_cannot_be_read_is_refused_whole(tenant, body):
    content = body.replace("GOOD", json.dumps(tenant.candidate()))
    assert "candidates" in refusal(
        tenant.bearer("writer").send("POST", "/v1/candidates/batch", content=content), 400
    )
    assert tenant.recalled() == set()


def test_a_candidate_sent_many_times_at_once_is_decided_once(tenant):
    writer, sent = tenant.bearer("writer"), tenant.candidate(candidate_id="c-1")
    with ThreadPoolExecutor(8) as pool:
        decisions = list(pool.map(lambda _: ok(writer.post("/v1/candidates", sent)), range(16)))
    assert decisions == decisions[:1] * 16 and tenant.recalled() == {TEXT}
    assert codes(find_decision(tenant.site.deployment, tenant.name, "c-1", actor=writer.name)) == []


def test_each_token_has_its_own_rate_limit(gate):
    tenant = Site(gate, requests_per_minute=3).tenant()
    eager = tenant.bearer("writer")
    assert [eager.get("queue").status_code for _ in range(3)] == [403] * 3
    response = eager.post("/v1/candidates", tenant.candidate())
    assert "3 requests a minute" in refusal(response, 429)
    assert 1 <= int(response.headers["retry-after"]) <= 60
    assert ok(tenant.bearer("reviewer").get("memories"))["items"] == []


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"purpose": None}, "purpose"),
        ({"limit": SECRET}, "limit"),
        ({"min_tier": SECRET}, "min_tier"),
        ({"language": SECRET}, "language"),
        ({"subject_id": f"{SECRET}\n{SECRET}"}, "subject_id"),
        ({"query": SECRET * 1000}, "query"),
        ({"query": {SECRET: SECRET}}, "query"),
        ({"tenant_id": "*"}, "tenant_id"),
        ({"subjet_id": SECRET}, "subjet_id"),
        ({SECRET: 1}, "(a name that is not shown)"),
    ],
)
def test_an_error_names_the_field_and_not_its_value(tenant, fields, named):
    message = refusal(tenant.bearer("reader").post("/v1/recall", tenant.reader(query="seat") | fields), 422)
    assert message.startswith(f"{named}: ") and SECRET not in message


def test_no_other_error_repeats_what_was_sent(tenant):
    operator = tenant.bearer("operator")
    bodies = [
        f'{{"query": "{SECRET}',
        f'{{"{SECRET}": 1, "{SECRET}": 2}}',
        "[" * 9000,
        b"\xff" + SECRET.encode(),
    ]
    answers = [(operator.send("POST", "/v1/recall", content=body, headers=JSON), 400) for body in bodies]
    answers += [
        (operator.send("POST", "/v1/recall", data={"query": SECRET}), 422),
        (operator.send("GET", "queue", headers={"Authorization": f"Bearer {SECRET}"}), 401),
        (operator.get(f"/v1/tenants/{SECRET}/queue"), 403),
        (operator.get(f"/v1/{SECRET}"), 404),
        (operator.get(f"memories/{SECRET}"), 404),
        (operator.get("memories", since=SECRET), 422),
        (operator.get("memories", cursor=SECRET), 400),
        (operator.get("memories", **{SECRET: 1}), 422),
        (operator.post("audit/verify", {"checkpoint": {"chains": {SECRET: 1}}}), 422),
    ]
    for response, status in answers:
        assert SECRET not in refusal(response, status)


def test_a_secret_pasted_into_a_reason_is_not_kept(tenant):
    operator = tenant.bearer("operator")
    ok(operator.post(f"queue/{tenant.item_id}/reject", {"reason": f"Their password is {SECRET}"}))
    reason = ok(operator.get("audit"))["items"][0]["reason"]
    assert reason.startswith("Their password") and SECRET not in reason


def test_a_fault_in_memvet_shows_nothing_of_itself(tenant, monkeypatch):
    monkeypatch.setattr(queue, "list_queue", lambda *_: {}[SECRET])
    assert SECRET not in refusal(tenant.bearer("reviewer").get("queue"), 500)


def test_while_the_ledger_is_down_requests_are_told_to_retry(make_gate, private_postgres):
    site = Site(make_gate(ledger=private_postgres.new_database()), metrics_token="only-for-the-scraper")
    tenant = site.tenant()
    operator = tenant.bearer("operator")
    private_postgres.stop()
    response = operator.post("/v1/candidates", tenant.candidate())
    assert refusal(response, 503) and response.headers["retry-after"] == "1"
    assert [site.http.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
    ok(site.http.get("/metrics", headers={"Authorization": "Bearer only-for-the-scraper"}))
    private_postgres.start()
    assert site.http.get("/readyz").status_code == 200
    assert ok(operator.post("/v1/candidates", tenant.candidate(subject_id=SUBJECT)))["outcome"] == "admitted"


def test_a_traceparent_header_stays_with_each_decision(tenant):
    trace, writer = f"00-{'ab' * 16}-{'cd' * 8}-01", tenant.bearer("writer")

    def sent(path, body, header):
        return ok(writer.send("POST", path, json=body, headers={"traceparent": header}))

    assert sent("/v1/candidates", tenant.candidate(), trace)["traceparent"] == trace
    assert sent("/v1/candidates", tenant.candidate(), "user-4")["traceparent"] is None
    (made,) = sent("/v1/candidates/batch", {"candidates": [tenant.candidate()]}, trace)["decisions"]
    assert ok(writer.get(f"decisions/{made['decision_id']}"))["traceparent"] == trace
