"""`memvet recall`, and the commands that read beside it."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from memvet.cli.options import (
    INDEX_WAIT_SECONDS,
    Actor,
    Json,
    Since,
    Stores,
    Subject,
    Tenant,
    Until,
    command,
    label_option,
    moment_option,
    operator,
)
from memvet.cli.output import day, emit, notice, say, show_memory, show_placed_memory

if TYPE_CHECKING:
    from memvet.schemas.listing import Page
    from memvet.schemas.memory import Memory
    from memvet.schemas.recall import Recall, RecallRequest

app = typer.Typer()


@dataclass(frozen=True)
class Reading:
    tenant: Tenant
    purpose: Annotated[str, label_option("What the memories are wanted for.")]
    subject: Subject = None
    agent: Annotated[str | None, label_option("Adds that agent's memories.")] = None
    run: Annotated[str | None, label_option("Adds that run's memories.")] = None
    role: Annotated[str | None, label_option("Opens what the policy keeps for this role.")] = None
    language: Annotated[str | None, label_option("Leaves out memories tagged with another.")] = None
    jurisdiction: Annotated[str | None, label_option("Adds memories that are tied to this place.")] = None
    min_tier: Annotated[Literal["claim", "stated", "verified"], typer.Option(help="The lowest tier.")] = (
        "claim"
    )

    def fields(self) -> dict[str, Any]:
        ids = ("tenant", "subject", "agent", "run")
        return {f"{name}_id" if name in ids else name: value for name, value in asdict(self).items()}


@dataclass(frozen=True)
class Searching:
    query: Annotated[
        str | None,
        typer.Argument(help="What to look for, by meaning and by words. Leave it out to list the newest."),
    ] = None
    limit: Annotated[int, typer.Option(min=1, max=100, help="How many.")] = 10
    kind: Annotated[
        str | None, label_option("Only this kind: semantic, episodic, procedural or working.")
    ] = None
    category: Annotated[str | None, label_option("Only this category.")] = None
    key: Annotated[str | None, label_option("Only what fills this slot.")] = None
    source_type: Annotated[
        str | None, label_option("Only from this type of source, such as user or web.")
    ] = None
    tags: Annotated[
        list[str] | None, typer.Option("--tag", help="Only with this tag. Repeat it to require several.")
    ] = None
    since: Since = None
    until: Until = None
    newest: Annotated[bool, typer.Option("--newest", help="Only close matches, the last observed first.")] = (
        False
    )
    rerank: Annotated[bool, typer.Option("--rerank", help="Let a second, slower model order the best.")] = (
        False
    )
    include_unrelated: Annotated[
        bool,
        typer.Option("--include-unrelated", help="Give the nearest even if none has to do with the query."),
    ] = False


@command(app)
def recall(
    searching: Searching,
    reading: Reading,
    stores: Stores,
    budget: Annotated[
        int | None,
        typer.Option(
            min=200, help="The most characters for --prompt. A memory that does not fit is left out."
        ),
    ] = None,
    prompt: Annotated[bool, typer.Option("--prompt", help="Print a block that is safe in a prompt.")] = False,
    json: Json = False,
) -> None:
    """Recall the memories that this reader may see.

    Ranking sums meaning and words, and lifts memories that were observed at the same moment as a good match. A text of
    over 400 characters is ranked by its best passage, of up to 300, and --prompt gives only that passage.

    If no good match is near the query in meaning or shares most of its words, only pinned memories come. Otherwise weak
    matches come too, up to --limit. A query that names no topic ("What do you know about me?") or opens with a common
    task ("Book a table") is always answered, and so is every query under a model other than the default.
    """
    from memvet.formats.prompt import render_prompt
    from memvet.schemas.recall import RecallRequest

    if budget and (json or not prompt):
        raise typer.BadParameter("it limits the block of --prompt", param_hint="--budget")
    answer = _recall(stores, RecallRequest(**asdict(searching), **reading.fields()))
    if json:
        emit(answer)
    elif prompt:
        print(render_prompt(answer.memories, budget=budget))
    else:
        for memory in answer.memories:
            show_memory(memory)
        if not answer.memories:
            about = f"about {reading.subject}" if reading.subject else "without a --subject"
            say(
                f"No memory matches in {reading.tenant}, {about}, for the purpose {reading.purpose}. "
                "`memvet memories` lists what there is."
            )
        say(f"Receipt {answer.receipt_id}")


def _recall(stores: Stores, request: "RecallRequest") -> "Recall":
    from memvet.services.recall.via_server import recall_through_server

    if answer := recall_through_server(stores.settings(), request):
        if stores.policy:
            notice("The running server answered, under the policy that it follows.")
        return answer

    from memvet.services.recall.search import recall

    with stores.open() as deployment:
        return recall(deployment, operator(), request, wait=INDEX_WAIT_SECONDS)


@command(app)
def authorize(
    memory_id: Annotated[str, typer.Argument(help="The memory whose `value` the action would rest on.")],
    reading: Reading,
    stores: Stores,
    json: Json = False,
) -> None:
    """Ask whether a memory may authorise an action now."""
    from memvet.schemas.recall import AuthorityRequest
    from memvet.services.recall.search import may_authorize

    with stores.open() as deployment:
        answer = may_authorize(
            deployment, operator(), AuthorityRequest(memory_id=memory_id, **reading.fields())
        )
    if json:
        emit(answer)
    else:
        say(f"{'Yes' if answer.allowed else 'No'}. {answer.why} Receipt {answer.receipt_id}")


@command(app)
def act(
    receipt_id: Annotated[str, typer.Argument(help="The recall that the agent acted on.")],
    name: Annotated[str, typer.Argument(help="What it did, such as `refund`.")],
    tenant: Tenant,
    stores: Stores,
    detail: Annotated[str | None, typer.Option(help="More about it.")] = None,
    memory: Annotated[list[str] | None, typer.Option(help="A memory that it used. Default: all.")] = None,
    json: Json = False,
) -> None:
    """Attach an action to a recall's receipt. It warns if a memory is no longer active."""
    from memvet.schemas.recall import ActionRequest
    from memvet.services.recall.actions import record_action

    used = tuple(memory) if memory else None
    request = ActionRequest(
        tenant_id=tenant, receipt_id=receipt_id, name=name, detail=detail, memory_ids=used
    )
    with stores.open() as deployment:
        action = record_action(deployment, operator(), request)
    if action.stale_memory_ids:
        notice(
            f"Warning: the action rests on what is no longer active: {', '.join(action.stale_memory_ids)}."
        )
    if json:
        emit(action)
    else:
        say(f"Recorded action {action.action_id}.")


@command(app)
def receipt(
    receipt_id: Annotated[str, typer.Argument(help="The id that the recall gave.")],
    tenant: Tenant,
    stores: Stores,
    actor: Actor = "operator",
    json: Json = False,
) -> None:
    """Show what a recall returned, and what was done with it."""
    from memvet.services.recall.actions import get_receipt

    with stores.open() as deployment:
        found = get_receipt(deployment, operator(actor), tenant, receipt_id)
    if json:
        emit(found)
        return
    say(f"{found.reader} read for {found.purpose} on {day(found.at)}, under policy {found.policy_version}.")
    for line in found.memories:
        say(f"  {line.memory_id} ({line.tier}) passed: {', '.join(line.checks)}")
    for action in found.actions:
        say(f"  Action {action.name} on {day(action.at)}, {action.action_id}")


@command(app)
def memories(
    tenant: Tenant,
    stores: Stores,
    subject: Subject = None,
    source: Annotated[str | None, label_option("This source's writes, replaced ones too.")] = None,
    writer: Annotated[str | None, label_option("This writer's writes, replaced ones too.")] = None,
    since: Since = None,
    until: Until = None,
    as_of: Annotated[
        datetime | None,
        moment_option(
            "What was believed then, except what has since been revoked, retracted or erased.", day_ends=True
        ),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="All that is on record, in any status.")] = False,
    in_use: Annotated[bool, typer.Option("--in-use", help="Leave out all that is not in use.")] = False,
    search: Annotated[
        str | None, label_option("Only with all these words, or parts of words. It looks in every status.")
    ] = None,
    actor: Actor = "operator",
    json: Json = False,
) -> None:
    """List what is, or was, believed."""
    from memvet.schemas.listing import Selection, every_item
    from memvet.schemas.search import SearchRequest
    from memvet.services.reports.memories import list_memories
    from memvet.services.reports.search import search_memories

    if search and as_of:
        raise typer.BadParameter("it cannot be combined with --search", param_hint="--as-of")
    selection = Selection(
        tenant_id=tenant, subject_id=subject, source=source, writer=writer, since=since, until=until
    )
    count = without_content = 0
    with stores.open() as deployment:
        caller = deployment, operator(actor)

        def page_at(cursor: str | None) -> "Page[Memory]":
            nonlocal without_content
            if not search:
                return list_memories(
                    *caller, selection, cursor, as_of=as_of, everything=everything, in_use=in_use
                )
            given = selection.model_dump(include=set(SearchRequest.model_fields))
            request = SearchRequest(text=search, in_use=in_use, cursor=cursor, **given)
            matches = search_memories(*caller, tenant, request)
            without_content += matches.without_content
            return matches

        for memory in every_item(page_at):
            (emit if json else show_placed_memory)(memory)
            count += 1
    if not count and not json:
        notice("No memory matches.")
    if without_content:
        notice(f"Not searched, since their content is no longer kept: {without_content}.")
