"""The part of the migration to ledger `0002` that needs the keys."""

from memvet.gate.repeats import folded_content
from memvet.ledger import audit, states
from memvet.ledger.queries import audit_log, custody
from memvet.ledger.queries.policies import last_policy_file
from memvet.ledger.transaction import Transaction
from memvet.records import Grant, MemoryRecord, Submission, TokenRecord, WriterKey, WriterRecord
from memvet.services.lifecycle.readings import read_memory, topic_pseudonym, with_reading
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.policies import ACTIVE_POLICY, LAST_POLICY, put_in_force

_PENDING = "upgrade"
_MOST_SETTLED_CONFLICTS = 1_000_000


def upgrade(deployment: Deployment) -> None:
    """Make readings and fingerprints, journal what format `0001` did not, and keep its last policy in force."""
    if deployment.ledger.stored_meta(_PENDING) != "0002":
        return
    with deployment.write() as tx:
        tenants = audit.tenants(tx.connection)
        tx.lock([(tenant, None) for tenant in tenants])
        if deployment.ledger.stored_meta(_PENDING) != "0002":  # Another process was first.
            return
        for tenant in tenants:
            _upgrade_tenant(deployment, tx, tenant)
        for row in (*tx.find(Grant), *tx.find(WriterRecord), *tx.find(WriterKey), *tx.find(TokenRecord)):
            if states.is_journalled(row, None):
                tx.journal(row)
        versions = {ACTIVE_POLICY: tx.meta.get(ACTIVE_POLICY), LAST_POLICY: last_policy_file(tx)}
        for name, version in versions.items():
            if policy := version and deployment.policies.stored(tx, tx.meta.get(name, version)):
                put_in_force(tx, name, policy)
        tx.set_meta(_PENDING, "done")


def _upgrade_tenant(deployment: Deployment, tx: Transaction, tenant: str) -> None:
    cleared = audit_log.latest(tx, tenant, event="cleared", limit=_MOST_SETTLED_CONFLICTS)
    settled = [entry.details for entry in cleared if not entry.link.is_edited]
    contenders = {memory_id for item in settled if item.get("kept") for memory_id in item["memory_ids"]}
    for kind, order in (MemoryRecord, "created_at"), (Submission, "received_at"):
        for page in custody.pages(tx.connection, kind, tenant, None, order):
            with custody.step(tx, writes=True) as part:
                for row in part.load(kind, [row.id for row in page]).values():
                    if isinstance(row, MemoryRecord) and (content := part.vault.unseal(row.content)):
                        words = folded_content(content["text"], content["value"])
                        row.fingerprint = part.pseudonyms.fingerprint(tenant, row.owner, words)
                        reading = read_memory(content["text"], row.kind)
                        row.topic = topic_pseudonym(part.pseudonyms, tenant, row.owner, reading)
                        row.content = part.vault.seal(tenant, row.subject, with_reading(content, reading))
                    lost_a_conflict = row.id in contenders and getattr(row, "status", "") == "superseded"
                    if lost_a_conflict or states.is_journalled(row, None):
                        part.journal(row)
