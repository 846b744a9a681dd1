"""The application over real stores, and a tenant of it that makes each kind of record when asked for one."""

import itertools
from functools import cached_property
from urllib.parse import quote

from fastapi.testclient import TestClient

from memvet.schemas.vocabulary import SOURCE_TYPES
from memvet.schemas.writer import FleetWriter, Writer
from memvet.services.access.tokens import issue_token
from memvet.services.access.writers import register_writers
from memvet.web.app import create_app
from memvet.web.options import Options
from tests.harness import PURPOSE, SUBJECT, candidate

ROLES = ("writer", "reader", "auditor", "reviewer", "officer", "operator", "subject")
WRITER = "booking"
NEWCOMER = Writer(name="newcomer", tenants=("*",), ask_subject=True)
NAMES = {
    "writer": WRITER,
    "reader": "support-bot",
    "auditor": "audit",
    "reviewer": "dpo",
    "officer": "privacy",
    "operator": "ops",
    "subject": "subject",
}
REASON = {"reason": "checked with the customer"}
TEXT = "Prefers aisle seats"
SECRET = "Tr4vel!2026x"

_numbers = itertools.count(1)


class Site:
    def __init__(self, gate, **options):
        self.gate, self.deployment = gate, gate.deployment
        booking = FleetWriter(name=WRITER, tenants=("*",), ceiling="verified", source_types=SOURCE_TYPES)
        register_writers(self.deployment, [booking, FleetWriter(**dict(NEWCOMER))], "operator")
        self.app = create_app(self.deployment, Options(**options))
        self.http = TestClient(self.app)

    def tenant(self, name=None):
        return Tenant(self, name or f"tenant-{next(_numbers)}")


class Bearer:
    """Calls with one token. A path that does not begin with a slash is within the tenant."""

    def __init__(self, tenant, issued):
        self._tenant, self.issued, self.name = tenant, issued, issued.name
        self.headers = {"Authorization": f"Bearer {issued.token}"}

    def send(self, method, path, **parts):
        url = path if path.startswith("/") else f"/v1/tenants/{quote(self._tenant.name, safe='')}/{path}"
        headers = self.headers | parts.pop("headers", {})
        return self._tenant.site.http.request(method, url, headers=headers, **parts)

    def get(self, path, **params):
        return self.send("GET", path, params=params)

    def post(self, path, body=None):
        return self.send("POST", path, json=body)


class Tenant:
    def __init__(self, site, name):
        self.site, self.gate, self.name = site, site.gate, name

    def bearer(self, role, **bounds):
        given = {
            "name": NAMES[role],
            "tenants": [self.name],
            "subject_id": SUBJECT if role == "subject" else None,
        }
        return Bearer(self, issue_token(self.site.deployment, role=role, **given | bounds))

    def candidate(self, text=TEXT, **fields):
        return candidate(text, **{"tenant_id": self.name} | fields)

    def reader(self, **fields):
        return {"tenant_id": self.name, "subject_id": SUBJECT, "purpose": PURPOSE} | fields

    def admit(self, text=TEXT, **fields):
        return self.gate.admit(text, **{"tenant_id": self.name} | fields)

    def recalled(self, **fields):
        return self.gate.recalled(tenant_id=self.name, **fields)

    @cached_property
    def memory_id(self):
        return self.admit(ref="ticket:1").memory_id

    @cached_property
    def item_id(self):
        self.admit("Books the window seat first, then the meal", kind="procedural")
        return self.gate.queue(tenant_id=self.name)[0].item_id

    @cached_property
    def rejection_id(self):
        return self.admit(f"My password is {SECRET}").decision_id

    @cached_property
    def asking(self):
        """A writer whose first write waits for the subject."""
        self.admit("Likes night trains", writer=NEWCOMER)
        return NEWCOMER.name


def ok(response):
    assert response.is_success, response.text
    return response.json() if response.headers.get("content-type") == "application/json" else response.text


def refusal(response, status):
    """The message of an error in the API's form."""
    assert response.status_code == status, response.text
    assert response.json().keys() == {"error"} and response.json()["error"].keys() == {
        "type",
        "message",
        "code",
    }
    return response.json()["error"]["message"]
