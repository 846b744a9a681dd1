"""Group the queue by source and reasons, so that a flood is one decision."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, Self

from memvet.errors import ApprovalNeeded, Denied, InvalidInput, MemvetError, NotFound, Refused, Unavailable
from memvet.ledger.queries.groups import GroupKey, ids_of, largest_groups, members
from memvet.ledger.queries.listings import Purposes
from memvet.records import ReviewRecord
from memvet.schemas.decision import Decision
from memvet.schemas.groups import Group, GroupResult, GroupVerdict, LeftItems
from memvet.schemas.listing import LONGEST_PAGE, Page, Selection, batches
from memvet.schemas.reasons import FIRST_WRITE
from memvet.schemas.review import Reasoned, ReleaseRequest, ReviewItem
from memvet.schemas.token import AUDITORS, REVIEWERS
from memvet.schemas.vocabulary import moment
from memvet.services.access.sealed_links import open_link_value, seal_link_value
from memvet.services.review import settle
from memvet.services.review.listing import require_listing
from memvet.services.review.queue import item_views, queue_page, record_ids
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

MOST_AT_ONCE = 5000  # For one verdict, so that its request ends in good time.
_SAMPLES = 3
_BATCH = 100  # Held candidates in one transaction, for which other writers wait.

Result = Decision | MemvetError


class _Counted(NamedTuple):
    """What a group's id carries, sealed: how to find its items again, and a digest of which they were."""

    selection: Selection
    purposes: Purposes
    key: GroupKey
    digest: str

    def seal(self, deployment: Deployment) -> str:
        fields = [self.selection.model_dump(mode="json", exclude_none=True), *self[1:]]
        return seal_link_value(deployment, f"group {self.selection.tenant_id}", fields)

    @classmethod
    def open(cls, deployment: Deployment, tenant: str, group_id: str) -> Self:
        try:
            selection, purposes, key, digest = open_link_value(deployment, f"group {tenant}", group_id)
        except NotFound:
            raise NotFound(
                "This group is unknown or has expired. List the groups again.", code="no_group"
            ) from None
        return cls(Selection(**selection), purposes, GroupKey(*key), digest)


def list_groups(
    deployment: Deployment,
    principal: Principal,
    selection: Selection,
    cursor: str | None = None,
    limit: int = LONGEST_PAGE,
) -> Page[Group]:
    """Show the queue's groups within the principal's purposes, the largest first."""
    if cursor and not (cursor.isdecimal() and len(cursor) < 10):
        raise InvalidInput("The cursor is not one that a page returned.", code="cursor")
    skipped, purposes, groups = int(cursor or 0), principal.purpose_limit, []
    with deployment.read() as tx:
        require_listing(tx, principal, selection.tenant_id)
        tallies = largest_groups(tx, selection, purposes, skipped, limit + 1)
        sampled = tx.load(
            ReviewRecord, [name for tally in tallies[:limit] for name in tally.item_ids[:_SAMPLES]]
        )
        views = {item.item_id: item for item in item_views(tx, list(sampled.values()))}
    for key, item_ids, people, opened_at in tallies[:limit]:
        samples = [views[name] for name in item_ids[:_SAMPLES]]
        groups.append(
            Group(
                group_id=_Counted(selection, purposes, key, _digest(item_ids)).seal(deployment),
                source=samples[0].source,
                kind=key.kind,
                codes=key.codes.split(),
                count=len(item_ids),
                people=people,
                opened_at=moment(opened_at),
                releasable=_is_releasable(key),
                samples=samples,
            )
        )
    principal.log_viewing(deployment, selection.tenant_id, "queue", record_ids(list(views.values())))
    return Page(items=groups, next_cursor=str(skipped + limit) if len(tallies) > limit else None)


def list_members(
    deployment: Deployment,
    principal: Principal,
    tenant: str,
    group_id: str,
    cursor: str | None = None,
    limit: int = LONGEST_PAGE,
) -> Page[ReviewItem]:
    """Show those of a group's items that still wait, oldest first."""
    principal.require(AUDITORS, tenant)
    selection, purposes, key, _ = _Counted.open(deployment, tenant, group_id)
    if (own := principal.purpose_limit) is not None:
        purposes = [name for name in own if purposes is None or name in purposes]
    return queue_page(
        deployment, principal, tenant, lambda tx: members(tx, selection, purposes, key), cursor, limit
    )


def settle_group(
    deployment: Deployment, principal: Principal, tenant: str, request: GroupVerdict
) -> GroupResult:
    """Give each item that was counted the verdict, under the rules for a single one. Later arrivals stay.

    It takes the oldest `MOST_AT_ONCE`. If the counted items are no longer all there, it does nothing.
    """
    principal.require(REVIEWERS, tenant)
    selection, purposes, key, digest = _Counted.open(deployment, tenant, request.group_id)
    with deployment.read() as tx:
        item_ids = ids_of(tx, members(tx, selection, purposes, key))
        if not principal.has_every_purpose:  # It may have been listed in a role that has more.
            reached = ids_of(tx, members(tx, selection, principal.purpose_limit, key))
            if not set(item_ids) <= set(reached):
                raise Denied("The token is not for every purpose of this group.", code="purpose")
    if _digest(item_ids) != digest:
        raise Refused(
            "This group has changed since it was counted, so nothing was done. Look at it again.",
            code="group_changed",
        )
    if request.verdict == "release" and not _is_releasable(key):
        raise Refused("These items cannot be released as a group. Open them.", code="group_unseen")
    settled: Counter[str] = Counter()
    left: Counter[tuple[str, str]] = Counter()
    if beyond := item_ids[MOST_AT_ONCE:]:
        limit = Refused(
            f"One verdict takes the oldest {MOST_AT_ONCE:,} items. List the groups again for the rest.",
            code="group_limit",
        )
        left[limit.code, str(limit)] = len(beyond)
    outage: Unavailable | None = None
    for batch in batches(item_ids[:MOST_AT_ONCE], _BATCH if key.kind == "held" else 1):
        # After an outage the rest is left, so that the answer comes soon and still counts every item.
        results = [outage] * len(batch) if outage else _settle(deployment, principal, tenant, batch, request)
        for result in results:
            if isinstance(result, ApprovalNeeded):
                settled["awaiting"] += 1
            elif isinstance(result, MemvetError):
                left[result.code, str(result)] += 1
                outage = result if isinstance(result, Unavailable) else outage
            else:
                settled[
                    "overruled" if (request.verdict, result.outcome) == ("release", "rejected") else "done"
                ] += 1
    return GroupResult(
        count=len(item_ids),
        done=settled["done"],
        overruled=settled["overruled"],
        awaiting_approval=settled["awaiting"],
        left=[LeftItems(code=code, message=message, count=count) for (code, message), count in left.items()],
    )


def _settle(
    deployment: Deployment, principal: Principal, tenant: str, item_ids: list[str], request: GroupVerdict
) -> list[Result]:
    """Settle one item, or several held ones together. A refusal undoes them all, so then each goes by itself."""
    caller, releases = (deployment, principal, tenant), request.verdict == "release"
    try:
        if len(item_ids) > 1:
            return [
                *(settle.release_held if releases else settle.reject_held)(*caller, item_ids, request.reason)
            ]
        if releases:
            return [settle.release(*caller, item_ids[0], ReleaseRequest(reason=request.reason))]
        return [settle.reject(*caller, item_ids[0], Reasoned(reason=request.reason))]
    except MemvetError as error:
        if len(item_ids) == 1 or isinstance(error, Unavailable):
            return [error] * len(item_ids)
    return [result for item_id in item_ids for result in _settle(*caller, [item_id], request)]


def _is_releasable(key: GroupKey) -> bool:
    return not (key.kind == "held" and key.has_other) and FIRST_WRITE not in key.codes.split()


def _digest(item_ids: Iterable[str]) -> str:
    return hashlib.blake2b(" ".join(sorted(item_ids)).encode(), digest_size=16).hexdigest()
