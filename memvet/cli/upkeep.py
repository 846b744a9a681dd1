"""`memvet sweep` and `memvet reindex`."""

from contextlib import ExitStack, closing
from typing import Annotated

import typer

from memvet.cli.options import INDEX_WAIT_SECONDS, Actor, Json, Stores, command
from memvet.cli.output import counted, emit, notice, say

app = typer.Typer()


@command(app)
def sweep(stores: Stores, json: Json = False) -> None:
    """Remove content whose time is up. Workers and servers do this by themselves."""
    from memvet.services import upkeep
    from memvet.services.projection.index import try_drain_index

    with stores.open() as deployment:
        total = upkeep.sweep(deployment)
        try_drain_index(deployment)  # What other processes have left, too.
    if json:
        emit(total)
    else:
        say(
            f"{counted(total['expired'], 'memory', 'memories')} expired, {counted(total['lapsed'], 'hold')} lapsed, "
            f"and the content of {counted(total['dropped'], 'record')} was dropped."
        )


@command(app)
def reindex(
    stores: Stores,
    from_qdrant: Annotated[
        str | None, typer.Option(help="The server that the index moves away from, to delete it there.")
    ] = None,
    from_qdrant_api_key: Annotated[
        str | None,
        typer.Option(
            help="The key of the server that --from-qdrant names.", envvar="MEMVET_FROM_QDRANT_API_KEY"
        ),
    ] = None,
    leave_old_index: Annotated[
        bool, typer.Option("--leave-old-index", help="Go on though the old index's place is gone for good.")
    ] = False,
    actor: Actor = "operator",
    json: Json = False,
) -> None:
    """Build a new index beside the old one, and switch to it.

    Use it after a loss, or with another --model or --qdrant. It embeds every memory again, and needs room
    for both indexes. Writes and removals reach both meanwhile, so nothing has to stop.

    Running processes follow the switch. After a change of model each must be able to load the new one, and
    needs its --model changed before it restarts. After a move, restart them with the new --qdrant.

    If the build dies, the old index stays in use. No removal is confirmed until a process that can reach
    the unfinished one has deleted it.
    """
    from memvet.services.bootstrap import server_store
    from memvet.services.projection.reindex import reindex as rebuild

    with stores.open() as deployment, ExitStack() as stack:
        old = []
        if from_qdrant:
            old = [
                stack.enter_context(
                    closing(server_store(from_qdrant, from_qdrant_api_key, deployment.identity))
                )
            ]
        size = rebuild(deployment, actor, old_stores=old, leave_old=leave_old_index, wait=INDEX_WAIT_SECONDS)
        if deployment.index_handle.state().spare:
            notice(
                "Another process still has the old index open, and will delete it when it next uses the index."
            )
    if json:
        emit({"memories": size})
    else:
        say(f"The index holds {counted(size, 'memory', 'memories')}.")
