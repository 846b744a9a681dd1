"""Search the memories on record for words.

It opens each memory in the ledger, since the index has only those in use, and only whole words.
"""

from collections.abc import Iterator
from typing import Any

from memvet.classifiers.folding import fold
from memvet.errors import InvalidInput
from memvet.ledger.queries import custody, listings
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord
from memvet.schemas.listing import Selection
from memvet.schemas.search import Matches, SearchRequest
from memvet.schemas.vocabulary import moment
from memvet.services.lifecycle.views import content_of, memory_views
from memvet.services.reports.memories import ON_RECORD
from memvet.services.reports.mentions import MOST_READ, searchable
from memvet.services.review.listing import require_listing
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal


def search_memories(
    deployment: Deployment, principal: Principal, tenant: str, request: SearchRequest
) -> Matches:
    """Find the memories, in any status, that have all the words. The log names what was shown, never the words."""
    words = _folded(request.text or "").split()
    if not (words or (request.subject_id and not request.text)):
        raise InvalidInput("Give words to search for, or a person's id.", code="no_words")
    selection = Selection(tenant_id=tenant, **request.model_dump(include=set(Selection.model_fields)))
    found: list[MemoryRecord] = []
    searched = without_content = 0
    last = stopped_at = None
    with deployment.read() as tx:
        require_listing(tx, principal, tenant)
        statuses = listings.IN_USE if request.in_use else ON_RECORD
        listed = listings.memories_in(tx, selection, statuses, principal.purpose_limit)
        for row, content in _contents(tx, listed, request.cursor):
            text = _folded(searchable(content))
            matches = all(word in text for word in words)
            if searched == MOST_READ or (matches and len(found) == request.limit):
                stopped_at = last
                break
            last, searched, without_content = row, searched + 1, without_content + (not content)
            if matches:
                found.append(row)
        memories = memory_views(tx, found)
    principal.log_viewing(deployment, tenant, "search", [row.id for row in found] or None)
    return Matches(
        items=memories,
        next_cursor=listings.cursor_after(stopped_at.created_at, stopped_at.id) if stopped_at else None,
        searched=searched,
        without_content=without_content,
        searched_until=moment(stopped_at.created_at) if stopped_at else None,
    )


def _contents(
    tx: Transaction, listed: Any, cursor: str | None
) -> Iterator[tuple[MemoryRecord, dict[str, Any]]]:
    while True:
        with custody.step(tx) as part:
            part.tracks_changes = False
            rows = listings.memory_page(part, listed, cursor, custody.PAGE)
            part.vault.expect_sealed(row.content for row in rows)
            yield from ((row, content_of(part, row)) for row in rows)
        if len(rows) < custody.PAGE:
            return
        cursor = listings.cursor_after(rows[-1].created_at, rows[-1].id)


def _folded(text: str) -> str:
    return fold(text.casefold()).casefold()
