"""The words and field types that the models share."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, StringConstraints

SourceType = Literal["user", "system", "agent", "inference", "tool", "document", "web", "email"]
Basis = Literal["statement", "observation", "document_claim", "inference", "hypothesis"]
Scope = Literal["run", "user", "agent", "tenant", "global"]
Kind = Literal["semantic", "episodic", "procedural", "working"]
Op = Literal["add", "update", "delete", "pin", "unpin", "archive", "restore"]
Tier = Literal["claim", "stated", "verified"]
Outcome = Literal["admitted", "quarantined", "rejected"]
Sensitivity = Literal["none", "personal", "special"]
Status = Literal[
    "active",
    "archived",
    "stale",
    "suspended",
    "frozen",
    "superseded",
    "deleted",
    "expired",
    "retracted",
    "revoked",
    "erased",
]

# Each from lowest, narrowest or mildest up.
TIERS: tuple[Tier, ...] = get_args(Tier)
SCOPES: tuple[Scope, ...] = get_args(Scope)
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
SENSITIVITIES: tuple[Sensitivity, ...] = get_args(Sensitivity)
SOURCE_TYPES: tuple[SourceType, ...] = get_args(SourceType)

# A memory in one of these can still return to recall; any other status has ended it.
LIVING: tuple[Status, ...] = ("active", "archived", "stale", "suspended", "frozen")

ANY = "*"
# Holds what belongs to no tenant: unreadable records, and changes to policy, writers and keys.
NO_TENANT = ""

HOUR = 3600.0
DAY = 24 * HOUR


class Model(BaseModel):
    """Immutable, and strict about unknown fields. Its errors never repeat their input."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, defer_build=True)


def _as_utc(moment: datetime) -> datetime:
    if not 1900 <= moment.year <= 9000:
        raise ValueError("the year must be from 1900 to 9000")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _one_tenant(name: str) -> str:
    if name == ANY:
        raise ValueError("* stands for every tenant, and cannot name one")
    return name


def _lower(word: Any) -> Any:
    return word.strip().lower() if isinstance(word, str) else word


AnyCase = BeforeValidator(_lower)
_ONE_LINE = r"^[^\x00-\x1f\x7f]*$"
Label = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=256, pattern=_ONE_LINE)
]
Reference = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2048, pattern=_ONE_LINE)
]
TenantId = Annotated[Label, AfterValidator(_one_tenant)]
Language = Annotated[str, StringConstraints(pattern=r"^[A-Za-z]{2,8}([-_][A-Za-z0-9]{1,8}){0,6}$")]
Moment = Annotated[datetime, AfterValidator(_as_utc)]


def moment(seconds: float) -> datetime:
    """The ledger counts seconds since the epoch; the contracts show dates in UTC."""
    return datetime.fromtimestamp(seconds, UTC)


def optional_moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else moment(seconds)


def primary_language(tag: str | None) -> str | None:
    return tag.replace("_", "-").partition("-")[0].lower() if tag else None


ReviewKind = Literal["held", "conflict", "tainted", "contested", "withheld"]

RemovalKind = Literal["source", "writer", "purpose", "consent", "rollback", "subject", "memory", "tenant"]
ERASURES: tuple[RemovalKind, ...] = ("subject", "memory", "tenant")

HoldKind = Literal["legal", "freeze", "pause"]
HoldTarget = Literal["subject", "source", "purpose", "writer", "tenant"]
