"""Where one deployment keeps its things."""

from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr

from memvet.schemas.vocabulary import Model

DEFAULT_DATA = Path("memvet-data")
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


class Settings(Model):
    data: Path = DEFAULT_DATA
    policy: Path | None = None
    ledger: str | None = Field(default=None, repr=False)
    qdrant: str | None = None
    qdrant_api_key: SecretStr | None = None
    model: str | None = Field(default=None, description="Unset: the one that built the index.")
    master_key: Path | None = None
    journal: Path | None = None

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
