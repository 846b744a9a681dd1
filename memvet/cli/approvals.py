"""`memvet approvals`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from memvet.cli.account import Account
from memvet.cli.options import Actor, Json, Stores, command
from memvet.cli.output import content_line, counted, emit, notice, say

if TYPE_CHECKING:
    from memvet.schemas.approval import Approval

app = typer.Typer()
approvals = typer.Typer(no_args_is_help=True, help="Approve or decline what waits for a second person.")
app.add_typer(approvals, name="approvals")

ApprovalId = Annotated[str, typer.Argument(help="From `memvet approvals list`.")]
Reason = Annotated[str, typer.Option(help="Why, for the audit log.")]


@command(approvals, "list")
def list_all(
    stores: Stores,
    account: Account,
    everything: Annotated[bool, typer.Option("--all", help="Settled and expired ones too.")] = False,
    actor: Actor = "operator",
    json: Json = False,
) -> None:
    """List the requests that wait, newest first.

    A request ends after the policy's `approvals.hours`, or with its subject's erasure, and no restore
    reopens it. It outlives its asker's session, but cannot be approved once their token is revoked.
    """
    from memvet.schemas.listing import every_item
    from memvet.services.approvals import list_approvals

    with account.open(stores, actor) as call:
        found = list(every_item(partial(call, list_approvals, everything=everything)))
    for approval in found:
        (emit if json else _show)(approval)
    if not (found or json):
        notice("No request waits.")


@command(approvals)
def approve(
    approval_id: ApprovalId, reason: Reason, stores: Stores, account: Account, json: Json = False
) -> None:
    """Run what another person asked for. It needs your own token.

    The stored request runs once, in its asker's name, and a period with no end ends when it was asked. A
    policy is refused if another has come into force meanwhile. An import is only granted: its asker then
    runs it again, on the same file. A request that fails must be asked again.

    What was asked with the key file and no token cannot be approved by a token that was issued under the same
    --actor, or by one that was issued with that key file while approvals were required.
    """
    from memvet.schemas.review import Reasoned
    from memvet.services import approvals

    with account.open(stores) as call:
        approved = call(approvals.approve, approval_id, Reasoned(reason=reason))
    (emit if json else _show)(approved)
    if approved.status == "granted":
        notice(f"{approved.asked_by} can now run the same import again.")


@command(approvals)
def decline(
    approval_id: ApprovalId,
    reason: Reason,
    stores: Stores,
    account: Account,
    actor: Actor = "operator",
    json: Json = False,
) -> None:
    """End a request without running it."""
    from memvet.schemas.review import Reasoned
    from memvet.services import approvals

    with account.open(stores, actor) as call:
        (emit if json else _show)(call(approvals.decline, approval_id, Reasoned(reason=reason)))


def _show(approval: "Approval") -> None:
    state = f"until {approval.expires_at:%Y-%m-%d %H:%M}" if approval.status == "pending" else approval.status
    facts = [
        approval.approval_id,
        approval.action,
        approval.tenant_id,
        None if approval.memory_count is None else counted(approval.memory_count, "memory", "memories"),
        f"asked by {approval.asked_by}",
        state,
        approval.decided_by and f"decided by {approval.decided_by}",
    ]
    say(" · ".join(filter(None, facts)))
    say(f"  {content_line(None, approval.request)}")
