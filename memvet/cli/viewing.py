"""Listings that show content, and so enter the audit log as they do in the console."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from memvet.schemas.listing import Page, every_item
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.viewing import log_viewing

T = TypeVar("T")


def every_item_viewed(
    deployment: Deployment,
    tenant: str,
    actor: str,
    what: str,
    page_at: Callable[[str | None], Page[T]],
    ids_of: Callable[[T], Iterable[str]],
) -> Iterator[T]:
    """One entry a page, written first: what cannot be audited is not shown."""

    def logged_page_at(cursor: str | None) -> Page[T]:
        page = page_at(cursor)
        if ids := list(dict.fromkeys(one for item in page.items for one in ids_of(item))):
            log_viewing(deployment, tenant, actor, what, ids)
        return page

    return every_item(logged_page_at)
