"""Memory for any agent framework: a call before a turn, one after it, and one before an action."""

import json

from pydantic import JsonValue

from memvet.client import AsyncClient, Client, render_prompt
from memvet.client.fields import Messages
from memvet.schemas.decision import Decision
from memvet.schemas.recall import LONGEST_QUERY, Authority

__all__ = ["MemoryHook"]

_OTHER_VALUE = "It is verified, but its value is not the one that this action needs."


class MemoryHook:
    """One person's memory during one turn. The host makes it, so the model chooses no subject and no source.

    A token that is bound to a subject needs no `subject_id`. `budget` is the most characters to put in a prompt.
    """

    def __init__(
        self,
        client: Client | AsyncClient,
        *,
        subject_id: str | None = None,
        run_id: str | None = None,
        budget: int = 4000,
    ) -> None:
        self._client = client.asynchronous if isinstance(client, Client) else client
        self._subject_id, self._run_id, self._budget = subject_id, run_id, budget
        self.receipt_id: str | None = None  # Of the last `before`.

    async def before(self, prompt: str) -> str:
        """Recall what bears on the user's prompt, as a block for the model's instructions."""
        # Whatever the user pasted, the turn goes on.
        query = prompt.replace("\0", " ").encode(errors="replace").decode().strip()[:LONGEST_QUERY] or None
        recall = await self._client.recall(query, subject_id=self._subject_id, run_id=self._run_id)
        self.receipt_id = recall.receipt_id
        return render_prompt(recall.memories, budget=self._budget, ids=True)

    async def after(self, messages: Messages, *, source_ref: str | None = None) -> list[Decision]:
        """Offer a turn's messages to the gate, each under its own source and with the recall that came before."""
        return await self._client.remember(
            messages,
            subject_id=self._subject_id,
            run_id=self._run_id,
            receipt_id=self.receipt_id,
            source_ref=source_ref,
        )

    async def authorize(self, action: str, memory_id: str, *, value: JsonValue) -> Authority:
        """Ask whether the memory that a model cites allows an action, and put the answer on the receipt.

        It must be verified and hold exactly `value`, or any verified memory would do for any action.
        """
        answer = await self._client.may_authorize(
            _as_label(memory_id), subject_id=self._subject_id, run_id=self._run_id
        )
        if answer.allowed and not (answer.memory and _spelt(answer.memory.value) == _spelt(value)):
            answer = answer.model_copy(update={"allowed": False, "why": _OTHER_VALUE})
        name = f"{action}: {'allowed' if answer.allowed else 'refused'}"
        await self._client.record_action(name, receipt_id=answer.receipt_id, detail=answer.why)
        return answer


def _as_label(memory_id: str) -> str:
    """A model may cite nothing, or anything. That is a refusal, and must not end the turn."""
    return memory_id if memory_id.strip() and memory_id.isprintable() and len(memory_id) <= 256 else "none"


def _spelt(value: JsonValue) -> str:
    """Spell a value so that 900 equals 900.0, and true does not equal 1."""
    numbered = json.loads(json.dumps(value), parse_float=lambda digits: _whole(float(digits)))
    return json.dumps(numbered, sort_keys=True)


def _whole(number: float) -> float:
    return int(number) if number.is_integer() else number
