"""Values that a browser carries for the console, and can neither read nor forge."""

import json
from typing import Any

from cryptography.fernet import InvalidToken

from memvet.errors import NotFound
from memvet.schemas.vocabulary import HOUR
from memvet.services.runtime.deployment import Deployment

_LIFE_SECONDS = int(12 * HOUR)


def seal_link_value(deployment: Deployment, use: str, value: Any) -> str:
    """Seal a subject's id or a source's name, which a URL would otherwise leave in histories and logs."""
    return (
        deployment.keyring.cipher("ticket", use)
        .encrypt_at_time(json.dumps(value).encode(), int(deployment.now()))
        .decode()
    )


def open_link_value(deployment: Deployment, use: str, sealed: str) -> Any:
    try:
        return json.loads(
            deployment.keyring.cipher("ticket", use).decrypt_at_time(
                sealed.encode(), _LIFE_SECONDS, int(deployment.now())
            )
        )
    except InvalidToken:
        raise NotFound("This link has expired. Search again.", code="link_expired") from None


def form_key(deployment: Deployment, session: str) -> str:
    """Give what a form must send back, to show that it was served to this session."""
    return deployment.keyring.pseudonym("form", session)
