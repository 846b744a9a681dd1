"""Who gets in, what stays text, and what works in French and on a phone."""

import re

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from memvet.schemas.reasons import RULES
from memvet.schemas.report import DRILL_TENANTS
from memvet.services.access.sent_forms import new_form_id
from memvet.services.access.tokens import issue_token
from memvet.web import console as console_package
from memvet.web.app import create_app
from memvet.web.options import Options
from tests.harness import SUBJECT, TENANT, candidate
from tests.infrastructure.tiers import SQLITE_ONLY
from tests.use_cases import revoke_token

pytestmark = SQLITE_ONLY

MARKUP = '"><img src="/x" onload="alert(1)"></textarea></svg>{{ 7*7 }}'
ARABIC = "يفضل الرحلات المباشرة في الصباح"
LISTS = [
    "/",
    "/queue",
    "/queue/groups",
    "/rejections",
    "/memories",
    "/incident",
    "/holds",
    "/approvals",
    "/access",
    "/tenants",
    "/subjects",
    "/audit",
    "/report",
    "/try",
]
STAFF_ROUTES = [
    (method, re.sub(r"\{\w+\}", "x", route.path))
    for router in console_package.ROUTERS
    for route in router.routes
    for method in route.methods
    if not re.match(r"/(me(/|$)|sign-in|language)", route.path)
]
# A route that is not listed is for operators alone.
OPEN_TO = {
    "auditor": {
        *(
            "GET /",
            "GET /queue",
            "GET /queue.csv",
            "GET /queue/groups",
            "GET /rejections",
            "GET /rejections.csv",
        ),
        *("GET /memories", "GET /memories/x", "GET /audit", "GET /report", "GET /report.json"),
        *("GET /holds", "GET /try", "POST /try", "POST /audit/verify", "POST /filter", "POST /sign-out"),
        *("GET /approvals", "GET /access", "GET /tenants", "GET /removals/x"),
    },
    "reviewer": {
        "POST /approvals/x",
        "POST /queue",
        "POST /queue/groups",
        "POST /rejections/x",
        "POST /memories/x/promote",
        "GET /training.jsonl",
    },
    "officer": {
        "POST /approvals/x",
        *("GET /subjects", "POST /subjects", "POST /subjects/export", "POST /subjects/erase"),
        *("POST /subjects/verify", "POST /subjects/mentions", "GET /subjects/mentions"),
        "POST /subjects/links/x/withdraw",
        *("POST /removals/x/sign", "GET /receipt-key.pem"),
        "GET /memories/x/erase",
        *("POST /memories/x/erase", "POST /holds", "POST /holds/x/lift", "GET /kept/x"),
    },
}


@pytest.fixture
def sign_in(gate):
    """Gives a plain HTTP client that holds a session, and the key that its forms carry."""
    app = create_app(gate.deployment)

    def client_of(**token):
        given = {"name": "dpo", "role": "operator", "tenants": [TENANT]} | token
        client = TestClient(app, base_url="http://127.0.0.1", follow_redirects=False)
        client.cookies["memvet_session"] = issue_token(gate.deployment, **given).token
        key = re.search(r'name="form_key" value="(\w+)"', client.get("/try").text)
        return client, key and key[1]

    return client_of


def sent(gate, key):
    return {"form_key": key, "form_id": new_form_id(gate.deployment)}


def test_a_pasted_token_becomes_a_cookie_that_scripts_cannot_read(console, browser):
    page = console.stranger(browser)
    page.goto("/queue")
    for token, heading in [(console.token(role="reader"), "Sign in"), (console.token(), "Review queue")]:
        page.get_by_label("Your token").fill(token)
        page.get_by_role("button", name="Sign in").click()
        expect(page.locator("h1")).to_have_text(heading)
    assert [(one["httpOnly"], one["sameSite"]) for one in page.context.cookies()] == [(True, "Lax")]
    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("h1")).to_have_text("Sign in")
    assert page.context.cookies() == []


def test_a_revoked_token_ends_its_session(gate, console, browser):
    issued = issue_token(gate.deployment, name="dpo", role="reviewer", tenants=[TENANT])
    page = console.stranger(browser)
    page.goto(f"/sign-in?token={issued.token}")
    assert issued.token not in page.url
    revoke_token(gate.deployment, issued.token_id)
    page.reload()
    expect(page.locator("h1")).to_have_text("Sign in")


def test_the_tenant_picker_leaves_out_the_drills(gate, sign_in):
    gate.admit_all([candidate(), candidate(tenant_id=f"{DRILL_TENANTS}1")])
    page = sign_in(tenants=["*"])[0].get("/").text
    assert TENANT in page and DRILL_TENANTS not in page


def test_a_trusted_proxy_signs_a_reviewer_in(gate):
    issue_token(gate.deployment, name="reviewer-1", role="reviewer", tenants=[TENANT])
    app = create_app(gate.deployment, Options(proxy_secret="a secret of the proxy"))
    client = TestClient(app, base_url="http://127.0.0.1", headers={"X-Forwarded-User": "reviewer-1"})
    assert client.get("/queue").url.path == "/sign-in"
    assert (
        "reviewer-1" in client.get("/queue", headers={"X-Memvet-Proxy-Secret": "a secret of the proxy"}).text
    )


def test_no_route_opens_to_another_role_or_tenant(gate, sign_in):
    elsewhere, key = sign_in(tenants=["other"])
    assert len(STAFF_ROUTES) > 20
    for token in ({"role": "reader"}, {"role": "subject", "subject_id": SUBJECT}):
        client, _ = sign_in(**token)
        for method, path in STAFF_ROUTES:
            assert client.request(method, path).headers["location"].partition("?")[0] == "/sign-in"
    for method, path in STAFF_ROUTES:
        answer = elsewhere.request(method, path, params={"tenant": TENANT}, data=sent(gate, key))
        assert (answer.status_code, "does not cover this tenant" in answer.text) == (403, True), path


def test_no_form_counts_without_its_own_sessions_key_or_from_another_site(gate, sign_in):
    (client, key), (_, other_key) = sign_in(), sign_in(name="reviewer-2")
    for path in (path for method, path in STAFF_ROUTES if method == "POST"):
        for given, site in [("", "same-origin"), (other_key, "same-origin"), (key, "cross-site")]:
            answer = client.post(path, data=sent(gate, given), headers={"Sec-Fetch-Site": site})
            assert answer.status_code == 403, path


@pytest.mark.parametrize("role", ["auditor", "reviewer", "officer"])
def test_a_role_opens_its_own_routes_and_no_other(gate, sign_in, role):
    gate.admit("Packs light", kind="procedural")
    client, key = sign_in(role=role)
    opened = {
        f"{method} {path}"
        for method, path in STAFF_ROUTES
        if client.request(method, path, data=sent(gate, key)).status_code != 403
    }
    assert opened == OPEN_TO["auditor"] | OPEN_TO[role]
    assert "/incident" not in client.get("/").text
    assert ('name="verdict"' in client.get("/queue").text) == (role == "reviewer")


def test_a_token_for_one_purpose_neither_sees_nor_settles_another(gate, sign_in):
    gate.admit("Packs light", kind="procedural")
    held = gate.admit("Calls twice", kind="procedural", purposes=["support"])
    memory_id = gate.remember("Calls on Mondays", purposes=["support"])
    client, key = sign_in(purposes=["travel"])
    seen = "".join(client.get(path).text for path in ("/queue", "/queue.csv", "/memories"))
    assert "Packs light" in seen and "Calls" not in seen
    for path in (f"/memories/{memory_id}", "/audit", "/subjects", "/incident", "/report", "/training.jsonl"):
        assert client.get(path).status_code == 403
    client.post(
        "/queue", data=sent(gate, key) | {"item": held.decision_id, "verdict": "release", "reason": "ok"}
    )
    assert len(gate.queue()) == 2


@pytest.mark.parametrize("back", ["//elsewhere.example", "https://elsewhere.example", "/\\elsewhere.example"])
def test_a_redirect_never_leaves_the_server(sign_in, back):
    client, _ = sign_in()
    assert client.get("/language", params={"to": "fr", "back": back}).headers["location"] == "/"


def test_a_bad_address_gets_a_page_that_names_the_cause(sign_in):
    client, _ = sign_in()
    for path, status, words in [
        ("/queue?since=soon", 400, "A date is unreadable"),
        ("/queue?cursor=x", 400, "The cursor"),
        ("/queue?writer=%0A%0Ax%0Ay", 400, "writer"),
        ("/audit?event=%00", 400, "null character"),
        ("/queue?source=é", 404, "This link has expired"),
        ("/memories/unknown", 404, "no such memory"),
        ("/nowhere", 404, "No page has this address"),
        ("/audit?event=nonsense", 400, "choose one of"),
    ]:
        answer = client.get(path, headers={"Accept": "text/html"})
        assert (answer.status_code, words in answer.text) == (status, True), path
        assert answer.headers["content-security-policy"].startswith("default-src 'none'")


def test_a_form_past_the_limit_is_refused(sign_in):
    client, key = sign_in()
    for path, form, status in [
        ("/sign-in", {"token": "a" * 2**20}, 413),
        ("/queue", {"form_key": key, "item": ["x"] * 300}, 400),
    ]:
        assert client.post(path, data=form).status_code == status


def test_stored_markup_stays_text_on_every_page(gate, console, visit):
    gate.activate(
        {"outcomes": {code: "admitted" for code in RULES if code.endswith(("tool_error", "unsure"))}}
    )
    labels = {"ref": f"page:{MARKUP}", "subject_id": MARKUP, "purposes": [MARKUP], "agent_id": MARKUP}
    parent = gate.remember(f"Likes {MARKUP}", value={"tag": MARKUP}, **labels)
    child = gate.remember(f"Enjoys {MARKUP}", derived_from=[parent], **labels)
    gate.admit(f"Walks\u202e {MARKUP}", kind="procedural", **labels)
    gate.admit(f"My password is Tr4vel!2290 {MARKUP}", **labels)
    link = f"/me/sign-in?token={console.token(role='subject', subject_id=MARKUP)}"
    page = visit()

    def check():
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.locator("main img")).to_have_count(0)

    for path in ("/", "/rejections", "/memories", f"/memories/{child}", "/incident", link, "/queue"):
        page.goto(path)
        check()
    expect(page.locator(".hidden-character")).to_have_text("U+202E")
    for path, field, text, button in [
        ("/try", "text", MARKUP, "See the decision"),
        ("/subjects", "subject", MARKUP, "Find"),
        ("/incident", "source", labels["ref"], "Show the blast radius"),
        (None, "reason", MARKUP, "Revoke for good"),
    ]:
        if path:
            page.goto(path)
        page.locator(f"main [name={field}]").fill(text)
        with page.expect_navigation():
            page.get_by_role("button", name=button).click()
        check()
    page.goto("/audit")
    check()


def test_the_content_security_policy_stops_markup_that_did_get_in(console, visit):
    page = visit()
    with page.expect_console_message(lambda said: "Security Policy" in said.text):
        page.evaluate("""document.body.innerHTML = '<img src="/static/icon.svg" onload="window.ran = 1">'""")
    assert page.evaluate("window.ran") is None
    console.complaints.clear()


def test_every_page_fits_a_phone_in_french_whether_empty_or_not(gate, visit):
    page = visit("/", {"locale": "fr-FR", "viewport": {"width": 340, "height": 700}})

    def check(paths):
        for path in paths:
            assert page.goto(path).ok
            assert page.locator("html").get_attribute("lang") == "fr"
            assert page.evaluate("document.documentElement.scrollWidth") == 340, path

    check(LISTS)
    memory_id = gate.remember("ab" * 200, derived_from=[gate.remember()])
    gate.admit(ARABIC, ref=f"page:{'ab' * 100}", kind="procedural")
    gate.admit("My password is Tr4vel!2290")
    check([*LISTS, f"/memories/{memory_id}", "/incident?writer=operator&view=rollback&since=2020-01-01"])
    page.get_by_role("button", name="Menu").click()
    page.get_by_role("link", name="File d’examen").click()
    expect(page.locator(".stored", has_text=ARABIC)).to_have_css("direction", "rtl")
    page.get_by_role("button", name="Menu").click()
    page.get_by_role("link", name="English").click()
    expect(page.locator("h1")).to_have_text("Review queue")
