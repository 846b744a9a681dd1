"""The embedded index, on Qdrant Edge."""

import json
import os
import shutil
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Self

import qdrant_edge as edge
from filelock import BaseFileLock, FileLock, Timeout

from memvet.errors import IndexBusy, Unavailable
from memvet.schemas.audience import EXPIRES, FACETS, Audience, Facets
from memvet.schemas.listing import batches
from memvet.sinks.index import MEANING, MEMORY, PLACE, WORDS, Hit, Neighbour, PassageId, Point, best_hits

_PAGE = 2000
_PIECE = 32  # Edge holds the interpreter while it writes, so a search waits for so many points.
_MB = 1 << 20
# Free space to leave. Edge writes through sparse mapped files, so a full disk would end the process with SIGBUS.
# On tmpfs, reading such a file fills it too: 56 MB for a new shard, and up to 32 MB on opening one.
_ROOM_TO_CREATE = 128 * _MB
_ROOM_TO_GROW = 64 * _MB
_ROOM_TO_OPEN = 36 * _MB  # Less, so that an erasure works when writes have stopped.
_ROOM_TO_DELETE = 4 * _MB


class EdgeIndex:
    """Runs without a write-ahead log, which would keep deleted vectors.

    A write that is cut short leaves vectors in the files that no point refers to, and that no delete would
    reach. So a marker file is absent during each write, and a shard without it is copied to new files.
    """

    def __init__(self, folder: Path, size: int | None = None) -> None:
        """With a `size`, it starts empty."""
        self._folder, self._files, self._clean = folder, folder / "files", folder / "clean"
        self._writing, self._turn = threading.Lock(), threading.Lock()
        with ExitStack() as undo:
            try:
                self._lock = shard_lock(folder)
                undo.callback(self._lock.release)
                if size:
                    self._write_anew(size, [])
                    self._swap()
                else:
                    self._require_room(_ROOM_TO_OPEN)
                    self._load()
                undo.callback(lambda: self._shard.close())
                self._recover()
            except Unavailable:
                raise
            except OSError as error:
                raise Unavailable(f"Cannot use the index in {folder}: {error.strerror}.") from error
            except Exception as error:  # Edge raises nothing narrower.
                raise Unavailable(f"The index in {folder} does not open. Run `memvet reindex`.") from error
            undo.pop_all()

    @classmethod
    def open(cls, folder: Path) -> Self | None:
        if (folder / "files").exists():
            return cls(folder)
        if folder.exists():  # An interrupted copy may hold vectors.
            shutil.rmtree(folder)
        return None

    def apply(self, points: Sequence[Point], deleted_ids: Sequence[str]) -> None:
        operation = edge.UpdateOperation
        kept = {point.id.point_id for point in points}
        changed = [*deleted_ids, *{point.id.memory_id for point in points}]
        with self._writing, _reported():
            with self._using():
                self._recover()
                held = [record for record in self._passages(changed, False) if str(record.id) not in kept]
            if not (points or held):
                return
            self._require_room(_ROOM_TO_GROW + _bytes_of(points) if points else _ROOM_TO_DELETE)
            self._clean.unlink()
            _sync(self._folder)
            for piece in batches(map(_point, points), _PIECE):
                with self._using() as shard:
                    shard.update(operation.upsert_points(piece))
            # A delete only marks the slot as free. Overwriting first takes the vector off the disk.
            blank: Any = {MEANING: [0.0] * self._size}
            for ids in batches((record.id for record in held), _PIECE):
                with self._using() as shard:
                    shard.update(operation.update_vectors([edge.PointVectors(name, blank) for name in ids]))
                    shard.update(operation.delete_points(ids))
            with self._using() as shard:
                shard.flush()
            self._clean.touch()

    def nearest(self, meanings: Mapping[str, list[float]], audience: Audience, limit: int) -> list[Hit]:
        requests = [
            edge.QueryRequest(
                limit,
                query=edge.Query.Nearest(meaning, MEANING),
                filter=_narrowed(audience.of_owners(owner)),
                with_payload=False,
            )
            for owner, meaning in meanings.items()
        ]
        with self._using() as shard:
            answers = [_scored(shard, request) for request in requests]
        return best_hits(meanings, answers, limit)

    def vectors(self, ids: Sequence[PassageId]) -> dict[PassageId, list[float]]:
        wanted = {passage.point_id: passage for passage in ids}
        with self._using() as shard:
            records: list[Any] = shard.retrieve(list(wanted), False, [MEANING])
        return {wanted[str(record.id)]: record.vector[MEANING] for record in records}

    def matching(self, words: dict[int, float], audience: Audience, limit: int) -> dict[PassageId, float]:
        request = edge.QueryRequest(
            limit,
            query=edge.Query.Nearest(_sparse(words), WORDS),
            filter=_narrowed(audience),
            params=edge.SearchParams(idf=edge.IdfParams(corpus=_filter(audience))),
            with_payload=False,
        )
        with self._using() as shard:
            return dict(_scored(shard, request))

    def meanings(self, ids: Sequence[str]) -> list[Neighbour]:
        with self._using():
            records = self._passages(ids, [MEANING])
        return sorted(Neighbour(PassageId.of(record), record.vector[MEANING]) for record in records)

    def ids(self) -> Iterator[str]:
        offset = None
        while True:
            with self._using() as shard:
                records, offset = shard.scroll(edge.ScrollRequest(offset, _PAGE, with_payload=PLACE))
            yield from (PassageId.of(record).memory_id for record in records)
            if offset is None:
                return

    def probe(self) -> None:
        with self._using() as shard:
            shard.scroll(edge.ScrollRequest(None, 1, with_payload=False))

    def close(self) -> None:
        with self._writing, self._turn:
            if self._lock.is_locked:
                try:
                    self._shard.close()
                finally:
                    self._lock.release()

    @contextmanager
    def _using(self) -> Iterator[edge.EdgeShard]:
        with self._turn, _reported():
            if not self._lock.is_locked:
                raise Unavailable("The embedded index has been closed.")
            yield self._shard

    def _passages(self, ids: Sequence[str], with_vector: Any) -> list[Any]:
        """Every point of these memories."""
        later = edge.Filter(must=_conditions({MEMORY: list(ids)}))
        records = self._shard.retrieve(list(ids), False, with_vector)
        if ids and (count := self._shard.count(edge.CountRequest(filter=later, exact=True))):
            records += self._shard.scroll(edge.ScrollRequest(None, count, later, PLACE, with_vector))[0]
        return records

    def _load(self) -> None:
        self._shard = edge.EdgeShard.load(str(self._files))
        config = json.loads((self._files / "edge_config.json").read_bytes())
        self._size: int = config["vectors"][MEANING]["size"]

    def _recover(self) -> None:
        if not self._clean.exists():
            self._write_anew(self._size, self._pages())
            self._shard.close()
            self._swap()

    def _pages(self) -> Iterator[list[Point]]:
        """Every whole point. One that was cut short is still in the outbox."""
        offset = None
        while True:
            request = edge.ScrollRequest(offset, _PAGE, with_payload=True, with_vector=True)
            records, offset = self._shard.scroll(request)
            yield [point for record in records if (point := _stored_point(record))]
            if offset is None:
                return

    def _write_anew(self, size: int, pages: Iterable[list[Point]]) -> None:
        new = self._folder / "new"
        _delete(new, self._folder / "old")
        try:
            self._require_room(_ROOM_TO_CREATE)
            with closing(_create(new, size)) as shard:
                for points in filter(None, pages):
                    self._require_room(_ROOM_TO_GROW + _bytes_of(points))
                    shard.update(edge.UpdateOperation.upsert_points([_point(point) for point in points]))
                shard.flush()
        except BaseException:
            _delete(new)
            raise

    def _swap(self) -> None:
        old = self._folder / "old"
        if self._files.exists():
            self._files.rename(old)
        (self._folder / "new").rename(self._files)
        self._load()
        _delete(old)
        _sync(self._folder)
        self._clean.touch()

    def _require_room(self, needed: int) -> None:
        if (free := shutil.disk_usage(self._folder).free) < needed:
            raise Unavailable(
                f"The disk of {self._folder} is full: the index needs {needed // _MB} MB, and {free // _MB} MB "
                "are free. Make room and try again. What was decided is safe in the ledger."
            )


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except Unavailable:
        raise
    except Exception as error:  # Edge raises nothing narrower.
        raise Unavailable(f"The embedded index failed: {error}") from error


def shard_lock(folder: Path) -> BaseFileLock:
    """Held while a shard is open, so that nobody deletes it meanwhile."""
    lock = FileLock(folder / "lock", thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise IndexBusy(f"Another process still has the index in {folder} open. Stop it.") from None
    return lock


def _scored(shard: edge.EdgeShard, request: edge.QueryRequest) -> list[tuple[PassageId, float]]:
    """Payloads cost as much as the search. Only a later passage's is needed, and its id is a UUID of version 5."""
    scores = {str(hit.id): hit.score for hit in shard.query(request)}
    later: list[Any] = [name for name in scores if name[14] == "5" and name[19] in "89ab"]
    places = {
        str(record.id): PassageId.of(record) for record in later and shard.retrieve(later, PLACE, False)
    }
    return [(places.get(name) or PassageId(name), score) for name, score in scores.items()]


def _create(folder: Path, size: int) -> edge.EdgeShard:
    folder.mkdir()
    config = edge.EdgeConfig(
        vectors={MEANING: edge.EdgeVectorParams(size, edge.Distance.Dot)},
        sparse_vectors={WORDS: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)},
        max_search_threads=1,
        wal_enabled=False,
    )
    shard = edge.EdgeShard.create(str(folder), config)
    for name in (*FACETS, MEMORY):
        keywords = edge.KeywordIndexParams(is_tenant=name == "tenant")
        shard.update(edge.UpdateOperation.create_field_index(name, keywords))
    shard.update(edge.UpdateOperation.create_field_index(EXPIRES, edge.PayloadSchemaType.Float))
    return shard


def _delete(*folders: Path) -> None:
    for folder in filter(Path.exists, folders):
        shutil.rmtree(folder)


def _sync(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _bytes_of(points: Sequence[Point]) -> int:
    """An upper bound. Each point also takes a block in each payload index."""
    return sum(4 * len(point.meaning) + 16 * len(point.words) + 4096 for point in points)


def _stored_point(record: Any) -> Point | None:
    facets, vectors = dict(record.payload or {}), record.vector or {}
    if EXPIRES not in facets or MEANING not in vectors:
        return None
    expires_at, words = facets.pop(EXPIRES), vectors.get(WORDS)
    return Point(
        PassageId.of(record),
        vectors[MEANING],
        dict(zip(words.indices, words.values, strict=True)) if words else {},
        {
            name: [values] if isinstance(values, str) else values
            for name, values in facets.items()
            if name not in PLACE
        },
        expires_at,
    )


def _sparse(words: dict[int, float]) -> edge.SparseVector:
    indices = sorted(words)
    return edge.SparseVector(indices, [words[index] for index in indices])


def _point(point: Point) -> edge.Point:
    vectors: Any = {MEANING: point.meaning, WORDS: _sparse(point.words)}
    # Edge takes a bare string twice as fast as a list of one.
    facets = {name: values[0] if len(values) == 1 else values for name, values in point.facets.items()}
    return edge.Point(point.id.point_id, vectors, {**point.payload, **facets})


def _conditions(facets: Facets) -> list[Any]:
    return [
        edge.FieldCondition(
            name, match=edge.MatchValue(*values) if len(values) == 1 else edge.MatchAny(values)
        )
        for name, values in facets.items()
    ]


def _filter(audience: Audience) -> edge.Filter:
    unexpired = edge.FieldCondition(EXPIRES, range=edge.RangeFloat(gt=audience.expires_after))
    return edge.Filter(
        must=[*_conditions(audience.any_of), unexpired], must_not=_conditions(audience.none_of) or None
    )


def _narrowed(audience: Audience) -> edge.Filter:
    if audience.among is None and not audience.besides:
        return _filter(audience)
    among = [] if audience.among is None else [_of_memories(audience.among)]
    besides: Any = [_of_memories(audience.besides)] if audience.besides else None
    return edge.Filter(must=[_filter(audience), *among], must_not=besides)


def _of_memories(ids: Sequence[str]) -> edge.Filter:
    return edge.Filter(should=[edge.HasIdCondition(set(ids)), *_conditions({MEMORY: list(ids)})])
