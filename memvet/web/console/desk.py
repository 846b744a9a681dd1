"""A signed-in reviewer's or operator's visit, within one tenant."""

from collections.abc import Iterable
from typing import Any

from fastapi import Depends
from pydantic import ValidationError

from memvet.errors import Denied, InvalidInput
from memvet.schemas.report import DRILL_TENANTS
from memvet.schemas.review import Signoff
from memvet.schemas.token import Identity, Role
from memvet.schemas.vocabulary import NO_TENANT
from memvet.services.access.sealed_links import open_link_value, seal_link_value
from memvet.services.reports.memories import get_memory
from memvet.services.reports.overview import count_waiting
from memvet.services.review.queue import list_tenants
from memvet.services.runtime.viewing import log_viewing
from memvet.web.auth import identify_request
from memvet.web.console.visit import Anyone, Interruption, Visit

SESSION_COOKIE = "memvet_session"
STAFF: tuple[Role, ...] = ("reviewer", "operator")

_MENU = (
    {"overview": "/", "queue": "/queue", "rejections": "/rejections", "memories": "/memories"},
    {"incident": "/incident", "subjects": "/subjects"},
    {"audit": "/audit", "report": "/report", "trial": "/try"},
)
# The other sections reach across purposes, so they need a token for all of them.
_WITHIN_PURPOSES = ("queue", "rejections", "memories", "trial")
_OPERATORS_ONLY = ("incident", "subjects", "receipt")
_MOST_COUNTED = 1000


class Desk(Visit):
    def __init__(self, visit: Visit, identity: Identity, section: str) -> None:
        super().__init__(visit.request, visit.form)
        self.identity, self.name, self.section = identity, identity.name, section
        self.has_cookie = SESSION_COOKIE in self.request.cookies
        self.tenants = self._every_tenant() if identity.has_every_tenant else identity.tenants
        wanted = self.query.get("tenant", self.tenants[0])
        self.tenant = wanted if identity.has_tenant(wanted) else self.tenants[0]
        self.begin_session(identity.token_id)
        if wanted != self.tenant:
            raise Denied(self.say("fault.tenant"))

    def _every_tenant(self) -> list[str]:
        return [
            *(one for one in list_tenants(self.deployment) if not one.startswith(DRILL_TENANTS)),
            NO_TENANT,
        ]

    def may(self, section: str) -> bool:
        by_role = self.identity.role == "operator" or section not in _OPERATORS_ONLY
        return by_role and (self.identity.has_every_purpose or section in _WITHIN_PURPOSES)

    def covers(self, purposes: Iterable[str]) -> bool:
        return self.identity.covers(purposes)

    def require_purposes(self, purposes: Iterable[str]) -> None:
        if not self.covers(purposes):
            raise Denied(self.say("fault.purpose"))

    def require_promotable(self, memory_id: str) -> None:
        memory = get_memory(self.deployment, self.tenant, memory_id)
        self.require_purposes(memory.purposes)
        if memory.scope == "global" and not self.identity.has_every_tenant:
            raise Denied(self.say("fault.global"))

    def signoff(self) -> Signoff:
        """The form's reason, under the token's name."""
        try:
            return Signoff(actor=self.name, reason=self.field("reason"))
        except ValidationError:
            raise InvalidInput(self.say("fault.reason")) from None

    def viewed(self, record_ids: list[str]) -> None:
        """Call it before showing content: if the log cannot be written, nothing is shown."""
        if record_ids:
            log_viewing(
                self.deployment, self.tenant, self.name, self.section, list(dict.fromkeys(record_ids))
            )

    def ticket(self, value: object, use: str = "name") -> str:
        return seal_link_value(self.deployment, f"{use} {self.tenant}", value)

    def redeem(self, ticket: str, use: str = "name") -> Any:
        return open_link_value(self.deployment, f"{use} {self.tenant}", ticket)

    def url(self, path: str, **query: object) -> str:
        """The tenant is in every address, so that two tabs can be on two tenants."""
        return super().url(path, **{"tenant": self.tenant} | query)

    def frame(self) -> dict[str, Any]:
        waiting = (
            count_waiting(self.deployment, self.tenant, _MOST_COUNTED)
            if self.identity.has_every_purpose
            else 0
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
    """The dependency that gives a route its `Desk`, if the visitor may open this section."""

    def open_desk(visit: Anyone) -> Desk:
        try:
            identity = identify_request(visit.request, visit.request.cookies.get(SESSION_COOKIE))
            identity.require_role(*STAFF)
        except Denied:
            answer = visit.redirect("/sign-in")
            answer.delete_cookie(SESSION_COOKIE)  # A dead one would hide a sign-in proxy's word.
            raise Interruption(answer) from None
        desk = Desk(visit, identity, section)
        if desk.may(section):
            return desk
        if section == "overview":
            raise Interruption(desk.redirect(desk.url("/queue")))
        raise Denied(desk.say("fault.page"))

    return Depends(open_desk)
