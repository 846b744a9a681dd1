"""Deque's axe-core, which checks a page's accessibility inside the browser."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tests.infrastructure.npm import node_modules

if TYPE_CHECKING:
    from playwright.sync_api import Page

VERSION = "4.14.1"

# Preloading would fetch the style sheets again, which the content security policy forbids.
_RUN = """async options => {
    document.querySelectorAll("details").forEach(folded => folded.open = true);
    const {violations} = await axe.run({...options, preload: false, resultTypes: ["violations"]});
    return violations.map(({id, impact, nodes}) => `${impact} ${id}: ${nodes[0].html.slice(0, 200)}`);
}"""


class Axe:
    def __init__(self, source: str) -> None:
        self._source = source

    def violations(self, page: "Page") -> list[str]:
        """Run the default rules and WCAG 2.2's target size, then the contrast rule again in the dark scheme."""
        page.evaluate(self._source)
        found = page.evaluate(_RUN, {"rules": {"target-size": {"enabled": True}}})
        page.emulate_media(color_scheme="dark")
        found += page.evaluate(_RUN, {"runOnly": ["color-contrast"]})
        page.emulate_media(color_scheme="light")
        return found


@contextmanager
def axe() -> Iterator[Axe]:
    yield Axe((node_modules("axe-core", VERSION) / "axe-core/axe.min.js").read_text("utf-8"))
