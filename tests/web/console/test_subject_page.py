"""The subject's own page, in Chromium."""

import pytest
from playwright.sync_api import expect

from memvet.schemas.writer import Writer
from memvet.services.access.tokens import issue_token
from tests.harness import SUBJECT, TENANT, codes
from tests.infrastructure.tiers import SQLITE_ONLY
from tests.use_cases import list_entries, revoke_token

pytestmark = SQLITE_ONLY

NEWCOMER = Writer(name="calendar", tenants=(TENANT,), ask_subject=True)


@pytest.fixture
def link(visit):
    """The link, as an officer makes and copies it."""
    page = visit("/subjects", {"permissions": ["clipboard-read", "clipboard-write"]})
    page.get_by_label("The person's id").fill(SUBJECT)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Create a link").click()
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


@pytest.fixture
def open_link(gate, console, browser):
    gate.remember("Prefers night trains", subject_id="user-5")

    def open_page(link=None):
        page = console.stranger(browser)
        page.goto(link or f"/me/sign-in?token={console.token(role='subject', subject_id=SUBJECT)}")
        return page

    return open_page


def act(page, title, button, text=None):
    page.get_by_role("button", name=title).click()
    if text:
        page.get_by_role("textbox").fill(text)
    page.get_by_role("button", name=button).click()


def test_the_page_says_what_from_whom_why_and_until_when_and_then_expires(gate, link, open_link):
    gate.remember("The suitcase arrived late", "email", purposes=["lost_luggage"])
    page = open_link(link)
    expect(page.locator("article")).to_have_count(1)
    for words in (
        "The suitcase arrived late",
        "This was read in an email",
        "lost luggage",
        "In use until",
    ):
        expect(page.locator("article")).to_contain_text(words)
    assert SUBJECT not in link and page.url.endswith("/me")
    gate.advance(days=8)
    page.reload()
    expect(page.locator("h1")).to_have_text("This link no longer works")


def test_confirming_makes_it_their_own_words_under_the_same_limits(gate, open_link):
    limits = {"key": "seat", "category": "travel", "jurisdiction": ["FR"], "restrictions": ["no marketing"]}
    memory_id = gate.remember("Prefers aisle seats", "inference", **limits)
    page = open_link()
    page.get_by_role("button", name="That's right").click()
    expect(page.locator("article")).to_contain_text("Confirmed by you")
    (memory,) = gate.memories(subject_id=SUBJECT)
    assert (memory.memory_id, memory.tier, memory.restrictions) == (memory_id, "stated", ["no marketing"])


def test_what_was_replaced_with_no_key_can_be_brought_back(gate, open_link):
    gate.remember("Prefers aisle seats", key="seat")
    gate.remember("Prefers window seats", key="seat")
    gate.remember("I work at Acme")
    gate.remember("I just started a new job at Globex")
    page = open_link()
    page.get_by_role("button", name="This is still true").click()
    expect(page.get_by_role("status")).to_contain_text("It is in use again")
    assert gate.recall("Globex").memories[0].text == "I work at Acme"


def test_a_correction_passes_the_gate_and_the_old_words_can_be_deleted(gate, open_link):
    gate.remember("Prefers aisle seats", "inference")
    page = open_link()
    act(page, "Correct it", "Save the correction", "My password is Tr4vel!2290")
    expect(page.get_by_role("alert")).to_contain_text("Holds a password")
    act(page, "Correct it", "Save the correction", "Prefers window seats")
    expect(page.get_by_role("status")).to_be_visible()
    assert gate.recalled() == {"Prefers window seats"}
    page.locator("section", has_text="No longer used").get_by_role("button", name="Delete it").click()
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_role("status")).to_contain_text("is deleted")
    expect(page.get_by_text("Prefers aisle seats")).to_have_count(0)
    assert gate.recalled() == {"Prefers window seats"}


def test_their_words_cannot_replace_a_verified_fact_without_review(gate, open_link):
    gate.remember("Holds silver status", "system")
    page = open_link()
    act(page, "Correct it", "Save the correction", "Holds gold status")
    expect(page.get_by_role("alert")).to_contain_text("A person will look at this first")
    assert gate.recalled() == {"Holds silver status"}


def test_deleting_a_verified_fact_asks_a_reviewer(gate, open_link):
    gate.remember("Holds silver status", "system")
    page = open_link()
    act(page, "Ask to delete it", "Send the request")
    expect(page.get_by_role("alert")).to_contain_text("It is not deleted yet")
    expect(page.locator("article")).to_contain_text("Holds silver status")
    assert [item.kind for item in gate.queue()] == ["contested"]


def test_the_officer_chooses_the_purposes_and_those_of_a_role_start_unticked(gate, visit, open_link):
    gate.activate({"purposes": {"travel": {}, "fraud_review": {"roles": ["analyst"]}}})
    gate.remember()
    gate.remember("The account had three chargebacks in May", "system", purposes=["fraud_review"])
    officer = visit("/subjects")
    for whole in (False, True):
        officer.goto("/subjects")
        officer.get_by_label("The person's id").fill(SUBJECT)
        officer.keyboard.press("Enter")
        expect(officer.get_by_label("fraud_review")).not_to_be_checked()
        officer.get_by_label("fraud_review").set_checked(whole)
        officer.get_by_role("button", name="Create a link").click()
        page = open_link(officer.get_by_label("Send it to them alone").input_value())
        expect(page.locator("article")).to_have_count(1 + whole)
        expect(page.get_by_role("button", name="Download a copy")).to_have_count(0)  # It would show less.


def test_a_contested_memory_leaves_recall_and_reaches_a_reviewer_with_the_note(gate, visit, open_link):
    gate.remember("Picks the cheapest fare", "inference")
    page = open_link()
    act(page, "Contest it", "Send for review", "That was one trip")
    expect(page.locator("article")).to_contain_text("Contested")
    assert gate.recalled() == set()
    expect(visit("/queue", name="reviewer-1").locator(".item")).to_contain_text("That was one trip")
    assert gate.files_holding("That was one trip") == []


def test_deleting_erases_it_and_the_log_never_names_them(gate, open_link):
    gate.remember()
    page = open_link()
    act(page, "Delete it", "Delete for good")
    expect(page.locator(".empty")).to_contain_text("Nothing is remembered about you")
    assert gate.recalled() == set()
    log = list_entries(gate.deployment, TENANT)
    assert {("erasure", "subject"), ("viewed", "subject")} <= {(one.event, one.actor) for one in log.items}
    assert SUBJECT not in log.model_dump_json()


def test_they_allow_a_new_writer_and_can_later_refuse_it(gate, open_link):
    gate.admit("Keeps Fridays free", writer=NEWCOMER)
    page = open_link()
    page.locator(".asking", has_text="Keeps Fridays free").get_by_role("button", name="Allow").click()
    expect(page.locator("article")).to_contain_text("Keeps Fridays free")
    page.get_by_role("button", name="Refuse").click()
    expect(page.get_by_text("Refused", exact=True)).to_be_visible()
    assert "auth.subject_refused" in codes(gate.admit("Keeps Mondays free", writer=NEWCOMER))


def test_they_download_their_own_data_and_nobody_elses(gate, open_link):
    gate.remember("Prefers aisle seats")
    page = open_link()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download a copy").click()
    exported = download.value.path().read_text()
    assert "aisle seats" in exported and "night trains" not in exported
    assert [one.actor for one in list_entries(gate.deployment, TENANT, event="exported").items] == ["subject"]


def test_the_page_is_in_french_and_worked_by_keyboard_on_a_phone(gate, console, browser):
    gate.remember("يفضل الرحلات المباشرة", "inference", restrictions=["ab" * 60])
    page = console.stranger(browser, locale="fr", viewport={"width": 340, "height": 700})
    page.goto(f"/me/sign-in?token={console.token(role='subject', subject_id=SUBJECT)}")
    expect(page.locator("article .stored").first).to_have_css("direction", "rtl")
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    page.get_by_role("button", name="Contester").press("Enter")
    page.keyboard.type("Une seule fois")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("article")).to_contain_text("Contesté")
    assert [item.note for item in gate.queue()] == ["Une seule fois"]


def test_the_link_opens_nothing_but_their_own_memories(gate, open_link):
    gate.remember()
    (theirs,) = gate.memories(subject_id="user-5")
    page = open_link()
    form = {
        "form_key": page.locator("[name=form_key]").first.input_value(),
        "form_id": page.locator("[name=form_id]").first.input_value(),
        "back": "/me",
        "text": "x",
        "note": "x",
    }
    for deed in ("confirm", "bring-back", "correct", "contest", "delete"):
        assert (
            "no such memory" in page.request.post(f"/me/memories/{theirs.memory_id}/{deed}", form=form).text()
        )
    assert gate.memories(subject_id="user-5") == [theirs]
    for path in ("/me/export", "/me/writers", f"/me/memories/{theirs.memory_id}/delete"):
        assert page.request.post(path, form={"form_key": "another"}).status == 403
    page.goto("/memories")
    expect(page.locator("h1")).to_have_text("Sign in")


@pytest.mark.parametrize("fault", ["revoked", "expired", "unknown"])
def test_a_dead_link_ends_the_session_of_the_link_before_it(gate, console, open_link, fault):
    gate.remember("Prefers aisle seats")
    theirs = {"name": "subject", "role": "subject", "tenants": [TENANT], "subject_id": "user-5"}
    dead = issue_token(gate.deployment, expires_in=60, **theirs)
    page = open_link()
    expect(page.locator("article")).to_contain_text("Prefers aisle seats")
    if fault == "revoked":
        revoke_token(gate.deployment, dead.token_id)
    elif fault == "expired":
        gate.advance(hours=1)
    page.goto(f"/me/sign-in?token={'mvt_unknown' if fault == 'unknown' else dead.token}")
    page.locator("a[lang=fr]").click()
    expect(page.locator("html")).to_have_attribute("lang", "fr")
    expect(page.locator("article")).to_have_count(0)
    assert page.goto("/me").status == 401


def test_a_failed_sign_in_ends_the_session_before_it(visit):
    page = visit("/queue")
    page.goto("/sign-in?token=mvt_unknown")
    page.goto("/queue")
    expect(page.locator("h1")).to_have_text("Sign in")


def test_the_officer_is_told_what_an_export_leaves_out_and_can_include_it(gate, visit):
    gate.activate({"purposes": {"fraud_review": {"roles": ["analyst"]}}})
    gate.remember("Made three refund requests in a week", "agent", purposes=["fraud_review"])
    page = visit("/subjects")
    page.get_by_label("The person's id").fill(SUBJECT)
    page.keyboard.press("Enter")
    expect(page.locator(".option .callout").first).to_contain_text("left out: 2")
    for included in (False, True):
        page.get_by_label("Include them").set_checked(included)
        with page.expect_download() as download:
            page.get_by_role("button", name="Export").click()
        assert ("refund" in download.value.path().read_text()) == included
