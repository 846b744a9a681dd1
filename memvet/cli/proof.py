"""`memvet proof`, `mentions` and `tenants`, and what `erase --verify` does."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memvet.cli.account import Account
from memvet.cli.options import Actor, DryRun, Json, Signing, Stores, Tenant, command, label_option
from memvet.cli.output import counted, day, emit, labelled, notice, say, table
from memvet.errors import InvalidInput

if TYPE_CHECKING:
    from memvet.schemas.proof import ErasureCheck, RemovalReceipt
    from memvet.schemas.removal import Remnant

app = typer.Typer()
proof = typer.Typer(no_args_is_help=True, help="Read, sign and check the receipts of removals.")
tenants = typer.Typer(no_args_is_help=True, help="List the tenants, or offboard one.")
app.add_typer(proof, name="proof")
app.add_typer(tenants, name="tenants")

RemovalId = Annotated[str, typer.Argument(help="From `memvet removals`.")]

_FINDINGS = {
    "erased": "Yes. Nothing of this person is in the ledger or the index.",
    "never_erased": "No. This tenant has erased nobody under this id.",
    "left": "No. They were erased, but something is left.",
    "returned": "No. They were erased, and have returned since.",
    "held": "No. They were erased, but a legal hold keeps some of it.",
    "index_unreachable": "Not known. The ledger has nothing of them, but the index could not be asked.",
    "unconfirmed": "Not yet. Nothing of them was found, but the removal is not confirmed. Run `memvet sweep`.",
}
_REMNANTS = {
    "tokens": "The writer's tokens can still recall, until `memvet tokens revoke` ends them: {ids}",
    "writes": "New writes are still accepted. `memvet revoke` bars them.",
    "recalls": "Recalls that gave it to an agent, which may have a copy: {count}",
    "actions": "Actions that used it, and are not undone: {count}",
    "mirrors": "A mirror keeps its copy until it next checks with memvet, and an earlier export for good.",
    "topics": "Kafka's topics, until {until}.",
    "backups": "Any backup that has it, until {until}. A restore removes it again.",
}


@command(proof)
def show(removal_id: RemovalId, tenant: Tenant, stores: Stores, account: Account, json: Json = False) -> None:
    """Print a removal's whole receipt, as it stands now."""
    from memvet.services.removal.receipts import get_removal

    with account.open(stores) as call:
        (emit if json else _show_receipt)(call(get_removal, tenant, removal_id))


@command(proof)
def sign(
    removal_id: RemovalId,
    tenant: Tenant,
    stores: Stores,
    account: Account,
    subject: Annotated[str | None, label_option("Name this person in it, if it erased them.")] = None,
    actor: Actor = "operator",
    json: Json = False,
) -> None:
    """Print that receipt, signed."""
    from memvet.schemas.proof import SigningRequest
    from memvet.services.removal.signed import sign_receipt

    with account.open(stores, actor) as call:
        receipt = call(sign_receipt, tenant, removal_id, SigningRequest(subject_id=subject))
    emit(receipt) if json else say(receipt.signed)


@command(proof)
def key(tenant: Tenant, stores: Stores, account: Account, json: Json = False) -> None:
    """Print the public key that checks signed receipts."""
    from memvet.services.removal.signed import get_receipt_key

    with account.open(stores) as call:
        public = call(get_receipt_key, tenant)
    emit(public) if json else print(public.pem, end="")


@command(proof)
def check(
    file: Annotated[Path, typer.Argument(help="A signed receipt.")],
    key: Annotated[Path, typer.Option(help="What `memvet proof key` printed.")],
    json: Json = False,
) -> None:
    """Check a signed receipt, and print what it says. It needs no store and no master key."""
    from memvet.formats.signed_receipts import check_receipt
    from memvet.schemas.proof import Attestation

    try:
        payload = check_receipt(file.read_text("utf-8-sig"), key.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise InvalidInput("Save the receipt and the key as UTF-8.") from None
    if json:
        return emit(payload)
    receipt = Attestation.model_validate(payload, extra="ignore")
    say(f"The signature is good. This was so on {receipt.signed_at:%Y-%m-%d %H:%M} UTC:")
    if receipt.subject_id:
        say(f"Person: {receipt.subject_id}")
    return _show_receipt(receipt)


@command(app)
def mentions(
    name: Annotated[str, typer.Argument(help="In any case and order, with or without accents.")],
    tenant: Tenant,
    stores: Stores,
    account: Account,
    subject: Annotated[str | None, label_option("Leave out this person's own records.")] = None,
    actor: Actor = "operator",
    json: Json = False,
) -> None:
    """Find a person's name in a tenant's records. `memvet erase --memory ID` erases one."""
    from memvet.schemas.listing import every_item
    from memvet.schemas.proof import MentionRequest
    from memvet.services.reports.mentions import find_mentions

    count = 0
    with account.open(stores, actor) as call:
        for mention in every_item(
            lambda at: call(find_mentions, tenant, MentionRequest(name=name, subject_id=subject, cursor=at))
        ):
            count += 1
            if json:
                emit(mention)
            else:
                say(mention.text)
                whose = labelled(subject=mention.subject_id, scope=mention.scope)
                say(f"  {mention.kind} {mention.record_id} · {day(mention.at)} · {whose}")
    if not json:
        say(f"Found in {counted(count, 'record')}.")


@command(tenants, "list")
def list_tenants(stores: Stores, account: Account, json: Json = False) -> None:
    """List the tenants, with what each holds."""
    from memvet.services.removal.tenants import summarise_tenants

    with account.open(stores) as call:
        found = call(summarise_tenants)
    if json:
        for row in found:
            emit(row)
    else:
        counts = ["memories", "people", "held", "legal_holds", "writers", "tokens"]
        table(
            ["tenant", *(name.replace("_", " ") for name in counts), "offboarded"],
            [
                [row.tenant_id, *(getattr(row, name) for name in counts), day(row.offboarded_at)]
                for row in found
            ],
        )


@command(tenants)
def offboard(
    tenant: Tenant,
    signing: Signing,
    stores: Stores,
    account: Account,
    dry_run: DryRun = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first, at a terminal.")] = False,
    json: Json = False,
) -> None:
    """Erase a whole tenant for good.

    Its records, keys and index points go, with the global memories that it wrote. Tokens and writers for it
    alone are revoked, your own included, and those for several tenants keep the others. Later writes are
    rejected as `erased.tenant`, and recalls and imports are refused.

    Its audit log, decisions' codes and removals' receipts stay, and so do its overrides in the policy. What
    a legal hold names is kept out of recall until the hold is lifted, and until then the receipt is
    incomplete. A restore offboards it again, and so does an import of a later export.
    """
    from memvet.schemas.removal import RemovalRequest
    from memvet.services.removal.tenants import offboard_tenant

    signoff = account.signing(signing).signoff(dry_run=dry_run)
    if sys.stdin.isatty() and not (yes or dry_run):
        notice("This is for good, and no backup brings it back. --dry-run shows what it would reach.")
        typer.confirm(f"Offboard {tenant}?", abort=True, err=True)
    with account.open(stores, signoff.actor) as call:
        receipt = call(offboard_tenant, tenant, RemovalRequest(reason=signoff.reason, dry_run=dry_run))
    if json:
        emit(receipt)
    elif dry_run:
        say(f"Nothing is changed. Offboarding would reach: {_listed(receipt.counts)}.")
        _show_holds(receipt)
    else:
        _show_receipt(receipt)
        say(f"Signed: {receipt.signed or 'not yet. Use `memvet proof sign`.'}")


def verify(stores: Stores, account: Account, actor: str, tenant: str, subject: str, json: bool) -> None:
    from memvet.schemas.review import AboutSubject
    from memvet.services.removal.verify import verify_erasure

    with account.open(stores, actor) as call:
        found = call(verify_erasure, tenant, AboutSubject(subject_id=subject))
    (emit if json else _show_check)(found)
    if not found.erased:
        raise typer.Exit(1)


def _show_check(found: "ErasureCheck") -> None:
    say(_FINDINGS[found.finding])
    if found.erased_at:
        say(f"Erased on {found.erased_at:%Y-%m-%d %H:%M} UTC, by removal {found.removal_id}.")
    for heading, counts in {"On record": found.left, "Recorded since": found.since}.items():
        if counts:
            say(f"{heading}: {_listed(counts)}.")
    if found.kept:
        say(f"Under a legal hold: {counted(found.kept, 'record')}.")


def _show_receipt(receipt: "RemovalReceipt") -> None:
    facts = {
        "Removal": f"{receipt.removal_id} ({receipt.kind})",
        "Tenant": receipt.tenant_id,
        "Of": receipt.name,
        "For": "one person" if receipt.one_person else "",
        "Period": receipt.since and f"{receipt.since:%Y-%m-%d %H:%M} to {receipt.until:%Y-%m-%d %H:%M} UTC",
        "Made": f"{receipt.at:%Y-%m-%d %H:%M} UTC, by {receipt.actor}",
        "Reason": receipt.reason,
        "Reached": _listed(receipt.counts),
        "Complete": day(receipt.completed_at) or "no",
        "Undone": day(receipt.undone_at),
        "Later writes": "refused" if receipt.blocked else "",
        "Key destroyed": day(receipt.key_destroyed_at),
        "Its last copy is gone by": day(receipt.key_forgotten_by),
        "The topics forget by": day(receipt.topics_forget_by),
        "Backups forget by": day(receipt.backups_forget_by),
    }
    for name, fact in facts.items():
        if fact:
            say(f"{name}: {fact}")
    _show_holds(receipt)
    show_remnants(receipt.outlives)


def show_remnants(remnants: "list[Remnant]") -> None:
    if remnants:
        say("What outlives it:")
    for remnant in remnants:
        until = day(remnant.until) or "some time after its legal holds are lifted"
        line = _REMNANTS[remnant.kind].format(count=remnant.count, ids=", ".join(remnant.ids), until=until)
        say(f"  {line}")


def _show_holds(receipt: "RemovalReceipt") -> None:
    standing = {kept.hold_id: kept for kept in receipt.kept}
    for kept in ({kept.hold_id: kept for kept in receipt.was_kept} | standing).values():
        state = "Kept" if kept.hold_id in standing else "Was kept"
        say(
            f"{state} under legal hold {kept.hold_id}: {counted(kept.records, 'record')}. Reason: {kept.reason}"
        )


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in counts.items())
