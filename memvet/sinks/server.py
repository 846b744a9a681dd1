"""The index on a Qdrant server: one collection, partitioned by tenant."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import Any

from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse

from memvet.errors import InvalidInput, Unavailable
from memvet.schemas.audience import EXPIRES, FACETS, Audience, Facets
from memvet.sinks.index import (
    MEANING,
    MEMORY,
    PLACE,
    WORDS,
    Hit,
    IndexLost,
    Neighbour,
    PassageId,
    Point,
    PointsRefused,
    best_hits,
)

_PAGE = 2000
_UPSERT = 64  # Of the longest texts, so many stay far below the server's 32 MiB a request.
# An older server would silently count word rarity across tenants.
_OLDEST_VERSION = (1, 19)
# Weaker orderings let replicas apply an upsert after the delete that followed it.
_ORDER = models.WriteOrdering.STRONG
_HINTS = dict.fromkeys([401, 403], "Check MEMVET_QDRANT_API_KEY.") | {
    404: "It has lost the collection, which is made and filled again from the ledger.",
    507: "It is at its memory or disk quota.",
}
_REFUSALS = (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.UNPROCESSABLE_ENTITY)
_PROBE_SECONDS = 2
# In a large owner's graph, it steps over the points that a filter bars, which would cut off the rest.
_THOROUGH = models.SearchParams(acorn=models.AcornSearchParams(enable=True, max_selectivity=1))


def connect(url: str, api_key: str | None) -> QdrantClient:
    # Without this, the client would send an https URL that names no port to 6333.
    port = None if url.startswith("https://") else 6333
    # With `cloud_inference`, the client does not walk every request for texts to embed. We send none.
    return QdrantClient(
        url=url, port=port, api_key=api_key, timeout=30, check_compatibility=False, cloud_inference=True
    )


class Server:
    def __init__(self, client: QdrantClient) -> None:
        self._client = client
        with _reported():
            version = client.info().version
        if tuple(map(int, version.split(".")[:2])) < _OLDEST_VERSION:
            raise InvalidInput(f"The Qdrant server is version {version}. memvet needs 1.19 or later.")

    def names(self) -> list[str]:
        with _reported():
            return [collection.name for collection in self._client.get_collections().collections]

    def has(self, collection: str) -> bool:
        with _reported():
            return self._client.collection_exists(collection)

    def create(self, collection: str, size: int) -> "ServerIndex":
        with _reported():
            try:
                self._client.create_collection(
                    collection,
                    vectors_config={MEANING: models.VectorParams(size=size, distance=models.Distance.DOT)},
                    sparse_vectors_config={WORDS: models.SparseVectorParams(modifier=models.Modifier.IDF)},
                    # Every search is of one owner, so graphs are built for each owner and never across them.
                    hnsw_config=models.HnswConfigDiff(m=0, payload_m=16),
                )
            except UnexpectedResponse as error:
                if error.status_code != HTTPStatus.CONFLICT:  # Another process was first.
                    raise
        return self.open(collection)

    def open(self, collection: str) -> "ServerIndex":
        """Adds the payload indexes that it lacks, as its creator may have been interrupted."""
        schemas: dict[str, Any] = {
            name: models.KeywordIndexParams(
                type=models.KeywordIndexType.KEYWORD,
                is_tenant=name == "tenant",
                enable_hnsw=name == "owner",
            )
            for name in (*FACETS, MEMORY)
        } | {EXPIRES: models.FloatIndexParams(type=models.FloatIndexType.FLOAT, enable_hnsw=False)}
        with _reported():
            present = self._client.get_collection(collection).payload_schema
            for name in [name for name in schemas if name not in present]:
                self._client.create_payload_index(collection, name, schemas[name])
        return ServerIndex(self._client, collection)

    def drop(self, collection: str) -> None:
        with _reported():
            self._client.delete_collection(collection)

    def close(self) -> None:
        self._client.close()


class ServerIndex:
    def __init__(self, client: QdrantClient, collection: str) -> None:
        self._client = client
        self._collection = collection

    def apply(self, points: Sequence[Point], deleted_ids: Sequence[str]) -> None:
        if not (points or deleted_ids):
            return
        changed = _of_memories([*deleted_ids, *{point.id.memory_id for point in points}])
        kept = models.HasIdCondition(has_id=[point.id.point_id for point in points])
        with _reported():
            # First, as a server at its quota still takes deletes.
            stale = models.Filter(must=[changed], must_not=[kept])
            self._client.delete(self._collection, stale, wait=True, ordering=_ORDER)
        with _reported(refusal=PointsRefused):
            for start in range(0, len(points), _UPSERT):
                piece = [_point(point) for point in points[start : start + _UPSERT]]
                self._client.upsert(self._collection, piece, wait=True, ordering=_ORDER)

    def nearest(self, meanings: Mapping[str, list[float]], audience: Audience, limit: int) -> list[Hit]:
        # Qdrant chooses between a scan and a graph by the whole filter. No graph leads to a small owner's points.
        requests = [
            _request(meaning, MEANING, audience.of_owners(owner), limit, _THOROUGH)
            for owner, meaning in meanings.items()
        ]
        return best_hits(meanings, self._query(requests), limit)

    def matching(self, words: dict[int, float], audience: Audience, limit: int) -> dict[PassageId, float]:
        rarity = models.SearchParams(idf=models.IdfCorpusParams(corpus=_filter(audience)))
        return dict(*self._query([_request(_sparse(words), WORDS, audience, limit, rarity)]))

    def vectors(self, ids: Sequence[PassageId]) -> dict[PassageId, list[float]]:
        wanted = {passage.point_id: passage for passage in ids}
        with _reported():
            records: list[Any] = self._client.retrieve(self._collection, list(wanted), False, [MEANING])
        return {wanted[record.id]: record.vector[MEANING] for record in records}

    def meanings(self, ids: Sequence[str]) -> list[Neighbour]:
        records = self._scroll(_of_memories(ids), [MEANING]) if ids else []
        return sorted(Neighbour(PassageId.of(record), record.vector[MEANING]) for record in records)

    def ids(self) -> Iterator[str]:
        return (PassageId.of(record).memory_id for record in self._scroll(None, False))

    def probe(self) -> None:
        with _reported():
            self._client.scroll(self._collection, limit=1, with_payload=False, timeout=_PROBE_SECONDS)

    def close(self) -> None:
        """The connection is the server's."""

    def _scroll(self, within: models.Filter | None, with_vectors: list[str] | bool) -> Iterator[Any]:
        offset = None
        while True:
            with _reported():
                records, offset = self._client.scroll(
                    self._collection,
                    within,
                    _PAGE,
                    offset=offset,
                    with_payload=PLACE,
                    with_vectors=with_vectors,
                )
            yield from records
            if offset is None:
                return

    def _query(self, requests: list[models.QueryRequest]) -> list[list[tuple[PassageId, float]]]:
        with _reported():
            answers = self._client.query_batch_points(self._collection, requests)
        return [[(PassageId.of(hit), hit.score) for hit in answer.points] for answer in answers]


@contextmanager
def _reported(refusal: type[Unavailable] = Unavailable) -> Iterator[None]:
    try:
        yield
    except UnexpectedResponse as error:
        status, reason = error.status_code or 0, _reason(error)
        if status == HTTPStatus.NOT_FOUND and not reason.startswith("Not found: Collection"):
            raise Unavailable(f"The Qdrant server answered 404. Check its URL. {reason}".strip()) from error
        kind = (
            IndexLost if status == HTTPStatus.NOT_FOUND else refusal if status in _REFUSALS else Unavailable
        )
        parts = (f"The Qdrant server answered {status}.", _HINTS.get(status), reason and f"It says: {reason}")
        raise kind(" ".join(filter(None, parts))) from error
    except QdrantException as error:
        raise Unavailable("The Qdrant server is limiting our requests.") from error
    except ApiException as error:
        raise Unavailable(f"The Qdrant server cannot be reached: {error}") from error


def _reason(error: UnexpectedResponse) -> str:
    """The server's own words. It holds no text, so they quote none."""
    with suppress(ValueError, KeyError, TypeError):
        return " ".join(str(error.structured()["status"]["error"]).split())[:300]
    return ""


def _request(
    vector: Any, using: str, audience: Audience, limit: int, params: models.SearchParams
) -> models.QueryRequest:
    return models.QueryRequest(
        query=models.NearestQuery(nearest=vector),
        using=using,
        filter=_narrowed(audience),
        limit=limit,
        params=params,
        with_payload=PLACE,
    )


def _sparse(words: dict[int, float]) -> models.SparseVector:
    return models.SparseVector(indices=list(words), values=list(words.values()))


def _point(point: Point) -> models.PointStruct:
    return models.PointStruct(
        id=point.id.point_id,
        vector={MEANING: point.meaning, WORDS: _sparse(point.words)},
        payload=dict(point.payload),
    )


def _conditions(facets: Facets) -> list[Any]:
    return [
        models.FieldCondition(key=name, match=models.MatchAny(any=values)) for name, values in facets.items()
    ]


def _filter(audience: Audience) -> models.Filter:
    unexpired = models.FieldCondition(key=EXPIRES, range=models.Range(gt=audience.expires_after))
    return models.Filter(
        must=[*_conditions(audience.any_of), unexpired], must_not=_conditions(audience.none_of)
    )


def _narrowed(audience: Audience) -> models.Filter:
    among = [] if audience.among is None else [_of_memories(audience.among)]
    besides: Any = [_of_memories(audience.besides)] if audience.besides else None
    return models.Filter(must=[_filter(audience), *among], must_not=besides)


def _of_memories(ids: Sequence[str]) -> models.Filter:
    return models.Filter(should=[models.HasIdCondition(has_id=list(ids)), *_conditions({MEMORY: list(ids)})])
