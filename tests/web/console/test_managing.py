"""Approvals, access and the policy, in a browser."""

from playwright.sync_api import expect

from memvet.services.access.tokens import identify
from memvet.services.access.writers import get_writer
from tests.infrastructure.tiers import SQLITE_ONLY

pytestmark = SQLITE_ONLY


def test_one_person_edits_the_policy_and_another_approves_it_in_french(gate, visit):
    gate.activate({"approvals": {"required": ["policy"]}})
    ana = visit("/policy", name="ana", tenants=["*"])
    text = ana.locator("textarea")
    for edit, words in [("secrets: hide", "secrets"), ("secrets: mask", "waits for a second person")]:
        text.fill(text.input_value().replace("secrets: hide", "") + edit)
        ana.locator("[name=reason]").fill("Ticket 81")
        ana.get_by_role("button", name="Activate").click()
        expect(ana.locator(".notice")).to_contain_text(words)
    ben = visit(
        "/approvals",
        {"locale": "fr-FR", "viewport": {"width": 340, "height": 700}},
        name="ben",
        tenants=["*"],
    )
    expect(ben.locator("pre")).to_contain_text("secrets: mask")
    assert ben.evaluate("document.documentElement.scrollWidth") == 340
    assert gate.deployment.policy().secrets == "reject"
    ben.locator("[name=reason]").fill("D’accord")
    ben.get_by_role("button", name="Valider et exécuter").click()
    expect(ben.locator(".notice")).to_contain_text("validée et exécutée")
    assert gate.deployment.policy().secrets == "mask"


def test_an_operator_registers_a_writer_gives_it_a_token_and_revokes_both(gate, visit):
    page = visit("/access")
    page.locator("form[action^='/access/writers?'] [name=name]").fill("booking")
    page.locator("[name=ceiling]").select_option("stated")
    page.get_by_role("button", name="Register or update").click()
    page.locator("form[action^='/access/tokens?'] [name=name]").fill("booking")
    page.locator("[name=role]").select_option("writer")
    page.get_by_role("button", name="Issue a token").click()
    token = identify(gate.deployment, page.locator("[name=issued]").input_value())
    assert (token.role, get_writer(gate.deployment, token.name).ceiling) == ("writer", "stated")
    page.locator("li", has_text=token.token_id).get_by_role("button").click()
    expect(page.locator(".notice")).to_have_text("The token is revoked.")
    page.locator("summary", has_text="Revoke").click()
    page.locator("[name=reason]").fill("Retired")
    page.get_by_role("button", name="Revoke this writer for good").click()
    expect(page.locator(".notice")).to_contain_text("The writer is revoked")
    page.goto("/audit?after=0")
    expect(page.get_by_role("link", name="Newer entries")).to_be_visible()
