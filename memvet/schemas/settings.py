"""Where one deployment keeps its things."""

from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import Field, SecretStr, model_validator

from memvet.schemas.stores import StoreOptions
from memvet.schemas.vocabulary import Model

DEFAULT_MODEL = "ibm-granite/granite-embedding-107m-multilingual"
DEFAULT_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
# These two read only English.
SMALL_MODEL = "Xenova/all-MiniLM-L6-v2"
SMALL_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"

Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"]
# The client's secret goes there.
_TOKEN_URL = r"^(https://[^/]+|http://(localhost|127\.0\.0\.1|\[::1\])(:[0-9]+)?)(/.*)?$"


class Settings(Model, StoreOptions):
    """The options, checked, with their secrets kept out of any log."""

    ledger: str | None = Field(default=None, repr=False)
    journal: str | Path | None = Field(default=None, repr=False)  # type: ignore[assignment]
    qdrant_api_key: SecretStr | None = None  # type: ignore[assignment]

    @property
    def key_file(self) -> Path:
        return self.master_key or self.data / "master.key"

    @property
    def journal_url(self) -> str | None:
        return self.journal if isinstance(self.journal, str) and "://" in self.journal else None

    @property
    def journal_file(self) -> Path:
        """Of use only without a `journal_url`."""
        return Path(self.journal) if self.journal else self.data / "removals.jsonl"

    @property
    def ledger_file(self) -> Path:
        return self.data / "ledger.sqlite"

    @property
    def index_folder(self) -> Path:
        return self.data / "index"

    @property
    def spool_folder(self) -> Path:
        return self.data / "spool"


class Broker(Model):
    """How to reach Kafka, and what our topics are called there."""

    address: str
    prefix: str = Field(default="memvet", pattern=r"^[A-Za-z0-9._-]{1,200}$")
    tls: bool = False
    ca_file: Path | None = None
    cert_file: Path | None = None
    cert_key_file: Path | None = None
    username: str | None = None
    password: SecretStr | None = None
    mechanism: Mechanism = "PLAIN"
    token_file: Path | None = None
    token_url: str | None = Field(default=None, pattern=_TOKEN_URL)
    scope: str | None = None
    extensions: str | None = Field(default=None, pattern=r"^[A-Za-z]+=[!-+\--~]+(,[A-Za-z]+=[!-+\--~]+)*$")

    @model_validator(mode="after")
    def _has_one_login(self) -> Self:
        if self.cert_key_file and not self.cert_file:
            raise ValueError("A certificate's key needs its certificate")
        if self.token_file and self.token_url:
            raise ValueError("Give a token file or a token URL, not both")
        if self.token_url and not (self.username and self.password):
            raise ValueError(
                "A token URL needs the client's id as the username, and its secret as the password"
            )
        if not self.uses_tokens and (self.mechanism == "OAUTHBEARER" or self.scope or self.extensions):
            raise ValueError("OAUTHBEARER needs a token file or a token URL")
        return self

    @property
    def uses_tls(self) -> bool:
        return bool(self.tls or self.ca_file or self.cert_file)

    @property
    def uses_tokens(self) -> bool:
        return bool(self.token_file or self.token_url)

    @property
    def uses_sasl(self) -> bool:
        return bool(self.username) or self.uses_tokens

    @property
    def group(self) -> str:
        return f"{self.prefix}.workers"

    def topic(self, name: str) -> str:
        return f"{self.prefix}.{name}"


class TopicSurvey(NamedTuple):
    differences: list[str]  # A line for each setting that may keep a record too long.
    missing: list[str]
    few_replicas: dict[str, int]
    may_join: bool  # Whether this login may read as the workers' group.
