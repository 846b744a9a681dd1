"""Drain the outbox into the index, and confirm the removals that were waiting for it."""

import logging
import math
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from memvet.errors import IndexBusy, MemvetError, Unavailable
from memvet.ledger import outbox
from memvet.ledger.queries.records import unconfirmed_removals
from memvet.ledger.transaction import Transaction
from memvet.services.projection.points import copy_vectors, embed_lacking, points_of, read_indexables
from memvet.services.runtime import metrics
from memvet.services.runtime.deployment import Deployment, deferred_projection
from memvet.services.runtime.index_handle import Opened
from memvet.sinks.index import Index, IndexLost, PointsRefused

if TYPE_CHECKING:
    from memvet.classifiers.embedding import Embedder

logger = logging.getLogger(__name__)

R = TypeVar("R")

POLL_SECONDS = 0.1
_CLAIM = 512
_CATCH_UP_SECONDS = 10


class IndexBehind(Unavailable):
    """The index lacks too many of some owners' memories to be searched for them."""

    def __init__(self, owners: Sequence[str]) -> None:
        super().__init__("The index still lacks many of this reader's memories. Try again shortly.")
        self.owners = owners


@deferred_projection()
def drain_index(deployment: Deployment, *, wait: float = 0) -> None:
    """Bring the index level with the ledger. Raises `IndexBusy` when that is another process's job."""
    if deployment.before_write:  # Receipts that were spooled behind the last commit.
        deployment.before_write(deployment)
    _drop_leftovers(deployment)
    while outbox.has_work(deployment.ledger, "index"):
        _drain_removals(deployment, wait)
        if not outbox.has_work(deployment.ledger, "index"):
            return
        deployment.index_handle.index(wait=wait)
        if not _drain_round(deployment):  # Other workers have claimed the rest.
            return


def catching_up(deployment: Deployment, read: Callable[[], R]) -> R:
    """Call `read`. While it finds the index behind, drain the rows of its owners alone, and call it again."""
    deadline = math.inf
    while True:
        try:
            return read()
        except IndexBehind as behind:
            has_drained = False
            with deferred_projection():
                while deployment.index_handle.open() and _drain_round(deployment, owners=behind.owners):
                    has_drained = True
            if has_drained or deadline == math.inf:
                deadline = time.monotonic() + _CATCH_UP_SECONDS
            elif time.monotonic() > deadline:
                raise
            else:  # Other workers have claimed them.
                time.sleep(POLL_SECONDS)


def try_drain_index(deployment: Deployment) -> bool:
    """False when another process holds the index, and so will drain it."""
    try:
        drain_index(deployment)
    except IndexBusy:
        return False
    return True


def is_index_behind(deployment: Deployment) -> bool:
    return outbox.has_work(deployment.ledger, "index")


def await_index(deployment: Deployment, seconds: float) -> None:
    """Drain the outbox, or give its holder a while to."""
    deadline = time.monotonic() + seconds
    while not try_drain_index(deployment) or outbox.has_work(deployment.ledger, "index"):
        if time.monotonic() > deadline:
            return
        time.sleep(POLL_SECONDS)


@deferred_projection()
def await_removals(deployment: Deployment, seconds: float) -> None:
    """Take what was removed out of every index, or give their holders a while to. It needs no model."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(IndexBusy):
            _drain_removals(deployment, 0)
        _drop_leftovers(deployment)
        with deployment.read() as tx:
            is_done = not outbox.waiting_removals(tx.connection)
        if is_done or time.monotonic() > deadline:
            return
        time.sleep(POLL_SECONDS)


def confirm_removals(deployment: Deployment) -> None:
    """A removal is complete when every index has dropped it and the ledger holds none of its bytes."""
    with deployment.read() as tx:
        done = _out_of_every_index(tx)
    if not done or deployment.index_handle.strays(deployment.index_handle.state()):
        return
    with deployment.write() as tx:  # A removal's rows go ahead of older ones, which may carry its vectors.
        outbox.forget_removed(tx.connection)
    if deployment.ledger.scrub():
        with deployment.write() as tx:
            tx.lock([], done)
            for removal in unconfirmed_removals(tx):
                if removal.id in done:
                    removal.completed_at = tx.now
                if removal.id in done and not removal.kept:  # Else the lift of its last hold completes it.
                    tx.audit(removal.tenant, "removal_complete", "memvet", removal_id=removal.id)


def project(
    deployment: Deployment,
    target: Opened,
    sealed_vectors: Mapping[str, bytes | None],
    embedder: Callable[[], "Embedder"],
    plain: Index | None = None,
) -> set[str]:
    """Give an index the present state of these memories. Gives those that it will not take, and so lacks.

    A vector is the sealed one, else that in `plain`, else `embedder` is called.
    """
    try:
        with deployment.read() as tx:
            active = read_indexables(tx, sealed_vectors, target.state.digest)
        if plain:
            copy_vectors(active, plain)
        points = points_of(active, embed_lacking(active, embedder), target.state)
        target.index.apply(points, list(sealed_vectors.keys() - {item.memory.id for item in active}))
    except PointsRefused as refusal:
        ids = list(sealed_vectors)
        if len(ids) == 1:
            logger.warning("The index does not take memory %s. It is tried again later. %s", ids[0], refusal)
            target.index.apply([], ids)
            return set(ids)
        halves = ({name: sealed_vectors[name] for name in ids[start::2]} for start in (0, 1))
        return set().union(*(project(deployment, target, half, embedder, plain) for half in halves))
    return set()


def queue_again(deployment: Deployment, ids: Collection[str], *, refused: bool = False) -> None:
    if ids:
        with deployment.ledger.writing() as connection:
            outbox.queue_again(connection, ids, refused=refused)


def _out_of_every_index(tx: Transaction) -> set[str]:
    """Find the unconfirmed removals that wait for no index.

    A removal queues nothing for what an earlier one took, so it also waits for its tenant's earlier ones.
    """
    if not (unconfirmed := unconfirmed_removals(tx)):
        return set()
    waiting = outbox.waiting_removals(tx.connection)
    waits_since: dict[str, float] = {}
    for removal in unconfirmed:
        if removal.id in waiting:
            waits_since[removal.tenant] = min(removal.at, waits_since.get(removal.tenant, math.inf))
    return {removal.id for removal in unconfirmed if removal.at < waits_since.get(removal.tenant, math.inf)}


def _drop_leftovers(deployment: Deployment) -> None:
    if deployment.index_handle.drop_leftovers():
        confirm_removals(deployment)


def _drain_removals(deployment: Deployment, wait: float) -> None:
    while outbox.has_work(deployment.ledger, "index", removals=True):
        deployment.index_handle.open_existing(wait=wait)
        if not _drain_round(deployment, removals=True):
            return


def _drain_round(
    deployment: Deployment, *, removals: bool = False, owners: Sequence[str] | None = None
) -> bool:
    """False when there was nothing to claim."""
    handle, refused = deployment.index_handle, set()
    with (
        metrics.timed("index"),
        outbox.claim(deployment.ledger, "index", _CLAIM, removals=removals, owners=owners) as items,
    ):
        vectors = {item.record_id: item.vector for item in items}
        opened = handle.open_existing() if items else None  # No switch can come before the claim's end.
        if opened is None:
            queue_again(deployment, vectors)
        else:
            try:
                refused = project(deployment, opened, vectors, partial(handle.embedder, opened.state))
            except IndexLost as error:
                handle.forget(opened, error)
                queue_again(deployment, vectors)
            except MemvetError:
                if not removals:
                    raise
                # A memory that outlives a removal needs the model, and room. The removal waits for neither.
                opened.index.apply([], list(vectors))
                queue_again(deployment, vectors)
            queue_again(deployment, refused, refused=True)
    if any(item.removal_id for item in items):
        handle.recent_vectors.clear()
        confirm_removals(deployment)
    if len(refused) == _CLAIM:
        raise Unavailable("The index refuses every memory. The log says why.")
    return bool(items)
