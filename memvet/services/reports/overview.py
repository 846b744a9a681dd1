"""One tenant at a glance. Each figure is the length of a list, and is counted by that list's own query."""

from collections import Counter
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from memvet.ledger.queries import listings
from memvet.ledger.queries import overview as tallies
from memvet.ledger.transaction import Transaction
from memvet.records import Submission
from memvet.schemas.candidate import Source
from memvet.schemas.listing import Selection
from memvet.schemas.reasons import RULES
from memvet.schemas.token import AUDITORS
from memvet.schemas.vocabulary import DAY, OUTCOMES, Outcome, moment, optional_moment
from memvet.services.lifecycle.views import case_view
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

_TOP = 6
_STOPPED: tuple[Outcome, ...] = ("quarantined", "rejected")


class ReasonCount(NamedTuple):
    outcome: Outcome
    code: str
    candidates: int


class SourceCount(NamedTuple):
    source: Source
    stopped: int  # Its candidates that are held or rejected.
    outcome: Outcome | None  # None: both together.


class AgeBand(NamedTuple):
    since: date | None
    until: date | None
    items: int


class Overview(NamedTuple):
    """An outcome stands for its list: the memories in use, the review queue, or the rejections."""

    days: dict[date, dict[Outcome, int]]  # By the date that the list shows, in UTC.
    reasons: list[ReasonCount]
    sources: list[SourceCount]
    waiting: dict[str, AgeBand]
    oldest: datetime | None


class Suspects(NamedTuple):
    sources: list[SourceCount]
    writers: list[tuple[str, int]]  # Each with its candidates that are held or rejected.


def overview(deployment: Deployment, principal: Principal, tenant: str, days: int) -> Overview:
    """Sum up the last `days` days. Today also takes what a fast clock has dated later."""
    principal.require(AUDITORS, tenant, every_purpose=True)
    with deployment.read() as tx:
        today = moment(tx.now).date()

        def ago(back: int) -> date:
            return today - timedelta(days=back)

        def length(outcome: Outcome, since: date | None, until: date | None) -> int:
            return listings.count(tx, _listed(tx, outcome, _dated(tenant, since, until)))

        period = _dated(tenant, ago(days - 1), None)
        bands = {"day": (today, None), "week": (ago(7), ago(1)), "older": (None, ago(8))}
        sources = [
            counted
            for outcome in _STOPPED
            for counted in _sources(tx, _listed(tx, outcome, period, with_write=True), outcome)
        ]
        return Overview(
            days={
                day: {outcome: length(outcome, day, day if day < today else None) for outcome in OUTCOMES}
                for day in map(ago, reversed(range(days)))
            },
            reasons=_top_reasons(tx, period),
            sources=sorted(sources, key=lambda counted: -counted.stopped)[:_TOP],
            waiting={name: AgeBand(*band, length("quarantined", *band)) for name, band in bands.items()},
            oldest=optional_moment(
                tallies.first_opened(tx, listings.items_in(tx, Selection(tenant_id=tenant)))
            ),
        )


def suspects(deployment: Deployment, principal: Principal, tenant: str, days: int) -> Suspects:
    """List the sources and writers that the gate has stopped most."""
    principal.require(AUDITORS, tenant, every_purpose=True)
    with deployment.read() as tx:
        period = Selection(tenant_id=tenant, since=moment(tx.now - days * DAY))
        return Suspects(
            _sources(tx, listings.submissions_in(tx, period, *_STOPPED), None),
            tallies.noisiest_writers(tx, listings.submissions_in(tx, period, *OUTCOMES), _TOP),
        )


def count_waiting(deployment: Deployment, principal: Principal, tenant: str, most: int) -> int:
    principal.require(AUDITORS, tenant, every_purpose=True)
    with deployment.read() as tx:
        return tallies.count_up_to(tx, listings.items_in(tx, Selection(tenant_id=tenant)), most)


def _dated(tenant: str, since: date | None, until: date | None) -> Selection:
    days = {name: day.isoformat() for name, day in (("since", since), ("until", until)) if day}
    return Selection.model_validate({"tenant_id": tenant} | days)


def _listed(tx: Transaction, outcome: Outcome, selection: Selection, *, with_write: bool = False) -> Any:
    if outcome == "admitted":
        return listings.memories_in(tx, selection, listings.IN_USE)
    if outcome == "quarantined":
        return listings.items_in(tx, selection, with_write=with_write)
    return listings.rejections_in(tx, selection)


def _top_reasons(tx: Transaction, period: Selection) -> list[ReasonCount]:
    counts: Counter[tuple[Outcome, str]] = Counter()
    causes = set()
    for outcome in _STOPPED:
        for codes, count in tallies.by_codes(tx, _listed(tx, outcome, period)):
            counts.update({(outcome, code): count for code in codes})
            # A remark is a cause only where it stands alone, as in a conflict.
            stopping = [code for code in codes if code not in RULES or RULES[code].outcome != "admitted"]
            causes |= {(outcome, code) for code in stopping or codes}
    return [ReasonCount(*key, count) for key, count in counts.most_common() if key in causes][:_TOP]


def _sources(tx: Transaction, listed: Any, outcome: Outcome | None) -> list[SourceCount]:
    """Name a list's commonest sources, but for those whose name was redacted: no filter could find them."""
    counts = dict(tallies.by_source(tx, listed, _TOP))
    return [
        SourceCount(source, counts[write.id], outcome)
        for write in tx.load(Submission, counts).values()
        if (source := case_view(tx, write).source)
        and tx.pseudonyms.source(write.tenant, source.ref) == write.source
    ]
