"""The index on a Qdrant server: one collection, partitioned by tenant."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from qdrant_client import QdrantClient, models
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse

from memvet.errors import Unavailable
from memvet.schemas.audience import EXPIRES, FACETS, Audience, Facets
from memvet.sinks.index import MEANING, WORDS, Neighbour, Point

_PAGE = 2000
# Weaker orderings let replicas apply an upsert after the delete that followed it.
_ORDER = models.WriteOrdering.STRONG


def connect(url: str, api_key: str | None) -> QdrantClient:
    return QdrantClient(url=url, api_key=api_key, timeout=30, check_compatibility=False)


class ServerIndex:
    def __init__(self, client: QdrantClient, collection: str, size: int, *, fresh: bool = False) -> None:
        self._client = client
        self._collection = collection
        with _reported():
            if fresh:
                client.delete_collection(collection)
            self.is_new = not client.collection_exists(collection)
            if self.is_new:
                self._create(size)

    def apply(self, points: Sequence[Point], deleted_ids: Sequence[str]) -> None:
        with _reported():
            if points:
                self._client.upsert(
                    self._collection, [_point(one) for one in points], wait=True, ordering=_ORDER
                )
            if deleted_ids:
                selector = models.PointIdsList(points=list(deleted_ids))
                self._client.delete(self._collection, selector, wait=True, ordering=_ORDER)

    def nearest(self, meaning: list[float], audience: Audience, limit: int) -> list[Neighbour]:
        hits = self._query(meaning, MEANING, _filter(audience), limit, with_vectors=[MEANING])
        return [Neighbour(str(hit.id), hit.vector[MEANING]) for hit in hits]

    def matching(self, words: dict[int, float], audience: Audience, limit: int) -> dict[str, float]:
        within = _filter(audience)
        rarity = models.SearchParams(idf=models.IdfCorpusParams(corpus=within))
        hits = self._query(_sparse(words), WORDS, within, limit, search_params=rarity)
        return {str(hit.id): hit.score for hit in hits}

    def ids(self) -> Iterator[str]:
        offset = None
        while True:
            with _reported():
                records, offset = self._client.scroll(
                    self._collection, limit=_PAGE, offset=offset, with_payload=False
                )
            yield from (str(record.id) for record in records)
            if offset is None:
                return

    def close(self) -> None:
        self._client.close()

    def _query(self, vector: Any, using: str, within: models.Filter, limit: int, **options: Any) -> list[Any]:
        with _reported():
            return self._client.query_points(
                self._collection,
                vector,
                using,
                query_filter=within,
                limit=limit,
                with_payload=False,
                **options,
            ).points

    def _create(self, size: int) -> None:
        self._client.create_collection(
            self._collection,
            vectors_config={MEANING: models.VectorParams(size=size, distance=models.Distance.DOT)},
            sparse_vectors_config={WORDS: models.SparseVectorParams(modifier=models.Modifier.IDF)},
            # Every search is filtered, so graphs are built for each partition and never across them.
            hnsw_config=models.HnswConfigDiff(m=0, payload_m=16),
        )
        for name in FACETS:
            keywords = models.KeywordIndexParams(
                type=models.KeywordIndexType.KEYWORD,
                is_tenant=name == "tenant",
                enable_hnsw=name in ("tenant", "owner"),
            )
            self._client.create_payload_index(self._collection, name, keywords)
        self._client.create_payload_index(self._collection, EXPIRES, models.PayloadSchemaType.FLOAT)


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except UnexpectedResponse as error:
        hint = " Check MEMVET_QDRANT_API_KEY." if error.status_code in (401, 403) else ""
        raise Unavailable(f"The Qdrant server answered {error.status_code}.{hint}") from error
    except ApiException as error:
        raise Unavailable(f"The Qdrant server cannot be reached: {error}") from error


def _sparse(words: dict[int, float]) -> models.SparseVector:
    return models.SparseVector(indices=list(words), values=list(words.values()))


def _point(point: Point) -> models.PointStruct:
    return models.PointStruct(
        id=point.id,
        vector={MEANING: point.meaning, WORDS: _sparse(point.words)},
        payload={**point.facets, EXPIRES: point.expires_at},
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
