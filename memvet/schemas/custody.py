"""What backup, restore, key rotation and the doctor report."""

from datetime import datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import Field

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
