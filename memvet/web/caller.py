"""A request's authenticated caller, as the routes use it."""

from collections.abc import Iterable
from typing import Annotated

from fastapi import Depends, Request
from pydantic import ValidationError

from memvet.errors import Denied
from memvet.schemas.review import Signoff
from memvet.schemas.token import Identity
from memvet.schemas.writer import OPERATOR, Writer
from memvet.services.access.writers import get_writer
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.viewing import log_viewing


class Caller:
    def __init__(self, deployment: Deployment, identity: Identity) -> None:
        self.deployment, self.identity = deployment, identity

    def writer(self) -> Writer:
        """The writer's registered bounds, narrowed to the token's."""
        identity = self.identity
        bounds = OPERATOR if identity.role == "operator" else get_writer(self.deployment, identity.name)
        try:
            return Writer(**dict(bounds) | identity.model_dump(include={"name", "tenants", "purposes"}))
        except ValidationError:
            raise Denied("To write, a token needs a name of letters, digits and . _ : @ - alone.") from None

    def signoff(self, reason: str) -> Signoff:
        return Signoff(actor=self.identity.name, reason=reason)

    def viewed(self, tenant: str, what: str, record_ids: Iterable[str]) -> None:
        """Call it before answering with content: what cannot be audited is not shown."""
        if ids := list(dict.fromkeys(record_ids)):
            log_viewing(self.deployment, tenant, self.identity.name, what, ids)


async def _caller(request: Request) -> Caller:
    return Caller(request.app.state.deployment, request.state.identity)


Calling = Annotated[Caller, Depends(_caller)]
