"""Drain the outbox into the index, and confirm the removals that were waiting for it."""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from memvet.errors import IndexBusy, MemvetError
from memvet.gate.visibility import facets_of, partition_of
from memvet.ledger import outbox, queries
from memvet.schemas.records import MemoryRecord
from memvet.schemas.vocabulary import moment
from memvet.services import metrics
from memvet.services.core import Core
from memvet.services.screening import searchable_text
from memvet.sinks.index import Index, Point

if TYPE_CHECKING:
    from memvet.classifiers.embedding import Embedder

POLL_SECONDS = 0.1
_CLAIM = 512


def drain_index(core: Core, *, wait: float = 0, most_rounds: int | None = None) -> None:
    """Bring the index level with the ledger. Raises `IndexBusy` when that is another process's job."""
    _drop_leftovers(core)
    rounds = 0
    while rounds != most_rounds and outbox.has_work(core.ledger, "index"):
        _drain_removals(core, wait)
        if not outbox.has_work(core.ledger, "index"):
            return
        core.index(wait=wait)
        if not _drain_round(core, removals=False):  # Other workers have claimed the rest.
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
        time.sleep(POLL_SECONDS)


def await_removals(core: Core, seconds: float) -> None:
    """Take what was removed out of every index, or give their holders a while to. It needs no model."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(IndexBusy):
            _drain_removals(core, 0)
        _drop_leftovers(core)
        with core.read() as tx:
            is_done = not outbox.waiting_removals(tx.connection)
        if is_done or time.monotonic() > deadline:
            return
        time.sleep(POLL_SECONDS)


def confirm_removals(core: Core) -> None:
    """A removal is complete when every index has dropped it and the ledger holds none of its bytes."""
    with core.read() as tx:
        unconfirmed = {removal.id for removal in queries.unconfirmed_removals(tx)}
        done = unconfirmed and unconfirmed - outbox.waiting_removals(tx.connection)
    if not done or core.index_handle.strays(core.index_handle.state()):
        return
    with core.write() as tx:  # A removal's rows go ahead of older ones, which may carry its vectors.
        outbox.drop_vectors(tx.connection)
    if core.ledger.scrub():
        with core.write() as tx:
            tx.lock([], done)
            for removal in queries.unconfirmed_removals(tx):
                if removal.id in done:
                    removal.completed_at = tx.now
                    tx.audit(removal.tenant, "removal_complete", "memvet", removal_id=removal.id)


def outbox_vectors(embedder: "Embedder", texts: list[str]) -> list[bytes]:
    """Embed texts ahead of their projection. Each vector says of which model and text it is."""
    pairs = zip(texts, embedder.embed(texts), strict=True)
    return [_label(embedder.digest, text) + vector.astype("<f4").tobytes() for text, vector in pairs]


def project(
    core: Core, index: Index, items: list[outbox.Item], digest: str | None, embedder: Callable[[], "Embedder"]
) -> None:
    """Give the index the present state of these memories. `embedder` is called only if a vector is lacking."""
    import numpy as np

    from memvet.classifiers.words import stored_vector

    sealed_vectors = {item.record_id: item.vector for item in items}
    with core.read() as tx:
        loaded = tx.load(MemoryRecord, list(sealed_vectors)).values()
        active = [memory for memory in loaded if memory.status == "active"]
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
            label, vector = _label(digest, texts[memory.id]), tx.vault.unseal_bytes(sealed_vectors[memory.id])
            if vector and vector.startswith(label):
                vectors[memory.id] = np.frombuffer(vector, "<f4", offset=len(label))
    if missing := {memory_id: text for memory_id, text in texts.items() if memory_id not in vectors}:
        vectors.update(zip(missing, embedder().embed(list(missing.values())), strict=True))
    points = [
        Point(memory.id, vectors[memory.id].tolist(), words[memory.id], facets_of(memory), memory.expires_at)
        for memory in active
    ]
    index.apply(points, [memory_id for memory_id in sealed_vectors if memory_id not in texts])


def _label(digest: str | None, text: str) -> bytes:
    return hashlib.blake2b(f"{digest} {text}".encode(errors="surrogatepass"), digest_size=16).digest()


def _drop_leftovers(core: Core) -> None:
    if core.index_handle.drop_leftovers():
        confirm_removals(core)


def _drain_removals(core: Core, wait: float) -> None:
    while outbox.has_work(core.ledger, "index", removals=True):
        core.index_handle.open_existing(wait=wait)
        if not _drain_round(core, removals=True):
            return


def _drain_round(core: Core, *, removals: bool) -> bool:
    """False when there was nothing to claim."""
    handle = core.index_handle
    with metrics.timed("index"), outbox.claim(core.ledger, "index", _CLAIM, removals=removals) as items:
        ids = {item.record_id for item in items}
        if opened := handle.open_existing():  # No switch can come between this and the claim's end.
            try:
                project(
                    core, opened.index, items, opened.state.digest, partial(handle.embedder, opened.state)
                )
            except MemvetError:
                if not removals:
                    raise
                # A memory that outlives a removal needs the model, and room. The removal waits for neither.
                opened.index.apply([], list(ids))
                _queue_again(core, ids)
        else:
            _queue_again(core, ids)
    if any(item.removal_id for item in items):
        confirm_removals(core)
    return bool(items)


def _queue_again(core: Core, ids: set[str]) -> None:
    with core.write() as tx:
        for memory in tx.load(MemoryRecord, list(ids)).values():
            if memory.status == "active":
                tx.project(memory.id)
