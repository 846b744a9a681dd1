"""A subject's page does what it says, and reads well in their language and on their phone."""

import re

import pytest
from playwright.sync_api import expect

from memvet.schemas.vocabulary import DAY
from memvet.schemas.writer import FleetWriter, Writer
from memvet.services.access.writers import register_writers
from memvet.web.console.words import words_in
from tests.harness import PURPOSE, REVIEWER, SUBJECT, TENANT
from tests.use_cases import reject, release
from tests.web.console.test_subject_page import NEWCOMER, act

AISLE, WINDOW = "Prefers aisle seats", "Prefers window seats"
PHONE = {"viewport": {"width": 340, "height": 700}}


@pytest.fixture
def own_page(console, browser):
    def open_page(purposes=("*",), **options):
        page = console.stranger(browser, **options)
        page.goto(f"/me/sign-in?token={console.token(role='subject', subject_id=SUBJECT, purposes=purposes)}")
        return page

    return open_page


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title))


def test_allowing_a_writer_deletes_only_what_its_card_named(gate, own_page):
    seat, meal = gate.remember(AISLE, "agent"), gate.remember("Eats fish", "agent")
    gate.admit(None, "agent", op="delete", target=seat, writer=NEWCOMER)
    page = own_page()
    expect(page.locator(".asking")).to_contain_text(f"It would delete this note: {AISLE}")
    gate.admit(None, "agent", op="delete", target=meal, writer=NEWCOMER)
    page.get_by_role("button", name="Allow").click()
    expect(section(page, "Waiting for a person")).to_contain_text("It would delete this note: Eats fish")
    assert gate.recalled() == {"Eats fish"}


def test_deleting_an_old_version_names_what_goes_and_leaves_the_current_one(gate, visit, own_page):
    old, *_ = [gate.remember(text, key="seat") for text in (AISLE, WINDOW, AISLE)]
    warning = visit(f"/memories/{old}/erase").get_by_role("note")  # An officer's erasure takes every copy.
    expect(warning).to_contain_text(f"a memory that is in use goes with it. {AISLE}")
    page = own_page()
    section(page, "No longer used").locator("li", has_text=AISLE).get_by_role("button").click()
    expect(section(page, "What will be deleted").locator("li")).to_have_text([f"{AISLE} No longer used"])
    expect(section(page, "What stays").locator("li")).to_have_text(
        [f"{AISLE} In use", f"{WINDOW} No longer used"]
    )
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_role("status")).to_have_text("1 memory is deleted.")
    assert gate.recalled() == {AISLE}


def test_a_link_for_one_purpose_shows_a_shared_memory_and_corrects_it_for_that_alone(gate, own_page):
    gate.remember("Pays late", purposes=["billing"])
    page = own_page([PURPOSE])
    expect(page.locator(".empty h2")).to_have_text("This page has no note in use")
    gate.remember(AISLE, purposes=[PURPOSE, "billing"])
    page.reload()
    expect(page.locator("article")).to_contain_text(AISLE)
    assert "billing" not in page.content() and "Pays late" not in page.content()
    act(page, "Correct it", "Save the correction", WINDOW)
    expect(page.get_by_role("status")).to_be_visible()
    assert (gate.recalled(), gate.recalled(purpose="billing")) == ({WINDOW}, {AISLE, "Pays late"})


def test_a_confirmed_guess_stays_a_guess_and_a_correction_says_what_it_drops(gate, own_page):
    gate.advance_to_next(DAY)
    gate.remember(AISLE, "inference", value="aisle", language="en")
    guessed = words_in("en").date(gate.now())
    gate.advance(days=3)
    page = own_page()
    page.get_by_role("button", name="That's right").click()
    expect(page.locator("article")).to_contain_text(f"Confirmed by you on {words_in('en').date(gate.now())}")
    expect(page.locator("article")).to_contain_text(f"An assistant guessed this on {guessed}.")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download a readable page").click()
    assert "<dd>Inference · " in download.value.path().read_text().partition("<details>")[0]
    page.get_by_role("button", name="Correct it").click()
    expect(page.get_by_role("dialog")).to_contain_text(
        'Your correction removes it, unless you keep it: "aisle"'
    )
    page.get_by_role("textbox").fill("Préfère le hublot")
    page.get_by_role("button", name="Save the correction").click()
    expect(page.get_by_role("status")).to_contain_text("old value is removed")
    assert [(memory.text, memory.value) for memory in gate.recall(language="fr").memories] == [
        ("Préfère le hublot", None)
    ]


def test_they_learn_how_each_contest_ended_and_can_withdraw_what_is_held(gate, own_page):
    for text in ("Picks the cheapest fare", "Eats fish"):
        gate.remember(text, "inference")
    gate.admit("Books the seat first, then the meal", kind="procedural")
    page = own_page()
    act(page, "Withdraw it", "Withdraw for good")
    expect(page.get_by_role("status")).to_have_text("It is withdrawn.")
    for text, settle in ("cheapest", release), ("fish", reject):
        act(page.locator("article", has_text=text), "Contest it", "Send for review", "Not so")
        expect(page.locator("article", has_text=text)).to_contain_text("Contested")
        (item,) = gate.queue()
        settle(gate.deployment, TENANT, item.item_id, REVIEWER)
    page.reload()
    results = section(page, "How your requests ended").locator("li")
    expect(results).to_contain_text(["It has been removed", "decided to keep it"])
    assert REVIEWER.reason not in page.content()


def test_the_french_page_has_labels_and_no_english_and_arabic_runs_right_to_left(gate, own_page):
    gate.activate({"purpose_labels": {"lost_luggage": {"en": "Lost luggage", "fr": "Bagages perdus"}}})
    gate.remember(None, value=2, key="valises")
    arabic = "Samir يفضل الرحلات المباشرة مع \u2066Air France\u2069"
    gate.remember(arabic, "system", purposes=["lost_luggage"])
    page = own_page(locale="fr")
    expect(page.locator("article").last.locator(".stored").first).to_have_text("valises: 2")
    expect(page.locator("article .stored").first).to_have_css("direction", "rtl")
    expect(page.locator("article .stored").first).to_have_css("unicode-bidi", "isolate")
    expect(page.locator(".hidden-character")).to_have_count(0)
    act(page.locator("article").first, "Contester", "Demander un examen", "  ")
    expect(page.get_by_role("alert")).to_contain_text("Dites ce qui ne va pas")
    act(page.locator("article").first, "Corriger", "Enregistrer la correction", "Préfère les vols de nuit")
    expect(section(page, "En attente de vérification")).to_contain_text("Bagages perdus")
    assert [
        word for word in ("subject", "reason", "luggage") if word in page.locator("body").inner_text()
    ] == []
    with page.expect_download() as download:
        page.get_by_role("button", name="Télécharger une page lisible").click()
    summaries = "".join(re.findall("<article>(.*?)<details>", download.value.path().read_text(), re.DOTALL))
    assert "Bagages perdus</bdi>" in summaries and "valises" in summaries


def test_long_names_widen_no_page_on_a_phone(gate, visit, own_page):
    name, purpose = "w" * 64, "p" * 200
    register_writers(gate.deployment, [FleetWriter(name=name, tenants=(TENANT,))], "operator")
    long = {"writer": Writer(name=name, tenants=(TENANT,)), "purposes": [purpose], "ref": "r" * 200}
    memory_id = gate.remember(AISLE, "agent", key="k" * 200, **long)
    gate.admit("Books the seat first", "agent", kind="procedural", **long)
    gate.admit("My password is Tr4vel!2290", "agent", **long)
    gate.admit(WINDOW, "agent", writer=Writer(name="n" * 64, tenants=(TENANT,), ask_subject=True))
    gate.recall(purpose=purpose, caller=name)

    def width(page):
        page.wait_for_load_state()  # An element can be visible before the style sheets have come.
        return page.evaluate("document.documentElement.scrollWidth")

    own = own_page(**PHONE)
    widths = {"asking": width(own)}
    own.get_by_role("button", name="Refuse").click()
    expect(own.get_by_text("Refused", exact=True)).to_be_visible()
    widths["answered"] = width(own)
    page = visit("/subjects", PHONE, name="d" * 64)
    paths = page.locator(".menu nav a").evaluate_all("links => links.map(link => link.pathname)")
    page.get_by_label("The person's id").fill(SUBJECT)
    page.keyboard.press("Enter")
    expect(section(page, "Links that still work")).to_be_visible()
    widths["found"] = width(page)
    for path in (*paths, f"/memories/{memory_id}"):
        page.goto(path)
        widths[path] = width(page)
    assert len(paths) > 10 and {path: wide for path, wide in widths.items() if wide > 340} == {}


def test_an_officer_sees_held_and_rejected_items_and_withdraws_a_link(gate, visit, own_page):
    gate.admit("Books the seat first, then the meal", kind="procedural")
    gate.admit("For the lounge, my password is Tr4vel!2290")
    own, page = own_page(), visit("/subjects", name="privacy", role="officer")
    page.get_by_label("The person's id").fill(SUBJECT)
    page.keyboard.press("Enter")
    expect(section(page, "Held candidates")).to_contain_text("Books the seat first")
    expect(section(page, "Rejections")).to_contain_text("For the lounge")
    assert "Tr4vel" not in page.content()
    page.get_by_role("button", name="Withdraw this link").click()
    expect(section(page, "Links that still work")).to_contain_text("no link that works")
    assert own.reload().status == 401
