"""`memvet sweep` and `memvet reindex`."""

import typer

from memvet.cli.options import INDEX_WAIT_SECONDS, Actor, Json, Stores, command
from memvet.cli.output import counted, emit, say

app = typer.Typer()


@command(app)
def sweep(stores: Stores, json: Json = False) -> None:
    """Remove content whose time is up. Workers and servers do this by themselves."""
    from memvet.services import sweep as sweeping
    from memvet.services.projection import try_drain_index

    with stores.open_existing() as core:
        total = sweeping.sweep(core)
        try_drain_index(core)
    if json:
        emit(total)
    else:
        say(
            f"{counted(total['expired'], 'memory', 'memories')} expired, {counted(total['lapsed'], 'hold')} lapsed, "
            f"and the content of {counted(total['dropped'], 'record')} was dropped."
        )


@command(app)
def reindex(stores: Stores, actor: Actor = "operator", json: Json = False) -> None:
    """Rebuild the index from the ledger. Run it after a restore, or for another --model or --qdrant."""
    from memvet.services import projection

    with stores.open_existing() as core:
        size = projection.reindex(core, actor, wait=INDEX_WAIT_SECONDS)
    if json:
        emit({"memories": size})
    else:
        say(f"The index holds {counted(size, 'memory', 'memories')}.")
