"""A verdict falls on the item, the side and the purposes that the queue shows."""

from playwright.sync_api import expect

from tests.harness import candidate


def test_a_verdict_that_was_given_up_leaves_no_item_selected(gate, visit):
    gate.admit_all([candidate(f"Takes bus {n}", kind="procedural") for n in range(7)])
    page = visit("/queue")
    texts = page.locator(".item .stored").all_inner_texts()
    page.keyboard.type("jdNo")
    page.keyboard.press("Escape")
    expect(page.locator("[name=item]:checked")).to_have_count(0)
    page.keyboard.type("jjd")
    page.get_by_text(texts[4], exact=True).click()
    page.keyboard.type("r")
    expect(page.locator(".item:has(:checked) .stored")).to_have_text([texts[4]])
    page.keyboard.press("Escape")
    page.keyboard.type("jrChecked")
    expect(page.get_by_label("Your reason")).to_have_value("Checked")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("1 item released.")
    assert gate.recalled() == {texts[5]}


def test_the_side_that_is_kept_stays_and_the_other_goes_only_as_the_card_says(gate, visit):
    gate.remember("Is a nurse", subject_id="user-5")
    gate.remember("Is a teacher", "web", subject_id="user-5")
    gate.remember("Lives in Lyon", purposes=["travel", "support"])
    gate.remember("Lives in Paris", "web", "page:cv")
    page = visit("/queue")
    expect(page.locator(".sides > div", has_text="Lyon")).to_contain_text("support")
    for text, verdict in [("nurse", "Reject"), ("Lyon", "Release")]:
        page.locator(".item", has_text=text).get_by_label("the later").check()
        page.get_by_label("Your reason").fill("Checked")
        page.get_by_role("button", name=verdict).dblclick()
        expect(page.get_by_role("status")).to_contain_text(f"1 item {verdict[:5].lower()}")
    assert gate.recalled(subject_id="user-5") == {"Is a teacher"}
    assert (gate.recalled(), gate.recalled(purpose="support")) == ({"Lives in Paris"}, {"Lives in Lyon"})
