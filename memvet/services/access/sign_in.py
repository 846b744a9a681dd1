"""From an identity provider's verified claims to a principal, and to a session of the console."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from memvet.errors import Denied
from memvet.schemas.identity_provider import ProviderSettings
from memvet.schemas.token import SIGNED_IN, IssuedToken, Origin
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
    """Give the role of the first rule that matches, in the tenants of every rule that matches with the same rights.

    Rules with other rights add nothing, or an auditor of one tenant and operator of another would operate both.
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
    alike = [rule for rule in rules if (rule.role, rule.purposes) == (rules[0].role, rules[0].purposes)]
    # By the provider's own id, which stays when the person's name changes.
    person = "oidc-" + deployment.keyring.pseudonym("person", settings.issuer, claims["sub"]).casefold()
    try:
        return Principal(
            token_id=person,
            name=name,
            role=rules[0].role,
            tenants=tuple(dict.fromkeys(tenant for rule in alike for tenant in rule.tenants)),
            purposes=rules[0].purposes,
            origin=Origin(people=(person,), is_session=True),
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
