"""Which policy is in force."""

from collections.abc import Collection

from memvet.gate.visibility import restricts_readers
from memvet.ledger import audit
from memvet.ledger.queries.policies import policy_document, store_policy
from memvet.ledger.transaction import Transaction
from memvet.schemas.policy import Policy
from memvet.schemas.vocabulary import NO_TENANT

# Names in the ledger's `meta` table.
ACTIVE_POLICY = "policy"
LAST_POLICY = "last policy"  # The file under which something was last decided.


class Policies:
    """A named file comes first, then the activated policy, then the file last used, then the defaults.

    A file does not come first where a second person would have to approve the change to it.
    """

    def __init__(self, file: Policy | None, *, follow_active: bool) -> None:
        """With `follow_active`, the activated policy comes before the file, so that one activation switches a fleet."""
        self.file, self.fallback = file, file or Policy()
        self._follow_active = follow_active
        self._by_version: dict[str, Policy] = {}
        self._bars_file: dict[str, bool] = {}  # By version.

    def in_force(self, tx: Transaction) -> Policy:
        active = tx.meta.get(ACTIVE_POLICY)
        version = active or tx.meta.get(LAST_POLICY)
        standing = self.stored(tx, version) if version else None
        if not (version and standing):
            return self.fallback
        if self.file is None or (active and self._follow_active):
            return standing
        if version not in self._bars_file:
            self._bars_file[version] = standing.needs_approval_for(self.file)
        return standing if self._bars_file[version] else self.file

    def stored(self, tx: Transaction, version: str) -> Policy | None:
        if version not in self._by_version:
            document = policy_document(tx.connection, version)
            if document is None:
                return None
            self._by_version[version] = Policy.model_validate(document)
        return self._by_version[version]

    def remember(self, tx: Transaction, tenants: Collection[str]) -> None:
        """Keep this process's policy file in force for those that name none, after deciding for these tenants.

        Another tenant keeps its earlier rules where they hold anything back for a role.
        """
        if tx.policy is not self.file or tx.meta.get(LAST_POLICY) == tx.policy.version:
            return
        policy, last = tx.policy, self.stored(tx, tx.meta.get(LAST_POLICY, ""))
        for tenant in set(audit.tenants(tx.connection)) - {*tenants, NO_TENANT} if last else ():
            if last and restricts_readers(last.rules(tenant)):
                policy = with_rules_of(last, tenant, policy)
        if policy.version != tx.meta.get(LAST_POLICY):
            put_in_force(tx, LAST_POLICY, policy)


def with_rules_of(source: Policy, tenant: str, policy: Policy) -> Policy:
    """Give `policy`, with what `source` keeps for roles in one tenant as that tenant's override."""
    limits = {"purposes", "categories", "kinds", "special_roles"}
    wanted, present = (
        side.rules(tenant).model_dump(mode="json", include=limits) for side in (source, policy)
    )
    if wanted == present:
        return policy
    tenants = policy.document.get("tenants", {})
    kept = source.rules(tenant).model_dump(mode="json", include=limits, exclude_none=True)
    return Policy.model_validate(
        policy.document | {"tenants": tenants | {tenant: tenants.get(tenant, {}) | kept}}
    )


def put_in_force(tx: Transaction, name: str, policy: Policy) -> None:
    """Set the activated or the last used policy, for good: a restore does not put an earlier one back."""
    store_policy(tx.connection, policy, tx.now)
    tx.set_meta(name, policy.version)
    tx.journal_state(NO_TENANT, "policy", name, policy.document)
