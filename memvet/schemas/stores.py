"""The one declaration of a deployment's settings. It imports no pydantic, so that `--help` stays quick."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

DEFAULT_DATA = Path("memvet-data")


@dataclass(frozen=True)
class StoreOptions:
    """Each is an option of the commands, a `MEMVET_` variable, an argument of `memvet.open` and a `Settings` field."""

    data: Annotated[Path, "The folder of the embedded stores, such as ledger.sqlite."] = DEFAULT_DATA
    policy: Annotated[Path | None, "A policy file, in YAML."] = None
    ledger: Annotated[
        str | None,
        "A PostgreSQL URL, in place of SQLite. It takes libpq's parameters, such as connect_timeout (default 5).",
    ] = None
    qdrant: Annotated[str | None, "A Qdrant server's URL, in place of the embedded index."] = None
    qdrant_api_key: Annotated[str | None, "That server's key."] = None
    model: Annotated[str | None, "The embedding model: hub name or folder."] = None
    reranker: Annotated[str | None, "The reranking model: hub name or folder."] = None
    master_key: Annotated[Path | None, "The key file. Default: master.key in the data folder."] = None
    journal: Annotated[
        str | None, "The journal: a file, or a PostgreSQL URL. Default: removals.jsonl in the data folder."
    ] = None
