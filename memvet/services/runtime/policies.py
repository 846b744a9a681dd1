"""Which policy is in force."""

from memvet.ledger.queries.policies import policy_document, store_policy
from memvet.ledger.transaction import Transaction
from memvet.schemas.policy import Policy
from memvet.schemas.vocabulary import NO_TENANT

# Names in the ledger's `meta` table.
ACTIVE_POLICY = "policy"
LAST_POLICY = "last policy"  # The file under which something was last decided.


class Policies:
    """A named file comes first, then the activated policy, then the file last used, then the defaults."""

    def __init__(self, file: Policy | None, *, follow_active: bool) -> None:
        """With `follow_active`, the activated policy comes before the file, so that one activation switches a fleet."""
        self.file, self.fallback = file, file or Policy()
        self._follow_active = follow_active
        self._by_version: dict[str, Policy] = {}

    def in_force(self, tx: Transaction) -> Policy:
        active = tx.meta.get(ACTIVE_POLICY) if self._follow_active or not self.file else None
        version = active or (None if self.file else tx.meta.get(LAST_POLICY))
        return (self.stored(tx, version) if version else None) or self.fallback

    def stored(self, tx: Transaction, version: str) -> Policy | None:
        if version not in self._by_version:
            document = policy_document(tx.connection, version)
            if document is None:
                return None
            self._by_version[version] = Policy.model_validate(document)
        return self._by_version[version]

    def remember(self, tx: Transaction) -> None:
        """Keep this process's policy file in force for those that name none."""
        if tx.policy is self.file and tx.meta.get(LAST_POLICY) != tx.policy.version:
            put_in_force(tx, LAST_POLICY, tx.policy)


def put_in_force(tx: Transaction, name: str, policy: Policy) -> None:
    """Set the activated or the last used policy, for good: a restore does not put an earlier one back."""
    store_policy(tx.connection, policy, tx.now)
    tx.set_meta(name, policy.version)
    tx.journal_state(NO_TENANT, "policy", name, policy.document)
