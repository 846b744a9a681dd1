"""Printing. Stored text stays text: it reaches the terminal without markup or control codes."""

import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from memvet.schemas.decision import Decision
    from memvet.schemas.memory import Memory

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def emit(value: Any) -> None:
    """Print one line of JSON on standard output."""
    from pydantic_core import to_json

    sys.stdout.buffer.write(to_json(value) + b"\n")
    sys.stdout.buffer.flush()


def say(line: str = "") -> None:
    print(plain(line), flush=True)


def notice(line: str) -> None:
    print(plain(line), file=sys.stderr, flush=True)


def plain(text: str) -> str:
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. Nothing is cut or wrapped, so that an id can be copied."""
    cells = [list(headings), *([plain("" if cell is None else str(cell)) for cell in row] for row in rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(headings))]
    for row in cells:
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def counted(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def day(moment: datetime | None) -> str:
    return moment.strftime("%Y-%m-%d") if moment else ""


def content_line(text: str | None, value: Any) -> str:
    import json

    parts = [text, None if value is None else json.dumps(value, ensure_ascii=False)]
    return " ".join(filter(None, parts)) or "(no content)"


def show_memory(memory: "Memory", indent: str = "") -> None:
    flags = {
        memory.status: memory.status != "active",
        "may authorise": memory.can_authorize,
        "one passage": bool(memory.passage),
        "pinned": memory.pinned,
        "in conflict": bool(memory.conflicts_with),
        "outsider lineage": memory.outsider_lineage,
    }
    facts = [
        memory.tier,
        f"{memory.source.type} {memory.source.ref}",
        f"{day(memory.created_at)} to {day(memory.expires_at)}",
        *(flag for flag, holds in flags.items() if holds),
        *memory.restrictions,
    ]
    shown = (memory.passage, None) if memory.passage else (memory.text, memory.value)
    say(indent + ("(content removed)" if shown == (None, None) else content_line(*shown)))
    say(f"{indent}  {' · '.join(facts)} · {memory.memory_id}")


def show_placed_memory(memory: "Memory", indent: str = "") -> None:
    """Print a memory with its subject and purposes, for a listing that has not named them."""
    show_memory(memory, indent)
    owner = f"subject {memory.subject_id}" if memory.subject_id else f"{memory.scope} scope"
    say(f"{indent}  {owner} · {labelled(purpose=', '.join(memory.purposes), key=memory.key)}")


def labelled(**facts: str | None) -> str:
    return " · ".join(f"{name} {fact}" for name, fact in facts.items() if fact)


def show_decision(decision: "Decision") -> None:
    tier = f" as {decision.tier}" if decision.outcome == "admitted" else ""
    say(
        f"{decision.candidate_id or decision.decision_id}: {decision.outcome}{tier} {decision.memory_id or ''}".rstrip()
    )
    for reason in decision.reasons:
        say(f"  {reason.code}: {reason.message}")
