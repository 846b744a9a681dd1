"""Where one deployment keeps its things."""

from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr

from memvet.schemas.stores import StoreOptions
from memvet.schemas.vocabulary import Model

DEFAULT_MODEL = "ibm-granite/granite-embedding-107m-multilingual"
DEFAULT_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
# These two read only English.
SMALL_MODEL = "Xenova/all-MiniLM-L6-v2"
SMALL_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"


class Settings(Model, StoreOptions):
    """The options, checked, with their secrets kept out of any log."""

    ledger: str | None = Field(default=None, repr=False)
    qdrant_api_key: SecretStr | None = None  # type: ignore[assignment]

    @property
    def key_file(self) -> Path:
        return self.master_key or self.data / "master.key"

    @property
    def journal_file(self) -> Path:
        return self.journal or self.data / "removals.jsonl"

    @property
    def ledger_file(self) -> Path:
        return self.data / "ledger.sqlite"

    @property
    def index_folder(self) -> Path:
        return self.data / "index"


class Broker(Model):
    """How to reach Kafka, and what our topics are called there."""

    address: str
    prefix: str = Field(default="memvet", pattern=r"^[A-Za-z0-9._-]{1,200}$")
    tls: bool = False
    ca_file: Path | None = None
    username: str | None = None
    password: SecretStr | None = None
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"

    def topic(self, name: str) -> str:
        return f"{self.prefix}.{name}"
