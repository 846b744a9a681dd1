"""A memory as the payload of a copy, and as one of mem0's results."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from memvet.integrations.mem0.arguments import Ids, Invalid
from memvet.integrations.mem0.store import IDS, KEEPER, MEMORY_ID, SCOPE
from memvet.schemas.memory import Memory

Record = dict[str, Any]

_ROLES = {"user": "user", "agent": "assistant", "inference": "assistant"}
_OURS = (MEMORY_ID, KEEPER, SCOPE)
# What metadata cannot set in a copy.
_RESERVED = {*IDS, *_OURS, "actor_id", "role", "expiration_date"}


def payload_of(memory: Memory, ids: Ids, last_day: date | None) -> Record:
    payload = without_reserved(memory.value if isinstance(memory.value, dict) else {})
    payload |= {
        **without_reserved(memory.metadata),
        **ids,
        "role": role_of(memory),
        MEMORY_ID: memory.memory_id,
    }
    if "user_id" not in ids:
        payload[SCOPE] = "shared"
    if last_day:
        payload["expiration_date"] = last_day.isoformat()
    return payload


def role_of(memory: Memory) -> str:
    return _ROLES.get(memory.source.type, "tool")


def without_reserved(metadata: Mapping[str, Any]) -> Record:
    if not isinstance(metadata, Mapping):
        raise Invalid("metadata is a dict.")
    return {name: value for name, value in metadata.items() if name not in _RESERVED}


def shown(record: Record, memory: Memory) -> Record:
    """Give mem0's record with the ledger's text, whatever has been done to the copy."""
    metadata = {name: value for name, value in record["metadata"].items() if name not in _OURS}
    return record | {
        "memory": memory.text,
        "metadata": metadata or None,
        "memvet": memory.model_dump(mode="json"),
    }
