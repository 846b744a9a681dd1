"""`memvet keys`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from memvet.cli.options import Actor, Json, Stores, command
from memvet.cli.output import counted, emit, say
from memvet.errors import Refused

if TYPE_CHECKING:
    from memvet.schemas.custody import Keys

app = typer.Typer()
keys = typer.Typer(no_args_is_help=True, help="Rotate the master key, or move it to Vault.")
app.add_typer(keys, name="keys")


@command(keys)
def rotate(stores: Stores, actor: Actor = "operator", json: Json = False) -> None:
    """Move every data key under a new master key.

    It rewrites the key file, so it must be able to write to that file's folder. In Vault, it adds a version of
    the transit key instead. Processes that read the same key file may keep running. After a crash everything
    still opens: run it again.

    The sealing key changes too. The Python client fetches the new one within a minute.
    """
    from memvet.services.custody.keys import rotate_master_key

    with stores.open() as deployment:
        result = rotate_master_key(deployment, actor)
    if json:
        emit(result)
    else:
        _show_rotation(result, f"Copy {deployment.settings.key_file} to safety if it has changed")


@command(keys)
def move(
    stores: Stores,
    vault: Annotated[str, typer.Option(help="Its address. The token is VAULT_TOKEN.", metavar="URL")],
    transit_key: Annotated[
        str, typer.Option(help="The key's name. Give each deployment its own.")
    ] = "memvet",
    transit_mount: Annotated[str, typer.Option(help="The path of the transit engine.")] = "transit",
    vault_namespace: Annotated[str | None, typer.Option(help="The namespace, if it has them.")] = None,
    existing_key: Annotated[
        bool, typer.Option("--existing-key", help="Take a key that was made for this deployment alone.")
    ] = False,
    actor: Actor = "operator",
    json: Json = False,
) -> None:
    """Move the master key to HashiCorp Vault.

    It makes two transit keys, NAME and NAME-file, and then rotates to the first. Never delete either: without
    them no ledger opens. The key file is still needed, but opens nothing without Vault. For a new deployment,
    run `memvet migrate` first.

    The token is VAULT_TOKEN, or else the file ~/.vault-token, which is read at each request. memvet renews
    no token, so let Vault Agent keep that file. VAULT_CACERT, VAULT_CLIENT_CERT and VAULT_CLIENT_KEY apply.
    """
    from memvet.schemas.custody import TransitKey
    from memvet.services.custody.keys import move_to_vault

    key = TransitKey(address=vault, name=transit_key, mount=transit_mount, namespace=vault_namespace)
    with stores.open() as deployment:
        result = move_to_vault(deployment, key, actor, existing=existing_key)
    if json:
        emit(result)
    else:
        _show_rotation(result, f"Replace every copy of {deployment.settings.key_file}")


@command(keys)
def retire(
    stores: Stores,
    yes: Annotated[bool, typer.Option("--yes", help="Go on though no backup is known to be newer.")] = False,
    actor: Actor = "operator",
    json: Json = False,
) -> None:
    """Delete the earlier master keys.

    Backups from before the rotation then open only with an old copy of the key file or, in Vault, not at
    all. So it asks first, unless `memvet backup` has run since the rotation. On PostgreSQL it always asks.

    Writers' keys are not affected. What Kafka has already received can still be opened and replayed.
    """
    from memvet.services.custody.keys import retire_master_keys

    with stores.open() as deployment:
        try:
            result = retire_master_keys(deployment, actor, strand_backups=yes)
        except Refused as error:
            if error.code != "strands_backups":
                raise
            if not (sys.stdin.isatty() and typer.confirm(f"{error} Retire them?", err=True)):
                raise Refused(f"Nothing was retired. {error} Take one first, or add --yes.") from None
            result = retire_master_keys(deployment, actor, strand_backups=True)
    if json:
        emit(result)
    else:
        say(f"Retired {counted(len(result.retired), 'master key')}. Only {result.master_id} is left.")


def _show_rotation(result: "Keys", first_step: str) -> None:
    say(f"Master key {result.master_id} now wraps {counted(result.data_keys, 'data key')}.")
    say(f"{first_step}, take a backup, and then run `memvet keys retire`.")
