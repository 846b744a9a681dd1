"""`memvet revoke`, `rollback`, `erase` and `removals`."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from memvet.cli.options import (
    DryRun,
    Json,
    Signing,
    Stores,
    Subject,
    Tenant,
    Until,
    command,
    label_option,
    moment_option,
)
from memvet.cli.output import counted, day, emit, notice, say, show_memory, table

if TYPE_CHECKING:
    from memvet.schemas.removal import Removal, Revocation
    from memvet.services.revoke import Revocable

app = typer.Typer()


@command(app)
def revoke(
    tenant: Tenant,
    signing: Signing,
    stores: Stores,
    source: Annotated[str | None, label_option("A source's ref.")] = None,
    writer: Annotated[str | None, label_option("A writer's name.")] = None,
    purpose: Annotated[str | None, label_option("A purpose; with --subject, for one person only.")] = None,
    consent: Annotated[str | None, label_option("A consent_ref.")] = None,
    subject: Subject = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Remove all that rests on a source, writer, purpose or consent, and refuse it from now on."""
    from memvet.services import revoke as revoking

    options: dict[Revocable, str | None] = {
        "source": source,
        "writer": writer,
        "purpose": purpose,
        "consent": consent,
    }
    given = [(kind, name) for kind, name in options.items() if name]
    if len(given) != 1:
        raise typer.BadParameter("give exactly one", param_hint="--source, --writer, --purpose or --consent")
    if subject and not purpose:
        raise typer.BadParameter("it narrows only a --purpose", param_hint="--subject")
    signoff = signing.signoff(dry_run=dry_run)
    with stores.open_existing() as core:
        receipt = revoking.revoke(core, tenant, *given[0], signoff, subject_id=subject, dry_run=dry_run)
    (emit if json else _show_revocation)(receipt)


@command(app)
def rollback(
    tenant: Tenant,
    since: Annotated[datetime, moment_option("Undo what was received from then on.")],
    signing: Signing,
    stores: Stores,
    writer: Annotated[str | None, label_option("The writer whose changes to undo.")] = None,
    source: Annotated[str | None, label_option("The source whose changes to undo.")] = None,
    until: Until = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Undo a writer's or a source's changes, restoring what they replaced."""
    from memvet.services.revoke import roll_back

    if not (writer or source):
        raise typer.BadParameter("give one or both", param_hint="--writer or --source")
    signoff = signing.signoff(dry_run=dry_run)
    with stores.open_existing() as core:
        receipt = roll_back(
            core, tenant, signoff, since=since, until=until, writer=writer, source=source, dry_run=dry_run
        )
    (emit if json else _show_revocation)(receipt)


@command(app)
def erase(
    tenant: Tenant,
    signing: Signing,
    stores: Stores,
    subject: Subject = None,
    memory: Annotated[str | None, label_option("One memory's id, in place of a subject.")] = None,
    block: Annotated[bool, typer.Option("--block", help="Refuse the subject's future writes too.")] = False,
    json: Json = False,
) -> None:
    """Erase a subject, or one memory, with its history and derivatives."""
    from memvet.services.erase import erase_memory, erase_subject

    if bool(subject) == bool(memory) or (block and memory):
        raise typer.BadParameter("give one; --block goes with a subject", param_hint="--subject or --memory")
    signoff = signing.signoff()
    with stores.open_existing() as core:
        if subject:
            receipt = erase_subject(core, tenant, subject, signoff, block=block)
        else:
            receipt = erase_memory(core, tenant, memory or "", signoff)
    if not receipt.candidates:
        notice("Nothing was on record for this subject in this tenant. Check how both are spelt.")
    if json:
        emit(receipt)
        return
    say(
        f"Erased {counted(receipt.memory_count, 'memory', 'memories')}, {counted(receipt.candidates, 'candidate')}, "
        f"{counted(receipt.receipts, 'receipt')} and {counted(receipt.actions, 'action')}."
    )
    if receipt.key_destroyed:
        say("The subject's key is destroyed.")
    if receipt.blocked:
        say("Their future writes will be refused.")
    say(
        f"The topics forget the rest by {day(receipt.topics_forget_by)}, and backups by {day(receipt.backups_forget_by)}."
    )
    _show_completion(receipt)


@command(app)
def removals(tenant: Tenant, stores: Stores, json: Json = False) -> None:
    """List a tenant's revocations, rollbacks and erasures, and whether each is complete."""
    from memvet.services.removal_receipts import list_removals

    with stores.open() as core:
        found = list_removals(core, tenant)
    if json:
        for removal in found:
            emit(removal)
    else:
        rows = [
            (
                one.removal_id,
                day(one.at),
                one.kind,
                one.name,
                one.actor,
                one.memory_count,
                day(one.completed_at) or "pending",
            )
            for one in found
        ]
        table(["removal", "date", "kind", "of", "actor", "memories", "complete"], rows)


def _show_revocation(receipt: "Revocation") -> None:
    removed = counted(len(receipt.memories), "memory", "memories")
    say(
        f"{'Would remove' if receipt.dry_run else 'Removed'} {removed} and {counted(receipt.held, 'held candidate')}."
    )
    for memory in receipt.memories:
        show_memory(memory, "  ")
    sections = {
        "Staying, on other supports or purposes": receipt.weakened,
        "Restored": receipt.restored,
        "Recalls that returned them": receipt.recalls,
        "Actions that used them": [
            f"{one.name} on {day(one.at)}, {one.action_id}" for one in receipt.actions
        ],
        "Written afterwards by those runs, for review": receipt.sent_to_review,
    }
    for heading, lines in sections.items():
        if lines:
            say(f"{heading}:")
            for line in lines:
                say(f"  {line}")
    if not receipt.dry_run:
        _show_completion(receipt)


def _show_completion(receipt: "Removal") -> None:
    pending = "nothing of it can be recalled, but the index has yet to confirm. See `memvet removals`"
    say(f"Removal {receipt.removal_id}: {'complete' if receipt.complete else pending}.")
