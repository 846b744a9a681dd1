"""Lists and counts are whole and true, in Chromium."""

import logging
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect
from typer.testing import CliRunner

from memvet.cli.main import app
from memvet.schemas.recall import ActionRequest
from memvet.schemas.vocabulary import DAY
from memvet.schemas.writer import Writer
from memvet.services.access.sealed_links import open_link_value
from memvet.services.removal.tenants import summarise_tenants
from memvet.services.reports import search, trace
from memvet.services.review import groups
from memvet.services.runtime.principal import operator
from tests.harness import PURPOSE, REVIEWER, SUBJECT, TENANT, candidate
from tests.use_cases import contest, erase_subject, list_entries, record_action, revoke, roll_back

SECRET = "My password is Tr4vel!2290"
DESK = Writer(name="desk", tenants=(TENANT,), ceiling="stated")
COMMANDS = {
    "/memories": ["memories", "--in-use"],
    "/queue": ["review", "list"],
    "/rejections": ["review", "rejections"],
}


def held(count, **fields):
    return [candidate(f"Takes bus {number}", kind="procedural", **fields) for number in range(count)]


def rows(page):
    return page.locator("main .item, main td.main")


def rows_on_every_page(page):
    count = rows(page).count()
    while (more := page.locator("a[rel=next]")).count():
        page.goto(more.get_attribute("href"))
        count += rows(page).count()
    return count


def lines_of_the_command(gate, address):
    """How many records the command lists, given the filters of a list's address."""
    path, query = urlsplit(address).path, dict(parse_qsl(urlsplit(address).query))
    if "source" in query:
        query["source"] = open_link_value(gate.deployment, f"name {TENANT}", query["source"])
    query |= {"data": gate.settings.data} | ({"ledger": gate.settings.ledger} if gate.settings.ledger else {})
    flags = [f"--{name.replace('reason', 'code')}={value}" for name, value in query.items()]
    result = CliRunner().invoke(app, [*COMMANDS[path], *flags, "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return len(result.stdout.splitlines())


def test_a_filter_runs_before_the_page_is_cut_and_the_pager_hides_what_it_does(gate, visit):
    gate.admit_all([*held(30, purposes=["billing"]), *held(3), *held(30, purposes=["billing", PURPOSE])])
    gate.admit_all([candidate(f"Sits in row {number}", key="row") for number in range(55)], DESK)
    page = visit("/queue", role="reviewer", purposes=[PURPOSE])
    for path, count in [("/queue", 3), ("/memories?writer=desk", 1)]:
        page.goto(path)
        expect(rows(page)).to_have_count(count)
        expect(page.locator("a[rel=next]")).to_have_count(0)
        expect(page.locator("main header").first).to_contain_text(f"Only for your purposes: {PURPOSE}")


def test_every_figure_of_the_overview_equals_the_list_that_it_links_to_and_the_command(gate, visit):
    gate.advance_to_next(DAY)
    gate.remember("Is a nurse")  # Before the period.
    gate.admit_all(held(1, ref="chat:0"))
    gate.advance(days=17)
    gate.admit_all([*held(26, ref="chat:1"), *(candidate(f"{SECRET}{n}", ref="chat:1") for n in range(2))])
    gate.advance(days=3)
    gate.remember("Is a teacher", "web", "page:1")
    gate.admit_all([candidate(f"Sits in row {number // 2}", key="row") for number in range(4)])
    gate.admit_all([candidate(f"Owns {pet}", subject_id="gone") for pet in ("a cat", "a parrot", "bees")])
    erase_subject(gate.deployment, TENANT, "gone", REVIEWER)
    gate.remember("Has lounge access", "web", "page:2")
    revoke(gate.deployment, TENANT, "source", "page:2", REVIEWER)

    page = visit("/")
    figures = page.locator("main a:has(.figure), main li:has(> .bar)").evaluate_all(
        """all => all.map(part => [
            (part.querySelector("a") ?? part).getAttribute("href"),
            part.querySelector(part.matches(".card:not(.admitted, .quarantined, .rejected)") ? ".small" : ".figure, b")
                .textContent])"""
    )
    counts = [int(figure.split()[0]) for _, figure in figures]
    assert counts[:4] == [2, 27, 3, 28] and counts[-3:] == [1, 26, 1] and len(counts) == 15
    assert page.locator(".menu .tag").inner_text() == "28"
    assert summarise_tenants(gate.deployment, operator())[0].held == 28
    for (address, _), count in zip(figures, counts, strict=True):
        page.goto(address)
        assert (rows_on_every_page(page), lines_of_the_command(gate, address)) == (count, count), address


def test_a_filter_uses_the_date_and_the_reason_that_are_shown(gate, visit):
    gate.advance_to_next(DAY)
    gate.remember("Is a nurse", writer=DESK)
    first = gate.now()
    gate.advance(days=5)
    gate.remember("Is a nurse", writer=DESK)
    gate.remember("Is a teacher", "web")
    page = visit("/memories?writer=desk")
    expect(rows(page)).to_have_count(1)
    page.get_by_label("Created from").fill(f"{gate.now():%F}")
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_role("heading", name="Nothing matches")).to_be_visible()
    page.goto(f"/memories?writer=desk&until={first:%F}")
    assert page.locator("td time").get_attribute("datetime").startswith(f"{first:%F}")
    page.goto(f"/queue?since={gate.now():%F}")
    queued = page.locator(".facts div", has_text="Queued").locator("time")
    assert queued.get_attribute("datetime") == gate.queue()[0].opened_at.isoformat()

    contest(gate.deployment, TENANT, SUBJECT, gate.remember("Keeps bees", key="hobby"), "No")
    gate.admit("Keeps goats", key="hobby")
    page.goto("/queue?reason=gate.contested")
    assert (rows(page).count(), len(gate.queue(reason="gate.contested"))) == (1, 2)


def test_a_memorys_page_leaves_nothing_out(gate, visit, monkeypatch):
    monkeypatch.setattr(trace, "PAGE", 3)
    memory_id = gate.remember("Prefers aisle seats", key="seat", purposes=[PURPOSE, "billing"])
    receipts = [gate.recall("aisle seats").receipt_id for _ in range(5)]
    record_action(gate.deployment, ActionRequest(tenant_id=TENANT, receipt_id=receipts[0], name="refund"))
    gate.admit_all([candidate(f"Fits plan {name}", "inference", derived_from=[memory_id]) for name in "ABCD"])
    gate.advance(days=1)
    since = gate.now()
    gate.remember("Prefers aisle seats", key="seat", purposes=[PURPOSE, "billing"], writer=DESK)
    roll_back(gate.deployment, TENANT, REVIEWER, writer="desk", since=since)
    gate.remember("Prefers window seats", key="seat", purposes=["billing"])

    page = visit(f"/memories/{memory_id}")
    expect(page.get_by_text("refund")).to_be_visible()
    expect(page.locator(".part")).to_contain_text(["1 to 3 of 4", "1 to 3 of 5"])
    expect(page.locator(".write", has_text="Undone")).to_contain_text(["desk"])
    plans = page.locator(".node", has_text="Fits plan").all_inner_texts()
    page.get_by_role("link", name="Next page").click()
    expect(page.locator(".recall")).to_have_count(2)
    assert len({*plans, *page.locator(".node", has_text="Fits plan").all_inner_texts()}) == 4
    page.get_by_role("link", name="First page").click()
    page.locator("li", has_text="replaces this one, only for: billing").get_by_role("link").click()
    expect(page.locator("li", has_text="This one replaces")).to_contain_text("Prefers aisle seats")


def test_a_trial_shows_the_text_that_would_be_kept(gate, visit):
    gate.activate({"identifiers": "mask"})
    page = visit("/try")
    page.get_by_label("What an agent wants").fill("Pays with card 4111 1111 1111 1111")
    page.get_by_role("button", name="See the decision").click()
    expect(page.locator("#decision h2")).to_have_text("Admitted")
    gate.remember("Pays with card 4111 1111 1111 1111")
    (kept,) = gate.memories()
    assert "4111" not in kept.text
    expect(page.locator("#decision .stored")).to_have_text(kept.text)


def test_a_search_finds_what_is_out_of_use_says_what_it_left_out_and_keeps_no_words(
    gate, visit, monkeypatch, caplog
):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(search, "MOST_READ", 3)
    replaced = gate.remember("Habite à Orléans", key="home")
    gate.remember("Habite à Lyon", key="home")
    gate.remember("Aime Orléans", "web", "page:1")
    revoke(gate.deployment, TENANT, "source", "page:1", REVIEWER)
    gate.remember("Visits New Orleans", subject_id="user-9")
    page = visit("/memories", role="officer")
    addresses = []
    page.on("request", lambda sent: addresses.append(sent.url))

    page.get_by_label("Words in the memory").fill("ORLEANS")
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr")).to_contain_text(["Replaced"])
    for said in ("3 memories were searched", "1 no longer has its content", "The next page goes on"):
        expect(page.locator("#searched")).to_contain_text(said)
    viewing = list_entries(gate.deployment, TENANT, event="viewed").items[0]
    assert viewing.details == {"what": "search", "record_ids": [replaced]}
    page.get_by_role("link", name="Next page").click()
    expect(rows(page)).to_have_text(["Visits New Orleans"])
    page.get_by_label("Words in the memory").clear()
    page.get_by_label("The person's id").fill(SUBJECT)
    page.keyboard.press("Enter")
    expect(rows(page)).to_have_count(3)

    written = f"{addresses} {[vars(line) for line in caplog.records]} {list_entries(gate.deployment, TENANT)}"
    assert "orleans" not in written.lower() and SUBJECT not in written


def test_a_flood_is_one_decision_on_the_items_that_were_counted(gate, visit, monkeypatch):
    gate.admit_all([*held(27, ref="page:1"), *held(2, ref="page:1", purposes=["billing"]), *held(1)])
    page = visit("/queue", role="reviewer", purposes=[PURPOSE])
    page.get_by_role("link", name="Groups").click()
    expect(page.locator(".item .tag")).to_have_text(["27 items", "1 item"])
    gate.admit("Takes the late bus", ref="page:1", kind="procedural")
    members = page.context.new_page()
    members.goto(page.get_by_role("link", name="Open all 27 items").get_attribute("href"))
    assert rows_on_every_page(members) == 27
    page.get_by_label("Your reason").first.fill("A flood from one page")
    page.get_by_role("button", name="Reject all 27").click()
    expect(page.get_by_role("status")).to_have_text("27 items rejected.")
    assert [item.text for item in gate.queue(source="page:1")][-1:] == ["Takes the late bus"]
    assert len(gate.queue()) == 4

    monkeypatch.setattr(groups, "MOST_AT_ONCE", 2)
    gate.admit_all(held(3, ref="page:2", subject_id="user-9"))
    page.reload()
    page.get_by_label("Your reason").first.fill("Another flood")
    page.get_by_role("button", name="Reject the oldest 2").click()
    expect(page.get_by_role("alert")).to_contain_text("Give the verdict again")
    assert [item.text for item in gate.queue(source="page:2")] == ["Takes bus 2"]
