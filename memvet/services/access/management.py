"""Manage tokens and writers, within one's own tenants and never beyond one's own rights."""

from collections.abc import Iterable

from memvet.classifiers.redaction import redact_by_rules
from memvet.errors import Denied, InvalidInput, NotFound
from memvet.records import TokenRecord, WriterRecord
from memvet.schemas.review import Reasoned
from memvet.schemas.token import ACTING, AUDITORS, OPERATORS, IssuedToken, Origin, Token, TokenRequest
from memvet.schemas.vocabulary import ANY, DAY, NO_TENANT
from memvet.schemas.writer import OPERATOR, RegisteredWriter, Registration, Writer
from memvet.services.access import tokens, writers
from memvet.services.lifecycle.second_person import Asked, ask, must_wait
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal


def add_token(deployment: Deployment, principal: Principal, request: TokenRequest) -> IssuedToken:
    """Issue a token. One that acts in a person's name does not outlast its issuer's own credential."""
    principal.require(OPERATORS, every_purpose=True)
    _require_tenants(principal, request.tenants)
    life = None if request.days is None else request.days * DAY
    if principal.token_id:
        _require_free_name(deployment, principal, request.name)
    if principal.expires_at and request.role in ACTING:
        left = principal.expires_at.timestamp() - deployment.now()
        if life is not None and life > left:
            raise Denied("A token in this role cannot outlast your own sign-in or token.", code="outlasts")
        life = left if life is None else life
    return tokens.issue_token(
        deployment,
        **request.model_dump(exclude={"days"}),
        expires_in=life,
        actor=principal.name,
        origin=_origin(deployment, principal),
    )


def list_tokens(deployment: Deployment, principal: Principal, *, everything: bool = False) -> list[Token]:
    """List the tokens whose tenants are all the principal's. Only an operator is told a token's subject."""
    principal.require(AUDITORS, every_purpose=True)
    return [
        token if principal.role == "operator" else token.model_copy(update={"subject_id": None})
        for token in tokens.list_tokens(deployment, everything=everything)
        if _has_all(principal, token.tenants)
    ]


def add_writers(
    deployment: Deployment, principal: Principal, request: Registration
) -> list[RegisteredWriter]:
    """Add or update writers, all or none. Both what they are and what they become must be the principal's."""
    principal.require(OPERATORS, every_purpose=True)

    def require_own(writer: Writer) -> None:
        _require_tenants(principal, _reach(writer))

    for writer in request.writers:
        require_own(writer)
    return writers.register_writers(
        deployment, request.writers, principal.name, overlap_hours=request.overlap_hours, check=require_own
    )


def list_writers(deployment: Deployment, principal: Principal) -> list[RegisteredWriter]:
    """List the writers whose tenants are all the principal's."""
    principal.require(AUDITORS, every_purpose=True)
    return [writer for writer in writers.list_writers(deployment) if _has_all(principal, _reach(writer))]


def end_writer(
    deployment: Deployment, principal: Principal, name: str, request: Reasoned
) -> RegisteredWriter:
    """Revoke a writer for good."""
    principal.require(OPERATORS, every_purpose=True)
    writer = next((writer for writer in list_writers(deployment, principal) if writer.name == name), None)
    if writer is None:
        raise NotFound("No writer has this name. `memvet writers list` shows them.")
    if must_wait(deployment.policy(), principal, end_writer.__name__, _reach(writer)):
        asked = Asked(end_writer.__name__, NO_TENANT, request, {"name": name}, _reach(writer))
        raise ask(deployment, principal, asked)
    return writers.revoke_writer(deployment, name, principal.name, redact_by_rules(request.reason))


def _origin(deployment: Deployment, issuer: Principal) -> Origin:
    if issuer.token_id:
        token_ids = (issuer.token_id, *issuer.origin.token_ids)
        return Origin(people=tuple(sorted(issuer.people)), actors=issuer.origin.actors, token_ids=token_ids)
    # Before any approval is required, the default actor names nobody, and the first people need tokens.
    unnamed = set() if deployment.policy().second_person(ANY) else {OPERATOR.name}
    return Origin(actors=tuple(sorted(issuer.people - unnamed)))


def _require_free_name(deployment: Deployment, principal: Principal, name: str) -> None:
    """Refuse a name that is in use in other tenants: a sign-in proxy's person gets their name's newest token."""
    with deployment.read() as tx:
        others = [token.tenants for token in tx.find(TokenRecord, name=name) if token.revoked_at is None]
        others += [list(_reach(Writer.model_validate(row.bounds))) for row in tx.find(WriterRecord, id=name)]
    if not all(_has_all(principal, tenants) for tenants in others):
        raise InvalidInput("This name is in use beyond your tenants. Choose another.", code="name_taken")


def _reach(writer: Writer) -> tuple[str, ...]:
    return (ANY,) if "global" in writer.scopes else writer.tenants


def _has_all(principal: Principal, tenants: Iterable[str]) -> bool:
    return all(map(principal.has_tenant, tenants))


def _require_tenants(principal: Principal, tenants: Iterable[str]) -> None:
    for tenant in tenants:
        principal.require(OPERATORS, tenant)
