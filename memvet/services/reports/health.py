"""What a monitor asks: are the stores there, and what is waiting."""

from prometheus_client import generate_latest

from memvet.errors import Unavailable
from memvet.ledger import outbox
from memvet.ledger.queries import listings
from memvet.services.runtime import metrics
from memvet.services.runtime.deployment import Deployment


def warm_up(deployment: Deployment, *, wait: float = 0) -> None:
    """Load the models and open the index, so that a fault shows at the start, and not at the first record."""
    deployment.detectors(deployment.policy()).scan(["Load them all: card 4111 1111 1111 1111."])
    deployment.index_handle.embedder()
    deployment.index_handle.index(wait=wait)


def check_ledger(deployment: Deployment) -> None:
    """Raise `Unavailable` unless the ledger answers."""
    deployment.policy()


def exposition(deployment: Deployment) -> bytes:
    """Give the metrics in Prometheus's text form. With the ledger down, its gauges keep their last values."""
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
