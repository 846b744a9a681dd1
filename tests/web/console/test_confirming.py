"""A confirmation does what its page shows, once."""

from playwright.sync_api import expect

from memvet.schemas.writer import Writer
from tests.harness import SUBJECT, TENANT
from tests.use_cases import list_removals

DESK = Writer(name="desk", tenants=(TENANT,), ceiling="stated")
NO_SCRIPTS = {"java_script_enabled": False}


def send_twice(page, button):
    """Let a post reach the server before the browser's own, whose answer is the one that it shows."""

    def twice(route):
        if route.request.method == "POST":
            route.fetch(max_redirects=0)
        route.continue_()

    page.route("**/*", twice)
    with page.expect_navigation():
        page.get_by_role("button", name=button).click()
    page.unroute("**/*")


def confirm(page, button):
    page.get_by_label("Your reason").fill("Ticket 12")
    send_twice(page, button)


def row(page, name):
    return page.locator(".sheet div", has_text=name).locator("dd")


def test_a_rollback_names_its_period_lists_what_returns_and_stops_if_it_has_grown(gate, visit):
    gate.remember("Prefers aisle seats", key="seat", writer=DESK)
    gate.advance(days=2)
    since = gate.now()
    gate.remember("Prefers middle seats", key="seat", writer=DESK)
    page = visit("/incident?writer=desk&view=roll_back&since=2020-12-01T00:00", NO_SCRIPTS)
    expect(page.locator("#confirm")).to_contain_text("1 Dec 2020, 00:00 UTC until now. Memories removed: 2.")
    expect(page.locator("[name=since]")).to_have_count(0)
    page.get_by_role("link", name="Change").click()
    expect(page.locator("#confirm")).to_have_count(0)
    page.get_by_label("From", exact=True).fill(f"{since:%Y-%m-%dT%H:%M}")
    page.get_by_role("button", name="Show the blast radius").click()
    expect(page.locator("#restored .stored")).to_have_text(["Prefers aisle seats"])

    gate.remember("Packs light", writer=DESK)
    confirm(page, "Roll back")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was done")
    assert gate.recalled() == {"Prefers middle seats", "Packs light"}
    confirm(page, "Roll back")
    expect(row(page, "Memories removed")).to_have_text("2")
    assert gate.recalled() == {"Prefers aisle seats"}
    page.go_back()
    expect(page.get_by_text("Nothing is left to remove")).to_be_visible()
    page.locator("#earlier").get_by_role("link").click()
    page.get_by_role("link", name="Undo").click()
    expect(page.locator("form > .card .stored")).to_have_count(2)
    expect(page.locator("#changed .stored")).to_have_text(["Prefers aisle seats"])

    page.goto("/incident?writer=desk")
    gate.remember("Books early", writer=DESK)
    page.get_by_label("Also take what arrives").check()
    confirm(page, "Revoke for good")
    expect(row(page, "Memories removed")).to_have_text("2")
    assert len(list_removals(gate.deployment, TENANT)) == 2


def test_a_persons_file_names_them_and_they_are_erased_once(gate, visit):
    gate.remember("Prefers aisle seats")
    page = visit("/subjects")
    page.get_by_label("The person's id").fill(SUBJECT)
    page.keyboard.press("Enter")
    expect(row(page, "Memories removed")).to_have_text("1")
    expect(page.locator("[name=subject]")).to_have_count(0)
    for button, suffix in [("[name=readable]", "html"), ("[name=readable] + button", "jsonl")]:
        with page.expect_download() as download:
            page.locator(button).click()
        assert download.value.suggested_filename == f"memvet-export-{SUBJECT}.{suffix}"
        assert SUBJECT in download.value.path().read_text()
    held = gate.admit("Packs light", kind="procedural")
    assert "Packs light" in page.request.get(f"/memories/{held.decision_id}/erase").text()
    for told in ("Nothing was done", "Complete"):
        page.get_by_label("I understand").check()
        confirm(page, "Erase for good")
        expect(page.locator("main")).to_contain_text(told)
    expect(row(page, "key destroyed")).to_have_text("Yes")
    expect(row(page, "Memories removed")).to_have_text("1")
    page.go_back()
    expect(page.get_by_text("Nothing is left to erase")).to_be_visible()
    expect(page.get_by_role("button", name="Erase for good")).to_have_count(0)
    assert len(list_removals(gate.deployment, TENANT)) == 1


def test_a_report_prints_the_period_of_its_figures(visit):
    for options in ({}, NO_SCRIPTS):
        page = visit("/report?since=2020-03-01&until=2020-03-31", options)
        expect(page.get_by_text("not applied yet")).to_be_hidden()
        page.get_by_label("From").press("ArrowDown")
        page.get_by_role("heading", name="Report").click()
        expect(page.get_by_text("not applied yet")).to_be_visible()
    with page.expect_navigation():
        page.get_by_role("button", name="Apply").click()
    page.go_back()
    expect(page.get_by_label("From")).to_have_value("2020-03-01")
    page.get_by_label("From").press("ArrowDown")
    page.get_by_role("heading", name="Report").click()
    expect(page.get_by_role("link", name="Export JSON")).to_be_hidden()
    page.emulate_media(media="print")
    expect(page.get_by_label("From")).to_be_hidden()
    expect(page.get_by_role("heading", name="From 1 Mar 2020 to 31 Mar 2020")).to_be_visible()


def test_a_double_tap_on_a_correction_says_that_it_was_made(gate, console, browser):
    gate.remember("Prefers aisle seats")
    page = console.stranger(browser, **NO_SCRIPTS)
    page.goto(f"/me/sign-in?token={console.token(role='subject', subject_id=SUBJECT)}")
    page.get_by_role("button", name="Correct").click()
    page.locator(":popover-open [name=text]").fill("Prefers window seats")
    send_twice(page, "Save")
    expect(page.locator(".notice.done")).to_be_visible()
    assert gate.recalled() == {"Prefers window seats"}
