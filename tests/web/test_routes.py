"""Every route that the application has, against the roles that roles.txt gives it."""

import re
from typing import NamedTuple, get_args

import pytest
from fastapi.routing import iter_route_contexts

from memvet.schemas.token import Role
from memvet.web import console
from memvet.web.app import openapi_document
from tests.harness import ROOT
from tests.use_cases import take_checkpoint
from tests.web import calls
from tests.web.scene import NAMES, ROLES, ok, refusal


class Route(NamedTuple):
    name: str
    method: str
    path: str

    @property
    def roles(self):
        listed = set(re.findall(r"\w+", INTENDED[self.method, self.path]))
        listed |= {"reviewer", "officer"} if "auditor" in listed else set()
        return [role for role in ROLES if role in listed or (role == "operator" and "subject" not in listed)]

    @property
    def distinct_roles(self):
        """Without those that have it only because an auditor has."""
        return [
            role for role in self.roles if "auditor" not in self.roles or role not in ("reviewer", "officer")
        ]

    @property
    def needs_every_purpose(self):
        return "†" in INTENDED[self.method, self.path]

    @property
    def needs_every_tenant(self):
        return "§" in INTENDED[self.method, self.path]

    @property
    def spans_tenants(self):
        """It finds records by the token's tenants. Its use case has tests of those bounds."""
        return self.path == "/v1/tenants" or self.path.startswith(
            ("/v1/tokens", "/v1/writers", "/v1/approvals", "/v1/holds/", "/v1/incidents")
        )

    def bearer(self, tenant, role, **bounds):
        return tenant.bearer(role, **bounds | ({"tenants": ["*"]} if self.needs_every_tenant else {}))

    def call(self, tenant, role):
        return getattr(calls, self.name)(tenant, NAMES[role])

    def send(self, tenant, call, headers):
        url = self.path.format(tenant=tenant.name, **call.ids or {})
        return tenant.site.http.request(self.method, url, json=call.json, params=call.params, headers=headers)


INTENDED = {
    (method, path.replace("…", "/v1/tenants/{tenant}")): roles
    for method, path, roles in re.findall(
        r"^([A-Z]+) +(\S+) +(.+)", (ROOT / "tests/web/roles.txt").read_text("utf-8"), re.MULTILINE
    )
}
ROUTES = [
    Route(operation["operationId"], method.upper(), path)
    for path, operations in openapi_document()["paths"].items()
    for method, operation in operations.items()
]


def each(routes):
    return pytest.mark.parametrize("route", routes, ids=lambda route: route.name)


def audit_head(tenant):
    """It moves with any change, recall or viewing."""
    return take_checkpoint(tenant.site.deployment, tenant.name).chains


def is_out_of_bounds(response):
    decisions = ok(response).get("decisions") or [response.json()]
    return all([reason["code"] for reason in one["reasons"]] == ["auth.out_of_bounds"] for one in decisions)


def test_the_application_has_no_route_beyond_the_intended_ones_and_the_consoles(shared_site):
    pages = [route for router in console.ROUTERS for route in router.routes]
    served = {
        (method, found.path_format)
        for found in iter_route_contexts(shared_site.app.routes)
        if found.original_route not in pages
        for method in found.methods or ["any"]
    }
    monitors = {("GET", "/healthz"), ("GET", "/readyz"), ("GET", "/metrics")}
    assert served - monitors - {("any", "/static/{path}")} == set(INTENDED)
    assert {(route.method, route.path) for route in ROUTES} == set(INTENDED)


def test_the_published_document_says_which_routes_need_every_tenant_or_purpose():
    paths = openapi_document()["paths"]
    for route in ROUTES:
        declared = paths[route.path][route.method.lower()]
        assert declared["x-needs-every-tenant"] == route.needs_every_tenant, route.name
        assert declared["x-needs-every-purpose"] == route.needs_every_purpose, route.name


def test_an_auditor_changes_nothing_and_an_officer_writes_nothing():
    assert set(ROLES) == set(get_args(Role))
    changes = [
        route
        for route in ROUTES
        if route.method != "GET" and not route.name.startswith(("verify_", "search_"))
    ]
    assert [route.name for route in changes if "auditor" in route.roles] == []
    writes = {"admit", "admit_batch", "release", "promote", "answer_writer", "issue_link", "roll_back"}
    assert ["officer" in route.roles for route in changes if route.name in writes] == [False] * len(writes)


@each(ROUTES)
def test_a_route_does_its_work_for_each_of_its_roles(shared_site, route):
    for role in route.roles:
        tenant = shared_site.tenant()
        call = route.call(tenant, role)
        response = route.send(tenant, call, route.bearer(tenant, role).headers)
        assert call.holds(ok(response)), (role, response.text)
        assert response.headers["cache-control"] == "no-store"


@each(ROUTES)
def test_a_route_refuses_no_token_and_every_other_role(tenant, route):
    call = route.call(tenant, route.roles[0])
    others = [tenant.bearer(role) for role in ROLES if role not in route.roles]
    before = audit_head(tenant)
    for headers in ({}, {"Authorization": "Bearer mvt_unknown"}, {"Authorization": "Basic b3BzOm9wcw=="}):
        response = route.send(tenant, call, headers)
        assert refusal(response, 401) and response.headers["www-authenticate"] == "Bearer"
    for other in others:
        assert "needs the role" in refusal(route.send(tenant, call, other.headers), 403)
    assert audit_head(tenant) == before


@each(
    [
        route
        for route in ROUTES
        if route.roles != ["subject"] and route.name != "get_identity" and not route.spans_tenants
    ]
)
def test_a_route_refuses_another_tenants_token(shared_site, route):
    for role in route.distinct_roles:
        tenant, other = shared_site.tenant(), shared_site.tenant()
        call, stranger = route.call(tenant, role), other.bearer(role)
        before = audit_head(tenant)
        response = route.send(tenant, call, stranger.headers)
        if route.name in ("admit", "admit_batch"):
            assert is_out_of_bounds(response)
        else:
            assert "tenant" in refusal(response, 403)
        if call.ids:  # Nor is a record found through the stranger's own tenant.
            refusal(route.send(other, call, stranger.headers), 404)
        assert audit_head(tenant) == before


@each([route for route in ROUTES if route.roles == ["subject"]])
def test_a_subject_reaches_nothing_of_another_person_or_of_a_namesake_in_another_tenant(tenant, route):
    call = route.call(tenant, "subject")
    strangers = [tenant.bearer("subject", subject_id="user-5"), tenant.site.tenant().bearer("subject")]
    before = audit_head(tenant)
    for stranger in strangers:
        response = route.send(tenant, call, stranger.headers)
        if route.name.startswith("list_"):
            assert ok(response)["items"] == []
        elif route.name == "export_own_records":
            assert "Prefers" not in ok(response)
        else:
            refusal(response, 404)
    assert audit_head(tenant) == before or route.name == "export_own_records"


# A budget, like a token, belongs to no purpose, and a request beyond the token's is not found.
@each(
    [
        route
        for route in ROUTES
        if route.name
        not in ("reserve", "release_reservation", "get_sealing_key", "get_identity", "approve", "decline")
    ]
)
def test_a_route_keeps_a_token_to_its_purposes(shared_site, route):
    for role in route.distinct_roles:
        tenant = shared_site.tenant()
        call, elsewhere = route.call(tenant, role), route.bearer(tenant, role, purposes=["billing"])
        before = audit_head(tenant)
        response = route.send(tenant, call, elsewhere.headers)
        if route.name in ("admit", "admit_batch"):
            assert is_out_of_bounds(response)
        elif route.name.startswith(("list_", "search_")) and not route.needs_every_purpose:
            assert ok(response)["items"] == []
        elif "_own_" in route.name and not route.needs_every_purpose:  # A 403 would say that it exists.
            refusal(response, 404)
            assert audit_head(tenant) == before
        else:
            assert "purpose" in refusal(response, 403)
            assert audit_head(tenant) == before
        own = route.send(tenant, call, route.bearer(tenant, role, purposes=["travel"]).headers)
        assert own.status_code == 403 if route.needs_every_purpose else call.holds(ok(own))


@each([route for route in ROUTES if route.method == "POST"])
def test_no_body_or_query_can_say_who_is_calling(tenant, route):
    call, bearer = route.call(tenant, route.roles[0]), route.bearer(tenant, route.roles[0])
    assert "query" in refusal(route.send(tenant, call._replace(params={"actor": "x"}), bearer.headers), 422)
    for field in ("actor", "caller") if call.json else ():
        response = route.send(tenant, call._replace(json=call.json | {field: "x"}), bearer.headers)
        if route.name == "admit":
            assert (ok(response)["outcome"], ok(response)["writer"]) == ("rejected", bearer.name)
        elif route.name == "admit_batch":
            assert "no other field" in refusal(response, 400)
        else:
            assert refusal(response, 422) == f"{field}: no such field."
