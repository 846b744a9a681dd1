"""`memvet tokens`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from memvet.cli.account import Account
from memvet.cli.options import Actor, Json, Stores, command
from memvet.cli.output import emit, notice, say, table

if TYPE_CHECKING:
    from memvet.schemas.token import Token

app = typer.Typer()
tokens = typer.Typer(no_args_is_help=True, help="Issue and revoke the tokens of the API and the console.")
app.add_typer(tokens, name="tokens")


@command(tokens)
def add(
    name: Annotated[
        str, typer.Argument(help="Who will bear it, for the audit log. A writer's registered name.")
    ],
    role: Annotated[
        Literal["writer", "reader", "auditor", "reviewer", "officer", "operator"],
        typer.Option(help="What it may do."),
    ],
    tenant: Annotated[list[str], typer.Option(help="A tenant that it is for, or `*`. Repeat it for more.")],
    stores: Stores,
    account: Account,
    purpose: Annotated[
        list[str] | None, typer.Option(help="A purpose. Repeat it for more. Default: any.")
    ] = None,
    recall_role: Annotated[
        list[str] | None, typer.Option(help="A role of the policy that it may recall as. Repeat it for more.")
    ] = None,
    subject: Annotated[
        str | None, typer.Option(help="Bind a writer's or a reader's token to this one subject.")
    ] = None,
    days: Annotated[
        float | None,
        typer.Option(
            help="How long it lasts, up to 3650. Default: until revoked or, for a reviewer, officer or operator, "
            "until your own token ends."
        ),
    ] = None,
    actor: Actor = "operator",
    json: Json = False,
) -> None:
    """Issue a token, and print it alone on standard output."""
    from memvet.schemas.token import TokenRequest
    from memvet.schemas.vocabulary import ANY
    from memvet.services.access.management import add_token

    request = TokenRequest(
        name=name,
        role=role,
        tenants=tuple(tenant),
        purposes=tuple(purpose or [ANY]),
        recall_roles=tuple(recall_role or []),
        subject_id=subject,
        days=days,
    )
    with account.open(stores, actor, create=True) as call:
        issued = call(add_token, request)
    if json:
        emit(issued)
    else:
        say(issued.token)
        notice(f"Its id is {issued.token_id}. memvet keeps only a hash, and cannot show the token again.")


@command(tokens, "list")
def list_all(
    stores: Stores,
    account: Account,
    everything: Annotated[bool, typer.Option("--all", help="Expired and revoked ones too.")] = False,
    json: Json = False,
) -> None:
    """List the tokens, without their secrets."""
    from memvet.services.access.management import list_tokens

    with account.open(stores) as call:
        _show(call(list_tokens, everything=everything), json)


@command(tokens)
def revoke(
    token_id: Annotated[str, typer.Argument(help="From `memvet tokens list`.")],
    stores: Stores,
    account: Account,
    actor: Actor = "operator",
    json: Json = False,
) -> None:
    """Refuse a token from its next request on.

    The reviewers', officers' and operators' tokens that it issued are revoked too, within your tenants,
    except the one with which you call.
    """
    from memvet.services.access.tokens import revoke_token

    with account.open(stores, actor) as call:
        _show([call(revoke_token, token_id)], json)


def _show(found: list["Token"], json: bool) -> None:
    if json:
        for token in found:
            emit(token)
        return
    rows = [
        (
            token.token_id,
            token.name,
            token.role,
            ",".join(token.tenants),
            ",".join(token.purposes),
            token.subject_id or "",
            _end(token),
        )
        for token in found
    ]
    table(["id", "name", "role", "tenants", "purposes", "subject", "expires"], rows)


def _end(token: "Token") -> str:
    if token.revoked_at:
        return "revoked"
    return f"{token.expires_at:%Y-%m-%d %H:%M}" if token.expires_at else "never"
