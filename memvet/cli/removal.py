"""`memvet revoke`, `rollback`, `erase` and `removals`."""

import shlex
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from memvet.cli import proof
from memvet.cli.account import Account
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
from memvet.cli.output import counted, day, emit, notice, plain, say, show_memory, table

if TYPE_CHECKING:
    from memvet.schemas.removal import Erasure, Incident, IncidentRequest, Removal, Revocable, Revocation

app = typer.Typer()

OneTenant = Annotated[str | None, label_option("The tenant.")]
AllTenants = Annotated[
    bool, typer.Option("--all-tenants", help="With --writer alone: wherever it has written.")
]


@command(app)
def revoke(
    signing: Signing,
    stores: Stores,
    account: Account,
    tenant: OneTenant = None,
    all_tenants: AllTenants = False,
    source: Annotated[str | None, label_option("A source's ref.")] = None,
    writer: Annotated[str | None, label_option("A writer's name.")] = None,
    purpose: Annotated[str | None, label_option("A purpose; with --subject, for one person only.")] = None,
    consent: Annotated[str | None, label_option("A consent_ref.")] = None,
    subject: Subject = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Withdraw a source, writer, purpose or consent. All that rests on it goes, and it is refused from now on."""
    from memvet.schemas.removal import IncidentRequest, RevocationRequest
    from memvet.services.removal import revoke as revoking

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
    signoff = account.signing(signing).signoff(dry_run=dry_run)
    ((kind, name),) = given
    if not (tenant := _one_tenant(tenant, all_tenants, kind == "writer")):
        spanning = IncidentRequest(remedy="revoke", writer=name, reason=signoff.reason, dry_run=dry_run)
        return _remove_everywhere(stores, account, signoff.actor, spanning, json)
    request = RevocationRequest(
        kind=kind, name=name, subject_id=subject, reason=signoff.reason, dry_run=dry_run
    )
    with account.open(stores, signoff.actor) as call:
        return _report(call(revoking.revoke, tenant, request), json)


@command(app)
def rollback(
    since: Annotated[datetime, moment_option("Undo what was received from then on.")],
    signing: Signing,
    stores: Stores,
    account: Account,
    tenant: OneTenant = None,
    all_tenants: AllTenants = False,
    writer: Annotated[str | None, label_option("The writer whose changes to undo.")] = None,
    source: Annotated[str | None, label_option("The source whose changes to undo.")] = None,
    until: Until = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Undo a writer's or a source's changes. What they replaced is restored.

    It destroys nothing yet: what it takes stays sealed for `memvet undo`, for the policy's
    `lifetimes.history_days`. No replay admits that period's writes again.
    """
    from memvet.schemas.removal import IncidentRequest, RollbackRequest
    from memvet.services.removal.revoke import roll_back

    if not (writer or source):
        raise typer.BadParameter("give one or both", param_hint="--writer or --source")
    signoff = account.signing(signing).signoff(dry_run=dry_run)
    request = RollbackRequest(
        since=since, until=until, writer=writer, source=source, reason=signoff.reason, dry_run=dry_run
    )
    if not (tenant := _one_tenant(tenant, all_tenants, not source)):
        spanning = IncidentRequest(remedy="rollback", **request.model_dump(exclude={"source"}))
        return _remove_everywhere(stores, account, signoff.actor, spanning, json)
    with account.open(stores, signoff.actor) as call:
        return _report(call(roll_back, tenant, request), json)


@command(app)
def undo(
    removal_id: Annotated[str, typer.Argument(help="The rollback's id, from `memvet removals`.")],
    tenant: Tenant,
    signing: Signing,
    stores: Stores,
    account: Account,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Put back what a rollback took. What has been erased or revoked since stays away."""
    from memvet.schemas.removal import RemovalRequest
    from memvet.services.removal.undo import undo_rollback

    signoff = account.signing(signing).signoff(dry_run=dry_run)
    request = RemovalRequest(reason=signoff.reason, dry_run=dry_run)
    with account.open(stores, signoff.actor) as call:
        done = call(undo_rollback, tenant, removal_id, request)
    if json:
        emit(done)
    else:
        back = counted(len(done.memory_ids), "memory", "memories")
        lost = f" Erased, revoked or expired since: {done.lost:,}." if done.lost else ""
        say(
            f"{'Would put' if dry_run else 'Put'} back {back}, of {counted(done.people, 'person', 'people')}.{lost}"
        )


@command(app)
def erase(
    tenant: Tenant,
    signing: Signing,
    stores: Stores,
    account: Account,
    subject: Subject = None,
    memory: Annotated[
        str | None, label_option("The id of one memory or candidate, in place of a subject.")
    ] = None,
    block: Annotated[bool, typer.Option("--block", help="Refuse the subject's future writes too.")] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Erase nothing: say whether the subject was erased, and when.")
    ] = False,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Erase a subject or a memory, with history and derivatives.

    It needs no model. If the subject is not on record, it exits with 1, but still bars their candidates that
    are on their way. With --block, that is no error, as long as the tenant has records.

    --verify repairs nothing. It looks in the index only for memories that the ledger knew: `doctor` finds any others.
    """
    from memvet.schemas.removal import ErasureRequest, RemovalRequest
    from memvet.services.removal.erase import erase_memory, erase_subject

    if verify:
        if memory or block or not subject:
            raise typer.BadParameter("it takes a --subject alone", param_hint="--verify")
        return proof.verify(stores, account, signing.actor or "operator", tenant, subject, json)
    if bool(subject) == bool(memory) or (block and memory):
        raise typer.BadParameter("give one; --block goes with a subject", param_hint="--subject or --memory")
    signoff = account.signing(signing).signoff(dry_run=dry_run)
    request = RemovalRequest(reason=signoff.reason, dry_run=dry_run)
    with account.open(stores, signoff.actor) as call:
        if subject:
            erasure = ErasureRequest(subject_id=subject, block=block, **dict(request))
            receipt = call(erase_subject, tenant, erasure)
        else:
            receipt = call(erase_memory, tenant, memory or "", request, by_any_id=True)
    if not (receipt.candidates or receipt.receipts):
        notice("This tenant has nothing on record for this subject.")
    return (emit if json else _show_erasure)(receipt)


@command(app)
def removals(tenant: Tenant, stores: Stores, account: Account, json: Json = False) -> None:
    """List revocations, rollbacks and erasures, and their state."""
    from memvet.services.removal.receipts import list_removals

    with account.open(stores) as call:
        found = call(list_removals, tenant)
    if json:
        for removal in found:
            emit(removal)
    else:
        rows = [
            (
                removal.removal_id,
                day(removal.at),
                removal.kind,
                removal.name,
                removal.actor,
                removal.memory_count,
                "undone"
                if removal.undone_at
                else "held"
                if removal.kept
                else day(removal.completed_at) or "pending",
            )
            for removal in found
        ]
        table(["removal", "date", "kind", "of", "actor", "memories", "complete"], rows)


def _one_tenant(tenant: str | None, all_tenants: bool, is_a_writer: bool) -> str | None:
    if bool(tenant) == all_tenants or (all_tenants and not is_a_writer):
        raise typer.BadParameter(
            "give one; only a --writer spans tenants", param_hint="--tenant or --all-tenants"
        )
    return tenant


def _remove_everywhere(
    stores: Stores, account: Account, actor: str, request: "IncidentRequest", json: bool
) -> None:
    from memvet.services.removal.revoke import remove_everywhere

    with account.open(stores, actor) as call:
        (emit if json else _show_incident)(call(remove_everywhere, request))


def _show_incident(incident: "Incident") -> None:
    if incident.out_of_reach:
        notice(
            f"It has also written in {counted(incident.out_of_reach, 'tenant')} that your token is not for."
        )
    for removal in incident.removals:
        say(f"In {removal.tenant_id}:")
        _show_revocation(removal)
    say(
        f"In all: {counted(len(incident.removals), 'tenant')}, {counted(incident.memory_count, 'memory', 'memories')} "
        f"and {counted(incident.people, 'person', 'people')}."
    )


def _report(receipt: "Revocation", json: bool) -> None:
    if not (receipt.memories or receipt.held or receipt.weakened or receipt.replaced or receipt.restored):
        barred = (
            ""
            if receipt.dry_run or receipt.kind == "rollback"
            else " It is refused from now on all the same."
        )
        notice(f"Nothing on record rests on this in this tenant. Check how both are spelt.{barred}")
    (emit if json else _show_revocation)(receipt)


def _show_erasure(receipt: "Erasure") -> None:
    say(
        f"{'Would erase' if receipt.dry_run else 'Erased'} {counted(receipt.memory_count, 'memory', 'memories')}, "
        f"{counted(receipt.candidates, 'candidate')}, {counted(receipt.receipts, 'receipt')} "
        f"and {counted(receipt.actions, 'action')}."
    )
    _show_kept(receipt)
    if receipt.dry_run:
        for memory_id in receipt.memory_ids:
            say(f"  {memory_id}")
        return
    if receipt.key_forgotten_by:
        places = (
            "PostgreSQL's files keep a copy for up to a day, and its log, archives, replicas and backups"
            if "database_files" in receipt.key_copies
            else "Backups keep a copy"
        )
        say(f"The subject's key is destroyed. {places} until {day(receipt.key_forgotten_by)} at the latest.")
    if receipt.blocked:
        say("Their future writes will be refused.")
    say(
        f"Any Kafka topics forget the rest by {day(receipt.topics_forget_by)}, "
        f"and backups by {day(receipt.backups_forget_by)}."
    )
    _show_completion(receipt)
    say(
        f"For a signed receipt: memvet proof sign {receipt.removal_id} --tenant {shlex.quote(receipt.tenant_id)}"
    )


def _show_revocation(receipt: "Revocation") -> None:
    removed = counted(len(receipt.memories), "memory", "memories")
    say(
        f"{'Would remove' if receipt.dry_run else 'Removed'} {removed} and {counted(receipt.held, 'held candidate')}."
    )
    say(f"People affected: {receipt.people:,}.")
    _show_kept(receipt)
    for memory in receipt.memories:
        show_memory(memory, "  ")
    sections = {
        "Staying, on other supports or purposes": receipt.weakened,
        "Replaced, deleted or changed by these writes (`memvet rollback` restores them)": (
            [] if receipt.kind == "rollback" else receipt.replaced
        ),
        "Restored": receipt.restored,
        "Recalls that returned them": receipt.recalls,
        "Actions that used them": [
            f"{action.name} on {day(action.at)}, {action.action_id}" for action in receipt.actions
        ],
        "Written afterwards by those runs, for review": receipt.sent_to_review,
        "Replaced, deleted or changed afterwards by those runs": receipt.changed_afterwards,
    }
    for heading, lines in sections.items():
        if lines:
            say(f"{heading}:")
            for line in lines:
                say(f"  {line}")
    proof.show_remnants(receipt.outlives)
    if not receipt.dry_run:
        _show_completion(receipt)


def _show_kept(receipt: "Removal") -> None:
    for kept in receipt.kept:
        say(
            f"Kept out of recall, under legal hold {kept.hold_id}: {counted(kept.memories, 'memory', 'memories')}, "
            f"{counted(kept.records, 'record')} in all. Reason: {plain(kept.reason or '')}"
        )
    if receipt.undo_until:
        say(f"It stays sealed for `memvet kept` and `memvet undo`, in full until {day(receipt.undo_until)}.")


def _show_completion(receipt: "Removal") -> None:
    if receipt.kept:
        say(f"Removal {receipt.removal_id}: it finishes when the last of those holds is lifted.")
        return
    pending = (
        "nothing of it can be recalled, but the index or the ledger has yet to confirm. See `memvet removals`"
    )
    say(f"Removal {receipt.removal_id}: {'complete' if receipt.complete else pending}.")
