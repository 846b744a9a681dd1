"""Whom a command acts as, and whether it opens the stores or calls a server."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Concatenate, ParamSpec, Protocol, TypeVar

import typer

from memvet.cli.options import Signing, Stores, operator, shared_option

if TYPE_CHECKING:
    from memvet.services.runtime.deployment import Deployment
    from memvet.services.runtime.principal import Principal

P = ParamSpec("P")
T = TypeVar("T")


class Call(Protocol):
    """Calls a use case, and supplies its deployment and principal."""

    def __call__(
        self,
        use_case: Callable[Concatenate["Deployment", "Principal", P], T],
        /,
        *arguments: P.args,
        **options: P.kwargs,
    ) -> T: ...


@dataclass(frozen=True)
class Bearer:
    token: Annotated[
        str | None,
        shared_option(
            "ADMIN_TOKEN",
            "Your own token. Its name is the actor, and its bounds apply. "
            "An identity provider's access token works only with --url.",
        ),
    ] = None

    def principal(self, deployment: "Deployment", actor: str = "operator") -> "Principal":
        from memvet.services.access.tokens import identify

        return identify(deployment, self.token.strip()) if self.token else operator(actor)

    def signing(self, given: Signing) -> Signing:
        """With a token, no actor need be typed."""
        return replace(given, actor="operator") if self.token else given


@dataclass(frozen=True)
class Account(Bearer):
    url: Annotated[
        str | None,
        shared_option("ADMIN_URL", "A running `memvet serve`, in place of the stores and their key."),
    ] = None

    @contextmanager
    def open(self, stores: Stores, actor: str = "operator", *, create: bool = False) -> Iterator[Call]:
        if self.url:
            from memvet.cli.remote import calling

            if not self.token:
                raise typer.BadParameter(
                    "a server needs your token, in MEMVET_ADMIN_TOKEN", param_hint="--url"
                )
            with calling(self.url, self.token.strip()) as call:
                yield call
            return
        with stores.open(create=create and not self.token) as deployment:
            principal = self.principal(deployment, actor)
            yield lambda use_case, /, *arguments, **options: use_case(
                deployment, principal, *arguments, **options
            )
