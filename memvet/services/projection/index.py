"""Drain the outbox into the index, and confirm the removals that were waiting for it."""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from memvet.classifiers.chunking import embed_passages, passages_of
from memvet.classifiers.words import searchable_text
from memvet.errors import IndexBusy, MemvetError
from memvet.gate.visibility import facets_of, partition_of
from memvet.ledger import outbox
from memvet.ledger.queries.records import unconfirmed_removals
from memvet.records import MemoryRecord
from memvet.schemas.vocabulary import moment
from memvet.services.runtime import metrics
from memvet.services.runtime.deployment import Deployment, deferred_projection
from memvet.sinks.index import Index, PassageId, Point

if TYPE_CHECKING:
    from memvet.classifiers.embedding import Embedder

POLL_SECONDS = 0.1
_CLAIM = 512


@deferred_projection()
def drain_index(deployment: Deployment, *, wait: float = 0, most_rounds: int | None = None) -> None:
    """Bring the index level with the ledger. Raises `IndexBusy` when that is another process's job."""
    _drop_leftovers(deployment)
    rounds = 0
    while rounds != most_rounds and outbox.has_work(deployment.ledger, "index"):
        _drain_removals(deployment, wait)
        if not outbox.has_work(deployment.ledger, "index"):
            return
        deployment.index_handle.index(wait=wait)
        if not _drain_round(deployment, removals=False):  # Other workers have claimed the rest.
            return
        rounds += 1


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
        unconfirmed = {removal.id for removal in unconfirmed_removals(tx)}
        done = unconfirmed and unconfirmed - outbox.waiting_removals(tx.connection)
    if not done or deployment.index_handle.strays(deployment.index_handle.state()):
        return
    with deployment.write() as tx:  # A removal's rows go ahead of older ones, which may carry its vectors.
        outbox.drop_vectors(tx.connection)
    if deployment.ledger.scrub():
        with deployment.write() as tx:
            tx.lock([], done)
            for removal in unconfirmed_removals(tx):
                if removal.id in done:
                    removal.completed_at = tx.now
                    tx.audit(removal.tenant, "removal_complete", "memvet", removal_id=removal.id)


def outbox_vectors(embedder: "Embedder", texts: list[str]) -> list[bytes]:
    """Embed texts ahead of their projection. Each text's vectors say of which model and passages they are."""
    cut = [passages_of(text) for text in texts]
    pairs = zip(cut, embed_passages(embedder, cut), strict=True)
    return [
        _label(embedder.digest, passages) + vectors.astype("<f4").tobytes() for passages, vectors in pairs
    ]


def project(
    deployment: Deployment,
    index: Index,
    items: list[outbox.Item],
    digest: str | None,
    embedder: Callable[[], "Embedder"],
) -> None:
    """Give the index the present state of these memories. `embedder` is called only if a vector is lacking."""
    import numpy as np

    from memvet.classifiers.words import stored_vector

    sealed_vectors = {item.record_id: item.vector for item in items}
    with deployment.read() as tx:
        loaded = tx.load(MemoryRecord, list(sealed_vectors)).values()
        active = [memory for memory in loaded if memory.status == "active"]
        tx.vault.expect_sealed(memory.content for memory in active)
        texts, words, vectors = {}, {}, {}
        for memory in active:
            content = tx.vault.unseal(memory.content)
            passages = texts[memory.id] = passages_of(searchable_text(content["text"], content["value"]))
            # People ask by date and by key, though neither need be in the text.
            when = (
                moment(memory.observed_at).strftime("%B %Y") if memory.observed_at < memory.created_at else ""
            )
            key = tx.vault.word_key(partition_of(memory), memory.subject) or b""
            words[memory.id] = [
                stored_vector(f"{text} {content['key'] or ''} {when}", key) for text in passages
            ]
            label, vector = _label(digest, passages), tx.vault.unseal_bytes(sealed_vectors[memory.id])
            if vector and vector.startswith(label):
                vectors[memory.id] = np.frombuffer(vector, "<f4", offset=len(label)).reshape(
                    len(passages), -1
                )
    if missing := {memory_id: cut for memory_id, cut in texts.items() if memory_id not in vectors}:
        vectors.update(zip(missing, embed_passages(embedder(), list(missing.values())), strict=True))
    points = [
        Point(
            PassageId(memory.id, number),
            meaning,
            words[memory.id][number],
            facets_of(memory),
            memory.expires_at,
        )
        for memory in active
        for number, meaning in enumerate(vectors[memory.id].tolist())
    ]
    index.apply(points, [memory_id for memory_id in sealed_vectors if memory_id not in texts])


def _label(digest: str | None, passages: list[str]) -> bytes:
    text = "\0".join(passages)
    return hashlib.blake2b(f"{digest} {text}".encode(errors="surrogatepass"), digest_size=16).digest()


def _drop_leftovers(deployment: Deployment) -> None:
    if deployment.index_handle.drop_leftovers():
        confirm_removals(deployment)


def _drain_removals(deployment: Deployment, wait: float) -> None:
    while outbox.has_work(deployment.ledger, "index", removals=True):
        deployment.index_handle.open_existing(wait=wait)
        if not _drain_round(deployment, removals=True):
            return


def _drain_round(deployment: Deployment, *, removals: bool) -> bool:
    """False when there was nothing to claim."""
    handle = deployment.index_handle
    with metrics.timed("index"), outbox.claim(deployment.ledger, "index", _CLAIM, removals=removals) as items:
        ids = {item.record_id for item in items}
        if opened := handle.open_existing():  # No switch can come between this and the claim's end.
            try:
                project(
                    deployment,
                    opened.index,
                    items,
                    opened.state.digest,
                    partial(handle.embedder, opened.state),
                )
            except MemvetError:
                if not removals:
                    raise
                # A memory that outlives a removal needs the model, and room. The removal waits for neither.
                opened.index.apply([], list(ids))
                _queue_again(deployment, ids)
        else:
            _queue_again(deployment, ids)
    if any(item.removal_id for item in items):
        confirm_removals(deployment)
    return bool(items)


def _queue_again(deployment: Deployment, ids: set[str]) -> None:
    with deployment.write() as tx:
        for memory in tx.load(MemoryRecord, list(ids)).values():
            if memory.status == "active":
                tx.project(memory.id)
