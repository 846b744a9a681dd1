"""Who hears of a write that the gate held or rejected."""

import logging
import traceback
from collections.abc import Callable
from typing import Literal

from langgraph.config import get_config
from langgraph.prebuilt.tool_node import ToolInvocationError

from memvet.errors import MemvetError, Refused
from memvet.schemas.decision import Decision
from memvet.schemas.reasons import NO_CONSENT

OnRefusal = Callable[[MemvetError], object] | Literal["raise"]

logger = logging.getLogger(__name__)

_WHAT_HAPPENED = {
    "quarantined": "Memory is unchanged for now: the write was quarantined, and waits for a person",
    "rejected": "Memory is unchanged: the write was rejected",
}
_NOT_FOR_A_MODEL = "Only the application can give the person's consent."


class _ToldToModel(Refused, ToolInvocationError):
    """The one kind of error that a `ToolNode`, by default, gives to the model as the tool's result."""

    def __init__(self, message: str) -> None:
        Exception.__init__(self, message)
        self.message = message


def refusal_of(decision: Decision) -> Refused:
    reasons = " ".join(
        f"{reason.code}: {reason.message}" + (f" {_NOT_FOR_A_MODEL}" if reason.code == NO_CONSENT else "")
        for reason in decision.reasons
    )
    return Refused(f"{_WHAT_HAPPENED[decision.outcome]} (candidate {decision.candidate_id}). {reasons}")


def log_refusal(refusal: MemvetError) -> None:
    logger.warning("%s", refusal)


def report(failed_reads: list[MemvetError], failed_writes: list[MemvetError], on_refusal: OnRefusal) -> None:
    """Raise in a tool, which would otherwise tell the model that it had worked, and where no graph is running."""
    errors = failed_reads + failed_writes
    if not errors:
        return
    message = " ".join(map(str, errors))
    try:
        metadata = get_config().get("metadata") or {}
    except RuntimeError:
        metadata = None
    if metadata is not None and ("lc_tool_call_id" in metadata or _is_called_by_a_tool()):
        raise _ToldToModel(message)
    if failed_reads or metadata is None or isinstance(on_refusal, str):
        raise type(errors[0])(message)
    for error in errors:
        on_refusal(error)


def _is_called_by_a_tool() -> bool:
    """Find a tool that no `ToolNode` runs. Its config is just like a node's."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    return any(module.startswith("langchain_core.tools.") for module in modules)
