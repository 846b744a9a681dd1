"""Signing in through a real OpenID Connect provider."""

import json
import re
from base64 import urlsafe_b64encode
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml
from fastapi.testclient import TestClient
from joserfc import jws, jwt
from joserfc.jwk import RSAKey
from pydantic import ValidationError

from memvet.errors import ApprovalNeeded, InvalidInput
from memvet.schemas.identity_provider import ProviderSettings
from memvet.schemas.vocabulary import NO_TENANT
from memvet.services.access.tokens import issue_token
from memvet.services.runtime.principal import operator
from memvet.web import oidc
from memvet.web.app import create_app
from memvet.web.options import Options
from memvet.web.server import listen, serving
from tests.harness import PURPOSE, REVIEWER, SUBJECT, TENANT, json_lines, memvet
from tests.use_cases import erase_subject, list_entries
from tests.web.forms import hidden_fields
from tests.web.scene import REASON, ok, refusal

GROUPS = {
    "ops": ("operator", TENANT),
    "south": ("operator", "southwind"),
    "privacy": ("officer", TENANT),
    "audit": ("auditor", "*"),
}
AUDIT = f"/v1/tenants/{TENANT}/audit"


@pytest.fixture
def make_app(gate, identity_provider):
    def make(secret=identity_provider.client_secret, **changes):
        settings = ProviderSettings.model_validate(identity_provider.settings(**GROUPS) | changes)
        return create_app(gate.deployment, Options(provider=oidc.Provider(settings, secret)))

    return make


def browser_on(app):
    return TestClient(app, base_url="http://127.0.0.1")


def way_back(browser, provider, login):
    return provider.log_in(
        browser.get("/sign-in/provider", follow_redirects=False).headers["location"], login
    )


def signed_in(app, provider, login):
    browser = browser_on(app)
    return browser, browser.get(way_back(browser, provider, login))


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def post(browser, path, **fields):
    return browser.post(path, data=hidden_fields(browser.get("/try").text) | fields)


def events(gate, event, tenant=NO_TENANT):
    return list_entries(gate.deployment, tenant, event=event).items[::-1]


@pytest.mark.parametrize("client", [{}, {"client_id": "terminal", "secret": None}])
def test_a_person_signs_in_acts_under_their_verified_name_and_signs_out(
    gate, make_app, identity_provider, client
):
    memory_id, app = gate.remember(), make_app(**client)
    assert "/sign-in/provider" in browser_on(app).get("/queue").text
    browser, page = signed_in(app, identity_provider, "ana+privacy")
    assert page.url.path == "/" and "oidc:ana@bank.example" in page.text
    assert browser.get("/incident").status_code == 403
    dossier = post(browser, "/subjects", subject=SUBJECT).text
    assert "/subjects/erase" in dossier and "/subjects/link" not in dossier
    post(browser, f"/memories/{memory_id}/erase", **REASON)
    assert [entry.actor for entry in events(gate, "erasure", TENANT)] == ["oidc:ana@bank.example"]
    session = browser.cookies["memvet_session"]
    post(browser, "/sign-out")
    refusal(browser.get(AUDIT, headers=bearer(session)), 401)
    assert [entry.details["role"] for entry in events(gate, "signed_in")] == ["officer"]
    assert len(events(gate, "signed_out")) == 1


def test_a_session_ends_by_itself_and_the_provider_leads_back_to_the_page(gate, make_app, identity_provider):
    browser, _ = signed_in(make_app(session_hours=2), identity_provider, "ana+ops")
    gate.advance(hours=2)
    ended = browser.get("/queue?writer=desk")
    assert ended.url.path == "/sign-in" and "Your session has ended" in ended.text
    link = re.search(r'href="(/sign-in/provider.*?)"', ended.text)[1]
    for login, path in [("ana+canteen", "/sign-in"), ("ana+ops", "/queue")]:
        onward = browser.get(link, follow_redirects=False).headers["location"]
        page = browser.get(identity_provider.log_in(onward, login))
        assert page.url.path == path and (link in page.text or page.url.params["writer"] == "desk")


def test_a_code_counts_once_and_only_in_the_browser_that_asked_for_it(gate, make_app, identity_provider):
    app = make_app()
    own, other = browser_on(app), browser_on(app)
    address = way_back(own, identity_provider, "ana+ops")
    assert "did not begin in this browser" in other.get(address).text
    others_state = parse_qs(urlsplit(way_back(other, identity_provider, "ben+ops")).query)["state"][0]
    assert (
        "did not confirm" in other.get(re.sub(r"state=[^&]+", f"state={others_state}", address)).text
    )  # PKCE.
    address, attempt = way_back(own, identity_provider, "ana+ops"), own.cookies["memvet_sign_in"]
    assert own.get(address).url.path == "/"
    again = browser_on(app).get(address, headers={"Cookie": f"memvet_sign_in={attempt}"})
    assert again.url.path == "/sign-in"
    assert len(events(gate, "signed_in")) == 1


@pytest.mark.parametrize(
    ("login", "changes", "words", "actor"),
    [
        ("ana+canteen", {}, "None of your groups", "oidc:ana@bank.example"),
        ("unverified+ops", {}, "has not verified", "unknown"),
        ("ana+ops", {"name_claim": "nickname"}, "no claim nickname", "unknown"),
        ("ana+ops", {"secret": "another"}, "did not confirm", "unknown"),
    ],
)
def test_a_refused_person_is_told_why_and_logged(
    gate, make_app, identity_provider, login, changes, words, actor
):
    browser, page = signed_in(make_app(**changes), identity_provider, login)
    assert words in page.text and "memvet_session" not in browser.cookies
    (entry,) = events(gate, "sign_in_refused")
    assert (entry.actor, words in entry.details["cause"]) == (actor, True)


def test_groups_add_tenants_only_under_the_same_role(gate, make_app, identity_provider):
    http = browser_on(make_app())
    token = identity_provider.tokens("ana+audit+south+ops")["access_token"]
    identity = ok(http.get("/v1/identity", headers=bearer(token)))
    assert (identity["name"], identity["role"]) == ("oidc:ana@bank.example", "operator")
    assert identity["tenants"] == [TENANT, "southwind"]
    ok(http.get("/v1/tenants/third/audit", headers=bearer(token)))
    writer = {"writers": [{"name": "booking", "tenants": ["third"]}]}
    refusal(http.post("/v1/writers", json=writer, headers=bearer(token)), 403)


def test_each_group_gives_its_role_in_its_own_tenants_alone(gate, make_app, identity_provider):
    groups = identity_provider.settings(audit=("auditor", "*"), privacy=("officer", TENANT))["groups"]
    for purpose in (PURPOSE, "billing"):
        groups.append({"group": purpose, "role": "reviewer", "tenants": ["southwind"], "purposes": [purpose]})
    north, south = (
        gate.remember(tenant_id=name, purposes=[PURPOSE, "billing"]) for name in (TENANT, "southwind")
    )
    app, login = make_app(groups=groups), f"ana+audit+privacy+{PURPOSE}+billing"
    http, headers = browser_on(app), bearer(identity_provider.tokens(login)["access_token"])

    def call(tenant, memory_id, action):
        return http.post(f"/v1/tenants/{tenant}/memories/{memory_id}/{action}", json=REASON, headers=headers)

    refusal(call(TENANT, north, "promote"), 403)
    refusal(call("southwind", south, "erase"), 403)
    assert ok(call("southwind", south, "promote"))["tier"] == "verified"
    ok(http.get("/v1/policy", headers=headers))
    browser, _ = signed_in(app, identity_provider, login)
    pages = ["/subjects?tenant=southwind", f"/subjects?tenant={TENANT}", "/audit?tenant=southwind", "/policy"]
    assert [browser.get(path).status_code for path in pages] == [403, 200, 200, 200]
    assert post(browser, f"/memories/{south}/erase?tenant=southwind", **REASON).status_code == 403

    gate.activate({"approvals": {"required": ["erasure"]}})
    for tenant, status in (("southwind", 403), (TENANT, 200)):
        with pytest.raises(ApprovalNeeded) as asked:
            erase_subject(gate.deployment, tenant, SUBJECT, REVIEWER)
        answer = post(browser, f"/approvals/{asked.value.approval_id}", verdict="approve", **REASON)
        assert answer.status_code == status
    assert not gate.recalled() and gate.recalled(tenant_id="southwind")


def test_chromium_follows_the_redirects_and_keeps_the_session(make_app, identity_provider, browser):
    """The provider is another site than `localhost`, so the browser's rules for cookies apply."""
    with listen("127.0.0.1", 0) as listener, serving(make_app(), listener), browser.new_context() as context:
        # The provider's own pages name a web font.
        context.route(re.compile(r"^(?!http://(127\.0\.0\.1|localhost):)"), lambda route: route.abort())
        page = context.new_page()
        page.goto(f"http://localhost:{listener.getsockname()[1]}/queue")
        page.click("a[href^='/sign-in/provider']")
        page.fill("[name=login]", "ana+privacy")
        page.fill("[name=password]", "x")
        page.click("button[type=submit]")
        page.get_by_role("button", name="Continue").click()
        page.get_by_text("oidc:ana@bank.example").first.wait_for()
        assert [cookie["name"] for cookie in context.cookies(page.url)] == ["memvet_session"]
        page.get_by_role("button", name="Sign out").click()
        page.wait_for_url("**/sign-in*")


def test_the_api_takes_only_a_current_access_token_that_the_provider_signed_for_it(
    gate, make_app, identity_provider, monkeypatch
):
    http, given = browser_on(make_app()), identity_provider.tokens("ana+ops")
    token = given["access_token"]
    ok(http.get(AUDIT, headers=bearer(token)))
    parts = jws.extract_compact(token.encode())
    wrong = [
        given["id_token"],
        identity_provider.tokens("ana+ops", "urn:payroll")["access_token"],
        jwt.encode(parts.headers(), json.loads(parts.payload), RSAKey.generate_key(2048)),
        token.rpartition(".")[0] + ".",
        *("a.b.c", "W10.W10.W10", "MQ.MQ.MQ", "...", token[:40] + "." * 5),
    ]
    for header in (
        {"kid": [1]},
        {"alg": "ES256"},
        {"alg": "HS256"},
        {"alg": "none"},
        {"alg": []},
        {"crit": 1},
    ):
        changed = urlsafe_b64encode(json.dumps(parts.headers() | header).encode()).decode().rstrip("=")
        wrong.append(f"{changed}.{token.partition('.')[2]}")
    for text in wrong:
        assert "not one that the provider signed" in refusal(http.get(AUDIT, headers=bearer(text)), 401)
    assert "no audience" in refusal(
        browser_on(make_app(audience=None)).get(AUDIT, headers=bearer(token)), 401
    )
    same = browser_on(make_app(client_id="terminal", audience="terminal"))
    assert "ID token" in refusal(same.get(AUDIT, headers=bearer(given["id_token"])), 401)
    monkeypatch.setattr(oidc, "_CLOCK_SKEW_SECONDS", -2 * 3600)
    refusal(http.get(AUDIT, headers=bearer(token)), 401)
    assert (
        parts.segments["signature"].decode() not in list_entries(gate.deployment, NO_TENANT).model_dump_json()
    )


def test_an_outage_of_the_provider_is_one_and_its_new_key_is_learnt(
    gate, make_app, identity_provider, monkeypatch
):
    monkeypatch.setattr(oidc, "_FETCH_PAUSE_SECONDS", 0)
    http, old = browser_on(make_app()), identity_provider.tokens("ana+ops")["access_token"]
    ok(http.get(AUDIT, headers=bearer(old)))
    identity_provider.stop()
    try:
        ok(http.get(AUDIT, headers=bearer(old)))
        late = browser_on(make_app())
        assert "identity provider" in refusal(late.get(AUDIT, headers=bearer(old)), 503)
        assert late.get("/sign-in/provider").status_code == 503
    finally:
        identity_provider.start()
    ok(http.get(AUDIT, headers=bearer(identity_provider.tokens("ana+ops")["access_token"])))
    refusal(http.get(AUDIT, headers=bearer(old)), 401)


def test_nobody_can_type_a_verified_name(gate):
    with pytest.raises(InvalidInput, match="only from signing in"):
        operator("OIDC:ana@bank.example")
    with pytest.raises(InvalidInput, match="only from signing in"):
        issue_token(gate.deployment, name=" oidc:ana@bank.example", role="operator", tenants=["*"])


def test_a_provider_beyond_loopback_needs_tls(identity_provider):
    with pytest.raises(ValidationError, match="only loopback"):
        ProviderSettings.model_validate(
            identity_provider.settings(**GROUPS) | {"issuer": "http://login.example"}
        )


def test_two_people_erase_from_a_folder_with_no_key(gate, make_app, identity_provider, tmp_path):
    """One asks at the command line, and the other approves in the console."""
    gate.remember()
    gate.activate({"approvals": {"required": ["erasure"]}})
    app, empty = make_app(), tmp_path / "laptop"
    empty.mkdir()
    with listen("127.0.0.1", 0) as listener, serving(app, listener):
        token = identity_provider.tokens("ana+privacy")["access_token"]
        as_ana = ["--url", f"http://127.0.0.1:{listener.getsockname()[1]}", "--token", token]
        erase = ["erase", "--tenant", TENANT, "--subject", SUBJECT, "--reason", "asked", "--actor", "ben"]
        assert "second person" in memvet(*erase, *as_ana, status=1, cwd=empty).stderr
        (waiting,) = json_lines(memvet("approvals", "list", "--json", *as_ana, cwd=empty).stdout)
    path = f"/approvals/{waiting['approval_id']}"
    ana, ben = (signed_in(app, identity_provider, login)[0] for login in ("ana+privacy", "ben+ops"))
    assert "Whoever asked cannot approve" in post(ana, path, verdict="approve", **REASON).text
    assert SUBJECT in ben.get("/approvals").text and gate.recalled()
    assert post(ben, path, verdict="approve", **REASON).url.path.startswith("/removals/")
    assert not gate.recalled() and not list(empty.iterdir())
    actors = [events(gate, event, TENANT)[0].actor for event in ("erasure", "approval_given")]
    assert actors == ["oidc:ana@bank.example", "oidc:ben@bank.example"]


def test_serve_reads_the_providers_file_and_names_its_fault(identity_provider, tmp_path):
    path = tmp_path / "oidc.yaml"
    path.write_text(yaml.safe_dump(identity_provider.settings(bots=("writer", "*"))))
    assert "groups.0.role" in memvet("serve", "--oidc", path, "--port", 0, status=1, cwd=tmp_path).stderr
