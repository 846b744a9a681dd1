"""What backup, restore, key rotation and the doctor report."""

from datetime import datetime
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from memvet.schemas.vocabulary import Model


class Backup(Model):
    file: Path
    taken_at: datetime
    delete_by: datetime = Field(description="By the policy's `retention.backups_days`.")


class Restored(Model):
    taken_at: datetime
    removals_applied: int
    memories: int


class Migrated(Model):
    ledger_format: str
    journal: str
    index: bool = Field(description="False for an embedded index beside PostgreSQL, which its holder makes.")
    topics: bool = False
    granted: str | None


class TransitKey(Model):
    """A key of Vault's transit engine."""

    address: str
    name: str = Field(default="memvet", pattern=r"^\w[\w.-]*$")
    mount: str = Field(default="transit", pattern=r"^\w[\w-]*(/\w[\w-]*)*$")
    namespace: str | None = None

    @field_validator("address")
    @classmethod
    def _keeps_keys_secret(cls, address: str) -> str:
        url = urlsplit(address)
        is_local = url.hostname in ("localhost", "127.0.0.1", "::1")
        if (
            not (url.hostname and (url.scheme == "https" or (url.scheme == "http" and is_local)))
            or url.username
        ):
            raise ValueError("write it as https://host:8200; http is for loopback alone")
        return address.rstrip("/")


class Keys(Model):
    master_id: str
    data_keys: int
    retired: list[str]


class Diagnosis(Model):
    name: str
    status: Literal["ok", "warn", "fail"]
    detail: str
    remedy: str | None = None

    @classmethod
    def ok(cls, name: str, detail: str) -> Self:
        return cls(name=name, status="ok", detail=detail)

    @classmethod
    def warn(cls, name: str, detail: str, remedy: str) -> Self:
        return cls(name=name, status="warn", detail=detail, remedy=remedy)

    @classmethod
    def fail(cls, name: str, detail: str, remedy: str) -> Self:
        return cls(name=name, status="fail", detail=detail, remedy=remedy)


class Checkup(Model):
    healthy: bool = Field(description="No check failed. There may be warnings.")
    checks: list[Diagnosis]
