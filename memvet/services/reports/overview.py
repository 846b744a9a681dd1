"""One tenant at a glance: outcomes by day, what stops candidates, and how long the queue has waited."""

from collections import Counter
from datetime import date, datetime
from itertools import pairwise
from typing import NamedTuple

from memvet.ledger.queries import overview as tallies
from memvet.ledger.transaction import Transaction
from memvet.records import Submission
from memvet.schemas.candidate import Source
from memvet.schemas.reasons import RULES
from memvet.schemas.token import AUDITORS
from memvet.schemas.vocabulary import DAY, Outcome, moment, optional_moment
from memvet.services.lifecycle.views import case_view
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

_TOP = 6
# Each band of the queue, by the age at which it begins. The first also takes what a fast clock has dated.
_AGES = {"day": float("-inf"), "week": DAY, "older": 7 * DAY}


class ReasonCount(NamedTuple):
    outcome: Outcome
    code: str
    candidates: int


class SourceCount(NamedTuple):
    source: Source
    stopped: int  # Its candidates that are held or rejected.
    mostly: Outcome


class Overview(NamedTuple):
    days: dict[date, dict[Outcome, int]]  # By the day of receipt, in UTC, and the present outcome.
    reasons: list[ReasonCount]
    sources: list[SourceCount]
    waiting: dict[str, int]  # By age.
    oldest: datetime | None


class Suspects(NamedTuple):
    sources: list[SourceCount]
    writers: list[tuple[str, int]]  # Each with its candidates that are held or rejected.


def overview(deployment: Deployment, principal: Principal, tenant: str, days: int) -> Overview:
    """Sum up the last `days` days, today included."""
    principal.require(AUDITORS, tenant, every_purpose=True)
    with deployment.read() as tx:
        starts = [(tx.now // DAY - back) * DAY for back in reversed(range(days))]
        at_least, oldest = tallies.waiting_by_age(tx, tenant, list(_AGES.values()))
        bands = [younger - older for younger, older in pairwise([*at_least, 0])]
        return Overview(
            days={
                moment(start).date(): tallies.outcomes_between(tx, tenant, start, start + DAY)
                for start in starts
            },
            reasons=_top_reasons(tx, tenant, starts[0]),
            sources=_noisiest_sources(tx, tenant, starts[0]),
            waiting=dict(zip(_AGES, bands, strict=True)),
            oldest=optional_moment(oldest),
        )


def suspects(deployment: Deployment, principal: Principal, tenant: str, days: int) -> Suspects:
    """List the sources and writers that the gate has stopped most."""
    principal.require(AUDITORS, tenant, every_purpose=True)
    with deployment.read() as tx:
        since = tx.now - days * DAY
        writers = tallies.noisiest_writers(tx, tenant, since, _TOP)
        return Suspects(_noisiest_sources(tx, tenant, since), writers)


def count_waiting(deployment: Deployment, principal: Principal, tenant: str, most: int) -> int:
    principal.require(AUDITORS, tenant, every_purpose=True)
    with deployment.read() as tx:
        return tallies.waiting_up_to(tx, tenant, most)


def _top_reasons(tx: Transaction, tenant: str, since: float) -> list[ReasonCount]:
    counts: Counter[tuple[Outcome, str]] = Counter()
    for outcome, codes, count in tallies.stopping_codes(tx, tenant, since):
        for code in sorted(set(codes.split())):
            if code not in RULES or RULES[code].outcome != "admitted":  # A remark stops nothing.
                counts[outcome, code] += count
    return [ReasonCount(outcome, code, count) for (outcome, code), count in counts.most_common(_TOP)]


def _noisiest_sources(tx: Transaction, tenant: str, since: float) -> list[SourceCount]:
    counts = tallies.noisiest_sources(tx, tenant, since, _TOP)
    samples = tx.load(Submission, [tally.submission_id for tally in counts])
    return [
        SourceCount(source, tally.stopped, "quarantined" if 2 * tally.held > tally.stopped else "rejected")
        for tally in counts
        if (source := case_view(tx, samples[tally.submission_id]).source)
    ]
