"""Tokens, writers and the policy."""

from typing import Annotated

from fastapi import Query

from memvet.schemas.activation import ActivationRequest, PolicyVersion, StoredPolicy
from memvet.schemas.listing import Page
from memvet.schemas.review import Reasoned
from memvet.schemas.token import AUDITORS, IssuedToken, Token, TokenRequest
from memvet.schemas.vocabulary import Label
from memvet.schemas.writer import RegisteredWriter, Registration
from memvet.services.access import management, policies, tokens
from memvet.web.caller import Calling
from memvet.web.guard import api_routes, open_to
from memvet.web.models import OpenOrAll, Paging, WhichPolicy
from memvet.web.paging import page_of

router = api_routes("management")

_MANAGING = open_to("operator", every_purpose=True)
_LOOKING = open_to(*AUDITORS, every_purpose=True)
_LOOKING_AT_ALL = open_to(*AUDITORS, every_purpose=True, every_tenant=True)


@router.get("/tokens", openapi_extra=_LOOKING)
def list_tokens(caller: Calling, asked: Annotated[OpenOrAll, Query()]) -> Page[Token]:
    """The tokens and sessions whose tenants are all the caller's, oldest first, without their secrets."""
    found = management.list_tokens(*caller, everything=asked.all)
    return page_of({token.token_id: token for token in found}, asked)


@router.post("/tokens", openapi_extra=_MANAGING)
def add_token(caller: Calling, request: TokenRequest) -> IssuedToken:
    """Issue a token within the caller's own tenants. Its secret is shown this once."""
    return management.add_token(*caller, request)


@router.delete("/tokens/{token_id}", openapi_extra=_MANAGING)
def revoke_token(caller: Calling, token_id: Label) -> Token:
    """Refuse a token, or end a session, from its next request on."""
    return tokens.revoke_token(*caller, token_id)


@router.get("/writers", openapi_extra=_LOOKING)
def list_writers(caller: Calling, paging: Annotated[Paging, Query()]) -> Page[RegisteredWriter]:
    """The writers whose tenants are all the caller's, by name."""
    return page_of({writer.name: writer for writer in management.list_writers(*caller)}, paging)


@router.post("/writers", openapi_extra=_MANAGING)
def add_writers(caller: Calling, request: Registration) -> Page[RegisteredWriter]:
    """Register writers, or replace their bounds: all or none."""
    return Page(items=management.add_writers(*caller, request), next_cursor=None)


@router.post("/writers/{name}/revoke", openapi_extra=_MANAGING)
def end_writer(caller: Calling, name: Label, request: Reasoned) -> RegisteredWriter:
    """Refuse a writer's records and tokens for good. What it wrote stays."""
    return management.end_writer(*caller, name, request)


@router.get("/policy", openapi_extra=_LOOKING_AT_ALL)
def get_policy(caller: Calling, which: Annotated[WhichPolicy, Query()]) -> StoredPolicy:
    """The policy in force, or an earlier version."""
    return policies.get_policy(*caller, which.version)


@router.post("/policy", openapi_extra=open_to("operator", every_purpose=True, every_tenant=True))
def activate_policy(caller: Calling, request: ActivationRequest) -> StoredPolicy:
    """Switch every worker and server to one policy."""
    return policies.activate_policy(*caller, request)


@router.get("/policy/history", openapi_extra=_LOOKING_AT_ALL)
def list_policies(caller: Calling, paging: Annotated[Paging, Query()]) -> Page[PolicyVersion]:
    """Every version that the ledger has seen, oldest first, with its activations."""
    return page_of({version.version: version for version in policies.history(*caller)}, paging)
