import json
import subprocess

import pytest
from playwright.sync_api import expect

from memvet.errors import InvalidInput
from memvet.tools import demo
from tests.infrastructure.forking import warm_python


def test_the_demo_opens_a_console_with_work_to_do(browser, tmp_path, capfd):
    command = [*warm_python(), "-m", "memvet", "demo", "--no-browser", "--json", "--data", tmp_path / "demo"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            served = json.loads(process.stdout.readline())
            page = browser.new_page(base_url=served["url"])
            page.goto(served["sign_in"])
            assert page.locator(".chart rect.admitted").count() >= 13
            page.goto("/queue")
            expect(page.locator(".item", has_text="Habite à Lyon")).to_contain_text("Habite à Marseille")
            assert page.locator(".stored:dir(rtl)").count()
            page.goto("/incident")
            page.get_by_label("Source", exact=True).fill(demo.POISONED_SOURCE)
            page.keyboard.press("Enter")
            expect(page.get_by_text("send_itinerary")).to_be_visible()
            page.goto("/report")
            expect(page.locator(".measure .figure")).to_have_count(13)
        finally:
            process.terminate()
    assert process.returncode == 0
    printed = capfd.readouterr().err
    assert "Ctrl-C ends the demo" in printed and '"level": "info"' not in printed


def test_the_demo_refuses_a_folder_that_is_in_use(gate):
    with pytest.raises(InvalidInput, match="not an empty folder"):
        demo.fill(gate.settings)
