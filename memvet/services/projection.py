"""Drain the outbox into the index, and confirm the removals that were waiting for it."""

import time
from typing import TYPE_CHECKING

from memvet.errors import IndexBusy
from memvet.gate.visibility import facets_of, partition_of
from memvet.ledger import outbox, queries
from memvet.schemas.records import MemoryRecord
from memvet.schemas.vocabulary import NO_TENANT, moment
from memvet.services import metrics
from memvet.services.core import Core
from memvet.services.screening import searchable_text
from memvet.sinks.index import Point

if TYPE_CHECKING:
    from memvet.sinks.index import Index

_CLAIM = 512
_POLL_SECONDS = 0.1


def drain_index(core: Core, *, wait: float = 0, most_rounds: int | None = None) -> None:
    """Bring the index level with the ledger. Raises `IndexBusy` when that is another process's job."""
    rounds = 0
    while rounds != most_rounds and outbox.has_work(core.ledger, "index"):
        index = core.index(wait=wait)
        with metrics.timed("index"), outbox.claim(core.ledger, "index", _CLAIM) as items:
            _project(core, index, items)
        if any(item.removal_id for item in items):
            confirm_removals(core)
        if not items:  # Other workers have claimed the rest.
            return
        rounds += 1


def try_drain_index(core: Core) -> bool:
    """False when another process holds the index, and so will drain it."""
    try:
        drain_index(core)
    except IndexBusy:
        return False
    return True


def await_index(core: Core, seconds: float) -> None:
    """Drain the outbox, or give its holder a while to."""
    deadline = time.monotonic() + seconds
    while not try_drain_index(core) or outbox.has_work(core.ledger, "index"):
        if time.monotonic() > deadline:
            return
        time.sleep(_POLL_SECONDS)


def confirm_removals(core: Core) -> None:
    """A removal is complete when the index has dropped it and the ledger's log holds none of its bytes."""
    with core.read() as tx:
        unconfirmed = {removal.id for removal in queries.unconfirmed_removals(tx)}
        done = unconfirmed and unconfirmed - outbox.waiting_removals(tx.connection)
    if done and core.ledger.scrub():
        with core.write() as tx:
            tx.lock([], done)
            for removal in queries.unconfirmed_removals(tx):
                if removal.id in done:
                    removal.completed_at = tx.now
                    tx.audit(removal.tenant, "removal_complete", "memvet", removal_id=removal.id)


def reindex(core: Core, actor: str, *, wait: float = 0) -> int:
    """Build the index again from the ledger, with this process's model and place. Gives its size."""
    index = core.index_handle.fresh_index(wait=wait)
    drain_index(core)
    with core.write() as tx:
        tx.audit(NO_TENANT, "reindexed", actor)
    return sum(1 for _ in index.ids())


def _project(core: Core, index: "Index", items: list[outbox.Item]) -> None:
    import numpy as np

    from memvet.classifiers.words import stored_vector

    ids = list(dict.fromkeys(item.record_id for item in items))
    # A vector serves only if no later change to its memory is waiting too.
    sealed_vectors = {item.record_id: item.vector for item in items}
    with core.read() as tx:
        active = [memory for memory in tx.load(MemoryRecord, ids).values() if memory.status == "active"]
        tx.vault.expect_sealed(memory.content for memory in active)
        texts, words, vectors = {}, {}, {}
        for memory in active:
            content = tx.vault.unseal(memory.content)
            texts[memory.id] = searchable_text(content["text"], content["value"])
            # People ask by date and by key, though neither need be in the text.
            when = (
                moment(memory.observed_at).strftime("%B %Y") if memory.observed_at < memory.created_at else ""
            )
            key = tx.vault.word_key(partition_of(memory), memory.subject) or b""
            words[memory.id] = stored_vector(f"{texts[memory.id]} {content['key'] or ''} {when}", key)
            if vector := tx.vault.unseal_bytes(sealed_vectors[memory.id]):
                vectors[memory.id] = np.frombuffer(vector, "<f4")
    if missing := [memory_id for memory_id in texts if memory_id not in vectors]:
        vectors.update(zip(missing, core.embedder().embed([texts[one] for one in missing]), strict=True))
    points = [
        Point(memory.id, vectors[memory.id].tolist(), words[memory.id], facets_of(memory), memory.expires_at)
        for memory in active
    ]
    index.apply(points, [memory_id for memory_id in ids if memory_id not in texts])
