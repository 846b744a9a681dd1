"""Tokens, writers and the policy."""

from typing import Annotated

from fastapi import Response

from memvet.errors import ApprovalNeeded, InvalidInput, Refused
from memvet.formats.yaml_files import parse_yaml
from memvet.schemas.activation import ActivationRequest
from memvet.schemas.policy import Policy
from memvet.schemas.review import Reasoned
from memvet.schemas.token import IssuedToken, TokenRequest
from memvet.schemas.vocabulary import ANY
from memvet.schemas.writer import FleetWriter, Registration, Writer
from memvet.services.access import management, policies, tokens
from memvet.web.console.desk import Desk, at
from memvet.web.console.routes.approvals import as_yaml
from memvet.web.console.visit import Notice, pages

router = pages()
Managing = Annotated[Desk, at("manage")]


@router.get("/access")
def show(desk: Annotated[Desk, at("access")]) -> Response:
    return _access_page(desk, None)


@router.post("/access/tokens")
def add_token(desk: Managing) -> Response:
    """It answers with the page itself, so that the secret is in no address and no cookie."""
    request = TokenRequest.model_validate(
        {
            "name": desk.field("name"),
            "role": desk.field("role"),
            "tenants": [desk.field("for_tenant")],
            "purposes": [desk.field("purpose") or ANY],
            "days": desk.field("days") or None,
        }
    )
    return _access_page(desk, management.add_token(*desk.caller, request))


@router.post("/access/tokens/{token_id}/revoke")
def revoke_token(desk: Managing, token_id: str) -> Response:
    tokens.revoke_token(*desk.caller, token_id)
    return desk.redirect(desk.back(), ("done", desk.say("access.token_revoked")))


@router.post("/access/writers")
def add_writer(desk: Managing) -> Response:
    """A writer that exists gains the tenant, and keeps the bounds that the form leaves empty."""
    name, tenant = desk.field("name"), desk.field("for_tenant")
    known = {writer.name: writer for writer in management.list_writers(*desk.caller)}.get(name)
    fields = known.model_dump(include=set(Writer.model_fields)) if known else {"name": name, "tenants": ()}
    fields["tenants"] = list(dict.fromkeys([*fields["tenants"], tenant]))
    given = {"ceiling": desk.field("ceiling"), "public_keys": desk.field("public_key").split()}
    writer = FleetWriter.model_validate(fields | {field: value for field, value in given.items() if value})
    management.add_writers(*desk.caller, Registration(writers=(writer,)))
    return desk.redirect(desk.back(), ("done", desk.say("access.writer_saved")))


@router.post("/access/writers/{name}/revoke")
def revoke_writer(desk: Managing, name: str) -> Response:
    management.end_writer(*desk.caller, name, Reasoned(reason=desk.reason()))
    return desk.redirect(desk.back(), ("done", desk.say("access.writer_revoked")))


@router.get("/policy")
def show_policy(desk: Annotated[Desk, at("policy")]) -> Response:
    present = policies.get_policy(*desk.caller)
    shown = policies.get_policy(*desk.caller, desk.query.get("version"))
    warning: Notice = ("warning", desk.say("policy.other_version", version=shown.version))
    notices = [] if shown.version == present.version else [warning]
    return _policy_page(desk, as_yaml(shown.document), present.version, *notices)


@router.post("/policy")
def activate_policy(desk: Annotated[Desk, at("activate")]) -> Response:
    text, replaces = desk.field("policy"), desk.field("replaces")
    try:
        policy = parse_yaml(text.encode(), desk.say("policy.title"), Policy)
        request = ActivationRequest(policy=policy, reason=desk.reason(), replaces=replaces)
        active = policies.activate_policy(*desk.caller, request)
    except ApprovalNeeded:
        raise
    except (InvalidInput, Refused) as error:  # The page again, so that the edit is not lost.
        return _policy_page(desk, text, replaces, ("failed", desk.explain(error)), status=error.status)
    return desk.redirect(desk.url("/policy"), ("done", desk.say("policy.activated", version=active.version)))


def _access_page(desk: Desk, issued: IssuedToken | None) -> Response:
    found = [token for token in management.list_tokens(*desk.caller) if token.role != "subject"]
    return desk.page("access", tokens=found, writers=management.list_writers(*desk.caller), issued=issued)


def _policy_page(desk: Desk, text: str, replaces: str, *notices: Notice, status: int = 200) -> Response:
    versions = policies.history(*desk.caller)[::-1]
    return desk.page(
        "policy", status=status, notices=notices, text=text, replaces=replaces, versions=versions
    )
