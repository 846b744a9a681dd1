"""From a memory to its points in the index: passages, their vectors and word hashes, and the owner's rotation."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from memvet.classifiers.chunking import embed_passages, passages_of
from memvet.classifiers.words import searchable_text, stored_vector
from memvet.errors import MemvetError
from memvet.gate.visibility import facets_of, partition_of
from memvet.ledger.index_state import IndexState
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord
from memvet.schemas.vocabulary import moment
from memvet.sinks.index import Index, PassageId, Point, PointsRefused

if TYPE_CHECKING:
    from memvet.classifiers.embedding import Embedder, Vectors
    from memvet.sinks.rotation import Rotation


@dataclass(slots=True)
class Indexable:
    """An active memory as the index needs it."""

    memory: MemoryRecord
    key: bytes  # Of its word hashes and its rotation.
    passages: list[str]
    words: list[dict[int, float]]
    vectors: "Vectors | None"  # Not yet rotated.


def outbox_vectors(embedder: "Embedder", texts: list[str]) -> list[bytes]:
    """Embed texts ahead of their projection. Each text's vectors say of which model and passages they are."""
    cut = [passages_of(text) for text in texts]
    pairs = zip(cut, embed_passages(embedder, cut), strict=True)
    return [
        _label(embedder.digest, passages) + vectors.astype("<f4").tobytes() for passages, vectors in pairs
    ]


def read_indexables(
    tx: Transaction, sealed_vectors: Mapping[str, bytes | None], digest: str | None
) -> list[Indexable]:
    """Read the active ones of these memories. A sealed vector is used if it is of this model and this text."""
    loaded = tx.load(MemoryRecord, sealed_vectors).values()
    active = [memory for memory in loaded if memory.status == "active"]
    tx.vault.expect_sealed(memory.content for memory in active)
    with _refusing("It cannot be read"):
        return [_indexable(tx, memory, sealed_vectors[memory.id], digest) for memory in active]


def copy_vectors(indexables: Sequence[Indexable], plain: Index) -> None:
    """Take the vectors from an index that has them unrotated, which is far quicker than embedding."""
    import numpy as np

    held = defaultdict(list)
    for near in plain.meanings([item.memory.id for item in indexables]):
        held[near.id.memory_id].append(near.meaning)
    for item in indexables:
        if len(held[item.memory.id]) == len(item.passages):
            item.vectors = np.array(held[item.memory.id], np.float32)


def embed_lacking(indexables: Sequence[Indexable], embedder: Callable[[], "Embedder"]) -> list["Vectors"]:
    """Give each memory's vectors. `embedder` is called only if some are lacking."""
    if lacking := [item for item in indexables if item.vectors is None]:
        model = embedder()
        with _refusing("The model fails on it", passing=()):
            embedded = embed_passages(model, [item.passages for item in lacking])
        for item, vectors in zip(lacking, embedded, strict=True):
            item.vectors = vectors
    return [item.vectors for item in indexables if item.vectors is not None]


def points_of(
    indexables: Sequence[Indexable], vectors: Sequence["Vectors"], state: IndexState
) -> list[Point]:
    import numpy as np

    by_owner = defaultdict(list)
    for item, own in zip(indexables, vectors, strict=True):
        by_owner[item.key, item.memory.owner].append((item, own))
    points = []
    for (key, owner), pairs in by_owner.items():
        plain = np.concatenate([own for _, own in pairs])
        rotated = iter(
            rotation_of(state, key, owner, plain.shape[1]).apply(plain).astype(np.float32).tolist()
        )
        for item, _ in pairs:
            memory, facets = item.memory, facets_of(item.memory)
            points += [
                Point(PassageId(memory.id, number), next(rotated), words, facets, memory.expires_at)
                for number, words in enumerate(item.words)
            ]
    return points


def rotation_of(state: IndexState, key: bytes, owner: str, size: int) -> "Rotation":
    from memvet.sinks.rotation import NoRotation, Rotation

    return Rotation(key, owner, size) if state.is_rotated else NoRotation()


def _indexable(tx: Transaction, memory: MemoryRecord, sealed: bytes | None, digest: str | None) -> Indexable:
    import numpy as np

    content, key = tx.vault.unseal(memory.content), tx.vault.word_key(partition_of(memory), memory.subject)
    if content is None or key is None:
        raise PointsRefused("Its key is gone.")
    passages = passages_of(searchable_text(content["text"], content["value"]))
    # People ask by date and by key, though neither need be in the text.
    when = moment(memory.observed_at).strftime("%B %Y") if memory.observed_at < memory.created_at else ""
    words = [stored_vector(f"{text} {content['key'] or ''} {when}", key) for text in passages]
    label, stored, vectors = _label(digest, passages), tx.vault.unseal_bytes(sealed), None
    if stored and stored.startswith(label):
        vectors = np.frombuffer(stored, "<f4", offset=len(label)).reshape(len(passages), -1)
    return Indexable(memory, key, passages, words, vectors)


def _label(digest: str | None, passages: list[str]) -> bytes:
    text = "\0".join(passages)
    return hashlib.blake2b(f"{digest} {text}".encode(errors="surrogatepass"), digest_size=16).digest()


@contextmanager
def _refusing(why: str, passing: tuple[type[Exception], ...] = (MemvetError,)) -> Iterator[None]:
    """Blame a failure on the records at hand. Only its type is named, as its message may quote a memory."""
    try:
        yield
    except passing:
        raise
    except Exception as error:
        raise PointsRefused(f"{why} ({type(error).__name__}).") from error
