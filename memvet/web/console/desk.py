"""A signed-in person's visit, within one tenant."""

from typing import Any

from fastapi import Depends
from pydantic import ValidationError

from memvet.errors import Denied, InvalidInput
from memvet.schemas.review import Reasoned
from memvet.schemas.token import AUDITORS, OFFICERS, OPERATORS, REVIEWERS
from memvet.services.access.sealed_links import open_link_value, seal_link_value
from memvet.services.reports.overview import count_waiting
from memvet.services.review.queue import list_tenants
from memvet.services.runtime.principal import Principal
from memvet.web.auth import identify_request
from memvet.web.caller import Caller
from memvet.web.console.visit import Anyone, Interruption, Visit

SESSION_COOKIE = "memvet_session"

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
    "approve": (*REVIEWERS, *OFFICERS),
    "manage": OPERATORS,
    "activate": OPERATORS,
}
_MOST_COUNTED = 1000


class Desk(Visit):
    def __init__(self, visit: Visit, principal: Principal, section: str) -> None:
        super().__init__(visit.request, visit.form)
        self.principal, self.name, self.section = principal, principal.name, section
        self.caller = Caller(self.deployment, principal)
        self.has_cookie = SESSION_COOKIE in self.request.cookies
        self.tenants = list_tenants(*self.caller)
        wanted = self.query.get("tenant", self.tenants[0])
        self.tenant = wanted if principal.has_tenant(wanted) else self.tenants[0]
        self.begin_session(principal.token_id)
        principal.require(AUDITORS, wanted)

    def may(self, section: str) -> bool:
        by_role = self.principal.role in _ROLES.get(section, AUDITORS)
        by_tenant = self.principal.has_every_tenant or section not in _ACROSS_TENANTS
        return by_role and by_tenant and (self.principal.has_every_purpose or section in _WITHIN_PURPOSES)

    def reason(self) -> str:
        """Read the form's reason."""
        try:
            return Reasoned(reason=self.field("reason")).reason
        except ValidationError:
            raise InvalidInput(self.say("fault.reason")) from None

    def seal(self, value: object, use: str = "name") -> str:
        return seal_link_value(self.deployment, f"{use} {self.tenant}", value)

    def unseal(self, sealed: str, use: str = "name") -> Any:
        return open_link_value(self.deployment, f"{use} {self.tenant}", sealed)

    def url(self, path: str, **query: object) -> str:
        """Make an address. The tenant is in every address, so that two tabs can be on two tenants."""
        return super().url(path, **{"tenant": self.tenant} | query)

    def frame(self) -> dict[str, Any]:
        waiting = (
            count_waiting(*self.caller, self.tenant, _MOST_COUNTED) if self.principal.has_every_purpose else 0
        )
        groups = [[entry for entry in group.items() if self.may(entry[0])] for group in _MENU]
        return {
            "desk": self,
            "section": self.section,
            "menu": [group for group in groups if group],
            "tenants": self.tenants,
            "waiting": f"{waiting - 1}+" if waiting == _MOST_COUNTED else waiting,
        }


def at(section: str) -> Any:
    """Make the dependency that gives a route its `Desk`, if the visitor may open this section."""

    def open_desk(visit: Anyone) -> Desk:
        try:
            principal = identify_request(visit.request, visit.request.cookies.get(SESSION_COOKIE))
            principal.require(AUDITORS)
        except Denied:
            answer = visit.redirect("/sign-in")
            answer.delete_cookie(SESSION_COOKIE)  # A dead one would hide a sign-in proxy's word.
            raise Interruption(answer) from None
        desk = Desk(visit, principal, section)
        if desk.may(section):
            return desk
        if section == "overview":
            raise Interruption(desk.redirect(desk.url("/queue")))
        raise Denied(desk.say("fault.page"))

    return Depends(open_desk)
