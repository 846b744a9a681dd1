"""Activating a policy for every worker, and its history."""

from pathlib import Path
from typing import Any

from memvet.errors import Denied, InvalidInput, NotFound, Refused
from memvet.ledger.queries import audit_log
from memvet.ledger.queries.policies import policy_versions
from memvet.schemas.activation import Activation, ActivationRequest, PolicyVersion, StoredPolicy
from memvet.schemas.policy import Policy
from memvet.schemas.review import Signoff
from memvet.schemas.token import AUDITORS, OPERATORS
from memvet.schemas.vocabulary import ANY, NO_TENANT, moment
from memvet.services.lifecycle.second_person import Asked, ask
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.policies import ACTIVE_POLICY, LAST_POLICY, put_in_force
from memvet.services.runtime.principal import Principal

_ACTIVATED = "policy_activated"
_MOST_ACTIVATIONS = 10000


def activate_policy(deployment: Deployment, principal: Principal, request: ActivationRequest) -> StoredPolicy:
    """Put a policy in force, or keep it for a second person if the present one says so."""
    principal.require(OPERATORS, ANY, every_purpose=True)
    policy, present = request.policy, deployment.policy()
    if principal.token_id and not _files_of(policy) <= _files_of(present):
        raise Denied(
            "detection.weights and detection.spacy_pipeline name files that the server loads. "
            "Change them with the stores themselves, and no token."
        )
    if present.needs_approval_for(policy) and not principal.approval_id:
        _require_loadable(deployment, policy)
        _require_in_force(present, request.replaces)
        request = request.model_copy(update={"replaces": present.version})
        raise ask(deployment, principal, Asked(activate_policy.__name__, NO_TENANT, request, {}, [ANY]))
    activate(deployment, policy, principal.signoff(request.reason), request.replaces or present.version)
    return StoredPolicy(version=policy.version, document=policy.document)


def get_policy(deployment: Deployment, principal: Principal, version: str | None = None) -> StoredPolicy:
    """Give a stored policy, or else the one in force."""
    principal.require(AUDITORS, ANY, every_purpose=True)
    policy = find_policy(deployment, version) if version else deployment.policy()
    return StoredPolicy(version=policy.version, document=policy.document)


def adopt_guarded_file(deployment: Deployment) -> None:
    """Keep a server's policy file in force for the commands beside it, if it requires a second person."""
    if deployment.policies.file and deployment.policies.file.second_person(ANY):
        with deployment.write() as tx:
            deployment.policies.remember(tx, [])


def _files_of(policy: Policy) -> set[Path | str | None]:
    return {policy.detection.weights, policy.detection.named_pipeline} - {None}


def _require_in_force(present: Policy, version: str | None) -> None:
    if version not in (None, present.version):
        raise Refused(
            f"Policy {present.version} has come into force meanwhile. Start again from that one.",
            code="policy_changed",
        )


def _require_loadable(deployment: Deployment, policy: Policy) -> None:
    if policy.detection.weights and not policy.detection.weights.is_absolute():
        raise InvalidInput("Give detection.weights as an absolute path that every worker can read.")
    deployment.detectors(
        policy
    )  # Its weights or pipeline may be missing: fail here, and not in every worker.


def activate(deployment: Deployment, policy: Policy, signoff: Signoff, replaces: str | None = None) -> str:
    """Put a policy in force. Every worker and server decides its next batch under it."""
    _require_loadable(deployment, policy)
    with deployment.write() as tx:
        tx.lock([(NO_TENANT, None)])
        del tx.meta  # It was read before the lock.
        _require_in_force(deployment.policies.in_force(tx), replaces)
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


def history(deployment: Deployment, principal: Principal) -> list[PolicyVersion]:
    """List every version that this ledger has seen, oldest first, with its activations."""
    principal.require(AUDITORS, ANY, every_purpose=True)
    with deployment.read() as tx:
        activations: dict[str, list[Activation]] = {}
        for entry in reversed(audit_log.latest(tx, NO_TENANT, event=_ACTIVATED, limit=_MOST_ACTIVATIONS)):
            if entry.at and not entry.link.is_edited:
                activation = Activation(at=moment(entry.at), actor=entry.actor, reason=entry.reason)
                activations.setdefault(str(entry.details.get("version")), []).append(activation)
        return [
            PolicyVersion(
                version=version,
                first_seen_at=moment(first_seen_at),
                active=version == tx.meta.get(ACTIVE_POLICY),
                activations=activations.get(version, []),
            )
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
