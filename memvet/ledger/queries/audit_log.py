"""Read the audit log as something that may have been tampered with: any column can hold anything."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from cryptography.exceptions import InvalidTag
from pydantic_core import from_json, to_json
from sqlalchemy import ColumnElement, Select, func, select

from memvet.ledger.audit import NUMBERED, Entry, link, tolerating_bad_text
from memvet.ledger.sql import among
from memvet.ledger.tables import audit
from memvet.ledger.transaction import Transaction

_PAGE = 2000
_LAST_SECOND = 2e11  # In the year 8307, which a date can still hold.


class Link(NamedTuple):
    """An entry's place in its chain. After a gap, nothing can show whether it was edited."""

    entry: Entry
    missing: range  # The numbers that are absent just before it.
    is_edited: bool


class Logged(NamedTuple):
    """An entry that is safe to use. What cannot be read is blank."""

    link: Link
    at: float | None
    event: str
    actor: str
    details: dict[str, Any]
    reason: str | None
    hash: str


def latest(
    tx: Transaction,
    tenant: str,
    *,
    limit: int,
    before: int | None = None,
    event: str | None = None,
    actor: str | None = None,
    record_id: str | None = None,
    since: float | None = None,
    until: float | None = None,
) -> list[Logged]:
    conditions: list[ColumnElement[bool]] = []
    if before is not None:
        conditions.append(audit.c.number < before)
    if event is not None:
        conditions.append(audit.c.event == event)
    if actor is not None:
        conditions.append(audit.c.actor == actor)
    if record_id is not None:  # With its quotes, so that only a whole id matches.
        conditions.append(
            audit.c.details.contains(json.dumps(record_id, ensure_ascii=False), autoescape=True)
        )
    if since is not None:
        conditions.append(audit.c.at >= since)
    if until is not None:
        conditions.append(audit.c.at <= until)
    page = _chain(tenant).where(*conditions).order_by(audit.c.number.desc()).limit(limit)
    return [_opened(tx, found) for found in _links(tx, tenant, _entries(tx, page))]


def starting_at(tx: Transaction, tenant: str, number: int, limit: int) -> list[Logged]:
    return [_opened(tx, found) for found in links_from(tx, tenant, number, limit)]


def links_from(tx: Transaction, tenant: str, number: int, limit: int) -> list[Link]:
    page = _chain(tenant).where(audit.c.number >= number).order_by(audit.c.number).limit(limit)
    return _links(tx, tenant, _entries(tx, page))


def walk(tx: Transaction, tenant: str, start: int) -> Iterator[Link]:
    """Check a chain from one entry to its end."""
    while page := links_from(tx, tenant, start, _PAGE):
        yield from page
        start = page[-1].entry.number + 1


def first_number_since(tx: Transaction, tenant: str, since: float) -> int | None:
    found = _entries(tx, _chain(tenant).where(audit.c.at >= since).order_by(audit.c.number).limit(1))
    return found[0].number if found else None


def has_misnumbered(tx: Transaction, tenant: str, start: int) -> bool:
    """Whether a row has a number that no entry can have. From a `start` above 1, it looks only higher up."""
    above = [audit.c.number >= start] if start > 1 else []
    rows = select(func.count()).where(audit.c.tenant == tenant, ~NUMBERED, *above)
    return bool(tx.connection.scalar(rows))


def numbers_outside(tx: Transaction, tenants: Sequence[str], limit: int) -> list[int]:
    """Give the numbers of the rows that are in none of these chains."""
    rows = select(audit.c.number).where(~among(audit.c.tenant, tenants), NUMBERED).limit(limit)
    return list(tx.connection.scalars(rows))


def _chain(tenant: str) -> Select[*tuple[Any, ...]]:
    return select(audit).where(audit.c.tenant == tenant, NUMBERED)


def _entries(tx: Transaction, statement: Select[*tuple[Any, ...]]) -> list[Entry]:
    with tolerating_bad_text(tx.connection):
        return [Entry(*row) for row in tx.connection.execute(statement).all()]


def _links(tx: Transaction, tenant: str, entries: list[Entry]) -> list[Link]:
    known = {entry.number: entry for entry in entries}
    earlier = {number - back for number in known for back in (1, 2)} - known.keys()
    known |= {row.number: row for row in _entries(tx, _chain(tenant).where(among(audit.c.number, earlier)))}

    def hash_after(number: int) -> str | None:
        """Give the hash that the entry after this one should have."""
        previous, entry = known[number].stored_hash if number in known else "", known[number + 1]
        return link(tx.audit_key, previous, entry) if _is_well_formed(entry) else None

    links = []
    for entry in entries:
        before, is_sound = entry.number - 1, _is_well_formed(entry)
        if before and before not in known:
            below = _chain(tenant).where(audit.c.number < before).order_by(audit.c.number.desc()).limit(1)
            first = next((row.number + 1 for row in _entries(tx, below)), 1)
            links.append(Link(entry, range(first, entry.number), not is_sound))
            continue
        if is_sound and entry.hash != hash_after(before):
            # If only the hash of the one before was edited, this one still follows what that should be.
            mended = hash_after(before - 1) if before else None
            is_sound = mended is not None and entry.hash == link(tx.audit_key, mended, entry)
        links.append(Link(entry, range(0), not is_sound))
    return links


def _is_well_formed(entry: Entry) -> bool:
    """The hash reads an empty note as none, so that is checked here too."""
    is_text = isinstance(entry.event, str) and isinstance(entry.actor, str) and isinstance(entry.details, str)
    is_sealed = entry.note is None or (isinstance(entry.note, bytes) and entry.note != b"")
    return is_text and is_sealed and _is_a_time(entry.at)


def _is_a_time(value: object) -> bool:
    return isinstance(value, float) and 0 <= value <= _LAST_SECOND


def _opened(tx: Transaction, found: Link) -> Logged:
    entry, details, reason = found.entry, None, None
    with suppress(ValueError, TypeError):
        details = from_json(entry.details)
        if found.is_edited or found.missing:
            details = from_json(to_json(details, inf_nan_mode="null"))
    if not found.is_edited:  # Or any sealed value that was copied into it would be opened.
        with suppress(InvalidTag, ValueError):
            reason = tx.vault.unseal(entry.note)
    return Logged(
        found,
        at=entry.at if _is_a_time(entry.at) else None,
        event=entry.event if isinstance(entry.event, str) else "",
        actor=entry.actor if isinstance(entry.actor, str) else "",
        details=details if isinstance(details, dict) else {},
        reason=reason if isinstance(reason, str) else None,
        hash=entry.stored_hash,
    )
