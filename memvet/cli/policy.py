"""`memvet policy`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memvet.cli.account import Account
from memvet.cli.options import Json, Signing, Stores, Tenant, command
from memvet.cli.output import day, emit, notice, say, table

if TYPE_CHECKING:
    from memvet.schemas.policy import Policy

app = typer.Typer()
policy = typer.Typer(no_args_is_help=True, help="Check, activate and inspect policies.")
app.add_typer(policy, name="policy")


@command(policy)
def check(
    stores: Stores,
    file: Annotated[Path | None, typer.Argument(help="The policy file. Default: --policy.")] = None,
    json: Json = False,
) -> None:
    """Validate a policy file, and print its version."""
    from memvet.classifiers.detectors import build_detectors
    from memvet.formats.yaml_files import read_yaml
    from memvet.schemas.policy import Policy

    path = file or stores.policy
    if path is None:
        raise typer.BadParameter("name the policy file", param_hint="FILE")
    checked = read_yaml(path, Policy)
    build_detectors(checked.detection)
    if json:
        emit({"version": checked.version})
    else:
        say(f"{path} is valid. Its version is {checked.version}.")


@command(policy)
def activate(
    name: Annotated[str, typer.Argument(help="A policy file, or an earlier version.")],
    signing: Signing,
    stores: Stores,
    account: Account,
    json: Json = False,
) -> None:
    """Switch every worker and server to one policy.

    With a token, the policy cannot name new `detection.weights` or a new `detection.spacy_pipeline`, since
    those are files that the server loads.
    """
    from memvet.formats.yaml_files import read_yaml
    from memvet.schemas.activation import ActivationRequest
    from memvet.schemas.policy import Policy
    from memvet.services.access import policies

    signoff = signing.signoff(default_reason="no reason given")
    with account.open(stores, signoff.actor, create=True) as call:
        if Path(name).exists():
            chosen = read_yaml(Path(name), Policy)
        else:
            chosen = Policy.model_validate(call(policies.get_policy, name).document)
        version = call(
            policies.activate_policy, ActivationRequest(policy=chosen, reason=signoff.reason)
        ).version
    if json:
        emit({"version": version})
    else:
        say(f"Policy {version} is active.")


@command(policy)
def history(stores: Stores, account: Account, json: Json = False) -> None:
    """List every policy version that this ledger has seen."""
    from memvet.services.access import policies

    with account.open(stores) as call:
        versions = call(policies.history)
    if json:
        for version in versions:
            emit(version)
        return
    rows = [
        (
            version.version,
            day(version.first_seen_at),
            "active" if version.active else "",
            "; ".join(f"{day(act.at)} by {act.actor}: {act.reason}" for act in version.activations),
        )
        for version in versions
    ]
    table(["version", "first seen", "", "activations"], rows)


@command(policy)
def show(
    stores: Stores,
    account: Account,
    version: Annotated[str | None, typer.Argument(help="Default: the policy in force.")] = None,
    json: Json = False,
) -> None:
    """Print a policy in full, with its defaults."""
    import yaml

    from memvet.schemas.policy import Policy
    from memvet.services.access.policies import get_policy

    if version or account.token:
        with account.open(stores) as call:
            shown = Policy.model_validate(call(get_policy, version).document)
    else:
        shown = _in_force(stores)
    # An override stays as it was written: its defaults would hide the settings beneath it.
    overrides = {name: shown.document.get(name, {}) for name in ("tenants", "category_overrides")}
    document = shown.model_dump(mode="json") | overrides
    document["budgets"]["writers"] = shown.document.get("budgets", {}).get("writers", {})
    if json:
        emit(document)
    else:
        yaml.safe_dump(document, sys.stdout, allow_unicode=True, sort_keys=False)


@command(policy)
def register(tenant: Tenant, stores: Stores, json: Json = False) -> None:
    """Print a tenant's processing register as CSV."""
    from memvet.formats.spreadsheet import csv_lines
    from memvet.services.access.policies import processing_register

    entries = processing_register(_in_force(stores), tenant)
    if json:
        emit(entries)
    elif entries:
        sys.stdout.writelines(csv_lines(list(entries[0]), (entry.values() for entry in entries)))
    else:
        notice("The policy lists no purposes, categories or kinds for this tenant.")


def _in_force(stores: Stores) -> "Policy":
    """Give the policy in force. A policy file, or the defaults, can be read before there is a store."""
    from memvet.formats.yaml_files import read_yaml
    from memvet.schemas.policy import Policy

    if stores.policy:
        return read_yaml(stores.policy, Policy)
    if stores == Stores() and not stores.data.exists():
        return Policy()
    with stores.open() as deployment:
        return deployment.policy()
