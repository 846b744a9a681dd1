"""Holds, pauses and undos in the console."""

from playwright.sync_api import expect

from tests.harness import REVIEWER, SUBJECT, TENANT
from tests.infrastructure.tiers import SQLITE_ONLY
from tests.services.removal.holding import BOT, all_kept
from tests.use_cases import erase_subject

pytestmark = SQLITE_ONLY

WORDS = "Likes <b>blue</b> orchid"


def test_an_officer_places_a_hold_reads_what_it_keeps_and_lifts_it(gate, visit):
    gate.remember(WORDS)
    page = visit("/holds", role="officer")
    expect(page.locator("#new-pause")).to_have_count(0)
    form = page.locator("#new-legal")
    form.locator("[name=name]").fill(SUBJECT)
    form.locator("[name=reason]").fill("Case 12")
    form.get_by_role("button").click()
    expect(page.locator(".hold")).to_contain_text(SUBJECT)

    page.goto(f"/removals/{erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER).removal_id}")
    expect(page.locator(".receipt")).to_contain_text("Memories: 1. Records in all: 2. Reason: Case 12")
    page.get_by_role("link", name="See what is kept").click()
    expect(page.get_by_text(WORDS, exact=True)).to_be_visible()

    page.goto("/holds")
    page.locator(".hold [name=sure]").check()
    page.locator(".hold [name=reason]").fill("Closed")
    page.get_by_role("button", name="Lift the hold").click()
    expect(page.get_by_text("Kept records destroyed: 2.")).to_be_visible()
    assert not all_kept(gate)


def test_an_operator_rolls_a_writer_back_in_all_its_tenants_and_undoes_one(gate, visit):
    mine = [TENANT, "southstar"]
    for tenant in (*mine, "weststar"):
        gate.remember(WORDS, tenant_id=tenant, writer=BOT)
    page = visit(f"/incident?tenant={TENANT}&writer=bot&view=roll_back&since=2020-01-01T00:00", tenants=mine)
    expect(page.locator("#confirm")).to_contain_text("northstar, southstar It has also written in 1 tenant")
    page.get_by_label("Tenants: 2. Memories: 2. People affected: 2.").check()
    page.locator("[name=reason]").fill("It ran away")
    page.get_by_role("button", name="Roll back").click()
    expect(page.get_by_text("Done across tenants.")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("1 tenant beyond your access")
    assert len(gate.indexed()) == 1
    page.get_by_role("link", name="Rollback").click()
    page.get_by_role("link", name="Undo this rollback").click()
    expect(page.locator(".sheet div", has_text="Memories put back")).to_contain_text("1")
    page.locator("[name=reason]").fill("The wrong agent")
    page.get_by_role("button", name="Undo this rollback").click()
    expect(page.get_by_text("Memories put back: 1.")).to_be_visible()
    assert len(gate.indexed()) == 2
