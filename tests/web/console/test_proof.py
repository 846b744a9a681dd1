"""The readable export, signed receipts, the search for a name and offboarding, as people meet them."""

import html
import re
from typing import get_args

import pytest
from playwright.sync_api import expect

from memvet.errors import InvalidInput
from memvet.formats.signed_receipts import check_receipt
from memvet.schemas import export
from memvet.schemas.candidate import Candidate
from memvet.schemas.finding import Finding
from memvet.schemas.proof import ReadableRequest
from memvet.web.console.readable import export_readable
from memvet.web.console.words import words_in
from tests.harness import REVIEWER, SUBJECT, TENANT
from tests.infrastructure.tiers import SQLITE_ONLY
from tests.services.removal.holding import DPO, place
from tests.use_cases import export_lines, revoke

pytestmark = SQLITE_ONLY

MARKUP = 'Likes <img src="x" onerror="alert(1)"> {{ 7*7 }}'
ARABIC = "يفضل الرحلات المباشرة في الصباح"


def downloaded(page, name, role="button"):
    with page.expect_download() as download:
        page.get_by_role(role, name=name).click()
    return download.value.path().read_text("utf-8")


def leaves(value):
    if isinstance(value, dict):
        value = [part for name, part in value.items() if name not in ("type", "marks", "mark")]
    return [leaf for part in value for leaf in leaves(part)] if isinstance(value, list) else [value]


def test_the_page_has_all_that_the_lines_have_and_nothing_of_others(gate):
    gate.remember("Préfère le train", language="fr-CA", value={"classe": "première"}, tags=["rail"])
    gate.remember("Likes soup", ref="m:1")
    gate.remember("Likes trams", ref="m:1", subject_id="user-5")
    gate.remember("The office closes at six", "system", scope="tenant")
    gate.admit("I have type 2 diabetes")
    gate.recall()
    revoke(gate.deployment, TENANT, "source", "m:1", REVIEWER)
    place(gate, "freeze", "subject", SUBJECT)
    page = export_readable(gate.deployment, DPO, TENANT, ReadableRequest(subject_id=SUBJECT))
    _, *lines, end = export_lines(gate.deployment, TENANT, SUBJECT)
    shown = html.unescape(page.html)
    assert page.language == "fr" and page.html.count("<article>") == sum(end["counts"].values())
    assert {leaf for leaf in leaves(lines) if isinstance(leaf, str) and leaf not in shown} == {REVIEWER.actor}
    assert [words for words in ("trams", "user-5", "closes at six") if words in shown] == []
    with pytest.raises(InvalidInput, match="en, fr"):
        export_readable(gate.deployment, DPO, TENANT, ReadableRequest(subject_id=SUBJECT, language="de"))


def test_an_officer_answers_a_person_and_proves_it(gate, visit):
    gate.remember(MARKUP)
    gate.remember(ARABIC, language="ar")
    gate.remember("Travels with Zoé Müller", subject_id="user-5")
    page = visit("/subjects", role="officer")
    page.locator("[name=subject]").fill(SUBJECT)
    page.get_by_role("button", name="Find").click()
    dossier, copy = page.url, page.context.new_page()
    copy.set_content(downloaded(page, "readable page"))
    assert copy.locator("#memory .stored").all_inner_texts() == [MARKUP, ARABIC]
    expect(copy.locator("#memory .stored").last).to_have_css("direction", "rtl")

    page.get_by_label("Their name").fill("muller zoe")
    page.get_by_role("button", name="Search").click()
    assert "muller" not in page.url
    page.get_by_role("link", name="Erase this record").click()
    page.locator("[name=reason]").fill("Request 114")
    page.get_by_role("button", name="Erase for good").click()
    expect(page.locator(".receipt")).to_contain_text("Request 114")

    page.goto(dossier)
    page.locator("[name=sure]").check()
    page.locator("[name=reason]").fill("Request 114")
    page.get_by_role("button", name="Erase for good").click()
    said = check_receipt(downloaded(page, "signed"), downloaded(page, "public key", "link"))
    assert (said["subject_id"], said["memory_count"]) == (SUBJECT, 2)
    page.goto(dossier)
    page.get_by_role("button", name="Check").click()
    expect(page.get_by_text("Yes. Nothing of this person")).to_be_visible()


def test_an_operator_offboards_a_tenant_by_typing_its_name(gate, visit):
    gate.remember()
    page = visit("/tenants", tenants=["*"])
    page.get_by_role("link", name="See what offboarding would remove").click()
    for name in ("northstra", TENANT):
        assert gate.indexed()
        page.locator("[name=name]").fill(name)
        page.locator("[name=reason]").fill("Contract ended")
        page.get_by_role("button", name="Offboard for good").click()
    expect(page.locator(".receipt")).to_contain_text("Keys destroyed")
    assert not gate.indexed()


def test_the_page_names_each_field_and_shows_a_persons_own_data_as_it_is(gate):
    own = {"children": [], "spouse": None, "status": "single"}
    gate.remember("Family", value=own, key="family", run_id="r-7", confidence=0.5)
    gate.remember("Has a family", key="family")
    gate.admit("I have type 2 diabetes")
    gate.recall()
    place(gate, "freeze", "subject", SUBJECT)
    request = ReadableRequest(subject_id=SUBJECT, language="fr")
    page = export_readable(gate.deployment, DPO, TENANT, request)
    names = set(re.findall("<dt><bdi>([a-z_]+)</bdi>", page.html.partition('id="policy"')[0]))
    assert names == set(own) and page.counts["memory"] == 2
    lines = [line for line in get_args(export.RecordLine) if line is not export.KeptLine]
    parts = [export.PastState, export.ReviewItem, export.ActionItem, export.Recalled, Candidate, Finding]
    fields = {name for model in (*lines, *parts) for name in model.model_fields}
    assert fields - set(words_in("fr").names("detail")) == {
        "mark",
        "marks",
        "particulars",
        "period",
        "portable",
    }
