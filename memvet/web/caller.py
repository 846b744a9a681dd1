"""A request's authenticated caller, as the routes use it."""

from typing import Annotated, NamedTuple

from fastapi import Depends, Request

from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal


class Caller(NamedTuple):
    """The first two arguments of every use case."""

    deployment: Deployment
    principal: Principal


async def _caller(request: Request) -> Caller:
    return Caller(request.app.state.deployment, request.state.principal)


Calling = Annotated[Caller, Depends(_caller)]
