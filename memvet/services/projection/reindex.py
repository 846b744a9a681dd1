"""Build a new index beside the live one, and switch to it.

While a spare index is recorded, whoever drains a row into the live index passes it on to the outbox's
`rebuild` channel. So the new index gets every change, and a removal is confirmed only when both have it.
"""

import secrets
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial
from typing import TYPE_CHECKING

from memvet.errors import IndexBusy, InvalidInput, MemvetError, Refused, Unavailable
from memvet.ledger import index_state, outbox
from memvet.ledger.index_state import IndexState, Location
from memvet.schemas.settings import DEFAULT_MODEL
from memvet.schemas.vocabulary import NO_TENANT
from memvet.schemas.writer import SYSTEM
from memvet.services.projection.index import (
    POLL_SECONDS,
    confirm_removals,
    project,
    queue_again,
    try_drain_index,
)
from memvet.services.runtime.deployment import Deployment, deferred_projection
from memvet.services.runtime.index_handle import Opened
from memvet.sinks.index import Index, IndexStore

if TYPE_CHECKING:
    from memvet.classifiers.embedding import Embedder

# Few, as a removal waits for the round that is under way.
_CLAIM = 128
_LOCK_SECONDS = 2


@deferred_projection()
def reindex(
    deployment: Deployment,
    actor: str,
    *,
    model: str | None = None,
    old_stores: Sequence[IndexStore] = (),
    leave_old: bool = False,
    wait: float = 0,
) -> int:
    """Rebuild the index in this process's store, and delete the old one. Gives the number of memories.

    `old_stores` are further places where the old index may be. If it is in none, this refuses, unless
    `leave_old`. `wait` is how long the old index's holder gets to follow the switch.
    """
    handle = deployment.index_handle
    embedder = handle.load_embedder(model or handle.named_model or handle.state().model or DEFAULT_MODEL)
    with outbox.rebuild_lock(deployment.ledger, wait=_LOCK_SECONDS) as is_ours:
        if not is_ours:
            raise Refused("Another `memvet reindex` is running. Wait for it to end.")
        if not leave_old:
            require_reach(deployment, old_stores)
        size = _replace(deployment, embedder, actor, old_stores, wait)
    try_drain_index(deployment)
    confirm_removals(deployment)
    return size


def rotate_index(deployment: Deployment) -> None:
    """Start to replace an index from before rotations. It answers, whole, until its successor is built."""
    state = deployment.index_handle.state()
    if state.live and not state.is_rotated:
        deployment.index_handle.rebuild_in_background(lambda: _rotate(deployment))


def require_reach(deployment: Deployment, old_stores: Sequence[IndexStore]) -> None:
    handle = deployment.index_handle
    state = handle.state()
    for location in (state.live, state.spare):
        if location and not handle.reaches(location, old_stores):
            remedy = (
                "Run this there"
                if location.place.startswith("embedded")
                else "Name that server with --qdrant to stay on it, or with --from-qdrant to move"
            )
            raise InvalidInput(
                f"This ledger has an index {location}, which no erasure would reach once it is replaced. "
                f"{remedy}. If it is gone for good, add --leave-old-index."
            )


@deferred_projection()
def _rotate(deployment: Deployment) -> None:
    handle = deployment.index_handle
    # Only the holder of an embedded index can do it, and on a server only one process need.
    with suppress(IndexBusy), outbox.rebuild_lock(deployment.ledger, wait=0) as is_ours:
        if is_ours and not (plain := handle.open()).state.is_rotated:
            require_reach(deployment, ())
            _replace(deployment, handle.embedder(plain.state), SYSTEM, (), 0, plain.index)
    confirm_removals(deployment)


def _replace(
    deployment: Deployment,
    embedder: "Embedder",
    actor: str,
    old_stores: Sequence[IndexStore],
    wait: float,
    plain: Index | None = None,
) -> int:
    """The caller holds the rebuild lock. `plain` is the live index, if its vectors can be copied."""
    _drop_old(deployment, old_stores, wait)
    try:
        size = _build_and_switch(deployment, embedder, actor, plain)
    except BaseException:
        with suppress(MemvetError):  # Otherwise the next drain deletes the unfinished index.
            _drop_old(deployment, old_stores, 0)
        raise
    with suppress(IndexBusy):  # Its holder deletes it on following the switch.
        _drop_old(deployment, old_stores, wait)
    return size


def _build_and_switch(deployment: Deployment, embedder: "Embedder", actor: str, plain: Index | None) -> int:
    ledger, store = deployment.ledger, deployment.index_handle.store
    new = Location(store.place, store.url, f"-{secrets.token_hex(4)}")
    with index_state.changing(ledger) as (connection, state):
        index_state.write(connection, state._replace(spare=new))
    # In a later transaction: what this one does not see is drained after the spare was recorded.
    with ledger.writing() as connection:
        outbox.queue_every_memory(connection, "rebuild")
    with closing(store.create(new.generation, embedder.size)) as index:
        built = IndexState(new, embedder.name, embedder.digest, None, is_rotated=True)
        fill = partial(_fill, deployment, Opened(index, built), embedder, plain=plain)
        while fill(removals=True) or fill() == _CLAIM:
            _require_spare(deployment.index_handle.state(), new)
        size = len(set(index.ids()))
        with outbox.paused(ledger):
            while fill():
                pass
            index.close()  # The live index's holder opens it next.
            with deployment.write() as tx:
                state = index_state.locked(tx.connection)
                _require_spare(state, new)
                index_state.write(tx.connection, built._replace(spare=state.live))
                tx.audit(NO_TENANT, "reindexed", actor, model=embedder.name)
    return size


def _fill(
    deployment: Deployment, new: Opened, embedder: "Embedder", *, plain: Index | None, removals: bool = False
) -> int:
    """Project one round into the new index. Gives the number of rows."""
    with outbox.claim(deployment.ledger, "rebuild", _CLAIM, removals=removals) as items:
        if items:
            vectors = dict.fromkeys(item.record_id for item in items)
            refused = project(deployment, new, vectors, lambda: embedder, plain)
            if len(refused) == _CLAIM:
                raise Unavailable(
                    "The new index refuses every memory, so the old one stays. The log says why."
                )
            queue_again(deployment, refused, refused=True)
    if any(item.removal_id for item in items):
        confirm_removals(deployment)
    return len(items)


def _require_spare(state: IndexState, new: Location) -> None:
    if state.spare != new:
        raise Unavailable("This rebuild lost its lock on the ledger. The old index stays. Run it again.")


def _drop_old(deployment: Deployment, old_stores: Sequence[IndexStore], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while True:
        try:
            return deployment.index_handle.drop_all_but_live(old_stores)
        except IndexBusy:
            if time.monotonic() >= deadline:
                raise
            time.sleep(POLL_SECONDS)
