"""An action, or a session's end, leaves you where you were."""

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from memvet.services.access.tokens import issue_token
from memvet.web.app import create_app
from tests.harness import TENANT, candidate


def test_an_action_keeps_your_place_and_its_result_in_view(gate, visit):
    gate.admit_all([candidate(f"Takes bus {n}", kind="procedural") for n in range(20)])
    for has_scripts in (False, True):
        page = visit("/queue", {"java_script_enabled": has_scripts})
        items = page.locator(".item")
        following = items.nth(11).locator(".stored").inner_text()
        items.nth(10).get_by_role("checkbox").check()
        page.get_by_label("Your reason").fill("Checked")
        top = items.nth(9).bounding_box()["y"]
        page.get_by_role("button", name="Reject").click()
        expect(page.get_by_role("status")).to_be_in_viewport()
        expect(page.get_by_text(following, exact=True)).to_be_in_viewport()
    page.wait_for_load_state()
    assert items.nth(9).bounding_box()["y"] == pytest.approx(top, abs=2)
    page.keyboard.type("jrChecked\n")
    expect(page.get_by_role("status")).to_have_text("1 item released.")
    assert gate.recalled() == {following}


def test_an_ended_session_says_so_and_signing_in_leads_back(gate, console, visit):
    gate.admit("Packs light", kind="procedural")
    page = visit("/queue?writer=operator", expires_in=3600)
    gate.advance(hours=2)
    page.keyboard.type("jrChecked\n")
    expect(page.get_by_role("alert")).to_contain_text("session had ended, so what you sent was not carried")
    for token in ("mistyped", console.token()):
        page.get_by_label("Your token").fill(token)
        with page.expect_navigation():
            page.keyboard.press("Enter")
    expect(page.locator(".item")).to_contain_text("Packs light")
    assert "writer=operator" in page.url


def test_signing_in_leads_only_to_a_page_of_this_server(gate):
    client = TestClient(create_app(gate.deployment), base_url="http://127.0.0.1", follow_redirects=False)
    token = issue_token(gate.deployment, name="dpo", role="operator", tenants=[TENANT]).token
    assert "has ended" not in client.get("/queue", follow_redirects=True).text
    elsewhere = ["//elsewhere.example", "https://elsewhere.example", "/\\elsewhere", "/\t/elsewhere"]
    for page in [*elsewhere, "/sign-in?token=x", "/%73ign-in", "/language?back=/sign-in", "/queue.csv"]:
        answer = client.post("/sign-in", params={"next": page}, data={"token": token})
        assert answer.headers["location"] == "/", page
