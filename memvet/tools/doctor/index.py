"""The doctor's checks of the embedding model and the index."""

import random
from collections.abc import Iterator

from memvet.classifiers.chunking import embed_passages, passages_of
from memvet.classifiers.words import searchable_text
from memvet.errors import IndexBusy
from memvet.gate.visibility import partition_of
from memvet.ledger import outbox
from memvet.ledger.queries import custody
from memvet.records import MemoryRecord
from memvet.schemas.custody import Diagnosis
from memvet.schemas.settings import DEFAULT_MODEL, SMALL_MODEL
from memvet.services.projection.points import rotation_of
from memvet.services.runtime.deployment import Deployment
from memvet.sinks.index import Index

_SAMPLE = 200
_SAME = 0.9  # Cosine. A quantised model's vector varies a little with the texts embedded beside it.


def check_model(deployment: Deployment) -> Iterator[Diagnosis]:
    embedder = deployment.index_handle.embedder()
    detail = f"{embedder.name} gives {embedder.size} dimensions."
    if embedder.name.partition("@")[0] == SMALL_MODEL and not deployment.settings.model:
        yield Diagnosis.warn(
            "model",
            f"{detail} It reads only English, and this store keeps it until it is reindexed.",
            f"Run `memvet reindex --model {DEFAULT_MODEL}`, or name this one with --model to stay on it.",
        )
    else:
        yield Diagnosis.ok("model", detail)


def check_index(deployment: Deployment) -> Iterator[Diagnosis]:
    try:
        index = deployment.index_handle.index()
    except IndexBusy as error:
        yield Diagnosis.warn(
            "index", f"Not compared with the ledger. {error}", "Run this where the index is free."
        )
        return
    indexed = set(index.ids())
    with deployment.read() as tx:
        differing = custody.unexplained(tx.connection, indexed, indexed ^ custody.active_ids(tx.connection))
    if differing:  # Workers may have written between the two readings, so look again.
        indexed = set(index.ids())
        with deployment.read() as tx:
            differing = custody.unexplained(tx.connection, indexed, differing)
    if differing:
        detail = f"It lacks {len(differing - indexed):,} of the memories, and has {len(differing & indexed):,} too many."
        yield Diagnosis.fail("index", detail, "Run `memvet reindex`.")
    elif foreign := _foreign_vectors(deployment, index, indexed):
        detail = f"Of a sample of its vectors, {foreign} are not what the model makes of their memories."
        yield Diagnosis.fail("index", detail, "Run `memvet reindex`.")
    elif not deployment.index_handle.state().is_rotated:
        remedy = "A worker or server replaces it by itself, and so does `memvet sweep`."
        yield Diagnosis.warn("index", "Its vectors are from an earlier release, and not yet rotated.", remedy)
    else:
        yield Diagnosis.ok("index", f"It agrees with the ledger. Memories: {len(indexed):,}.")


def _foreign_vectors(deployment: Deployment, index: Index, indexed: set[str]) -> int:
    with deployment.read() as tx:
        settled = list(indexed - outbox.waiting_for_index(tx.connection))
        sample = tx.load(MemoryRecord, random.sample(settled, min(len(settled), _SAMPLE)))
        contents = {name: tx.vault.unseal(memory.content) for name, memory in sample.items()}
        keys = {
            name: tx.vault.word_key(partition_of(memory), memory.subject) for name, memory in sample.items()
        }
    texts = {name: searchable_text(said["text"], said["value"]) for name, said in contents.items() if said}
    stored: dict[str, list[list[float]]] = {}
    state = deployment.index_handle.state()
    for near in index.meanings(list(texts)):
        name = near.id.memory_id
        rotation = rotation_of(state, keys[name] or b"", sample[name].owner, len(near.meaning))
        stored.setdefault(name, []).append(rotation.undo(near.meaning).tolist())
    expected = embed_passages(
        deployment.index_handle.embedder(), [passages_of(texts[name]) for name in stored]
    )
    return sum(
        len(vectors) != len(held) or bool((vectors * held).sum(axis=1).min() < _SAME)
        for vectors, held in zip(expected, stored.values(), strict=True)
    )


def check_old_indexes(deployment: Deployment) -> Iterator[Diagnosis]:
    handle = deployment.index_handle
    handle.drop_leftovers()
    with outbox.rebuild_lock(deployment.ledger, wait=0) as is_idle:
        state = handle.state()
        strays = handle.strays(state, everywhere=True)
    if not is_idle:
        yield Diagnosis.ok("old index", "`memvet reindex` is running.")
    elif state.spare:
        detail = (
            f"`memvet reindex` left an index {state.spare}. No removal is confirmed until that is deleted."
        )
        yield Diagnosis.fail(
            "old index", detail, "Run this, or `memvet reindex`, with the options that reach it."
        )
    elif strays:
        detail = f"The ledger does not use {', '.join(strays)}, which may hold erased vectors."
        yield Diagnosis.fail("old index", detail, "Run `memvet reindex`.")
