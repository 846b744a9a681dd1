"""Activating a policy for every worker, and its history."""

import json
from typing import Any

from memvet.errors import InvalidInput, NotFound
from memvet.ledger import audit
from memvet.ledger.queries.policies import policy_versions
from memvet.schemas.policy import Policy
from memvet.schemas.review import Signoff
from memvet.schemas.vocabulary import NO_TENANT, moment
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.policies import ACTIVE_POLICY, LAST_POLICY, put_in_force

_ACTIVATED = "policy_activated"
_MOST_ACTIVATIONS = 10000


def activate(deployment: Deployment, policy: Policy, signoff: Signoff) -> str:
    """Put a policy in force. Every worker and server decides its next batch under it."""
    if policy.detection.weights and not policy.detection.weights.is_absolute():
        raise InvalidInput("Give detection.weights as an absolute path that every worker can read.")
    deployment.detectors(
        policy
    )  # Its weights or pipeline may be missing: fail here, and not in every worker.
    with deployment.write() as tx:
        replaced = tx.meta.get(ACTIVE_POLICY)
        put_in_force(tx, ACTIVE_POLICY, policy)
        tx.audit_signed(NO_TENANT, None, _ACTIVATED, signoff, version=policy.version, replaced=replaced)
    return policy.version


def find_policy(deployment: Deployment, version: str) -> Policy:
    """Find a stored policy, by its version or the beginning of it."""
    with deployment.read() as tx:
        matches = [known for known in policy_versions(tx.connection) if known.startswith(version)]
        policy = deployment.policies.stored(tx, matches[0]) if len(matches) == 1 else None
    if policy is None:
        raise NotFound(
            "No file and no single stored policy has this name. `memvet policy history` lists them."
        )
    return policy


def remembered_policy(deployment: Deployment) -> str | None:
    """Give the version of the policy file that applies because it was used last, with none named or activated."""
    with deployment.read() as tx:
        is_remembered = not deployment.settings.policy and ACTIVE_POLICY not in tx.meta and tx.policy.document
        return tx.meta.get(LAST_POLICY) if is_remembered else None


def history(deployment: Deployment) -> list[dict[str, Any]]:
    """List every version that this ledger has seen, oldest first, with its activations."""
    with deployment.read() as tx:
        entries = audit.latest(
            tx.connection, NO_TENANT, before=None, event=_ACTIVATED, limit=_MOST_ACTIVATIONS
        )
        activations: dict[str, list[dict[str, Any]]] = {}
        for entry in reversed(entries):
            activations.setdefault(json.loads(entry.details)["version"], []).append(
                {"at": moment(entry.at), "actor": entry.actor, "reason": tx.vault.unseal(entry.note)}
            )
        return [
            {
                "version": version,
                "first_seen_at": moment(first_seen_at),
                "active": version == tx.meta.get(ACTIVE_POLICY),
                "activations": activations.get(version, []),
            }
            for version, first_seen_at in policy_versions(tx.connection).items()
        ]


def processing_register(policy: Policy, tenant: str) -> list[dict[str, Any]]:
    """List the purposes, categories and kinds that the policy lists for a tenant."""
    rules = policy.rules(tenant)
    longest = max(rules.lifetimes.verified_days, rules.lifetimes.stated_days, rules.lifetimes.claim_days)
    sections: dict[str, Any] = {"purpose": rules.purposes, "category": rules.categories, "kind": rules.kinds}
    return [
        {
            "type": section,
            "name": name,
            "owner": entry.owner,
            "lawful_basis": entry.lawful_basis,
            "retention_days": min(entry.retention_days or longest, longest),
            "history_days": rules.lifetimes.history_days,
            "roles": entry.roles,
            "policy_version": policy.version,
        }
        for section, listed in sections.items()
        for name, entry in (listed or {}).items()
    ]
