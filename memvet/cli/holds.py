"""`memvet pause`, `resume`, `freeze`, `unfreeze`, `legal-hold`, `holds` and `kept`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated
from unicodedata import normalize

import typer

from memvet.cli.account import Account
from memvet.cli.options import Actor, Json, Signing, Stores, Subject, Tenant, command, label_option
from memvet.cli.output import counted, day, emit, notice, say, table
from memvet.errors import NotFound, Refused

if TYPE_CHECKING:
    from memvet.schemas.holds import Hold, Lifted
    from memvet.schemas.vocabulary import HoldKind, HoldTarget

app = typer.Typer()
legal = typer.Typer(no_args_is_help=True, help="Keep what would be removed, until the hold is lifted.")
app.add_typer(legal, name="legal-hold")

AnyTenant = Annotated[str | None, label_option("The tenant. Default: every tenant.")]
PausedTenant = Annotated[
    str | None, label_option("The tenant. Alone, it is what is paused. A writer without it: every tenant.")
]
Person = Annotated[str, label_option("The person whom the memories are about.")]
Writer = Annotated[str | None, label_option("A writer's name.")]
Source = Annotated[str | None, label_option("A source's ref.")]
Purpose = Annotated[str | None, label_option("A purpose.")]
Everything = Annotated[bool, typer.Option("--all", help="List the lifted ones too.")]

_NOUNS = {"legal": "Legal hold", "freeze": "Freeze", "pause": "Pause"}


@command(app)
def pause(
    signing: Signing,
    stores: Stores,
    account: Account,
    tenant: PausedTenant = None,
    writer: Writer = None,
    source: Source = None,
    hide: Annotated[bool, typer.Option("--hide", help="Take its memories out of recall meanwhile.")] = False,
    json: Json = False,
) -> None:
    """Stop a writer, a source or a tenant for now. Its records wait, and enter on resume."""
    _place(stores, account, signing, tenant, "pause", *_paused(tenant, writer, source), json, hide=hide)


@command(app)
def resume(
    signing: Signing,
    stores: Stores,
    account: Account,
    tenant: PausedTenant = None,
    writer: Writer = None,
    source: Source = None,
    json: Json = False,
) -> None:
    """End a pause. What waited goes through the gate, in the order of its arrival."""
    _lift(stores, account, signing, tenant, "pause", _paused(tenant, writer, source), json)


@command(app)
def freeze(
    tenant: Tenant, subject: Person, signing: Signing, stores: Stores, account: Account, json: Json = False
) -> None:
    """Take a person's memories out of recall without deleting them. New records about them wait."""
    _place(stores, account, signing, tenant, "freeze", "subject", subject, json)


@command(app)
def unfreeze(
    tenant: Tenant, subject: Person, signing: Signing, stores: Stores, account: Account, json: Json = False
) -> None:
    """Return a person's memories to recall, and let in what waited."""
    _lift(stores, account, signing, tenant, "freeze", ("subject", subject), json)


@command(legal)
def add(
    tenant: Tenant,
    signing: Signing,
    stores: Stores,
    account: Account,
    subject: Subject = None,
    source: Source = None,
    purpose: Purpose = None,
    json: Json = False,
) -> None:
    """Place a legal hold. Nothing changes until something would remove what it names."""
    _place(
        stores,
        account,
        signing,
        tenant,
        "legal",
        *_target({"subject": subject, "source": source, "purpose": purpose}),
        json,
    )


@command(legal)
def lift(
    tenant: Tenant,
    signing: Signing,
    stores: Stores,
    account: Account,
    hold_id: Annotated[str | None, typer.Argument(help="Any hold's id, in place of what it names.")] = None,
    subject: Subject = None,
    source: Source = None,
    purpose: Purpose = None,
    json: Json = False,
) -> None:
    """Lift a legal hold. What it kept is destroyed, unless another hold names it."""
    if hold_id and (subject or source or purpose):
        raise typer.BadParameter("give an id or a name, not both", param_hint="HOLD_ID")
    which = hold_id or _target({"subject": subject, "source": source, "purpose": purpose})
    _lift(stores, account, signing, tenant, "legal", which, json)


@command(legal, "list")
def list_legal(
    stores: Stores,
    account: Account,
    tenant: AnyTenant = None,
    everything: Everything = False,
    json: Json = False,
) -> None:
    """List the legal holds."""
    _show([hold for hold in _listed(stores, account, tenant, everything) if hold.kind == "legal"], json)


@command(app)
def holds(
    stores: Stores,
    account: Account,
    tenant: AnyTenant = None,
    everything: Everything = False,
    json: Json = False,
) -> None:
    """List the legal holds, freezes and pauses."""
    _show(_listed(stores, account, tenant, everything), json)


@command(app)
def kept(
    keeper_id: Annotated[str, typer.Argument(metavar="ID", help="A legal hold's id, or a removal's.")],
    tenant: Tenant,
    stores: Stores,
    account: Account,
    actor: Actor = "operator",
    json: Json = False,
) -> None:
    """Show what a legal hold or a rollback keeps. The audit log records that you looked."""
    from memvet.schemas.listing import every_item
    from memvet.services.removal.holds import list_kept

    with account.open(stores, actor) as call:
        items = every_item(partial(call, list_kept, tenant, keeper_id))
        if json:
            for item in items:
                emit(item)
        else:
            rows = [
                (item.record_id, item.kind, day(item.removed_at), item.subject_id, item.text)
                for item in items
            ]
            table(["record", "kind", "removed", "subject", "text"], rows)


def _target(options: "dict[HoldTarget, str | None]") -> "tuple[HoldTarget, str]":
    given = [(target, name) for target, name in options.items() if name]
    if len(given) != 1:
        raise typer.BadParameter(
            "give exactly one", param_hint=" or ".join(f"--{target}" for target in options)
        )
    return given[0]


def _paused(tenant: str | None, writer: str | None, source: str | None) -> "tuple[HoldTarget, str]":
    if source and not tenant:
        raise typer.BadParameter("a source needs one", param_hint="--tenant")
    return _target({"writer": writer, "source": source, "tenant": None if writer or source else tenant})


def _place(
    stores: Stores,
    account: Account,
    signing: Signing,
    tenant: str | None,
    kind: "HoldKind",
    target: "HoldTarget",
    name: str,
    json: bool,
    *,
    hide: bool = False,
) -> None:
    from memvet.schemas.holds import HoldRequest
    from memvet.services.removal.holds import place_hold

    signoff = account.signing(signing).signoff()
    request = HoldRequest(
        kind=kind, target=target, name=name, hide=hide, every_tenant=not tenant, reason=signoff.reason
    )
    with account.open(stores, signoff.actor) as call:
        hold = call(place_hold, tenant or "", request)
    if not hold.covered:
        notice(f"Nothing on record has this {target}. Check how it is spelt. It is in force all the same.")
    if json:
        emit(hold)
    else:
        hidden = " Its memories are out of recall." if hold.hides else ""
        say(
            f"{_NOUNS[kind]} {hold.hold_id} is in force. It names {counted(hold.covered, 'candidate')} so far.{hidden}"
        )


def _lift(
    stores: Stores,
    account: Account,
    signing: Signing,
    tenant: str | None,
    kind: "HoldKind",
    which: "str | tuple[HoldTarget, str]",
    json: bool,
) -> None:
    from memvet.schemas.review import Reasoned
    from memvet.services.removal.holds import lift_hold, list_holds

    signoff = account.signing(signing).signoff()
    with account.open(stores, signoff.actor) as call:
        ids = (
            [which]
            if isinstance(which, str)
            else _named(call(list_holds, tenant or ""), tenant, kind, *which)
        )
        for hold_id in ids:
            lifted = call(lift_hold, tenant or "", hold_id, Reasoned(reason=signoff.reason))
            (emit if json else _show_lifted)(lifted)


def _named(
    found: list["Hold"], tenant: str | None, kind: "HoldKind", target: "HoldTarget", name: str
) -> list[str]:
    """Pick the holds that a name stands for. With no tenant, those in any."""
    wanted = kind, target, normalize("NFC", name)
    named = [hold for hold in found if (hold.kind, hold.target, normalize("NFC", hold.name or "")) == wanted]
    ids = [hold.hold_id for hold in named if tenant in (None, hold.tenant_id)]
    unnamed = [hold.hold_id for hold in found if (hold.kind, hold.target, hold.name) == (kind, target, None)]
    if unnamed and not named:
        raise NotFound(
            "None is in force under this id, but an erased subject's has no name. "
            f"`memvet legal-hold lift ID` lifts any of these: {', '.join(unnamed)}."
        )
    if not named:
        raise NotFound(f"Nothing of this kind is in force on this {target}. `memvet holds` lists what is.")
    if not ids:
        raise Refused("This writer is paused in every tenant. Leave out --tenant to resume it.")
    if kind == "legal" and len(ids) > 1:  # Each may answer to another case.
        raise Refused(f"Several legal holds name this. Lift each by its id: {', '.join(ids)}.")
    return ids


def _show_lifted(hold: "Lifted") -> None:
    if hold.kind == "legal":
        result = f"{counted(hold.dropped, 'kept record')} destroyed."
    else:
        result = f"Admitted {hold.admitted:,}, quarantined {hold.quarantined:,}, rejected {hold.rejected:,}."
    others = (
        f" Another pause or freeze still holds {counted(hold.waiting, 'record')}." if hold.waiting else ""
    )
    say(f"{_NOUNS[hold.kind]} {hold.hold_id} is lifted. {result}{others}")


def _listed(stores: Stores, account: Account, tenant: str | None, everything: bool) -> list["Hold"]:
    from memvet.services.removal.holds import list_holds

    with account.open(stores) as call:
        return list(call(list_holds, tenant or "", everything=everything))


def _show(found: list["Hold"], json: bool) -> None:
    if json:
        for hold in found:
            emit(hold)
        return
    rows = [
        (
            *(hold.hold_id, hold.kind, hold.tenant_id or "*", f"{hold.target} {hold.name or '(erased)'}"),
            *(day(hold.at), day(hold.lifted_at), hold.actor, hold.waiting, hold.kept, hold.reason),
        )
        for hold in found
    ]
    table(["hold", "kind", "tenant", "of", "placed", "lifted", "actor", "waiting", "kept", "reason"], rows)
