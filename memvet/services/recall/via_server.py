"""Recall through the server that holds this data folder's index. `web/index_port.py` is the other end."""

import json
from pathlib import Path

from filelock import FileLock, Timeout

from memvet import errors
from memvet.schemas.recall import Recall, RecallRequest
from memvet.schemas.settings import Settings
from memvet.schemas.writer import OPERATOR

ADDRESS_FILE = "server.json"
# Held while the server lives. After a crash the address remains, and anyone may have taken its port.
LOCK_FILE = "server.lock"
_PATIENCE_SECONDS = 120


def recall_through_server(
    settings: Settings, request: RecallRequest, caller: str = OPERATOR.name
) -> Recall | None:
    """Recall under that server's policy, or give None if no server holds the index. It trusts the caller."""
    folder = settings.data
    if settings.qdrant or not ((folder / ADDRESS_FILE).exists() and _is_held(folder / LOCK_FILE)):
        return None
    import httpx

    try:
        door = json.loads((folder / ADDRESS_FILE).read_bytes())
        response = httpx.post(
            f"{door['url']}/recall",
            params={"caller": caller},
            json=request.model_dump(mode="json"),
            headers={"Authorization": f"Bearer {door['token']}"},
            timeout=_PATIENCE_SECONDS,
            trust_env=False,  # No proxy may see it.
        )
    except (FileNotFoundError, httpx.ConnectError):  # It has just stopped.
        return None
    except httpx.RequestError as error:
        raise errors.Unavailable(f"The running server did not answer ({type(error).__name__}).") from None
    if response.is_success:
        return Recall.model_validate_json(response.content, extra="ignore")
    problem = response.json()["error"]
    raise getattr(errors, problem["type"], errors.MemvetError)(problem["message"], code=problem.get("code"))


def _is_held(lock: Path) -> bool:
    try:
        with FileLock(lock, timeout=0):
            return False
    except Timeout:
        return True
