"""What a monitor asks: are the stores there, and what is waiting."""

from prometheus_client import generate_latest

from memvet.errors import Unavailable
from memvet.ledger import outbox
from memvet.ledger.queries import listings
from memvet.services.runtime import metrics
from memvet.services.runtime.deployment import Deployment


def check_ledger(deployment: Deployment) -> None:
    """Raises `Unavailable` unless the ledger answers."""
    deployment.policy()


def exposition(deployment: Deployment) -> bytes:
    """The metrics in Prometheus's text form. With the ledger down, its gauges keep their last values."""
    try:
        with deployment.read() as tx:
            depths, (waiting, oldest) = outbox.depth(tx.connection), listings.queue_size(tx)
    except Unavailable:
        metrics.LEDGER_UP.set(0)
    else:
        metrics.LEDGER_UP.set(1)
        for channel, depth in depths.items():
            metrics.OUTBOX.labels(channel).set(depth)
        metrics.QUEUE.set(waiting)
        metrics.QUEUE_AGE.set(tx.now - oldest if oldest else 0)
    return generate_latest(metrics.REGISTRY)
