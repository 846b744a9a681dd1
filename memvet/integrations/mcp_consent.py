"""Ask the person, through their MCP client, whether a special category may be kept."""

import json
import unicodedata
from contextlib import suppress
from typing import Literal

from mcp.server.mcpserver import Context
from mcp.shared.exceptions import MCPError
from mcp.types import ElicitRequest, ElicitRequestFormParams, ElicitResult, InputRequiredResult
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from memvet.schemas.decision import Decision
from memvet.schemas.reasons import NO_CONSENT

Reply = Literal["given", "refused", "unanswered"]

_FIELD = "consent"
_FORM = {
    "type": "object",
    "properties": {_FIELD: {"type": "boolean", "title": "I agree that this is kept", "default": False}},
    "required": [_FIELD],
}


def awaits_consent(decision: Decision) -> bool:
    return decision.outcome == "quarantined" and any(reason.code == NO_CONSENT for reason in decision.reasons)


def special_categories(decision: Decision) -> str:
    return ", ".join(sorted({finding.label for finding in decision.findings if finding.kind == "special"}))


def question(held: Decision, text: str, key: str | None, purpose: str) -> str:
    """Word the question. What the model wrote comes last, and cannot leave its quotation marks."""
    slot = f"\nIt takes the place of any memory under {_quoted(key)}." if key else ""
    return (
        f"May your assistant remember this about you? It is sensitive ({special_categories(held)}), "
        f"and would be used for: {purpose}.{slot}\n\n{_quoted(text)}"
    )


def reply_in(context: Context) -> Reply | None:
    """Read the person's reply from a call that the client repeats with it. None for a first call."""
    if context.request_state is None:  # The SDK has checked its seal, and that the arguments are the same.
        return None
    return _reply((context.input_responses or {}).get(_FIELD))


async def ask(context: Context, message: str, state: str) -> Reply | InputRequiredResult:
    """Ask the person. From protocol 2026-07-28 on, the question is the call's result, and `state` comes back."""
    offered = context.client_capabilities.elicitation if context.client_capabilities else None
    if offered is None or (offered.url is not None and offered.form is None):
        return "unanswered"
    if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
        request = ElicitRequest(params=ElicitRequestFormParams(message=message, requested_schema=_FORM))
        return InputRequiredResult(input_requests={_FIELD: request}, request_state=state)
    with suppress(MCPError):
        return _reply(await context.session.elicit_form(message, _FORM, context.request_id))
    return "unanswered"


def _reply(result: object) -> Reply:
    if not isinstance(result, ElicitResult) or result.action == "cancel":
        return "unanswered"
    return "given" if result.action == "accept" and (result.content or {}).get(_FIELD) is True else "refused"


def _quoted(text: str) -> str:
    """Quote a text, and spell out the characters that would break its line, or hide or reorder its words."""
    return "".join(
        ascii(letter)[1:-1]
        if unicodedata.category(letter) in ("Cc", "Cf", "Zl", "Zp") and letter not in "\u200c\u200d"
        else letter
        for letter in json.dumps(text, ensure_ascii=False)
    )
