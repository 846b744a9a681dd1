"""Markdown that reads alike in the repository and on the site."""

import json
import re
from collections.abc import Iterable, Sequence

# Stands where the code gives no description. A test looks for it.
UNDESCRIBED = "**Undescribed.**"


def document(title: str, opening: str, source: str, *parts: str) -> str:
    """Join a page: its purpose and example, where its text comes from, and the rest."""
    note = f"*This page is generated from {source}. To change it, edit the code and run `python scripts/contracts.py`.*"
    return blocks(f"# {title}", opening, note, *parts) + "\n"


def blocks(*parts: str) -> str:
    return "\n\n".join(part.strip() for part in parts if part)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Make a table, without the columns that no row fills."""
    lines = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows]
    if not lines:
        return ""
    filled = [column for column in range(len(header)) if any(line[column] for line in lines)]
    return "\n".join(
        f"| {' | '.join(line[column] for column in filled)} |"
        for line in (header, ["---"] * len(header), *lines)
    )


def prose(text: str | None) -> str:
    """Give a description from the code, in which only `code` is markup."""
    parts = re.split(r"(`[^`]*`)", text or "")
    parts[::2] = [re.sub(r"([*\[\]])", r"\\\1", part).replace("<", "&lt;") for part in parts[::2]]
    parts[::2] = [re.sub(r"(?<![\w-])--[a-z][a-z-]*", r"`\g<0>`", part) for part in parts[::2]]
    return "".join(parts).strip() or UNDESCRIBED


def literal(value: object) -> str:
    """Show a value as it would be typed."""
    return f"`{value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}`"


def series(items: Iterable[str], conjunction: str = "and") -> str:
    *first, last = items
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def anchor(heading: str) -> str:
    return "#" + re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
