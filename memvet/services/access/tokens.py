"""Issue, check and revoke the tokens of the API and the console. Only their hashes are stored."""

import hashlib
import secrets
from collections.abc import Iterable, Sequence
from typing import Any

from memvet.errors import Denied, InvalidInput, NotFound, Refused
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, Submission, TokenRecord, WriterRecord
from memvet.schemas.token import (
    ACTING,
    AUDITORS,
    CONSOLE,
    OFFICERS,
    OPERATORS,
    SIGNED_IN,
    Identity,
    IssuedToken,
    Origin,
    Role,
    Token,
)
from memvet.schemas.vocabulary import ANY, DAY, HOUR, NO_TENANT, moment, optional_moment
from memvet.schemas.writer import OPERATOR, RESERVED_NAMES, SUBJECT
from memvet.services.access.writers import get_writer
from memvet.services.lifecycle.holds import paused_tenants
from memvet.services.lifecycle.role_limits import kept_for_roles
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

LINK_HOURS = 7 * 24

_PREFIX = "mvt_"
_LONGEST_LIFE_DAYS = 3650
_RESERVED = RESERVED_NAMES | {CONSOLE}
_RESERVED_FOR = {OPERATOR.name: "operator", CONSOLE: "operator", SUBJECT.name: "subject"}


def issue_token(
    deployment: Deployment,
    *,
    name: str,
    role: Role,
    tenants: Iterable[str],
    purposes: Iterable[str] = (ANY,),
    recall_roles: Iterable[str] = (),
    subject_id: str | None = None,
    expires_in: float | None = None,
    actor: str = OPERATOR.name,
    origin: Origin | None = None,
    event: str = "token_issued",
) -> IssuedToken:
    """Issue a token.

    `expires_in` is in seconds. A subject's token is always named `subject`, so that no log names them.
    """
    identity = Identity(
        token_id=secrets.token_hex(8),
        name=SUBJECT.name if role == "subject" else name,
        role=role,
        tenants=tuple(tenants),
        purposes=tuple(purposes),
        recall_roles=tuple(recall_roles),
        subject_id=subject_id,
    )
    _check(deployment, identity, expires_in)
    if name.strip().lower().startswith(SIGNED_IN) and not (origin and origin.is_session):
        raise InvalidInput(f"A name that begins with {SIGNED_IN} comes only from signing in.")
    token = _PREFIX + secrets.token_urlsafe(32)
    tenant = identity.tenants[0] if identity.subject_id else NO_TENANT
    subject = deployment.pseudonyms.subject(tenant, identity.subject_id) if identity.subject_id else None
    with deployment.write() as tx:
        tx.lock([(tenant, subject)])
        # Staff can still sign in, to read its receipt and audit log and to lift its holds.
        if role not in AUDITORS and any(map(tx.is_offboarded, identity.tenants)):
            raise Refused("This tenant has been offboarded.", code="offboarded")
        if subject and tx.is_erased(subject):  # Sealing their id would make them a key again.
            raise Refused("This subject has been erased, and nothing has been written about them since.")
        record = TokenRecord(
            id=identity.token_id,
            digest=_digest(token),
            name=identity.name,
            role=identity.role,
            tenants=list(identity.tenants),
            purposes=list(identity.purposes),
            recall_roles=list(identity.recall_roles),
            subject=subject,
            subject_id=tx.vault.seal(tenant, subject, identity.subject_id) if subject else None,
            created_at=tx.now,
            expires_at=None if expires_in is None else tx.now + expires_in,
            origin=origin.model_dump(mode="json") if origin else None,
        )
        tx.add(record)
        tx.audit(tenant, event, actor, **identity.model_dump(exclude={"subject_id"}))
        return IssuedToken(token=token, **_fields(tx, record))


def link_purposes(
    deployment: Deployment, principal: Principal, tenant: str, subject_id: str
) -> dict[str, bool]:
    """List the purposes that a person's link could show, and whether each is shown by default."""
    principal.require(OPERATORS, tenant, every_purpose=True)
    subject = deployment.pseudonyms.subject(tenant, subject_id)
    with deployment.read() as tx:
        listed = tx.policy.rules(tenant).purposes or {}
        kept = kept_for_roles(deployment, tx, tenant, subject).purposes
        used = {name for row in tx.find(MemoryRecord, subject=subject) for name in row.purposes}
        held = tx.find(Submission, subject=subject, outcome="quarantined")
        used.update(name for write in held for name in write.purposes)
    return {name: name not in kept for name in sorted({*listed, *used} - {ANY})}


def issue_link(
    deployment: Deployment,
    principal: Principal,
    tenant: str,
    subject_id: str,
    purposes: Sequence[str] | None = None,
    *,
    hours: float = LINK_HOURS,
) -> IssuedToken:
    """Issue the token of a person's own page."""
    principal.require(OPERATORS, tenant, every_purpose=True)
    if purposes is None:
        shown = link_purposes(deployment, principal, tenant, subject_id)
        purposes = [ANY] if all(shown.values()) else [name for name in shown if shown[name]]
    if not purposes:
        raise InvalidInput("The link would show nothing. Choose at least one purpose.", code="no_purpose")
    return issue_token(
        deployment,
        name=SUBJECT.name,
        role="subject",
        tenants=[tenant],
        purposes=purposes,
        subject_id=subject_id,
        expires_in=hours * HOUR,
        actor=principal.name,
    )


def list_links(deployment: Deployment, principal: Principal, tenant: str, subject_id: str) -> list[Token]:
    """List a person's links that still work, oldest first."""
    principal.require(OFFICERS, tenant, every_purpose=True)
    with deployment.read() as tx:
        records = tx.find(TokenRecord, subject=tx.pseudonyms.subjects(tenant, subject_id), role="subject")
        good = sorted(
            (record for record in records if not _fault(tx, record)), key=lambda record: record.created_at
        )
        return [Token(**_fields(tx, record)) for record in good]


def identify(deployment: Deployment, token: str) -> Principal:
    """Give a token's principal, or raise `Denied` unless it is good now."""
    with deployment.read() as tx:
        found = tx.find(TokenRecord, digest=_digest(token))
        if not found:
            raise Denied("The token is not known. `memvet tokens add` issues one.")
        if fault := _fault(tx, found[0]):
            raise Denied(fault)
        return _principal(tx, found[0])


def require_unpaused(deployment: Deployment, principal: Principal, tenant: str) -> None:
    """Stop an agent that has no token, as a pause would stop its token."""
    with deployment.read() as tx:
        if paused_tenants(tx, principal.name) & {tenant, NO_TENANT}:
            raise Denied("This writer or tenant is paused. It reads again on resume.", code="paused")


def find_token_id(deployment: Deployment, token: str) -> str | None:
    """Give the id of a token that was issued here, whether or not it is still good."""
    with deployment.read() as tx:
        return next((record.id for record in tx.find(TokenRecord, digest=_digest(token))), None)


def identify_reviewer(deployment: Deployment, name: str) -> Principal:
    """Give the principal of the newest good token of a person whom a trusted proxy vouches for."""
    with deployment.read() as tx:
        is_a_person = name.isprintable() and name.lower() not in _RESERVED and not name.startswith(SIGNED_IN)
        records = tx.find(TokenRecord, name=name, role=AUDITORS) if is_a_person else []
        good = [record for record in records if not _fault(tx, record)]
        if not good:
            raise Denied("No reviewer has this name. `memvet tokens add` registers one.")
        return _principal(tx, max(good, key=lambda record: record.created_at))


def list_tokens(deployment: Deployment, *, everything: bool = False) -> list[Token]:
    """List the tokens, oldest first. Those that no longer work are listed only with `everything`."""
    with deployment.read() as tx:
        records = sorted(tx.find(TokenRecord), key=lambda record: record.created_at)
        return [Token(**_fields(tx, record)) for record in records if everything or not _fault(tx, record)]


def revoke_token(
    deployment: Deployment, principal: Principal, token_id: str, *, link_in: str | None = None
) -> Token:
    """Revoke a token whose tenants are all the principal's. With `link_in`, only a subject's link there is found.

    The tokens that it issued to act in a person's name end with it, except the principal's own.
    """
    principal.require(OPERATORS if link_in is None else OFFICERS, link_in, every_purpose=True)
    with deployment.write() as tx:
        record = tx.get(TokenRecord, token_id) if token_id.isascii() and token_id.isalnum() else None
        if link_in is not None and not (record and record.role == "subject" and record.tenants == [link_in]):
            raise NotFound("This tenant has no such link.", code="no_link")
        if record is None or not all(map(principal.has_tenant, record.tenants)):
            raise NotFound("No token has this id. `memvet tokens list` shows them.")
        issued = [
            token
            for token in tx.find(TokenRecord, role=ACTING)
            if token_id in Origin.model_validate(token.origin or {}).token_ids
            and token.revoked_at is None
            and token.id != principal.token_id
            and all(map(principal.has_tenant, token.tenants))
        ]
        for token in (record, *issued):
            token.revoked_at = token.revoked_at or tx.now
            chain = token.tenants[0] if token.subject else NO_TENANT
            tx.audit(chain, "token_revoked", principal.name, token_id=token.id)
        return Token(**_fields(tx, record))


def end_session(deployment: Deployment, principal: Principal) -> None:
    """Revoke the token of a person who signed in through the provider. A token that they pasted stays good."""
    with deployment.write() as tx:
        if principal.name.startswith(SIGNED_IN) and (record := tx.get(TokenRecord, principal.token_id)):
            record.revoked_at = tx.now
            tx.audit(NO_TENANT, "signed_out", principal.name, token_id=record.id)


def _check(deployment: Deployment, identity: Identity, expires_in: float | None) -> None:
    name = identity.name.lower()
    if name in _RESERVED and _RESERVED_FOR.get(identity.name) != identity.role:
        raise InvalidInput(f"The name {name} is reserved. Choose another.")
    if expires_in is not None and not 0 < expires_in <= _LONGEST_LIFE_DAYS * DAY:
        raise InvalidInput(
            f"A token's life must be more than nothing, and at most {_LONGEST_LIFE_DAYS} days."
        )
    if identity.subject_id:
        _check_bound(identity, identity.subject_id)
    elif identity.role == "subject":
        raise InvalidInput("A subject's token names its subject.")
    if identity.role == "writer":
        writer = get_writer(deployment, identity.name)
        for asked, allowed in (identity.tenants, writer.tenants), (identity.purposes, writer.purposes):
            if ANY not in allowed and not set(asked) <= {ANY, *allowed}:
                raise InvalidInput(f"The writer {writer.name} is registered only for {', '.join(allowed)}.")


def _check_bound(identity: Identity, subject_id: str) -> None:
    if identity.role not in ("subject", "writer", "reader"):
        raise InvalidInput("Only a writer's or a reader's token can be bound to a subject.")
    if len(identity.tenants) > 1 or identity.has_every_tenant:
        raise InvalidInput("A token for one subject is for one tenant.")
    if identity.role == "reader" and subject_id.casefold() == identity.name.casefold():
        raise InvalidInput("A token's name stays in the audit log after an erasure. Name it after its agent.")


def _fault(tx: Transaction, record: TokenRecord) -> str | None:
    if record.revoked_at is not None:
        return "The token is revoked."
    if record.expires_at is not None and record.expires_at <= tx.now:
        return "The token has expired."
    if record.subject and tx.vault.unseal(record.subject_id) is None:
        return "The token's subject is erased."
    if record.role == "writer":
        writer = tx.get(WriterRecord, record.name)
        if writer is None or writer.revoked_at is not None:
            return "The token's writer is revoked."
    return None


def _principal(tx: Transaction, record: TokenRecord) -> Principal:
    fields = {name: value for name, value in _fields(tx, record).items() if name in Identity.model_fields}
    if record.role == "writer" and (writer := tx.get(WriterRecord, record.name)):
        # Narrowing a writer narrows the tokens that it already has.
        fields |= {name: _shared(fields[name], writer.bounds[name]) for name in ("tenants", "purposes")}
        if not (fields["tenants"] and fields["purposes"]):
            raise Denied("The token and its writer have no tenant, or no purpose, in common.")
    paused_in = paused_tenants(tx, record.name) if record.role in ("writer", "reader") else set()
    if NO_TENANT in paused_in or set(fields["tenants"]) <= paused_in:
        raise Denied("The token's writer or tenant is paused. It works again on resume.", code="paused")
    origin, expires_at = Origin.model_validate(record.origin or {}), optional_moment(record.expires_at)
    return Principal(**fields, paused_in=tuple(paused_in), origin=origin, expires_at=expires_at)


def _shared(ours: list[str], theirs: list[str]) -> list[str]:
    return theirs if ANY in ours else [name for name in ours if ANY in theirs or name in theirs]


def _fields(tx: Transaction, record: TokenRecord) -> dict[str, Any]:
    return {
        "token_id": record.id,
        "name": record.name,
        "role": record.role,
        "tenants": record.tenants,
        "purposes": record.purposes,
        "recall_roles": record.recall_roles,
        "subject_id": tx.vault.unseal(record.subject_id),
        "created_at": moment(record.created_at),
        "expires_at": optional_moment(record.expires_at),
        "revoked_at": optional_moment(record.revoked_at),
    }


def _digest(token: str) -> str:
    # A token is 256 random bits, so a slow or salted hash would add nothing.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
