"""List the tenants, and offboard one."""

from collections import Counter

from memvet.errors import NotFound
from memvet.ledger import audit
from memvet.ledger.queries.monitoring import queues
from memvet.ledger.queries.tenants import in_use
from memvet.ledger.transaction import Transaction
from memvet.records import HoldRecord, RemovalRecord, Submission, TokenRecord, WriterRecord
from memvet.schemas.proof import Offboarding, TenantSummary
from memvet.schemas.removal import RemovalRequest
from memvet.schemas.report import DRILL_TENANTS
from memvet.schemas.token import AUDITORS, OPERATORS
from memvet.schemas.vocabulary import ANY, NO_TENANT, moment
from memvet.services.lifecycle.second_person import require_second_person
from memvet.services.lifecycle.signoffs import without_personal_data
from memvet.services.removal.commit import commit_removal
from memvet.services.removal.order import RemovalOrder
from memvet.services.removal.previews import check_preview, taken
from memvet.services.removal.receipts import await_completion, lasting_receipt
from memvet.services.removal.signed import with_signature
from memvet.services.runtime.deployment import Deployment, deferred_projection
from memvet.services.runtime.principal import Principal


def summarise_tenants(deployment: Deployment, principal: Principal) -> list[TenantSummary]:
    """List the principal's tenants that have records, or that a writer or a token names."""
    principal.require(AUDITORS, every_purpose=True)
    with deployment.read() as tx:
        writers, tokens = _access(tx)
        used, ends = in_use(tx), {row.tenant: row for row in tx.find(RemovalRecord, kind="tenant")}
        waiting = queues(tx.connection, tx.now)
        holds = Counter(hold.tenant for hold in tx.find(HoldRecord, kind="legal", stage="standing"))
        return [
            TenantSummary(
                tenant_id=name,
                memories=used.get(name, (0, 0))[0],
                people=used.get(name, (0, 0))[1],
                held=waiting.get(name, (0, 0))[0],
                legal_holds=holds[name],
                writers=writers[name],
                tokens=tokens[name],
                offboarded_at=moment(ends[name].at) if name in ends else None,
                removal_id=ends[name].id if name in ends else None,
            )
            for name in sorted(_known(tx))
            if principal.has_tenant(name) and not name.startswith(DRILL_TENANTS)
        ]


@deferred_projection()
def offboard_tenant(
    deployment: Deployment, principal: Principal, tenant: str, request: RemovalRequest
) -> Offboarding:
    """Erase all of a tenant, end all access to it and bar its name, as one removal."""
    principal.require(OPERATORS, tenant, every_purpose=True)
    require_second_person(offboard_tenant, deployment, principal, tenant, request)
    signoff = without_personal_data(deployment, principal.signoff(request.reason))
    with deployment.write(keep=not request.dry_run) as tx:
        tx.lock([(tenant, None), (NO_TENANT, None)])
        if tenant not in _known(tx):
            raise NotFound("This ledger has no records of this tenant.", code="no_records")
        order = RemovalOrder(tenant, "tenant", deployment.now(), tx.pseudonyms.tenant(tenant), block=True)
        record, reached = commit_removal(tx, order, tx.find(Submission, tenant=tenant), signoff)
        preview = check_preview(request, taken(reached))
        receipt = Offboarding(**dict(lasting_receipt(tx, record)), dry_run=request.dry_run, preview=preview)
    return receipt if request.dry_run else with_signature(deployment, await_completion(deployment, receipt))


def _access(tx: Transaction) -> tuple[Counter[str], Counter[str]]:
    """Count, for each tenant, the writers and the good tokens that name it."""
    writers = (writer for writer in tx.find(WriterRecord) if writer.revoked_at is None)
    tokens = (
        token
        for token in tx.find(TokenRecord)
        if token.revoked_at is None and (token.expires_at is None or token.expires_at > tx.now)
    )
    return (
        Counter(name for writer in writers for name in writer.bounds["tenants"]),
        Counter(name for token in tokens for name in token.tenants),
    )


def _known(tx: Transaction) -> set[str]:
    return set(audit.tenants(tx.connection)).union(*_access(tx)) - {ANY, NO_TENANT}
