"""Search a tenant's content for a person's name, which their erasure would leave in other people's records."""

from collections.abc import Iterator
from typing import Any

from memvet.classifiers.mentions import has_name, words_of
from memvet.errors import InvalidInput, NotFound
from memvet.ledger import audit
from memvet.ledger.queries import custody
from memvet.ledger.queries.listings import cursor_after
from memvet.ledger.queries.tenants import content_page
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, Submission
from memvet.schemas.candidate import CONTENT_FIELDS
from memvet.schemas.listing import Page
from memvet.schemas.proof import Mention, MentionRequest
from memvet.schemas.token import OFFICERS
from memvet.schemas.vocabulary import Outcome, moment
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

MOST_READ = 20_000  # For one page, which may therefore be short without being the last.
# In the order of the search. An admitted candidate has content while a passage is withheld.
_PARTS: dict[str, Outcome | None] = {"m": None, "q": "quarantined", "a": "admitted", "r": "rejected"}


def find_mentions(
    deployment: Deployment, principal: Principal, tenant: str, request: MentionRequest
) -> Page[Mention]:
    """Find the memories, past ones too, the held candidates and the excerpts that have a name."""
    principal.require(OFFICERS, tenant, every_purpose=True)
    if len("".join(name := words_of(request.name))) < 2:
        raise InvalidInput("Give a name of two letters or more.", code="short_name")
    found: list[Mention] = []
    after = None
    with deployment.read() as tx:
        if not audit.head(tx.connection, tenant)[0]:
            raise NotFound("This ledger has no records of this tenant.", code="no_records")
        own = tx.pseudonyms.subjects(tenant, request.subject_id) if request.subject_id else []
        for count, (part, row, cursor) in enumerate(_rows(tx, tenant, request.cursor or "m"), 1):
            if row.subject not in own and (mention := _mention(part, row, name)):
                found.append(mention)
            if len(found) == request.limit or count == MOST_READ:
                after = cursor
                break
    with deployment.write() as tx:
        # Keyed, so that the log shows two searches to be for one name, and no more.
        search = tx.keyring.pseudonym("name", tenant, *sorted(name))
        ids = [mention.record_id for mention in found]
        tx.audit(tenant, "name_searched", principal.name, search=search, record_ids=ids)
    return Page(items=found, next_cursor=after)


def _rows(tx: Transaction, tenant: str, cursor: str) -> Iterator[tuple[Transaction, Any, str]]:
    """Yield each row after a cursor, with the step that has its key, and its own cursor."""
    if cursor[0] not in _PARTS:
        raise InvalidInput("The cursor is not one that a page returned.", code="cursor")
    after, letters = cursor[1:], list(_PARTS)
    for letter in letters[letters.index(cursor[0]) :]:
        while True:
            with custody.step(tx) as part:
                rows = content_page(part, tenant, _PARTS[letter], after, custody.PAGE)
                part.vault.expect_sealed(row.content for row in rows)
                for row in rows:
                    after = cursor_after(_date(row), row.id)
                    yield part, row, letter + after
            if len(rows) < custody.PAGE:
                break
        after = ""


def _mention(tx: Transaction, row: MemoryRecord | Submission, name: list[str]) -> Mention | None:
    content = tx.vault.unseal(row.content) or {}
    if isinstance(row, Submission):  # Its key and restrictions are not yet with its content.
        content = (tx.vault.unseal(row.provenance) or {}) | content
    text = searchable(content)
    if not has_name(text, name):
        return None
    write = row if isinstance(row, Submission) else tx.load(Submission, [row.lead])[row.lead]
    provenance = tx.vault.unseal(write.provenance) or {}
    return Mention(
        record_id=write.memory_id if write is row and write.supports and write.memory_id else row.id,
        kind="memory" if write is not row else "excerpt" if write.outcome == "rejected" else "held",
        subject_id=provenance.get("subject_id"),
        scope=row.scope if isinstance(row, MemoryRecord) else provenance.get("scope"),
        at=moment(_date(row)),
        text=text,
    )


def searchable(content: dict[str, Any]) -> str:
    """Join all the words of a stored content."""
    return " ".join(_strings([content.get(field) for field in (*CONTENT_FIELDS, "key", "restrictions")]))


def _date(row: MemoryRecord | Submission) -> float:
    return row.created_at if isinstance(row, MemoryRecord) else row.received_at


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [part for pair in value.items() for part in pair]
    if isinstance(value, list):
        for part in value:
            yield from _strings(part)
    elif value is not None:
        yield str(value)
