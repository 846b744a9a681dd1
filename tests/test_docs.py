"""The manual's `sh` and `python` blocks run, a page at a time, and its site leaves out no page."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from memvet.schemas.settings import SMALL_MODEL
from tests.harness import ROOT
from tests.infrastructure.forking import warm_commands, warm_python

PAGES = sorted({*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")} - {ROOT / "CHANGELOG.md"})
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# tests/integrations/test_examples.py runs their Python, over HTTP too.
RUN_ELSEWHERE = {"agent.md", "frameworks.md"}
# The other pages get the small model, because each command loads it.
DEFAULT_MODEL = {"README.md"}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def programs(page):
    """A page's Python blocks are one program, which runs where the first of them stands."""
    blocks = (
        [] if page.name == "tutorial.md" else BLOCK.findall(page.read_text("utf-8"))
    )  # See test_tutorial.py.
    python = [code for language, code in blocks if language == "python"]
    if page.name in RUN_ELSEWHERE:
        python = []
    for language, code in blocks:
        if language == "sh":
            yield ["bash", "-euo", "pipefail", "-c", code]
        elif python and code is python[0]:
            yield [*warm_python(), "-c", "\n".join(python)]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [page for page in PAGES if any(programs(page))], ids=name_of)
def test_the_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = os.environ | {
        "PATH": os.pathsep.join(map(str, [warm_commands(), Path(sys.executable).parent, os.environ["PATH"]]))
    }
    if page.name not in DEFAULT_MODEL:
        environment["MEMVET_MODEL"] = SMALL_MODEL
    for program in programs(page):
        result = subprocess.run(
            program, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300
        )
        assert result.returncode == 0, f"{program[-1]}\n{result.stderr}"


def test_the_navigation_has_every_page_once():
    """`zensical build --strict` checks the links of docs/, but not this."""
    navigation = tomllib.loads((ROOT / "zensical.toml").read_text("utf-8"))["project"]["nav"]
    listed = [ROOT / "docs" / name for name in re.findall(r"[\w/-]+\.md", str(navigation))]
    assert sorted(listed) == sorted(ROOT.glob("docs/**/*.md"))


def test_the_site_holds_every_image_and_file_that_its_pages_name():
    """The strict build lets through a file outside docs/, and an image on another host."""
    site = ROOT / "docs"
    for page in site.rglob("*.md"):
        for is_image, name in re.findall(r"(!?)\[[^][]*\]\(([^)#]+)", BLOCK.sub("", page.read_text("utf-8"))):
            if is_image or "://" not in name:
                target = (page.parent / name).resolve()
                assert target.is_relative_to(site) and target.exists(), f"{name_of(page)}: {name}"


@pytest.mark.parametrize("page", sorted(ROOT.glob("*.md")), ids=name_of)
def test_the_links_of_the_pages_outside_the_site_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
