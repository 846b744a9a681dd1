"""What a monitor asks: are the stores there, and what is waiting."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, get_args

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from memvet.errors import MemvetError, Unavailable
from memvet.ledger import outbox
from memvet.ledger.queries import monitoring
from memvet.schemas.vocabulary import RemovalKind
from memvet.services.runtime import metrics
from memvet.services.runtime.deployment import Deployment

# About what one batch of the largest records needs, in SQLite's log and then in its file.
_LEAST_FREE_BYTES = 32 * 2**20

# By name: the help, and the label if there is one.
STORE_GAUGES: dict[str, tuple[str, str | None]] = {
    "memvet_ledger_up": ("1 if this process can write to the ledger.", None),
    "memvet_journal_up": (
        "1 if this process can read the journal. /readyz does not ask: recalls need none.",
        None,
    ),
    "memvet_index_up": ("1 if this process can search the index.", None),
    "memvet_outbox_depth": ("Changes that wait for the index or the topics.", "channel"),
    "memvet_index_refused": ("Memories that the index will not take. They are offered again.", None),
    "memvet_queue_items": ("Items waiting for a reviewer.", None),
    "memvet_queue_age_seconds": ("The age of the oldest item that waits for a reviewer.", None),
    "memvet_tenant_queue_items": ("The items that wait, for each tenant that has any.", "tenant"),
    "memvet_tenant_queue_age_seconds": ("The age of each tenant's oldest item.", "tenant"),
    "memvet_removals": ("Erasures, revocations and rollbacks in the ledger.", "kind"),
    "memvet_removals_incomplete": ("Removals that a store has yet to confirm.", None),
    "memvet_removal_wait_seconds": ("The age of the oldest unconfirmed removal.", None),
}


def warm_up(deployment: Deployment, *, wait: float = 0) -> None:
    """Load the models and open the index, so that a fault shows at the start, and not at the first record."""
    deployment.detectors(deployment.policy()).scan(["Load them all: card 4111 1111 1111 1111."])
    deployment.index_handle.embedder()
    deployment.index_handle.index(wait=wait)


def is_ready(deployment: Deployment) -> bool:
    """Whether this process could take a write and answer a recall."""
    return _passes(_check_ledger, deployment) and _passes(_check_index, deployment)


def exposition(deployment: Deployment) -> bytes:
    """Give the metrics in Prometheus's text form. With the ledger down, those read from it are left out."""
    return generate_latest(metrics.REGISTRY) + generate_latest(_Stores(deployment))


def _check_ledger(deployment: Deployment) -> None:
    deployment.policy()
    deployment.ledger.require_writable()
    if (file := deployment.ledger.file) and shutil.disk_usage(file.parent).free < _LEAST_FREE_BYTES:
        raise Unavailable("The ledger's disk is full.")


def _check_index(deployment: Deployment) -> None:
    deployment.index_handle.check()


def _check_journal(deployment: Deployment) -> None:
    if deployment.journal.identity() is None:
        raise Unavailable("The journal is gone.")


def _passes(check: Callable[[Deployment], None], deployment: Deployment) -> bool:
    try:
        check(deployment)
    except (MemvetError, OSError):
        return False
    return True


class _Stores(Collector):
    """Read at each scrape, so that it also shows what other processes and commands have done."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment

    def collect(self) -> Iterator[GaugeMetricFamily]:
        deployment = self._deployment
        yield _gauge("memvet_ledger_up", _passes(_check_ledger, deployment))
        # Not a matter of readiness: without it only removals fail.
        yield _gauge("memvet_journal_up", _passes(_check_journal, deployment))
        with suppress(Unavailable):
            yield from self._waiting()
            yield _gauge("memvet_index_up", _passes(_check_index, deployment))

    def _waiting(self) -> Iterator[GaugeMetricFamily]:
        now = self._deployment.now()
        with self._deployment.ledger.reading() as connection:
            depths, queues = outbox.depth(connection), monitoring.queues(connection, now)
            refused = outbox.refused_count(connection)
            by_kind, unconfirmed, since = monitoring.removal_tally(connection)
        removals = dict.fromkeys(get_args(RemovalKind), 0) | by_kind
        items = {tenant: count for tenant, (count, _) in queues.items()}
        ages = {tenant: now - oldest for tenant, (_, oldest) in queues.items()}
        yield _gauge("memvet_outbox_depth", depths)
        yield _gauge("memvet_index_refused", refused)
        yield _gauge("memvet_queue_items", sum(items.values()))
        yield _gauge("memvet_queue_age_seconds", max(ages.values(), default=0))
        yield _gauge("memvet_tenant_queue_items", items)
        yield _gauge("memvet_tenant_queue_age_seconds", ages)
        yield _gauge("memvet_removals", removals)
        yield _gauge("memvet_removals_incomplete", unconfirmed)
        yield _gauge("memvet_removal_wait_seconds", now - since if since else 0)


def _gauge(name: str, reading: float | Mapping[Any, float]) -> GaugeMetricFamily:
    documentation, label = STORE_GAUGES[name]
    if not isinstance(reading, Mapping):
        return GaugeMetricFamily(name, documentation, reading)
    family = GaugeMetricFamily(name, documentation, labels=[label] if label else [])
    for key, value in reading.items():
        family.add_metric([key], value)
    return family
