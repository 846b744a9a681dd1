"""The embedded index, on Qdrant Edge."""

import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import qdrant_edge as edge
from filelock import FileLock, Timeout

from memvet.errors import IndexBusy, Unavailable
from memvet.schemas.audience import EXPIRES, FACETS, Audience, Facets
from memvet.sinks.index import MEANING, WORDS, Neighbour, Point

_PAGE = 2000
_READY = "ready"


class EdgeIndex:
    """Runs without a write-ahead log, which would keep deleted vectors, and so needs a lock of its own."""

    def __init__(self, folder: Path, size: int, *, wait: float = 0, fresh: bool = False) -> None:
        self._folder = folder
        self._size = size
        self._turn = threading.Lock()
        self._hold = FileLock(folder.with_suffix(".lock"), thread_local=False)
        try:
            self._hold.acquire(timeout=wait)
        except Timeout:
            raise IndexBusy(
                "Another process holds the embedded index. Stop it, or give both a Qdrant server with --qdrant. "
                "To recall beside a worker, run `memvet serve --kafka …` in its place."
            ) from None
        self.is_new = fresh or not (folder / _READY).exists()
        try:
            self._shard = self._create() if self.is_new else edge.EdgeShard.load(str(folder))
        except Exception as error:
            self._hold.release()
            raise Unavailable(f"The index in {folder} does not open. Run `memvet reindex`.") from error

    def apply(self, points: Sequence[Point], deleted_ids: Sequence[str]) -> None:
        operation = edge.UpdateOperation
        with self._using() as shard:
            if points:
                shard.update(operation.upsert_points([_point(point) for point in points]))
            if held := [record.id for record in shard.retrieve(list(deleted_ids), False, False)]:
                # A delete only marks the slot as free. Overwriting first takes the vector off the disk.
                blank: Any = {MEANING: [0.0] * self._size}
                shard.update(operation.update_vectors([edge.PointVectors(one, blank) for one in held]))
                shard.update(operation.delete_points(held))
            shard.flush()

    def nearest(self, meaning: list[float], audience: Audience, limit: int) -> list[Neighbour]:
        request = edge.QueryRequest(
            limit, query=edge.Query.Nearest(meaning, MEANING), filter=_filter(audience), with_vector=[MEANING]
        )
        with self._using() as shard:
            hits: list[Any] = shard.query(request)
        return [Neighbour(str(hit.id), hit.vector[MEANING]) for hit in hits]

    def matching(self, words: dict[int, float], audience: Audience, limit: int) -> dict[str, float]:
        within = _filter(audience)
        request = edge.QueryRequest(
            limit,
            query=edge.Query.Nearest(_sparse(words), WORDS),
            filter=within,
            params=edge.SearchParams(idf=edge.IdfParams(corpus=within)),
        )
        with self._using() as shard:
            return {str(hit.id): hit.score for hit in shard.query(request)}

    def ids(self) -> Iterator[str]:
        offset = None
        while True:
            with self._using() as shard:
                records, offset = shard.scroll(edge.ScrollRequest(offset, _PAGE, with_payload=False))
            yield from (str(record.id) for record in records)
            if offset is None:
                return

    def close(self) -> None:
        with self._turn:
            if self._hold.is_locked:
                self._shard.close()
                self._hold.release()

    @contextmanager
    def _using(self) -> Iterator[edge.EdgeShard]:
        with self._turn:
            try:
                yield self._shard
            except Exception as error:  # Edge raises nothing narrower.
                raise Unavailable(f"The embedded index failed: {error}") from error

    def _create(self) -> edge.EdgeShard:
        if self._folder.exists():
            shutil.rmtree(self._folder)
        self._folder.mkdir()
        config = edge.EdgeConfig(
            vectors={MEANING: edge.EdgeVectorParams(self._size, edge.Distance.Dot)},
            sparse_vectors={WORDS: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)},
            max_search_threads=1,
            wal_enabled=False,
        )
        shard = edge.EdgeShard.create(str(self._folder), config)
        for name in FACETS:
            keywords = edge.KeywordIndexParams(is_tenant=name == "tenant")
            shard.update(edge.UpdateOperation.create_field_index(name, keywords))
        shard.update(edge.UpdateOperation.create_field_index(EXPIRES, edge.PayloadSchemaType.Float))
        shard.flush()
        (self._folder / _READY).touch()
        return shard


def _sparse(words: dict[int, float]) -> edge.SparseVector:
    indices = sorted(words)
    return edge.SparseVector(indices, [words[index] for index in indices])


def _point(point: Point) -> edge.Point:
    vectors: Any = {MEANING: point.meaning, WORDS: _sparse(point.words)}
    # Edge takes a bare string twice as fast as a list of one.
    facets = {name: values[0] if len(values) == 1 else values for name, values in point.facets.items()}
    return edge.Point(point.id, vectors, {**facets, EXPIRES: point.expires_at})


def _conditions(facets: Facets) -> list[Any]:
    return [edge.FieldCondition(name, match=edge.MatchAny(values)) for name, values in facets.items()]


def _filter(audience: Audience) -> edge.Filter:
    unexpired = edge.FieldCondition(EXPIRES, range=edge.RangeFloat(gt=audience.expires_after))
    return edge.Filter(
        must=[*_conditions(audience.any_of), unexpired], must_not=_conditions(audience.none_of) or None
    )
