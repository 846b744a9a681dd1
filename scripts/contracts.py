"""Write `schemas/` and the generated pages of `docs/reference/`. Run it after changing what they describe."""

import json
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from memvet.formats.signing import KEY_HEADER, SIGNATURE_HEADER
from memvet.formats.tracing import TRACEPARENT
from memvet.schemas.candidate import Candidate
from memvet.schemas.decision import Decision, DecisionEvent, SealedRecord
from memvet.schemas.memory import Memory
from memvet.schemas.policy import Policy, Retention
from memvet.schemas.recall import Recall, RecallRequest, Receipt
from memvet.schemas.writer import Fleet
from scripts.reference.openapi import OPENAPI

ROOT = Path(__file__).parent.parent

_MODELS: dict[str, type[BaseModel]] = {
    "candidate": Candidate,
    "decision": Decision,
    "decision-event": DecisionEvent,
    "sealed-record": SealedRecord,
    "memory": Memory,
    "recall-request": RecallRequest,
    "recall": Recall,
    "receipt": Receipt,
    "policy": Policy,
    "fleet": Fleet,
}
_READ_BY_US = ("candidate", "recall-request", "policy", "fleet")
_TOPICS = {
    "candidates": (
        "candidate",
        "What agents ask to have remembered: this JSON, sealed as docs/reference/formats.md says, or plain. "
        "The key stands for tenant and subject. Partition by its murmur2 hash: in librdkafka, "
        "`partitioner=murmur2_random`.",
    ),
    "quarantined": ("sealed-record", "What waits for a person, and the end of each wait."),
    "rejected": ("sealed-record", "What was refused, with a redacted excerpt at most."),
    "decisions": ("decision-event", "Every decision and later change, without content."),
}
_TRACE = {"type": "string", "description": "W3C Trace Context. A decision has its candidate's."}
_SIGNED = {
    "type": "object",
    "properties": {
        KEY_HEADER: {"type": "string", "description": "The writer's Ed25519 public key, in base64url."},
        SIGNATURE_HEADER: {"type": "string", "description": "In base64url: see docs/reference/formats.md."},
        TRACEPARENT: _TRACE,
    },
}
_ANNOUNCED = {
    "type": "object",
    "properties": {
        "memvet-tenant": {"type": "string", "description": "Absent where the record is no tenant's."},
        "memvet-decision-id": {"type": "string"},
        "memvet-outcome": {"type": "string", "enum": ["admitted", "quarantined", "rejected"]},
        "memvet-event": {"type": "string"},
        TRACEPARENT: _TRACE,
    },
}
_PAGES = ("commands", "settings", "policy", "routes", "fields", "reasons", "events", "metrics", "python")


def contracts() -> dict[Path, str]:
    """Each file with its content."""
    documents = {name: _json_schema(name, model) for name, model in _MODELS.items()}
    documents |= {"asyncapi": _asyncapi(), "openapi": OPENAPI}
    pages = {
        ROOT / f"docs/reference/{name}.md": import_module(f"scripts.reference.{name}").page()
        for name in _PAGES
    }
    return pages | {
        ROOT / f"schemas/{name}.json": json.dumps(document, indent=2, ensure_ascii=False) + "\n"
        for name, document in documents.items()
    }


def _json_schema(name: str, model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema(mode="validation" if name in _READ_BY_US else "serialization")
    if name not in _READ_BY_US:  # A later release may add fields to what it sends.
        for part in (schema, *schema.get("$defs", {}).values()):
            part.pop("additionalProperties", None)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema


def _asyncapi() -> dict[str, Any]:
    channels, operations = {}, {}
    for topic, (payload, description) in _TOPICS.items():
        incoming = payload in _READ_BY_US
        message = {"payload": {"$ref": f"./{payload}.json"}, "headers": _SIGNED if incoming else _ANNOUNCED}
        channels[topic] = {
            "address": f"{{prefix}}.{topic}",
            "description": f"{description} Kept {getattr(Retention(), f'{topic}_days'):g} days by default.",
            "parameters": {"prefix": {"default": "memvet"}},
            "messages": {payload: message},
        }
        operations[topic] = {
            "action": "receive" if incoming else "send",
            "channel": {"$ref": f"#/channels/{topic}"},
        }
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "memvet", "version": version("memvet")},
        "defaultContentType": "application/json",
        "channels": channels,
        "operations": operations,
    }


if __name__ == "__main__":
    for path, content in contracts().items():
        path.write_text(content, "utf-8")
