"""`memvet writers`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from memvet.cli.account import Account
from memvet.cli.options import Actor, Json, Signing, Stores, Tenant, command, label_option, operator
from memvet.cli.output import counted, day, emit, notice, say, table
from memvet.errors import InvalidInput, Refused

if TYPE_CHECKING:
    from memvet.schemas.writer import PublicKey, RegisteredWriter

app = typer.Typer()
writers = typer.Typer(no_args_is_help=True, help="Register who may write, and how far they are believed.")
app.add_typer(writers, name="writers")


def _several(text: str) -> Any:
    return typer.Option(help=f"{text} Repeat it for more.")


@command(writers)
def add(
    stores: Stores,
    account: Account,
    name: Annotated[str | None, typer.Argument(help="The writer. One that exists is updated.")] = None,
    file: Annotated[Path | None, typer.Option(help="A fleet's writers, in YAML, in place of a name.")] = None,
    tenant: Annotated[list[str] | None, _several("A tenant that it may write in, or `*`.")] = None,
    source_type: Annotated[list[str] | None, _several("A source type. Default: all but system.")] = None,
    scope: Annotated[list[str] | None, _several("A scope. Default: run and user.")] = None,
    purpose: Annotated[list[str] | None, _several("A purpose. Default: any.")] = None,
    ceiling: Annotated[
        Literal["claim", "stated", "verified"] | None, typer.Option(help="Its highest tier. Default: claim.")
    ] = None,
    ask_subject: Annotated[
        bool | None, typer.Option(help="Hold its writes until each subject allows it.")
    ] = None,
    seals: Annotated[bool | None, typer.Option(help="Refuse its plain Kafka records from now on.")] = None,
    public_key: Annotated[list[str] | None, _several("Its Ed25519 key, in base64url.")] = None,
    new_key: Annotated[
        Path | None, typer.Option(help="Make it a key, and save the private half here.")
    ] = None,
    overlap_hours: Annotated[
        float, typer.Option(min=0, help="With a new key, how long its earlier keys stay good.")
    ] = 24,
    actor: Actor = "operator",
    json: Json = False,
) -> None:
    """Register a writer or a fleet, or change its bounds or key.

    For a writer that exists, a list that you give replaces the old list, and what you leave out stays. A file
    replaces all the bounds of each writer in it. Narrower bounds also narrow the writer's tokens.

    A new key ends the writer's other keys after the overlap, and an ended key cannot return.
    """
    from memvet.formats.signing import Signer
    from memvet.formats.yaml_files import read_yaml
    from memvet.schemas.writer import Fleet, FleetWriter, Registration, Writer
    from memvet.services.access.management import add_writers, list_writers

    given = {
        "tenants": tenant,
        "source_types": source_type,
        "scopes": scope,
        "purposes": purpose,
        "ceiling": ceiling,
        "ask_subject": ask_subject,
        "public_keys": public_key,
        "seals": seals,
    }
    changes = {field: value for field, value in given.items() if value is not None}
    if bool(name) == bool(file) or (file and (changes or new_key)):
        raise typer.BadParameter("give a name with its options, or a file alone", param_hint="NAME or --file")
    with account.open(stores, actor, create=True) as call:
        if file:
            fleet = list(read_yaml(file, Fleet).writers)
        else:
            known = [
                writer.model_dump(include=set(Writer.model_fields))
                for writer in call(list_writers)
                if writer.name == name
            ]
            if not (known or tenant):
                raise typer.BadParameter("a new writer needs one", param_hint="--tenant")
            fleet = [FleetWriter.model_validate({"name": name, **(known[0] if known else {}), **changes})]
        if new_key:
            keys = (*fleet[0].public_keys, Signer.create(new_key).public_key)
            fleet = [fleet[0].model_copy(update={"public_keys": keys})]
        try:
            registered = call(add_writers, Registration(writers=tuple(fleet), overlap_hours=overlap_hours))
        except (InvalidInput, Refused):
            if new_key:
                new_key.unlink()
            raise
    _show(registered, json)
    for writer in registered:
        if writer.revoked_at:
            notice(f"{writer.name} is revoked, and was passed over. Take it out of the file.")
    if new_key:
        notice(f"The private key is in {new_key}. memvet keeps no copy.")


@command(writers, "list")
def list_all(stores: Stores, account: Account, json: Json = False) -> None:
    """List the writers.

    Each key shows when Kafka last received a record that it signed, to within five minutes. Revoked and
    expired keys count too.
    """
    from memvet.services.access.management import list_writers

    with account.open(stores) as call:
        _show(call(list_writers), json)


@command(writers, "sealing-key")
def sealing_key(
    stores: Stores,
    tenant: Annotated[str | None, label_option("For one tenant. Default: all.")] = None,
    json: Json = False,
) -> None:
    """Print what a writer seals its Kafka records with. It is always JSON. Give it to writers alone."""
    from memvet.services.access.sealing import get_sealing_key

    with stores.open() as deployment:
        emit(get_sealing_key(deployment, operator(), tenant))


@command(writers)
def revoke(
    name: Annotated[str, typer.Argument(help="The writer.")],
    stores: Stores,
    account: Account,
    reason: Annotated[str, typer.Option(help="Why, for the audit log.")] = "no reason given",
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first, at a terminal.")] = False,
    actor: Actor = "operator",
    json: Json = False,
) -> None:
    """Refuse a writer's records and tokens for good.

    Its records that still wait in Kafka are refused too, since its key may be stolen. What it wrote stays:
    `memvet revoke --writer` removes that.
    """
    from memvet.schemas.review import Reasoned
    from memvet.services.access.management import end_writer

    if sys.stdin.isatty() and not yes:
        notice(f"This is for good. `memvet pause --writer {name}` stops it for now.")
        typer.confirm(f"Revoke {name}?", abort=True, err=True)
    with account.open(stores, actor) as call:
        _show([call(end_writer, name, Reasoned(reason=reason))], json)


@command(writers)
def answer(
    name: Annotated[str, typer.Argument(help="The writer.")],
    allow: Annotated[bool, typer.Option("--allow/--refuse", help="What the subject said.")],
    tenant: Tenant,
    subject: Annotated[str, label_option("The person who answered.")],
    signing: Signing,
    stores: Stores,
    json: Json = False,
) -> None:
    """Record a subject's answer to a writer that is new to them."""
    from memvet.schemas.review import GrantRequest
    from memvet.services.subjects.writers import record_answer

    signoff = signing.signoff()
    request = GrantRequest(subject_id=subject, writer=name, allowed=allow, reason=signoff.reason)
    with stores.open() as deployment:
        decisions = record_answer(deployment, operator(signoff.actor), tenant, request)
    if json:
        for decision in decisions:
            emit(decision)
    else:
        say(
            f"{'Allowed' if allow else 'Refused'} {name}, and decided {counted(len(decisions), 'waiting candidate')}."
        )


def _show(registered: list["RegisteredWriter"], json: bool) -> None:
    if json:
        for writer in registered:
            emit(writer)
        return
    rows = [
        (
            writer.name,
            "revoked" if writer.revoked_at else writer.ceiling,
            *(",".join(names) for names in (writer.tenants, writer.scopes, writer.source_types)),
            ", ".join(map(_key_text, writer.keys)),
        )
        for writer in registered
    ]
    table(["writer", "ceiling", "tenants", "scopes", "source types", "keys"], rows)


def _key_text(key: "PublicKey") -> str:
    used = f"last used {key.last_used_at:%Y-%m-%d %H:%M} UTC" if key.last_used_at else "no use seen"
    return f"{key.public_key} ({used}{f'; valid until {day(key.expires_at)}' if key.expires_at else ''})"
