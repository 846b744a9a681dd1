"""`memvet review` and `memvet promote`."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from memvet.cli.account import Account
from memvet.cli.options import (
    Actor,
    Json,
    Signing,
    Since,
    Stores,
    Subject,
    Tenant,
    Until,
    command,
    label_option,
    operator,
)
from memvet.cli.output import (
    content_line,
    day,
    emit,
    labelled,
    notice,
    say,
    show_decision,
    show_memory,
    show_placed_memory,
)
from memvet.errors import Refused

if TYPE_CHECKING:
    from memvet.schemas.groups import Group, GroupResult
    from memvet.schemas.listing import Selection
    from memvet.schemas.review import Case, ReviewItem

app = typer.Typer()
review = typer.Typer(no_args_is_help=True, help="Work through what waits for a person.")
app.add_typer(review, name="review")

Item = Annotated[str, typer.Argument(help="The item's id, or its candidate's or memory's.")]


@dataclass(frozen=True)
class Filters:
    tenant: Tenant
    subject: Subject = None
    source: Annotated[str | None, label_option("Only from this source.")] = None
    writer: Annotated[str | None, label_option("Only by this writer.")] = None
    code: Annotated[str | None, label_option("Only with this reason code, or its beginning.")] = None
    since: Since = None
    until: Until = None

    def selection(self) -> "Selection":
        from memvet.schemas.listing import Selection

        return Selection(
            tenant_id=self.tenant,
            subject_id=self.subject,
            source=self.source,
            writer=self.writer,
            reason=self.code,
            since=self.since,
            until=self.until,
        )


@command(review, "list")
def list_items(filters: Filters, stores: Stores, actor: Actor = "operator", json: Json = False) -> None:
    """List the queue, oldest first."""
    from memvet.schemas.listing import every_item
    from memvet.services.review.queue import list_queue

    count = 0
    with stores.open() as deployment:
        page_at = partial(list_queue, deployment, operator(actor), filters.selection())
        for item in every_item(page_at):
            (emit if json else _show_item)(item)
            count += 1
    if not count and not json:
        notice("Nothing is waiting.")


@command(review)
def groups(filters: Filters, stores: Stores, actor: Actor = "operator", json: Json = False) -> None:
    """List the queue by source and reason, largest first."""
    from memvet.schemas.listing import every_item
    from memvet.services.review.groups import list_groups

    count = 0
    with stores.open() as deployment:
        for group in every_item(partial(list_groups, deployment, operator(actor), filters.selection())):
            (emit if json else _show_group)(group)
            count += 1
    if not count and not json:
        notice("Nothing is waiting.")


@command(review, "settle-group")
def settle_group(
    verdict: Annotated[Literal["release", "reject"], typer.Argument(help="What to do with each item.")],
    group_id: Annotated[str, typer.Argument(help="The id that `review groups` printed.")],
    tenant: Tenant,
    signing: Signing,
    stores: Stores,
    json: Json = False,
) -> None:
    """Release or reject the items that a group counted.

    It takes the oldest 5,000. Later arrivals stay. If any of the counted items has gone, nothing is done.
    """
    from memvet.schemas.groups import GroupVerdict
    from memvet.services.review import groups as grouping

    signoff = signing.signoff()
    request = GroupVerdict(group_id=group_id, verdict=verdict, reason=signoff.reason)
    with stores.open() as deployment:
        result = grouping.settle_group(deployment, operator(signoff.actor), tenant, request)
    (emit if json else _show_result)(result)
    if result.done < result.count:
        raise Refused(f"{result.count - result.done} of the {result.count} items did not go as asked.")


@command(review)
def rejections(filters: Filters, stores: Stores, actor: Actor = "operator", json: Json = False) -> None:
    """List the rejections, newest first, with redacted excerpts."""
    from memvet.schemas.listing import every_item
    from memvet.services.review.queue import list_rejections

    with stores.open() as deployment:
        for case in every_item(partial(list_rejections, deployment, operator(actor), filters.selection())):
            (emit if json else _show_rejection)(case)


@command(review)
def release(
    item: Item,
    tenant: Tenant,
    signing: Signing,
    stores: Stores,
    keep: Annotated[
        str | None, typer.Option(help="Of a conflict, the one memory to keep. Default: both.")
    ] = None,
    json: Json = False,
) -> None:
    """Admit a held candidate, or clear the memory in question.

    A candidate is judged again first. If that rejects it, the command exits with 1.
    """
    from memvet.schemas.review import ReleaseRequest
    from memvet.services.review import settle

    signoff = signing.signoff()
    request = ReleaseRequest(reason=signoff.reason, keep=keep)
    with stores.open() as deployment:
        decision = settle.release(deployment, operator(signoff.actor), tenant, item, request, by_any_id=True)
    (emit if json else show_decision)(decision)
    if decision.outcome != "admitted":
        raise Refused("It was not released: checked again, it is rejected.")


@command(review)
def reject(item: Item, tenant: Tenant, signing: Signing, stores: Stores, json: Json = False) -> None:
    """Reject a held candidate, or take a memory back.

    Of a conflict, the memory that you name goes. Name the item, and the later one goes.
    """
    from memvet.schemas.review import Reasoned
    from memvet.services.review import settle

    signoff = signing.signoff()
    request = Reasoned(reason=signoff.reason)
    with stores.open() as deployment:
        decision = settle.reject(deployment, operator(signoff.actor), tenant, item, request, by_any_id=True)
    (emit if json else show_decision)(decision)


@command(app)
def promote(
    memory_id: Annotated[str, typer.Argument(help="The memory's id, or its candidate's.")],
    tenant: Tenant,
    signing: Signing,
    stores: Stores,
    account: Account,
    check: Annotated[str | None, typer.Option(help="Only if it passes this check of the policy.")] = None,
    attested_by: Annotated[
        str | None, typer.Option(help="Only if this system's memory has its key and value.")
    ] = None,
    json: Json = False,
) -> None:
    """Raise a memory to the verified tier."""
    from memvet.schemas.review import PromotionRequest
    from memvet.services.review import promote as promoting

    signoff = account.signing(signing).signoff()
    request = PromotionRequest(reason=signoff.reason, check=check, attested_by=attested_by)
    with account.open(stores, signoff.actor) as call:
        memory = call(promoting.promote, tenant, memory_id, request, by_any_id=True)
    (emit if json else show_memory)(memory)


def _show_item(item: "ReviewItem") -> None:
    source = f"{item.source.type} {item.source.ref}" if item.source else ""
    say(
        f"{item.item_id} · {item.kind} · {item.op} by {item.decision.writer} · {source} "
        f"· from {day(item.opened_at)} until {day(item.expires_at)}"
    )
    say(f"  {content_line(item.text, item.value)}")
    for start, end in item.flagged if item.kind == "withheld" and item.text else ():
        say(f"  Withheld: {content_line((item.text or '')[start:end], None)}")
    facts = labelled(
        subject=item.subject_id,
        purpose=", ".join(item.purposes),
        key=item.key,
        candidate=item.decision.candidate_id,
        memory=item.memory.memory_id if item.memory else None,
    )
    say(f"  {facts}")
    if item.note:
        say(f"  The subject says: “{item.note}”")
    for reason in item.reasons:
        say(f"  {reason.code}: {reason.message}")
    if item.other:
        say("  Against:")
        show_placed_memory(item.other, "    ")
    say()


def _show_group(group: "Group") -> None:
    source = f"{group.source.type} {group.source.ref}" if group.source else ""
    say(f"{group.count} · {group.kind} · {source} · {' '.join(group.codes)} · from {day(group.opened_at)}")
    for item in group.samples:
        say(f"  {content_line(item.text, item.value)}")
    say(f"  Group {group.group_id}")
    say()


def _show_result(result: "GroupResult") -> None:
    say(f"Done as asked: {result.done} of {result.count}.")
    if result.overruled:
        say(f"Rejected when checked again: {result.overruled}.")
    if result.awaiting_approval:
        say(f"Waiting for a second person: {result.awaiting_approval}.")
    for left in result.left:
        say(f"Left as they were: {left.count}. {left.message}")


def _show_rejection(case: "Case") -> None:
    show_decision(case.decision)
    if case.text:
        say(f"  > {case.text}")
