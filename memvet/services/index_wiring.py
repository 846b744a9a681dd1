"""Choose the embedder and the index's store from the settings. Adapters are imported when first used."""

import socket
from typing import TYPE_CHECKING

from memvet.ledger.database import Ledger
from memvet.schemas.settings import Settings
from memvet.services.index_handle import IndexHandle
from memvet.sinks.edge_store import EdgeStore
from memvet.sinks.index import IndexStore
from memvet.sinks.server_store import ServerStore

if TYPE_CHECKING:
    from memvet.classifiers.embedding import Embedder


def wire_index(settings: Settings, ledger: Ledger, key_identity: str) -> IndexHandle:
    # Several machines may share a PostgreSQL ledger, and only one has the embedded index.
    place = f"embedded in {socket.gethostname()}:{settings.data.resolve()}" if settings.ledger else "embedded"
    local = EdgeStore(settings.index_folder, place)
    api_key = settings.qdrant_api_key.get_secret_value() if settings.qdrant_api_key else None
    store = server_store(settings.qdrant, api_key, key_identity) if settings.qdrant else local
    return IndexHandle(ledger, store, local, _load_embedder, settings.model)


def server_store(url: str, api_key: str | None, key_identity: str) -> IndexStore:
    return ServerStore(url, api_key, f"memvet-{key_identity[:12]}")


def _load_embedder(model: str) -> "Embedder":
    from memvet.classifiers.embedding import OnnxEmbedder

    return OnnxEmbedder(model)
