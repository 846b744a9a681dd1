"""Read messages in OpenAI's and Anthropic's shapes as turns, each with one source."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from memvet.client.conversations import words
from memvet.client.conversations.quotations import split_quotations
from memvet.errors import InvalidInput
from memvet.schemas.conversation import LONGEST_LEAD_IN
from memvet.schemas.vocabulary import SourceType

# LangChain's messages have the last two as their `type`.
_ROLES: dict[str, SourceType] = {
    "user": "user",
    "assistant": "agent",
    "tool": "tool",
    "function": "tool",
    "human": "user",
    "ai": "agent",
}
_PROMPTS = ("system", "developer")
_TEXT_PARTS = ("text", "input_text", "output_text")
_SURROGATE = re.compile("[\ud800-\udfff]")
_TOOL_NAME = re.compile(r"[\w.-]{1,64}", re.ASCII)


class Turn(NamedTuple):
    """The words of one source in one message. Messages are numbered from 1."""

    number: int
    source_type: SourceType
    text: str
    tool: str | None = None
    lead_in: str = ""  # The user's words before a quotation, or the question before their short answer.

    @property
    def is_outsiders(self) -> bool:
        return self.source_type not in ("user", "agent")


def read_turns(messages: object) -> list[Turn]:
    """Give a conversation's turns. Prompts, reasoning, a tool call's arguments and media are left out."""
    listed: Sequence[object] = messages if isinstance(messages, list | tuple) else [messages]
    tools: dict[str, str] = {}
    turns: list[Turn] = []
    for number, given in enumerate(listed, 1):
        try:
            parts = [Turn(number, *part) for part in _parts(_plain(given), tools)]
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise InvalidInput(
                f"Message {number} is in neither OpenAI's nor Anthropic's shape. It needs the role system, "
                "developer, user, assistant or tool, and text or a list of parts as its content."
            ) from None
        if any(_SURROGATE.search(part.text) for part in parts):
            raise InvalidInput(
                f"Message {number} holds half of a surrogate pair, so it cannot be sent as UTF-8."
            )
        for part in parts:
            turns += [turn for turn in _spoken(part, turns[-1] if turns else None) if turn.text]
    return turns


def _spoken(part: Turn, before: Turn | None) -> list[Turn]:
    """Part a user's own words from what they quote, and give each what led up to it."""
    text = part.text.strip()
    if part.source_type != "user":
        return [part._replace(text=text)]
    (_, own), (source_type, quoted) = split_quotations(text)
    own, quoted = own.strip(), quoted.strip()
    announcement = text[: max(0, text.find(quoted.partition("\n")[0]))]
    last = words.sentences_of(before.text)[-1] if before and before.source_type == "agent" else ""
    is_answer = words.is_question(last) and not words.is_small_talk(last) and words.is_short_answer(own)
    return [
        Turn(part.number, "user", own, lead_in=last[-LONGEST_LEAD_IN:] if is_answer else ""),
        Turn(part.number, source_type, quoted, lead_in=announcement[-LONGEST_LEAD_IN:]),
    ]


def _plain(given: Any) -> Mapping[str, Any]:
    """Give a message or a part as a mapping. The SDKs' own are pydantic models."""
    if isinstance(given, Mapping):
        return given
    dumped: dict[str, Any] = given.model_dump(warnings=False)
    return dumped


def _parts(message: Mapping[str, Any], tools: dict[str, str]) -> Iterator[tuple[SourceType, str, str | None]]:
    role = message.get("role") or message.get("type")
    if role in _PROMPTS:
        return
    if role not in _ROLES:
        if message.get("role") or not role or role == "message" or role in _TEXT_PARTS:
            raise ValueError
        yield from _tool_part(message, tools)  # An item of the Responses API.
        return
    source, content = _ROLES[role], message.get("content")
    if source == "tool":
        yield "tool", _text_of(content), _tool_name(message, tools)
        return
    for call in message.get("tool_calls") or ():
        _tool_name(_plain(call), tools)
    if content is None and source == "user" and "content" not in message:
        raise ValueError
    spoken = []
    for part in content if isinstance(content, list | tuple) else [content or ""]:
        if isinstance(part, str):
            spoken.append(part)
        elif (block := _plain(part))["type"] in _TEXT_PARTS:
            spoken.append(block.get("text", block.get("content")))
        else:
            yield from _tool_part(block, tools)
    yield source, "\n".join(spoken), None


def _tool_part(
    part: Mapping[str, Any], tools: dict[str, str]
) -> Iterator[tuple[SourceType, str, str | None]]:
    """Give what a tool or a document says in a part, and note which tool a call's id stands for."""
    kind, tool = part["type"], _tool_name(part, tools)
    if kind == "document":
        yield "document", _text_of(part), None
    elif kind.endswith(("_result", "_output", "_call")):
        said = next((part[name] for name in ("output", "content", "results") if part.get(name)), None)
        yield "web" if kind.startswith("web_") else "tool", _text_of(said), tool


def _tool_name(part: Mapping[str, Any], tools: dict[str, str]) -> str | None:
    names = ("call_id", "tool_call_id", "tool_use_id", "id")
    call_id = next((part[name] for name in names if part.get(name)), "")
    name = _plain(part.get("function") or part).get("name")
    if not (isinstance(name, str) and _TOOL_NAME.fullmatch(name)):
        return tools.get(call_id)
    if call_id:
        tools[call_id] = name
    return name


def _text_of(content: Any) -> str:
    """Give an outsider's content as text. Data stays JSON, and media is left out."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list | tuple):
        return "\n".join(filter(None, map(_text_of, content)))
    block = _plain(content) if hasattr(content, "model_dump") else content
    kind = block.get("type") if isinstance(block, Mapping) else None
    if not isinstance(kind, str):
        return json.dumps(block, ensure_ascii=False, default=str)
    if kind in _TEXT_PARTS:
        return _text_of(block.get("text", block.get("data")))
    if kind == "document":
        return _text_of(block.get("source"))
    if kind == "content" or kind.endswith("_result"):
        return _text_of([block.get(name) for name in ("title", "content", "stdout")])
    is_media = re.search("(?<![a-z])(?:image|audio|file|screenshot|base64)|^url$", kind)
    return "" if is_media else json.dumps(block, ensure_ascii=False, default=str)
