"""Choose the embedder and the index from the settings."""

import socket
from typing import TYPE_CHECKING

from memvet.ledger.database import Ledger
from memvet.schemas.settings import Settings
from memvet.services.index_handle import ON_A_SERVER, IndexHandle

if TYPE_CHECKING:
    from memvet.classifiers.embedding import Embedder
    from memvet.sinks.index import Index


def wire_index(settings: Settings, ledger: Ledger, key_identity: str) -> IndexHandle:
    """Loads nothing: the adapters are imported when they are first used."""

    def load_embedder(model: str) -> "Embedder":
        from memvet.classifiers.embedding import Embedder

        return Embedder(model)

    def open_index(size: int, wait: float, fresh: bool) -> "Index":
        if url := settings.qdrant:
            from memvet.sinks.server import ServerIndex, connect

            key = settings.qdrant_api_key
            client = connect(url, key.get_secret_value() if key else None)
            return ServerIndex(client, f"memvet-{key_identity[:12]}", size, fresh=fresh)
        from memvet.sinks.edge import EdgeIndex

        return EdgeIndex(settings.index_folder, size, wait=wait, fresh=fresh)

    if settings.qdrant:
        place = ON_A_SERVER
    elif settings.ledger:  # Several machines may share this ledger, and only one has the index.
        place = f"embedded in {socket.gethostname()}:{settings.data.resolve()}"
    else:
        place = "embedded"
    return IndexHandle(ledger, settings.model, place, load_embedder, open_index)
