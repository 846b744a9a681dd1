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
    group: Label = Field(description="A value of the person's groups claim.")
    role: Literal["auditor", "reviewer", "officer", "operator"] = Field(
        description="The role that its members get."
    )
    tenants: tuple[Label, ...] = Field(min_length=1, description="`*` stands for every tenant.")
    purposes: tuple[Label, ...] = Field(
        default=(ANY,), min_length=1, description="The purposes that they see. `*` stands for all."
    )


class ProviderSettings(Model):
    issuer: PrivateUrl = Field(
        description="Exactly as the provider names itself. Only loopback may use `http`."
    )
    client_id: Label = Field(description="memvet's id at the provider. A public client needs no secret.")
    audience: Label | None = Field(
        default=None,
        description="The `aud` of the access tokens that the API takes. Each must be a signed JWT with the "
        "name and groups claims. Unset: the API takes none.",
    )
    scopes: tuple[Label, ...] = Field(
        default=("email", "profile"),
        description="Asked for beside `openid`. Some providers need `groups` here.",
    )
    name_claim: Label = Field(
        default="email",
        description="The top-level claim that names a person. Choose one that people cannot edit. An email "
        "that is marked unverified is refused.",
    )
    groups_claim: Label = Field(
        default="groups", description="The top-level claim that lists a person's groups."
    )
    groups: tuple[GroupRule, ...] = Field(
        min_length=1,
        description="Each rule that matches gives its role. A call uses the widest role that allows it in "
        "that tenant, and never two at once.",
    )
    session_hours: float = Field(
        default=8, gt=0, le=168, description="How long a session of the console lasts."
    )
    ca_file: Path | None = Field(
        default=None, description="Trust this CA for the provider. Default: the system's."
    )
