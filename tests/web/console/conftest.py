import pytest

from memvet.services.access.tokens import issue_token
from memvet.web.app import create_app
from memvet.web.server import listen, serving
from tests.harness import TENANT
from tests.infrastructure.browser import PATIENCE_MS


class Console:
    """A real server on a deployment of its own, and browsers to open on it."""

    def __init__(self, gate, address):
        self.gate, self.address = gate, address
        self.contexts, self.complaints = [], []

    def token(self, name="dpo", role="operator", tenants=(TENANT,), **more):
        return issue_token(self.gate.deployment, name=name, role=role, tenants=tenants, **more).token

    def stranger(self, browser, **options):
        """A page with no session. Script errors, policy violations and other hosts fail the test."""
        context = browser.new_context(base_url=self.address, **options)
        context.set_default_timeout(PATIENCE_MS)
        self.contexts.append(context)
        page = context.new_page()
        page.on("pageerror", lambda error: self.complaints.append(error))
        page.on("dialog", lambda dialog: (self.complaints.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda said: "Security Policy" in said.text and self.complaints.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(self.address) or self.complaints.append(sent.url))
        page.on("response", lambda got: got.status >= 500 and self.complaints.append(got.url))
        return page


@pytest.fixture
def gate(any_gate):
    """Each ledger in turn, unless the test is marked `SQLITE_ONLY`."""
    return any_gate


@pytest.fixture
def console(gate):
    with listen("127.0.0.1", 0) as listener, serving(create_app(gate.deployment), listener):
        running = Console(gate, f"http://127.0.0.1:{listener.getsockname()[1]}")
        yield running
        for context in running.contexts:
            context.close()
    assert running.complaints == []


@pytest.fixture
def visit(console, browser):
    """Opens a path in a fresh browser, signed in by the link that `serve` prints."""

    def open_page(path="/", options=None, **token):
        page = console.stranger(browser, **options or {})
        page.request.get(f"/sign-in?token={console.token(**token)}", max_redirects=0)
        page.goto(path)
        return page

    return open_page
