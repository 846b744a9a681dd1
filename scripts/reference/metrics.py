"""Every Prometheus metric."""

from prometheus_client.metrics import MetricWrapperBase

from memvet.services.reports.health import STORE_GAUGES
from memvet.services.runtime import metrics
from scripts.reference.markdown import document, literal, prose, table

_OPENING = """
Servers and workers give these metrics at `/metrics`, in Prometheus's text form.
[Monitoring](../guides/monitoring.md) says which to alert on. No label holds content or a subject's id.

```console
$ curl -s http://127.0.0.1:8470/metrics -H "Authorization: Bearer $MEMVET_METRICS_TOKEN" | grep ^memvet_ledger_up
memvet_ledger_up 1.0
```
"""
_COLUMNS = ("metric", "type", "labels", "meaning")


def page() -> str:
    counted = (metric for metric in vars(metrics).values() if isinstance(metric, MetricWrapperBase))
    return document(
        "Metrics",
        _OPENING,
        "the metrics' help",
        "## Counted by each process",
        "These tell what one process has done since it started. Add them up over the processes.",
        table(_COLUMNS, map(_row, counted)),
        "## Read from the stores",
        "These are read at each scrape. Those of the outbox, the queue and removals describe the whole ledger, so take "
        "their maximum over the processes. They are absent while the ledger cannot be read.",
        table(
            _COLUMNS,
            (
                (literal(name), "gauge", literal(label) if label else "", prose(meaning))
                for name, (meaning, label) in STORE_GAUGES.items()
            ),
        ),
    )


def _row(metric: MetricWrapperBase) -> tuple[str, ...]:
    (family,) = metric.describe()
    name = f"{family.name}_total" if family.type == "counter" else family.name
    return (
        literal(name),
        family.type,
        ", ".join(map(literal, metric._labelnames)),
        prose(family.documentation),
    )
