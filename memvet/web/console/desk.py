"""A signed-in person's visit, within one tenant."""

from functools import cached_property
from typing import Any

from fastapi import Depends, Response
from pydantic import ValidationError

from memvet.errors import Denied, InvalidInput
from memvet.schemas.policy import Rules
from memvet.schemas.review import Reasoned
from memvet.schemas.token import ACTING, AUDITORS, OFFICERS, OPERATORS, REVIEWERS
from memvet.schemas.vocabulary import ANY
from memvet.services.access.sealed_links import open_link_value, seal_link_value
from memvet.services.reports.overview import count_waiting
from memvet.services.review.queue import list_tenants
from memvet.services.runtime.principal import Principal
from memvet.web.auth import identify_request
from memvet.web.caller import Caller
from memvet.web.console.repeats import acts_once
from memvet.web.console.visit import Anyone, Interruption, Notice, Visit

SESSION_COOKIE = "memvet_session"
DRY_RUN: dict[str, Any] = {"reason": "dry run", "dry_run": True}

_MENU = (
    {"overview": "/", "queue": "/queue", "rejections": "/rejections", "memories": "/memories"},
    {"incident": "/incident", "holds": "/holds", "subjects": "/subjects"},
    {"approvals": "/approvals", "access": "/access", "tenants": "/tenants", "policy": "/policy"},
    {"audit": "/audit", "report": "/report", "trial": "/try"},
)
# The other sections reach across purposes, so they need a token for all of them.
_WITHIN_PURPOSES = ("queue", "rejections", "memories", "trial", "settle", "approvals", "approve")
_ACROSS_TENANTS = ("policy", "activate")
# Who may open a section, or send a kind of form. One that is not listed is for all who can sign in.
_ROLES = {
    "settle": REVIEWERS,
    "training": REVIEWERS,
    "subjects": OFFICERS,
    "receipt": OFFICERS,
    "hold": OFFICERS,
    "incident": OPERATORS,
    "link": OPERATORS,
    "offboard": OPERATORS,
    "approve": ACTING,
    "manage": OPERATORS,
    "activate": OPERATORS,
}
_MOST_COUNTED = 1000


class Desk(Visit):
    def __init__(self, visit: Visit, principal: Principal, section: str) -> None:
        super().__init__(visit.request, visit.form)
        self.name, self.section = principal.name, section
        self.has_cookie = SESSION_COOKIE in self.request.cookies
        roles = principal.in_each_role()
        self.tenants = list(
            dict.fromkeys(name for role in roles for name in list_tenants(self.deployment, role))
        )
        wanted = self.query.get("tenant", self.tenants[0])
        self.tenant = wanted if any(role.has_tenant(wanted) for role in roles) else self.tenants[0]
        self.principal = self._acting(principal, section)
        self.caller = Caller(self.deployment, self.principal)
        self.begin_session(principal.token_id, self.tenant)
        principal.acting_as(AUDITORS, wanted).require(AUDITORS, wanted)

    def may(self, section: str) -> bool:
        acting, tenant = self._acting(self.principal, section), self._tenant_of(section)
        by_role = acting.role in _ROLES.get(section, AUDITORS)
        by_tenant = tenant is None or acting.has_tenant(tenant)
        return by_role and by_tenant and (acting.has_every_purpose or section in _WITHIN_PURPOSES)

    def _acting(self, principal: Principal, section: str) -> Principal:
        """Choose the role for a section. Without one, any role in this tenant serves to draw the refusal."""
        here = principal.acting_as(AUDITORS, self.tenant)
        return here.acting_as(_ROLES.get(section, AUDITORS), self._tenant_of(section))

    def _tenant_of(self, section: str) -> str | None:
        """Give the tenant that a section needs. A request for approval has its own."""
        return ANY if section in _ACROSS_TENANTS else None if section == "approve" else self.tenant

    def reason(self) -> str:
        """Read the form's reason."""
        try:
            return Reasoned(reason=self.field("reason")).reason
        except ValidationError:
            raise InvalidInput(self.say("fault.reason")) from None

    def confirmed(self, field: str = "preview") -> dict[str, Any]:
        """Read what a confirmation adds to its `RemovalRequest`: the reason, and the dry run that it showed."""
        return {
            "reason": self.reason(),
            "preview": None if self.field("may_grow") else self.field(field) or None,
        }

    def seal(self, value: object, use: str = "name") -> str:
        return seal_link_value(self.deployment, f"{use} {self.tenant}", value)

    def unseal(self, sealed: str, use: str = "name") -> Any:
        return open_link_value(self.deployment, f"{use} {self.tenant}", sealed)

    def url(self, path: str, **query: object) -> str:
        """Make an address. The tenant is in every address, so that two tabs can be on two tenants."""
        return super().url(path, **{"tenant": self.tenant} | query)

    def purpose_name(self, name: str) -> str:
        """Give a purpose's label with its id, which staff type into forms."""
        label = self.words.purpose_label(name, self._rules)
        return f"{label} ({name})" if label else name

    @cached_property
    def _rules(self) -> Rules:
        return self.deployment.policy().rules(self.tenant)

    def frame(self) -> dict[str, Any]:
        here = self._acting(self.principal, "queue")
        waiting = (
            count_waiting(self.deployment, here, self.tenant, _MOST_COUNTED) if here.has_every_purpose else 0
        )
        groups = [[entry for entry in group.items() if self.may(entry[0])] for group in _MENU]
        return {
            "desk": self,
            "purpose_name": self.purpose_name,
            "section": self.section,
            "menu": [group for group in groups if group],
            "tenants": self.tenants,
            "waiting": f"{waiting - 1}+" if waiting == _MOST_COUNTED else waiting,
        }


def _to_sign_in(visit: Visit) -> Response:
    """Ask for a sign-in that leads back to this page, and say so if there was a session."""
    request = visit.request
    page = visit.back() if request.method == "POST" else visit.again()
    notices: list[Notice] = []
    if acts_once(request):
        notices.append(("warning", visit.say("session.unsent")))
    # Another tab may have had the cookie deleted. Only a signed-in page links here.
    elif SESSION_COOKIE in request.cookies or request.headers.get("sec-fetch-site") == "same-origin":
        notices.append(("warning", visit.say("session.ended")))
    answer = visit.redirect(visit.url("/sign-in", next=None if page == "/" else page), *notices)
    answer.delete_cookie(SESSION_COOKIE)  # A dead one would hide a sign-in proxy's word.
    return answer


def at(section: str) -> Any:
    """Make the dependency that gives a route its `Desk`, if the visitor may open this section."""

    def open_desk(visit: Anyone) -> Desk:
        try:
            principal = identify_request(visit.request, visit.request.cookies.get(SESSION_COOKIE))
            principal.require(AUDITORS)
        except Denied:
            raise Interruption(_to_sign_in(visit)) from None
        desk = Desk(visit, principal, section)
        if desk.may(section):
            return desk
        if section == "overview":
            raise Interruption(desk.redirect(desk.url("/queue")))
        raise Denied(desk.say("fault.page"))

    return Depends(open_desk)
