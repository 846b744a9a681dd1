"""`memvet review` and `memvet promote`."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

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
    from memvet.cli.viewing import every_item_viewed
    from memvet.services.reports.audit import ids_shown_in
    from memvet.services.review.queue import list_queue

    count = 0
    with stores.open() as deployment:
        page_at = partial(list_queue, deployment, filters.selection())
        for item in every_item_viewed(deployment, filters.tenant, actor, "queue", page_at, ids_shown_in):
            (emit if json else _show_item)(item)
            count += 1
    if not count and not json:
        notice("Nothing is waiting.")


@command(review)
def rejections(filters: Filters, stores: Stores, actor: Actor = "operator", json: Json = False) -> None:
    """List the rejections, newest first, with redacted excerpts."""
    from memvet.cli.viewing import every_item_viewed
    from memvet.services.review.queue import list_cases

    with stores.open() as deployment:
        for case in every_item_viewed(
            deployment,
            filters.tenant,
            actor,
            "rejections",
            lambda cursor: list_cases(deployment, filters.selection(), cursor=cursor),
            lambda case: [case.decision.decision_id],
        ):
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
    """Admit a held candidate, or clear the memory in question."""
    from memvet.services.review import settle
    from memvet.services.review.queue import find_item_id, find_memory_id

    signoff = signing.signoff()
    with stores.open() as deployment:
        keep = keep and find_memory_id(deployment, tenant, keep)
        decision = settle.release(
            deployment, tenant, find_item_id(deployment, tenant, item), signoff, keep=keep
        )
    (emit if json else show_decision)(decision)
    if decision.outcome != "admitted":
        raise Refused("It was not released: checked again, it is rejected.")


@command(review)
def reject(item: Item, tenant: Tenant, signing: Signing, stores: Stores, json: Json = False) -> None:
    """Reject a held candidate, or take back the memory in question."""
    from memvet.services.review import settle

    signoff = signing.signoff()
    with stores.open() as deployment:
        decision = settle.reject_named(deployment, tenant, item, signoff)
    (emit if json else show_decision)(decision)


@command(app)
def promote(
    memory_id: Annotated[str, typer.Argument(help="The memory's id, or its candidate's.")],
    tenant: Tenant,
    signing: Signing,
    stores: Stores,
    check: Annotated[str | None, typer.Option(help="Only if it passes this check of the policy.")] = None,
    attested_by: Annotated[
        str | None, typer.Option(help="Only if this system's memory has its key and value.")
    ] = None,
    json: Json = False,
) -> None:
    """Raise a memory to the verified tier."""
    from memvet.services.reports.memories import get_memory
    from memvet.services.review import promote as promoting
    from memvet.services.review.queue import find_memory_id
    from memvet.services.runtime.viewing import log_viewing

    signoff = signing.signoff()
    with stores.open() as deployment:
        memory_id = find_memory_id(deployment, tenant, memory_id)
        attested_by = attested_by and find_memory_id(deployment, tenant, attested_by)
        # First, since nothing may fail after the commit.
        log_viewing(
            deployment,
            tenant,
            signoff.actor,
            "memories",
            [get_memory(deployment, tenant, memory_id).memory_id],
        )
        memory = promoting.promote(
            deployment, tenant, memory_id, signoff, check=check, attested_by=attested_by
        )
    (emit if json else show_memory)(memory)


def _show_item(item: "ReviewItem") -> None:
    source = f"{item.source.type} {item.source.ref}" if item.source else ""
    say(
        f"{item.item_id} · {item.kind} · {item.op} by {item.decision.writer} · {source} · until {day(item.expires_at)}"
    )
    say(f"  {content_line(item.text, item.value)}")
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


def _show_rejection(case: "Case") -> None:
    show_decision(case.decision)
    if case.text:
        say(f"  > {case.text}")
