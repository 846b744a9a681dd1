"""From an identity provider's verified claims to a principal, and to a session of the console."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from memvet.errors import Denied
from memvet.schemas.identity_provider import ProviderSettings
from memvet.schemas.token import SIGNED_IN, IssuedToken, Origin, Rights, Role
from memvet.schemas.vocabulary import HOUR, moment
from memvet.services.access.tokens import issue_token
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal


class NoRole(Denied):
    """The provider has verified this person, and none of their groups gives them a role."""

    def __init__(self, name: str) -> None:
        super().__init__("None of your groups has a role in memvet.", code="no_role")
        self.name = name


def principal_of(deployment: Deployment, settings: ProviderSettings, claims: Mapping[str, Any]) -> Principal:
    """Give a person in the role of the first rule that matches. `Principal.acting_as` chooses among all of them.

    Only rules with the same role and purposes pool their tenants, or an auditor of one tenant and operator of
    another would operate both.
    """
    given = claims.get(settings.name_claim)
    if not (isinstance(given, str) and given.strip()):
        raise Denied(f"The provider's token has no claim {settings.name_claim}, which names the person.")
    if settings.name_claim == "email" and claims.get("email_verified") in (False, "false"):
        raise Denied("The provider has not verified this email address.")
    name = SIGNED_IN + given.strip()
    groups = claims.get(settings.groups_claim)
    rules = [
        rule for rule in settings.groups if rule.group in (groups if isinstance(groups, list) else [groups])
    ]
    if not rules:
        raise NoRole(name[:256])
    tenants: dict[tuple[Role, tuple[str, ...]], list[str]] = {}
    for rule in rules:
        tenants.setdefault((rule.role, rule.purposes), []).extend(rule.tenants)
    rights = tuple(
        Rights(role=role, tenants=tuple(dict.fromkeys(names)), purposes=purposes)
        for (role, purposes), names in tenants.items()
    )
    # By the provider's own id, which stays when the person's name changes.
    person = "oidc-" + deployment.keyring.pseudonym("person", settings.issuer, claims["sub"]).casefold()
    try:
        return Principal(
            token_id=person,
            name=name,
            **dict(rights[0]),
            origin=Origin(people=(person,), is_session=True, rights=rights if len(rights) > 1 else ()),
            expires_at=moment(claims["exp"]),
        )
    except ValidationError:
        raise Denied(f"The claim {settings.name_claim} is too long for a name, or is not one line.") from None


def open_session(
    deployment: Deployment, settings: ProviderSettings, claims: Mapping[str, Any]
) -> IssuedToken:
    """Issue the token of a session. It keeps the rights that the person had at this moment."""
    person = principal_of(deployment, settings, claims)
    return issue_token(
        deployment,
        **person.model_dump(include={"name", "role", "tenants", "purposes"}),
        expires_in=settings.session_hours * HOUR,
        actor=person.name,
        origin=person.origin,
        event="signed_in",
    )
