"""Options that many commands share. Nothing here imports pydantic, so that `--help` stays quick."""

import dataclasses
import inspect
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO, Literal, get_args

import typer

from memvet.cli.output import notice
from memvet.errors import InvalidInput
from memvet.schemas.stores import StoreOptions

if TYPE_CHECKING:
    from memvet.schemas.review import Signoff
    from memvet.schemas.settings import Broker, Settings
    from memvet.services.runtime.deployment import Deployment
    from memvet.services.runtime.principal import Principal

# How long a command waits for another short one to let go of the embedded index.
INDEX_WAIT_SECONDS = 3


def shared_option(variable: str, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, envvar=f"MEMVET_{variable}", **more)


def _filled(text: str | None) -> str | None:
    if text is not None and not (text.strip() and text.isprintable()):
        raise typer.BadParameter("must be one line of text, and not empty")
    return text and text.strip()


def label_option(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, callback=_filled, **more)


def moment_option(text: str, *names: str, day_ends: bool = False) -> Any:
    """Make an option that takes a `Period`'s start or, with `day_ends`, its end."""

    def parse(given: str) -> datetime | None:
        from memvet.schemas.listing import Period

        try:
            period = Period.model_validate({"since": given, "until": given})
        except ValueError:
            raise typer.BadParameter("write it as 2026-03-01 or 2026-03-01T14:30:00Z") from None
        return period.until if day_ends else period.since

    return typer.Option(*names, help=text, parser=parse, metavar="DATE")


Json = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")]
Tenant = Annotated[str, label_option("The tenant.")]
Subject = Annotated[str | None, label_option("The person whom the memories are about.")]
Since = Annotated[datetime | None, moment_option("From this date or time on.")]
Until = Annotated[datetime | None, moment_option("Up to this time, or the end of this day.", day_ends=True)]
Actor = Annotated[str, label_option("Who answers for this, for the audit log.", envvar="MEMVET_ACTOR")]
InputFile = Annotated[str, typer.Argument(help="JSON Lines, a JSON array or CSV; `-` for standard input.")]
FileFormat = Annotated[
    Literal["jsonl", "json", "csv"] | None,
    typer.Option("--format", help="The file's format. Default: by its name and how it begins."),
]


class Stores(StoreOptions):
    def settings(self) -> "Settings":
        from memvet.schemas.settings import Settings

        return Settings(**dataclasses.asdict(self))

    def open(self, *, create: bool = False, follow_active_policy: bool = False) -> "Deployment":
        """Open the stores. Without `create`, a mistyped folder or database does not pass as an empty store."""
        from memvet.services.access.policies import adopt_guarded_file, remembered_policy
        from memvet.services.bootstrap import open_deployment

        # A worker's or server's log is JSON alone.
        tell = logging.getLogger(__name__).info if follow_active_policy else notice
        if create and not (self.ledger or self.settings().ledger_file.exists()):
            tell(f"Starting a new store in {self.data}.")
        deployment = open_deployment(
            self.settings(), create=create, follow_active_policy=follow_active_policy
        )
        if follow_active_policy:
            adopt_guarded_file(deployment)
        if deployment.overrides_policy_file() and (guarded := deployment.policy()).second_person("*"):
            tell(
                f"Policy {guarded.version} applies, and not --policy: a second person must approve that change."
            )
        if create and (version := remembered_policy(deployment)):
            tell(f"Policy {version} applies, since this ledger used it last. --policy names another.")
        return deployment


@dataclass(frozen=True)
class Kafka:
    kafka: Annotated[
        str | None, shared_option("KAFKA", "The broker, or several between commas.", metavar="HOST:PORT")
    ] = None
    topic_prefix: Annotated[str, "The first part of every topic's and consumer group's name."] = "memvet"
    kafka_tls: Annotated[bool, shared_option("KAFKA_TLS", "Connect with TLS.", "--kafka-tls")] = False
    kafka_ca: Annotated[Path | None, "Trust this CA file. Implies TLS."] = None
    kafka_cert: Annotated[Path | None, "A client certificate, in unencrypted PEM. Implies TLS."] = None
    kafka_cert_key: Annotated[Path | None, "Its key, if that is in a file of its own."] = None
    kafka_username: Annotated[str | None, "For SASL, or the OAuth client's id."] = None
    kafka_password: Annotated[str | None, "For SASL, or the OAuth client's secret."] = None
    kafka_mechanism: Annotated[
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"], "For SASL."
    ] = "PLAIN"
    kafka_token_file: Annotated[
        Path | None, "Holds a token, and is read for each connection. Implies OAUTHBEARER."
    ] = None
    kafka_token_url: Annotated[
        str | None, "An OAuth token endpoint, with https or on loopback. Implies OAUTHBEARER."
    ] = None
    kafka_scope: Annotated[str | None, "The OAuth scope to ask for."] = None
    kafka_extensions: Annotated[str | None, "OAUTHBEARER extensions, as NAME=VALUE,NAME=VALUE."] = None

    def broker(self) -> "Broker":
        from memvet.schemas.settings import Broker

        if not self.kafka:
            raise typer.BadParameter("name the broker", param_hint="--kafka")
        return Broker.model_validate(
            {
                "address": self.kafka,
                "prefix": self.topic_prefix,
                "tls": self.kafka_tls,
                "ca_file": self.kafka_ca,
                "username": self.kafka_username,
                "password": self.kafka_password,
                "mechanism": self.kafka_mechanism,
                "cert_file": self.kafka_cert,
                "cert_key_file": self.kafka_cert_key,
                "token_file": self.kafka_token_file,
                "token_url": self.kafka_token_url,
                "scope": self.kafka_scope,
                "extensions": self.kafka_extensions,
            }
        )


@dataclass(frozen=True)
class Signing:
    """Required, except in a dry run."""

    actor: Annotated[
        str | None,
        label_option(
            "Who answers for this. It outlasts an erasure, so never give a subject's id.",
            envvar="MEMVET_ACTOR",
        ),
    ] = None
    reason: Annotated[str | None, typer.Option(help="Why, for the audit log.")] = None

    def signoff(self, *, dry_run: bool = False, default_reason: str | None = None) -> "Signoff":
        from memvet.schemas.review import Signoff

        default_reason = "dry run" if dry_run else default_reason
        actor, reason = self.actor or (default_reason and "operator"), self.reason or default_reason
        if not (actor and reason):
            raise typer.BadParameter("the audit log needs both", param_hint="--actor and --reason")
        return Signoff(actor=actor, reason=reason)


def operator(actor: str = "operator") -> "Principal":
    """Give the command line's principal. The services load only now."""
    from memvet.services.runtime import principal

    return principal.operator(actor)


def _as_option(parameter: inspect.Parameter) -> inspect.Parameter:
    """Turn a field that is annotated with its help text alone into an option with a `MEMVET_` variable."""
    kind, text = get_args(parameter.annotation)
    if not isinstance(text, str):
        return parameter
    return parameter.replace(annotation=Annotated[kind, shared_option(parameter.name.upper(), text)])


def command(app: typer.Typer, name: str | None = None, **more: Any) -> Callable[[Callable[..., None]], None]:
    """Register a command. A parameter whose type is a dataclass stands for that class's options."""

    def register(function: Callable[..., None]) -> None:
        parameters: list[inspect.Parameter] = []
        groups: dict[str, Any] = {}
        for parameter in inspect.signature(function).parameters.values():
            if dataclasses.is_dataclass(parameter.annotation):
                groups[parameter.name] = parameter.annotation
                parameters += map(_as_option, inspect.signature(groups[parameter.name]).parameters.values())
            else:
                parameters.append(parameter)

        @wraps(function)
        def run(**given: Any) -> None:
            for group_name, group in groups.items():
                given[group_name] = group(
                    **{field.name: given.pop(field.name) for field in dataclasses.fields(group)}
                )
            function(**given)

        named = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
        run.__signature__ = inspect.Signature(named)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in named}
        app.command(name, **more)(run)

    return register


@contextmanager
def input_stream(name: str) -> Iterator[BinaryIO]:
    if name == "-":
        yield sys.stdin.buffer
        return
    try:
        stream = Path(name).open("rb")  # noqa: SIM115 - only the opening is to be reported
    except OSError as error:
        raise InvalidInput(f"Cannot read {name}: {error.strerror}.") from None
    with stream:
        yield stream


def require_new(path: Path) -> None:
    if path.exists():
        raise InvalidInput(f"{path} exists. Name a new file.")
    if not path.parent.is_dir():
        raise InvalidInput(f"The folder {path.parent} does not exist.")
