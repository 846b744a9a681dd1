"""Logging what is shown outside a recall."""

from memvet.services.runtime.deployment import Deployment


def log_viewing(deployment: Deployment, tenant: str, actor: str, what: str, record_ids: list[str]) -> None:
    """Record that somebody was shown content outside a recall."""
    with deployment.write() as tx:
        tx.audit(tenant, "viewed", actor, what=what, record_ids=record_ids)
