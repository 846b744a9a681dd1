"""axe-core finds nothing on any page, light or dark."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest

from memvet.web.console.visit import templates
from tests.harness import REVIEWER, SUBJECT, TENANT
from tests.infrastructure.tiers import SQLITE_ONLY
from tests.services.removal.holding import BOT, place, roll_back_bot
from tests.use_cases import erase_subject
from tests.web.scene import NEWCOMER

pytestmark = SQLITE_ONLY

PHONE = {"locale": "fr-FR", "viewport": {"width": 340, "height": 700}}


@pytest.fixture
def rendered(monkeypatch):
    """The names of the templates that have been loaded since the test began."""
    names, load = set(), templates.get_template
    monkeypatch.setattr(templates, "get_template", lambda name, *more: names.add(name) or load(name, *more))
    return names


class Tour:
    """Checks each kind of page once: a route, and its view."""

    def __init__(self, accessibility):
        self.accessibility, self.seen, self.found = accessibility, set(), {}

    def check(self, page):
        for violation in self.accessibility.violations(page):
            self.found.setdefault(violation, urlsplit(page.url).path)

    def crawl(self, page):
        """Check this page, and every kind of page that links lead to from it."""
        waiting = self._links(page)
        self.check(page)
        while waiting:
            page.goto(waiting.pop())
            self.check(page)
            waiting += self._links(page)

    def send(self, page, path, button, **fields):
        if path:
            page.goto(path)
        sending = page.get_by_role("button", name=button).first
        for name, value in fields.items():
            field = (
                page.locator("form", has=page.get_by_role("button", name=button))
                .locator(f"[name={name}]")
                .first
            )
            field.check() if value is True else field.fill(value)
        with page.expect_navigation():
            sending.click()
        self.check(page)

    def _links(self, page):
        new = []
        for address in page.eval_on_selector_all("a[href]", "links => links.map(link => link.href)"):
            parts = urlsplit(address)
            query = parse_qs(parts.query)
            kind = (re.sub(r"/[\w-]*\d[\w-]*", "/id", parts.path), *query.get("view", []))
            if kind not in self.seen and not re.search(r"\.|language|sign-in", parts.path):
                self.seen.add(kind)
                new.append(address)
        return new


def fill(gate):
    parent = gate.remember("Prefers aisle seats", key="seat", ref="ticket:1", writer=BOT)
    gate.remember("Likes the front rows", "inference", derived_from=[parent])
    gate.remember("يفضل الرحلات المباشرة في الصباح", language="ar")
    gate.remember("Travels with Zoé Müller", subject_id="user-5")
    gate.recall()
    gate.admit("Prefers window seats", "email", key="seat")
    gate.admit("I have type 2 diabetes")
    gate.admit("My password is Tr4vel!2290")
    gate.admit("Likes night trains", writer=NEWCOMER)
    gate.remember("Owns a boat", subject_id="user-7")
    place(gate, "legal", "subject", "user-7")
    erase_subject(gate.deployment, TENANT, "user-7", REVIEWER)
    return parent


def test_the_check_finds_what_is_planted(accessibility, visit):
    page = visit("/try")
    page.evaluate("""document.querySelector("main").innerHTML += '<input name="unlabelled">'""")
    page.evaluate("""document.querySelector("h1").style.color = "#222" """)
    assert [found.split()[1] for found in accessibility.violations(page)] == ["label:", "color-contrast:"]


def test_no_page_has_a_violation(gate, console, visit, browser, accessibility, rendered):
    tour, page = Tour(accessibility), visit(f"/memories/{fill(gate)}", tenants=["*"])
    tour.crawl(page)
    tour.send(page, "/try", "See the decision", text="My password is Tr4vel!2290")
    tour.send(page, "/audit", "Verify")
    tour.send(page, "/access", "Issue a token", name="auditor-1")
    tour.send(page, "/incident", "Show the blast radius", source="ticket:1")
    page.goto("/incident?writer=bot&view=roll_back&since=2020-01-01T00:00")
    tour.check(page)
    tour.send(page, "/subjects", "Find", subject=SUBJECT)
    person = page.url
    tour.send(page, person, "Search", name="muller zoe")
    page.goto(person)
    with page.expect_download() as download:
        page.get_by_role("button", name="readable page").click()
    copy = page.context.new_page()
    copy.set_content(download.value.path().read_text("utf-8"))
    tour.check(copy)

    phone = console.stranger(browser, **PHONE)
    for path in ("/sign-in", f"/me/sign-in?token={console.token(role='subject', subject_id=SUBJECT)}"):
        phone.goto(path)
        tour.crawl(phone)
    phone.goto("/me")
    tour.send(phone, None, "Supprimer")
    phone.goto(f"/sign-in?token={console.token()}")
    for path in ("/queue", "/audit", "/nowhere"):
        phone.goto(path)
        tour.check(phone)

    page.goto(f"/removals/{roll_back_bot(gate).removal_id}/undo")
    tour.check(page)
    tour.send(page, person, "Erase for good", sure=True, reason="Request 114")
    tour.send(page, person, "Check")
    gate.activate({"approvals": {"required": ["policy"]}})
    tour.send(page, "/policy", "Activate", reason="Ticket 81")
    assert tour.found == {}
    assert rendered == set(templates.list_templates())
