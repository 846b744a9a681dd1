"""The file that says which OpenID Connect provider to trust, and what its groups may do."""

from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from memvet.schemas.vocabulary import ANY, Label, Model


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_private(url: str) -> bool:
    """Say whether what is sent to this address stays unread on its way."""
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname, parts.port  # Reading the port checks it.
    except ValueError:
        return False
    is_plain = bool(host) and url.isprintable() and parts.username is None
    return is_plain and (parts.scheme == "https" or (parts.scheme == "http" and is_loopback(host or "")))


def _private(url: str) -> str:
    if not is_private(url):
        raise ValueError("write it like https://login.example.org; only loopback may use http")
    return url


PrivateUrl = Annotated[str, AfterValidator(_private)]


class GroupRule(Model):
    group: Label
    role: Literal["auditor", "reviewer", "officer", "operator"]
    tenants: tuple[Label, ...] = Field(min_length=1, description="`*` stands for every tenant.")
    purposes: tuple[Label, ...] = Field(default=(ANY,), min_length=1)


class ProviderSettings(Model):
    issuer: PrivateUrl
    client_id: Label
    audience: Label | None = Field(
        default=None, description="Of its access tokens. Unset: the API takes none."
    )
    scopes: tuple[Label, ...] = ("email", "profile")
    name_claim: Label = "email"
    groups_claim: Label = "groups"
    groups: tuple[GroupRule, ...] = Field(min_length=1, description="Each that matches gives its role.")
    session_hours: float = Field(default=8, gt=0, le=168)
    ca_file: Path | None = None
